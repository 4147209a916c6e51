"""Each person's frames on TF."""

from collections.abc import Sequence
from dataclasses import dataclass

from rclpy.node import Node
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from puppet_pose.config import MAX_PEOPLE
from puppet_pose.lifting.body_frames import compute_body_frames
from puppet_pose.pose import Pose
from puppet_pose.settings import Settings, declare_setting
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.stamps import stamp_to_nanoseconds
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding
from puppet_pose_ros.subscribers.transform_lookup import transform_to_message


@dataclass(frozen=True, kw_only=True)
class BodyFrameSettings(Settings):
    max_body_frames: int = declare_setting(
        32,
        "The highest number in a body's TF frame names. Later people reuse the numbers.",
        limits=(MAX_PEOPLE, 100_000),
        live=False,
    )


class FrameNumberPool:
    """Gives each person a number from 1 to `size`, which equals their id while the ids last.

    tf2 never deletes a frame, so a new name for every person would grow every listener's memory.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._numbers: dict[int, int] = {}
        """By person id, with the most recently seen person last."""

    def assign_numbers(self, person_ids: Sequence[int]) -> list[int]:
        """Return the numbers of the people in one image."""
        # Known people first, so that a new person cannot take the number of a visible one.
        for person_id in sorted(person_ids, key=lambda each: each not in self._numbers):
            number = self._numbers.pop(person_id, None) or self._acquire_number(person_id)
            self._numbers[person_id] = number
        return [self._numbers[person_id] for person_id in person_ids]

    def _acquire_number(self, person_id: int) -> int:
        used = set(self._numbers.values())
        if len(used) == self._size:
            return self._numbers.pop(next(iter(self._numbers)))
        if 1 <= person_id <= self._size and person_id not in used:
            return person_id
        return next(number for number in range(1, self._size + 1) if number not in used)


class BodyFrameBroadcaster:
    """Publishes `body_<suffix>` under the image's frame, and the links' frames under that.

    A suffix is `prefix` followed by a number from a `FrameNumberPool`.
    """

    def __init__(self, node: Node, prefix: str) -> None:
        self._prefix = prefix
        self._pool = FrameNumberPool(
            ParameterBinding(node, BodyFrameSettings).current.max_body_frames
        )
        # TransformBroadcaster does not tell whether anyone listens.
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)
        self._last_stamp = 0

    def publish_transforms(self, header: Header, poses: Sequence[Pose]) -> list[str]:
        """Publish the frames of the poses that have a 3D body, and return every pose's suffix."""
        numbers = self._pool.assign_numbers([pose.id for pose in poses])
        suffixes = [f"{self._prefix}{number}" for number in numbers]
        stamp = stamp_to_nanoseconds(header.stamp)
        # Every listener would reject an invalid header, each time with a warning.
        is_valid = stamp > 0 and stamp != self._last_stamp and header.frame_id
        self._last_stamp = stamp
        if not (is_valid and self._publisher.get_subscription_count()):
            return suffixes
        transforms = []
        for pose, suffix in zip(poses, suffixes, strict=True):
            if pose.body3d:
                camera_from_body, links = compute_body_frames(pose, pose.body3d)
                body = f"body_{suffix}"
                transforms += [
                    transform_to_message(header.stamp, header.frame_id, body, camera_from_body),
                    *(
                        transform_to_message(header.stamp, body, f"{name}_{suffix}", transform)
                        for name, transform in links.items()
                    ),
                ]
        if transforms:
            self._publisher.publish(TFMessage(transforms=transforms))
        return suffixes


class BodyFramePublisher:
    """The tracker's TF frames, and the topic `body_frames`, which maps person ids to them.

    TF is shared by all namespaces, so in the namespace /left person 1 has the suffix `left_1`.
    """

    def __init__(self, node: Node) -> None:
        self._broadcaster = BodyFrameBroadcaster(node, get_namespace_prefix(node))
        self._publisher = node.create_publisher(msg.BodyFrames, "body_frames", 10)

    def publish_frames(self, header: Header, poses: Sequence[Pose]) -> None:
        suffixes = self._broadcaster.publish_transforms(header, poses)
        if self._publisher.get_subscription_count():
            person_ids = [int(pose.id) for pose in poses]
            self._publisher.publish(
                msg.BodyFrames(header=header, person_ids=person_ids, suffixes=suffixes)
            )


def get_namespace_prefix(node: Node) -> str:
    """Return "cell_left_" for the namespace /cell/left, and "" for the root namespace."""
    return "".join(f"{name}_" for name in node.get_namespace().split("/") if name)

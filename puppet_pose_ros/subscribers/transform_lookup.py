"""TF lookups as `(4, 4)` matrices, which survive wrong stamps and a clock that steps back."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time as Stamp
from geometry_msgs.msg import Point, Quaternion, TransformStamped, Vector3
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformException

from puppet_pose.arrays import Floats
from puppet_pose.errors import InputError
from puppet_pose_ros.conversions.stamps import stamp_to_nanoseconds

_MAX_STAMP_JUMP = 500_000_000
"""Nanoseconds. A larger jump is a wrong stamp or a step of the clock."""
_AUTHORITY = "default_authority"


class TransformLookup:
    """Looks up transforms without waiting, from any thread. A failure raises `InputError`.

    tf2 discards data that is much older than a frame's latest stamp, so one stamp in the future
    would block that frame. This class therefore fills the buffer itself.
    """

    def __init__(self, node: Node) -> None:
        self._node, self._buffer = node, Buffer()
        self._last_stamps: dict[str, int] = {}
        self._jumped_frames: set[str] = set()
        static_qos = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._subscriptions = [
            node.create_subscription(TFMessage, "/tf", self._add_transforms, 100),
            node.create_subscription(TFMessage, "/tf_static", self._add_static, static_qos),
        ]

    def close(self) -> None:
        """Unsubscribe."""
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop())

    def get_latest_stamp(self, target: str, sources: Sequence[str]) -> Stamp:
        """Return the latest stamp at which all `sources` are known in `target`; 0 if static."""
        stamps = (self._lookup(target, source, Time()).header.stamp for source in sources)
        return min(filter(stamp_to_nanoseconds, stamps), key=stamp_to_nanoseconds, default=Stamp())

    def lookup_transform(self, target: str, source: str, stamp: Stamp, *, max_age: float) -> Floats:
        """Return `source` in `target` at `stamp`, or at most `max_age` seconds before it.

        A zero `stamp` selects the latest transform.
        """
        if (requested := stamp_to_nanoseconds(stamp)) < 0:
            raise InputError(f"The stamp {requested / 1e9:.3f} is negative, so TF has no data.")
        found = self._lookup(target, source, Time())
        latest = stamp_to_nanoseconds(found.header.stamp)
        if latest and (age := (requested - latest) / 1e9) > max_age:
            raise InputError(
                f"The latest transform from {source!r} to {target!r} is {age:.3f} s older than the "
                f"image, which exceeds {max_age:g} s. Check the TF publisher and the clocks."
            )
        if 0 < requested < latest:
            found = self._lookup(target, source, Time.from_msg(stamp))
        return transform_from_message(found.transform.translation, found.transform.rotation)

    def _lookup(self, target: str, source: str, time: Time) -> TransformStamped:
        target, source = target.removeprefix("/"), source.removeprefix("/")
        if target and target == source:
            # tf2 would return the stamp of this frame's link to its parent.
            return transform_to_message(Stamp(), target, source, np.eye(4))
        try:
            return self._buffer.lookup_transform(target, source, time)
        except TransformException:
            when = " at the image's stamp" if time.nanoseconds else ""
            raise InputError(f"TF has no transform from {source!r} to {target!r}{when}.") from None

    def _add_transforms(self, message: TFMessage) -> None:
        for transform in message.transforms:
            if self._accept_stamp(transform.child_frame_id, transform.header.stamp):
                self._buffer.set_transform(transform, _AUTHORITY)

    def _add_static(self, message: TFMessage) -> None:
        for transform in message.transforms:
            self._buffer.set_transform_static(transform, _AUTHORITY)

    def _accept_stamp(self, frame: str, stamp: Stamp) -> bool:
        """Drop a single stamp that jumps away from the node's clock. Restart after a step back."""
        nanoseconds, last = stamp_to_nanoseconds(stamp), self._last_stamps.get(frame)
        if nanoseconds < 0:
            return False
        if last is not None and abs(nanoseconds - last) > _MAX_STAMP_JUMP:
            clock_offset = abs(nanoseconds - self._node.get_clock().now().nanoseconds)
            if clock_offset > _MAX_STAMP_JUMP and frame not in self._jumped_frames:
                self._jumped_frames.add(frame)
                return False
            if nanoseconds < last:
                self._buffer.clear()
                self._last_stamps.clear()
        self._jumped_frames.discard(frame)
        self._last_stamps[frame] = nanoseconds
        return True


def transform_from_message(translation: Vector3 | Point, rotation: Quaternion) -> Floats:
    """Return the `(4, 4)` matrix of a transform or a pose. A zero quaternion is no rotation."""
    quaternion = np.array([rotation.x, rotation.y, rotation.z, rotation.w])
    transform = np.eye(4)
    transform[:3, 3] = translation.x, translation.y, translation.z
    if not (np.isfinite(quaternion).all() and np.isfinite(transform).all()):
        raise InputError("A transform is not finite.")
    if quaternion.any():
        transform[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    return transform


def quaternion_to_message(rotation: Floats) -> Quaternion:
    """Return a `(3, 3)` rotation as a message."""
    x, y, z, w = Rotation.from_matrix(rotation).as_quat().tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def transform_to_message(
    stamp: Stamp, parent: str, child: str, transform: Floats
) -> TransformStamped:
    """Return the `(4, 4)` transform from `child` to `parent` as a message."""
    message = TransformStamped(child_frame_id=child)
    message.header.stamp, message.header.frame_id = stamp, parent
    translation = message.transform.translation
    translation.x, translation.y, translation.z = transform[:3, 3].tolist()
    message.transform.rotation = quaternion_to_message(transform[:3, :3])
    return message

"""A stand-in for the classes of ROS 2's tf2_ros that the nodes use. A lookup has no timeout."""

import bisect
import math
import threading
from typing import NamedTuple

from geometry_msgs.msg import TransformStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from tf2_msgs.msg import TFMessage

_MAX_TREE_DEPTH = 1000

type Quaternion = tuple[float, float, float, float]
"""x, y, z, w. A vector is a quaternion whose w is 0."""


class TransformException(Exception):
    """The base class of every lookup error."""


class InvalidArgumentException(TransformException):
    """A frame id is empty or starts with a slash."""


class LookupException(TransformException):
    """A frame has never been published, or the tree has a loop."""


class ConnectivityException(TransformException):
    """The frames are in different trees."""


class ExtrapolationException(TransformException):
    """The time is outside the stored interval."""


class _Sample(NamedTuple):
    stamp: int
    parent: str
    translation: Quaternion
    rotation: Quaternion
    is_static: bool = False


class Buffer:
    """Stores each frame's transforms for `cache_time` before that frame's latest stamp."""

    def __init__(self, cache_time: Duration | None = None) -> None:
        self._cache_nanoseconds = (cache_time or Duration(seconds=10)).nanoseconds
        self._samples: dict[str, list[_Sample]] = {}
        self._lock = threading.Lock()

    def set_transform(self, transform: TransformStamped, authority: str) -> None:
        self._insert_sample(transform, is_static=False)

    def set_transform_static(self, transform: TransformStamped, authority: str) -> None:
        self._insert_sample(transform, is_static=True)

    def clear(self) -> None:
        """Delete the dynamic transforms. Static transforms and all frame ids remain."""
        with self._lock:
            for samples in self._samples.values():
                samples[:] = [sample for sample in samples if sample.is_static]

    def lookup_transform(
        self, target_frame: str, source_frame: str, time: Time
    ) -> TransformStamped:
        """Return the source in the target. Time 0 selects the latest stamp common to all links."""
        with self._lock:
            if target_frame == source_frame:
                # Upstream reports the stamp of the frame's link to its parent.
                source_chain, target_chain, links = [], [], [source_frame]
            else:
                source_chain, target_chain = self._find_chains(source_frame, target_frame)
                links = source_chain + target_chain
            stamps = [sample.stamp for link in links for sample in self._samples.get(link, [])[-1:]]
            stamp = time.nanoseconds or min(filter(None, stamps), default=0)
            source_position, source_rotation = self._compose_chain(source_chain, stamp)
            target_position, target_rotation = self._compose_chain(target_chain, stamp)
        result = TransformStamped(child_frame_id=source_frame)
        result.header.frame_id = target_frame
        result.header.stamp.sec, result.header.stamp.nanosec = divmod(stamp, 10**9)
        inverse = _invert_rotation(target_rotation)
        offset = _add_weighted(source_position, 1, target_position, -1)
        translation, rotation = result.transform.translation, result.transform.rotation
        translation.x, translation.y, translation.z, _ = _rotate_vector(inverse, offset)
        rotation.x, rotation.y, rotation.z, rotation.w = _multiply_quaternions(
            inverse, source_rotation
        )
        return result

    def _insert_sample(self, message: TransformStamped, *, is_static: bool) -> None:
        parent = message.header.frame_id.removeprefix("/")
        child = message.child_frame_id.removeprefix("/")
        t, r = message.transform.translation, message.transform.rotation
        translation, rotation = (t.x, t.y, t.z, 0), (r.x, r.y, r.z, r.w)
        is_valid = not math.isnan(sum(translation)) and abs(math.hypot(*rotation) ** 2 - 1) < 0.01
        if not (is_valid and parent and child and parent != child):
            return
        stamp = 0 if is_static else message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        with self._lock:
            self._samples.setdefault(parent, [])
            samples = self._samples.setdefault(child, [])
            if is_static or (samples and samples[-1].is_static):
                samples.clear()
            sample = _Sample(stamp, parent, translation, rotation, is_static)
            bisect.insort(samples, sample, key=lambda each: each.stamp)
            del samples[: bisect.bisect(samples, (samples[-1].stamp - self._cache_nanoseconds,))]

    def _find_chains(self, source_frame: str, target_frame: str) -> tuple[list[str], list[str]]:
        """Return the frames from each of the two up to, but without, their common ancestor."""
        target_chain, source_chain = map(self._list_ancestors, (target_frame, source_frame))
        for index, frame in enumerate(source_chain):
            if frame in target_chain:
                return source_chain[:index], target_chain[: target_chain.index(frame)]
        raise ConnectivityException(f"'{target_frame}' and '{source_frame}' are not connected")

    def _list_ancestors(self, frame: str) -> list[str]:
        if not frame or frame.startswith("/"):
            raise InvalidArgumentException(f"frame id '{frame}' is empty or starts with a '/'")
        if frame not in self._samples:
            raise LookupException(f'"{frame}" does not exist')
        frames = [frame]
        while samples := self._samples[frames[-1]]:
            frames.append(samples[-1].parent)
            if len(frames) > _MAX_TREE_DEPTH:
                raise LookupException("the tf tree contains a loop")
        return frames

    def _compose_chain(self, frames: list[str], stamp: int) -> tuple[Quaternion, Quaternion]:
        """Return the first frame's position and rotation in the last frame's parent."""
        position, rotation = (0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0)
        for frame in frames:
            link = self._interpolate_sample(frame, stamp)
            position = _add_weighted(
                _rotate_vector(link.rotation, position), 1, link.translation, 1
            )
            rotation = _multiply_quaternions(link.rotation, rotation)
        return position, rotation

    def _interpolate_sample(self, frame: str, stamp: int) -> _Sample:
        samples = self._samples[frame]
        if samples[-1].is_static or stamp in (0, samples[-1].stamp):
            return samples[-1]
        if not samples[0].stamp <= stamp < samples[-1].stamp:
            raise ExtrapolationException(f"the lookup of '{frame}' would require extrapolation")
        index = bisect.bisect(samples, (stamp + 1,))
        before, after = samples[index - 1 : index + 1]
        fraction = (stamp - before.stamp) / (after.stamp - before.stamp)
        cosine = sum(a * b for a, b in zip(before.rotation, after.rotation, strict=True))
        angle = max(math.acos(min(abs(cosine), 1)), 1e-9)
        first, second = (math.sin(t * angle) / math.sin(angle) for t in (1 - fraction, fraction))
        return _Sample(
            stamp,
            before.parent,
            _add_weighted(before.translation, 1 - fraction, after.translation, fraction),
            _add_weighted(before.rotation, first, after.rotation, math.copysign(second, cosine)),
        )


class TransformListener:
    """Fills a buffer from /tf and /tf_static."""

    def __init__(self, buffer: Buffer, node: Node) -> None:
        self.buffer = buffer
        node.create_subscription(TFMessage, "/tf", self.callback, 100)
        static_qos = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", self.static_callback, static_qos)

    def callback(self, data: TFMessage) -> None:
        for transform in data.transforms:
            self.buffer.set_transform(transform, "default_authority")

    def static_callback(self, data: TFMessage) -> None:
        for transform in data.transforms:
            self.buffer.set_transform_static(transform, "default_authority")


class TransformBroadcaster:
    """Publishes on /tf."""

    def __init__(self, node: Node) -> None:
        self.pub_tf = node.create_publisher(TFMessage, "/tf", 100)

    def sendTransform(self, transform: TransformStamped | list[TransformStamped]) -> None:
        self.pub_tf.publish(TFMessage(transforms=_to_list(transform)))


class StaticTransformBroadcaster:
    """Publishes on /tf_static. As in Jazzy, a child frame keeps its first transform."""

    def __init__(self, node: Node) -> None:
        qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.pub_tf = node.create_publisher(TFMessage, "/tf_static", qos)
        self._transforms: dict[str, TransformStamped] = {}

    def sendTransform(self, transform: TransformStamped | list[TransformStamped]) -> None:
        for each in _to_list(transform):
            self._transforms.setdefault(each.child_frame_id, each)
        self.pub_tf.publish(TFMessage(transforms=list(self._transforms.values())))


def _to_list(transform: TransformStamped | list[TransformStamped]) -> list[TransformStamped]:
    return [transform] if isinstance(transform, TransformStamped) else list(transform)


def _add_weighted(a: Quaternion, a_weight: float, b: Quaternion, b_weight: float) -> Quaternion:
    x, y, z, w = (a_weight * first + b_weight * second for first, second in zip(a, b, strict=True))
    return x, y, z, w


def _invert_rotation(rotation: Quaternion) -> Quaternion:
    return -rotation[0], -rotation[1], -rotation[2], rotation[3]


def _multiply_quaternions(first: Quaternion, second: Quaternion) -> Quaternion:
    (a, b, c, d), (x, y, z, w) = first, second
    return (
        d * x + a * w + b * z - c * y,
        d * y - a * z + b * w + c * x,
        d * z + a * y - b * x + c * w,
        d * w - a * x - b * y - c * z,
    )


def _rotate_vector(rotation: Quaternion, vector: Quaternion) -> Quaternion:
    rotated = _multiply_quaternions(rotation, vector)
    return _multiply_quaternions(rotated, _invert_rotation(rotation))

"""Recent depth images, paired with color images without waiting."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from message_filters import Cache, SimpleFilter
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from puppet_pose.arrays import Image
from puppet_pose.camera import Camera
from puppet_pose.image.depth_pairing import DepthPairer
from puppet_pose.input_settings import InputSettings
from puppet_pose.pose import Pose
from puppet_pose_ros.subscribers.adaptive_qos import MESSAGE_TIMEOUT
from puppet_pose_ros.subscribers.camera_topics import subscribe_to_depth
from puppet_pose_ros.subscribers.image_input import ReceivedImage

CACHE_SIZE = 8


@dataclass(frozen=True)
class _CachedDepth:
    message: Any
    receive_time: float

    @property
    def header(self) -> Header:
        """The cache's key is the receive time: stamps may be zero, and negative ones raise."""
        return Header(stamp=Time(seconds=self.receive_time).to_msg())


class DepthCache:
    def __init__(self, node: Node, *, compressed: bool) -> None:
        self._source = SimpleFilter()
        self._cache = Cache(self._source, CACHE_SIZE)
        self._cache_lock = threading.Lock()
        self._pairer = DepthPairer()
        self._subscription = subscribe_to_depth(node, self._add_message, compressed=compressed)

    @property
    def has_publisher(self) -> bool:
        return self._subscription.has_publisher

    def get_error_message(self) -> str | None:
        """Return why depth is not in use, or None if it is."""
        return self._subscription.get_error_message() or self._pairer.error_message or None

    def find_depth(
        self, image: ReceivedImage, image_size: tuple[int, int], settings: InputSettings
    ) -> Image | None:
        """Return the usable depth that is nearest in time to `image`, if there is any."""
        if not self.has_publisher:
            return None
        start, end = (
            Time.from_msg(Time(seconds=max(0, image.receive_time + offset)).to_msg())
            for offset in (-MESSAGE_TIMEOUT, MESSAGE_TIMEOUT)
        )
        with self._cache_lock:
            candidates = self._cache.getInterval(start, end)
        return self._pairer.pair_depth(image, candidates, image_size, settings)

    def check_body_size(self, poses: Sequence[Pose], camera: Camera) -> None:
        """Stop using depth whose unit gives these people an implausible size."""
        self._pairer.check_body_size(poses, camera)

    def close(self) -> None:
        self._subscription.close()

    def _add_message(self, message: Any) -> None:
        with self._cache_lock:
            self._source.signalMessage(_CachedDepth(message, time.monotonic()))

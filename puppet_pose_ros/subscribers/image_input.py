"""The tracker's image input: subscription, timestamps, worker thread and statistics."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from puppet_pose.timestamps import TimestampNormalizer
from puppet_pose_ros.conversions.stamps import compute_stamp_age, stamp_to_nanoseconds
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.input_statistics import InputStatistics
from puppet_pose_ros.node_support.latest_item_worker import LatestItemWorker
from puppet_pose_ros.subscribers.camera_topics import list_image_topics, subscribe_to_images
from puppet_pose_ros.subscribers.stamp_age import StampAgeMonitor

_STARTUP_TIME = 5.0
"""Seconds after activation in which a missing camera is not logged."""
_MAX_LISTED_TOPICS = 5


@dataclass(frozen=True)
class ReceivedImage:
    message: Any
    """An `Image` or a `CompressedImage`."""
    receive_time: float
    """Seconds of `time.monotonic`."""
    time: float
    """The repaired stamp in seconds, for the tracker."""
    has_unique_stamp: bool
    """Whether other nodes can refer to this image by its stamp."""

    @property
    def header(self) -> Header:
        return self.message.header

    @property
    def stamp(self) -> int:
        """Nanoseconds."""
        return stamp_to_nanoseconds(self.header.stamp)


class ImageInput:
    """Calls `process_image` on a worker thread with the latest image. An error rejects it."""

    def __init__(
        self, node: Node, process_image: Callable[[ReceivedImage], None], *, compressed: bool
    ) -> None:
        self._node, self._process_image = node, process_image
        self._normalizer = TimestampNormalizer()
        self._statistics = InputStatistics(node, "an image")
        self._stamp_age = StampAgeMonitor()
        self._received_count = self._dropped_count = 0
        self._output_age = math.nan
        self._logged_error: str | None = None
        self._start_time = time.monotonic()
        self._worker = LatestItemWorker(self._process_item)
        self._subscription = subscribe_to_images(node, self._receive_image, compressed=compressed)

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        self._statistics.update_diagnostics(report)
        report.values["stamp_to_output_ms"] = f"{1e3 * self._output_age:.1f}"
        report.values["dropped"] = self._dropped_count
        error = self._subscription.get_error_message()
        if error and not self._subscription.has_publisher:
            topics = list_image_topics(self._node)[:_MAX_LISTED_TOPICS]
            error += f" (published image topics: {', '.join(topics) or 'none'})"
        if error:
            report.errors.append(error)
        elif warning := self._stamp_age.get_error_message():
            report.warnings.append(warning)
        if error != self._logged_error and time.monotonic() - self._start_time > _STARTUP_TIME:
            self._logged_error = error
            if error:
                self._node.get_logger().warning(error)
            else:
                self._node.get_logger().info("images are arriving")

    def close(self) -> None:
        self._subscription.close()
        self._worker.close()

    def _receive_image(self, message: Any) -> None:
        receive_time, stamp = time.monotonic(), stamp_to_nanoseconds(message.header.stamp)
        normalized = self._normalizer.normalize_stamp(stamp / 1e9 or None, receive_time)
        image = ReceivedImage(message, receive_time, normalized.time, normalized.is_unique)
        self._stamp_age.record_age(compute_stamp_age(self._node, image.header.stamp))
        self._worker.submit_item((self._received_count, image))
        self._received_count += 1

    def _process_item(self, item: tuple[int, ReceivedImage]) -> None:
        index, image = item
        statistics = self._statistics
        self._dropped_count = index - statistics.processed_count - statistics.rejected_count
        with statistics.guard_processing(image.receive_time):
            self._process_image(image)
        if image.stamp:
            self._output_age = compute_stamp_age(self._node, image.header.stamp)

"""The tracker's client of `flow_node`."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from message_filters import SimpleFilter, TimeSynchronizer
from rclpy.node import Node
from std_msgs.msg import Header

from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.motion.flow import Flow, crop_grayscale
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.helper_messages import (
    FLOW_QOS,
    flow_from_message,
    make_flow_request,
    window_to_message,
)
from puppet_pose_ros.node_support.input_statistics import InputStatistics
from puppet_pose_ros.subscribers.image_input import ReceivedImage
from puppet_pose_ros.subscribers.message_reader import MessageReader
from puppet_pose_ros.tracking.frame_buffer import BufferedFrame

_QUEUE_SIZE = 8
_RETRY_INTERVAL = 5.0
"""Seconds after a timeout at which even a late flow makes the client wait again."""


@dataclass
class _PendingFlow:
    header: Header
    deadline: float
    message: Any = None


class FlowClient:
    """Sends the flow window's pixels, and waits for the `Flow` with the image's stamp.

    After a timeout it still sends requests but does not wait, until a flow is in time again.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._statistics = InputStatistics(node, "a flow")
        self._retry_time = 0.0
        self._is_responding = True
        self._last_stamp = 0
        self._reset_synchronizer()
        self._request_publisher = node.create_publisher(msg.FlowRequest, "flow_requests", FLOW_QOS)
        self._window_publisher = node.create_publisher(msg.Window, "flow_window", 1)
        self._reader = MessageReader(node, [(msg.Flow, "flow")], FLOW_QOS)

    @property
    def is_in_use(self) -> bool:
        return self._is_responding and self._reader.subscriptions[0].get_publisher_count() > 0

    def publish_window(self, get_window: Callable[[], Window | None]) -> None:
        """Publish the next flow window, for a flow source that reads the camera itself."""
        if self._window_publisher.get_subscription_count():
            self._window_publisher.publish(window_to_message(get_window()))

    def request_flow(
        self, earlier: BufferedFrame, later: BufferedFrame, window: Window, timeout: float
    ) -> Flow | None:
        """Return the flow between two frames, or None if the tracker must compute it."""
        start, end = earlier.source, later.source
        if not (
            end.has_unique_stamp and end.stamp > 0
        ):  # message_filters raises on a negative one.
            self._is_responding = False
            return None
        if start.time >= end.time or earlier.size != later.size:
            return None
        if self._request_publisher.get_subscription_count():
            crops = (
                crop_grayscale(Frame(frame.image, channels=frame.channels), window)
                for frame in (earlier, later)
            )
            request = make_flow_request(end.header, start.header.stamp, window, *crops)
            self._request_publisher.publish(request)
        message = self._wait_for_flow(end, timeout)
        if message is not None and message.since == start.header.stamp and message.window.width:
            with self._statistics.guard_processing(end.receive_time):
                return flow_from_message(message, since=start.time, until=end.time)
        return None

    def close(self) -> None:
        self._reader.close()
        self._node.destroy_publisher(self._window_publisher)
        self._node.destroy_publisher(self._request_publisher)

    def _reset_synchronizer(self) -> None:
        self._request_filter, self._flow_filter = SimpleFilter(), SimpleFilter()
        synchronizer = TimeSynchronizer([self._request_filter, self._flow_filter], _QUEUE_SIZE)
        synchronizer.registerCallback(self._resolve_request)

    def _wait_for_flow(self, image: ReceivedImage, timeout: float) -> Any:
        if image.stamp < self._last_stamp:
            # A full synchronizer drops its lowest stamps, which are now the new ones.
            self._reset_synchronizer()
        self._last_stamp = image.stamp
        pending = _PendingFlow(image.header, time.monotonic() + timeout)
        self._request_filter.signalMessage(pending)
        while pending.message is None:
            wait_time = pending.deadline - time.monotonic() if self.is_in_use else 0
            if message := self._reader.read_message(wait_time):
                if message.header.stamp.sec >= 0:
                    self._flow_filter.signalMessage(message)
            elif wait_time <= 0:
                if wait_time < 0:
                    self._is_responding = False
                    self._retry_time = time.monotonic() + _RETRY_INTERVAL
                break
        return pending.message

    def _resolve_request(self, pending: _PendingFlow, message: msg.Flow) -> None:
        pending.message, now = message, time.monotonic()
        self._is_responding |= now < pending.deadline or now > self._retry_time

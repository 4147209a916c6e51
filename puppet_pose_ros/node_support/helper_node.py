"""A node that publishes one response to each request from `tracker_node`."""

import threading
import time
from contextlib import ExitStack, closing
from typing import Any

from rclpy.qos import QoSProfile

from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.input_statistics import InputStatistics
from puppet_pose_ros.node_support.lifecycle_node import ManagedNode
from puppet_pose_ros.subscribers.message_reader import MessageReader

_STOP_POLL_PERIOD = 0.25


class HelperNode(ManagedNode):
    """`requests` and `responses` are each a message type and a topic."""

    def __init__(
        self, name: str, requests: tuple[type, str], responses: tuple[type, str], qos: QoSProfile
    ) -> None:
        super().__init__(name)
        self._requests, self._responses, self._qos = requests, responses, qos
        self._statistics = InputStatistics(self, "a request")

    def compute_response(self, request: Any) -> Any:
        """Return the response message. An exception rejects the request."""
        raise NotImplementedError

    def publish_response(self, response: Any) -> None:
        self.response_publisher.publish(response)

    def activate_node(self, cleanup: ExitStack) -> None:
        self.response_publisher = self.create_publisher(*self._responses, self._qos)
        cleanup.callback(self.destroy_publisher, self.response_publisher)
        reader = cleanup.enter_context(closing(MessageReader(self, [self._requests], self._qos)))
        (self._request_subscription,) = reader.subscriptions
        stop_event = threading.Event()
        thread = threading.Thread(
            target=self._serve_requests, args=(reader, stop_event), daemon=True
        )
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(stop_event.set)

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        self._statistics.update_diagnostics(report)
        if not self._request_subscription.get_publisher_count():
            report.warnings.append(f"nothing publishes {self._request_subscription.topic_name}")

    def _serve_requests(self, reader: MessageReader, stop_event: threading.Event) -> None:
        while not stop_event.is_set():
            if request := reader.read_message(_STOP_POLL_PERIOD):
                with self._statistics.guard_processing(time.monotonic()):
                    self.publish_response(self.compute_response(request))

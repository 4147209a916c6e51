"""The tracker's client of `redetector_node`."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rclpy.node import Node

from puppet_pose.detectors.request import DetectionRequest, DetectionResponse, RequestType
from puppet_pose.tracking.pending_requests import REQUEST_TIMEOUTS
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.helper_messages import (
    DETECTION_QOS,
    request_to_message,
    response_from_message,
)
from puppet_pose_ros.node_support.input_statistics import InputStatistics
from puppet_pose_ros.subscribers.message_reader import MessageReader

_RETRY_INTERVAL = 1.0
"""Seconds after a slow response in which the client does not wait for that type of request."""


class DetectorClient:
    """Forwards the tracker's requests. The tracker's `PendingRequests` decides when one expires.

    After an expiry the helper is out of use. It is then probed with the last request, and is used
    again once it responds to a probe within that request's timeout.
    """

    def __init__(self, node: Node, detector: str) -> None:
        self.is_in_use = False
        self._node, self._detector = node, detector
        self._statistics = InputStatistics(node, "a detection response")
        # Responses to an earlier run of this node must not match. Probes count down from here.
        self._number_offset = self._probe_number = time.time_ns()
        self._probe = DetectionRequest(0, RequestType.QUICK_SEARCH, np.zeros((64, 64, 3), np.uint8))
        self._probe_deadline = 0.0
        self._retry_times = dict.fromkeys(RequestType, 0.0)
        self._publisher = node.create_publisher(
            msg.DetectionRequest, "detection_requests", DETECTION_QOS
        )
        topics = [
            (msg.DetectionResponse, "detection_responses"),
            (msg.DetectionAnswer, "detection_answers"),
        ]
        self._reader = MessageReader(node, topics, DETECTION_QOS)

    def exchange_requests(
        self, requests: Sequence[DetectionRequest], max_wait: float
    ) -> list[DetectionResponse] | None:
        """Send `requests`, and return the responses so far, or None if the helper is out of use.

        It waits up to `max_wait` seconds, unless a recent response of that type was slower.
        """
        has_subscriber = self._publisher.get_subscription_count() > 0
        self.is_in_use &= has_subscriber
        if not self.is_in_use:
            if has_subscriber:
                self._probe_helper()
            return None
        now, awaited_types = time.monotonic(), {}
        for request in requests:
            self._probe = request
            self._publish_request(request, self._number_offset + request.number)
            if now > self._retry_times[request.task]:
                awaited_types[request.number] = request.task
        responses = []
        while True:
            wait_time = now + max_wait - time.monotonic() if awaited_types else 0
            if response := self._read_response(wait_time):
                responses.append(replace(response, number=response.number - self._number_offset))
                awaited_types.pop(responses[-1].number, None)
            elif wait_time <= 0:
                break
        for request_type in awaited_types.values():
            self._retry_times[request_type] = time.monotonic() + _RETRY_INTERVAL
        return responses

    def report_expiry(self) -> None:
        """Stop using the helper, because a request to it has expired."""
        self.is_in_use = False

    def close(self) -> None:
        self._reader.close()
        self._node.destroy_publisher(self._publisher)

    def _publish_request(self, request: DetectionRequest, number: int) -> None:
        self._publisher.publish(request_to_message(replace(request, number=number), self._detector))

    def _read_response(self, timeout: float) -> DetectionResponse | None:
        message = self._reader.read_message(timeout)
        if isinstance(message, msg.DetectionAnswer):
            message = msg.DetectionResponse(answer=message)
        if message:
            with self._statistics.guard_processing(time.monotonic()):
                return response_from_message(message)
        return None

    def _probe_helper(self) -> None:
        now = time.monotonic()
        while response := self._read_response(0):
            self.is_in_use |= response.number == self._probe_number and now < self._probe_deadline
        if not self.is_in_use and now > self._probe_deadline:
            self._probe_number -= 1
            self._probe_deadline = now + REQUEST_TIMEOUTS[self._probe.task]
            self._publish_request(self._probe, self._probe_number)

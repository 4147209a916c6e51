"""Runs the detector on each request from the tracker."""

from contextlib import ExitStack

from puppet_pose.config import Config
from puppet_pose.detectors.answering import answer
from puppet_pose.detectors.factory import make_detector
from puppet_pose.errors import InputError
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.helper_messages import (
    DETECTION_QOS,
    request_from_message,
    response_to_message,
)
from puppet_pose_ros.node_support.helper_node import HelperNode
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding

DETECTOR_SETTINGS = ("detector", "model_dir", "movenet_path", "body")


class RedetectorNode(HelperNode):
    def __init__(self) -> None:
        super().__init__(
            "redetector_node",
            (msg.DetectionRequest, "detection_requests"),
            (msg.DetectionResponse, "detection_responses"),
            DETECTION_QOS,
        )
        self._config = ParameterBinding(self, Config, only=DETECTOR_SETTINGS).current
        self._answer_publisher = self.create_publisher(
            msg.DetectionAnswer, "detection_answers", DETECTION_QOS
        )
        self.start_node()

    def configure_node(self, cleanup: ExitStack) -> None:
        self._detector = make_detector(self._config)
        cleanup.callback(delattr, self, "_detector")

    def compute_response(self, request: msg.DetectionRequest) -> msg.DetectionResponse:
        if request.detector != self._config.detector:
            raise InputError(
                f"the tracker's detector is {request.detector}, "
                f"but this node's is {self._config.detector}"
            )
        return response_to_message(answer(self._detector, request_from_message(request)))

    def publish_response(self, response: msg.DetectionResponse) -> None:
        super().publish_response(response)
        # tracker_node subscribes to both topics, but needs only one.
        tracker_count = self.response_publisher.get_subscription_count()
        if self._answer_publisher.get_subscription_count() > tracker_count:
            self._answer_publisher.publish(response.answer)

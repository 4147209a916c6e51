"""Computes the optical flow between the two crops of each request from the tracker."""

import math

from puppet_pose.motion.flow import FlowEstimator
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.helper_messages import (
    FLOW_QOS,
    crops_from_message,
    make_flow_message,
)
from puppet_pose_ros.conversions.stamps import compute_stamp_age
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.helper_node import HelperNode


class FlowNode(HelperNode):
    def __init__(self) -> None:
        super().__init__(
            "flow_node", (msg.FlowRequest, "flow_requests"), (msg.Flow, "flow"), FLOW_QOS
        )
        self._estimator = FlowEstimator()
        self._output_age = math.nan
        self.start_node()

    def compute_response(self, request: msg.FlowRequest) -> msg.Flow:
        vectors = self._estimator.compute_vectors(*crops_from_message(request))
        self._output_age = compute_stamp_age(self, request.header.stamp)
        return make_flow_message(request, vectors)

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        super().update_diagnostics(report)
        report.values["stamp_to_output_ms"] = f"{1e3 * self._output_age:.1f}"
        report.values["dropped"] = 0  # It answers every request that arrives.

"""The base of the nodes that derive their output from `poses`."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

import numpy as np
from std_msgs.msg import Header

from puppet_pose.errors import InputError
from puppet_pose.pose import Pose
from puppet_pose.timestamps import TimestampNormalizer
from puppet_pose_ros.conversions.pose_messages import pose_from_message
from puppet_pose_ros.conversions.stamps import stamp_to_nanoseconds
from puppet_pose_ros.msg import UpperBodyPose, UpperBodyPoseArray
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.input_statistics import InputStatistics
from puppet_pose_ros.node_support.lifecycle_node import ManagedNode, create_steady_timer
from puppet_pose_ros.subscribers.adaptive_qos import AdaptiveQosSubscription

_SUBSCRIBER_POLL_PERIOD = 0.5


class PoseConsumerNode(ManagedNode):
    """Subscribes to its inputs only while it is active and one of its outputs has a subscriber."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.receive_time = time.monotonic()
        """The `time.monotonic` of the last valid message, or of the subscription to `poses`."""
        self._subscription: AdaptiveQosSubscription | None = None
        self._input_cleanup = ExitStack()
        self._statistics = InputStatistics(self, "a pose array")
        self._normalizer = TimestampNormalizer()

    def has_subscribers(self) -> bool:
        """Return whether any output has a subscriber."""
        raise NotImplementedError

    def open_inputs(self, cleanup: ExitStack) -> None:
        """Open the inputs other than `poses`. `cleanup` closes when the last subscriber leaves."""

    def process_poses(self, header: Header, poses: Sequence[Pose], stamp: float) -> None:
        """Publish the outputs. `stamp` is the repaired time of the image, in seconds."""
        raise NotImplementedError

    def activate_node(self, cleanup: ExitStack) -> None:
        timer = create_steady_timer(self, _SUBSCRIBER_POLL_PERIOD, self._poll_subscribers)
        cleanup.callback(self.destroy_timer, timer)
        cleanup.callback(self._close_inputs)

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        report.values["state"] = "running" if self._subscription else "idle"
        if self._subscription:
            self._statistics.update_diagnostics(report)
            report.errors += filter(None, [self._subscription.get_error_message()])

    def _poll_subscribers(self) -> None:
        if not self.has_subscribers():
            self._close_inputs()
        elif self._subscription is None:
            self.receive_time = time.monotonic()
            self.open_inputs(self._input_cleanup)
            self._subscription = self._input_cleanup.enter_context(
                closing(AdaptiveQosSubscription(self, UpperBodyPoseArray, "poses", self._receive))
            )

    def _close_inputs(self) -> None:
        self._input_cleanup.close()
        self._subscription = None

    def _receive(self, message: UpperBodyPoseArray) -> None:
        receive_time = time.monotonic()
        with self._statistics.guard_processing(receive_time):
            poses = [_read_pose(person) for person in message.people]
            stamp = stamp_to_nanoseconds(message.header.stamp) / 1e9
            normalized = self._normalizer.normalize_stamp(stamp or None, receive_time)
            self.receive_time = receive_time
            self.process_poses(message.header, poses, normalized.time)


def _read_pose(message: UpperBodyPose) -> Pose:
    pose = pose_from_message(message)
    arrays = [pose.keypoints, pose.confidence]
    if body := pose.body3d:
        arrays += [body.positions, body.uncertainty]
    if not (pose.scale > 0 and all(np.isfinite(array).all() for array in arrays)):
        raise InputError(f"person {pose.id} has a scale of 0 or a coordinate that is not finite")
    return pose

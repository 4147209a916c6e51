"""Forwards `speed_scale` to joint_trajectory_controller, and sends 0 when it stops arriving."""

import math
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass

from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name
from std_msgs.msg import Float64

from puppet_pose.errors import InputError
from puppet_pose.settings import Settings, declare_setting
from puppet_pose_ros.interaction.controller_check import ControllerCheck
from puppet_pose_ros.interaction.optional_messages import import_messages
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.lifecycle_node import ManagedNode, create_steady_timer
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding

_INPUT_NAME = "speed_scaling_input"
_WATCHDOG_PERIOD = 0.02
_REPEAT_PERIOD = 0.1
"""The controller stores its initial factor after it subscribes, which can overwrite a message."""
_STEP_COUNT = 100
"""The factor is rounded down to this many steps, because the controller logs every change."""
_STARTUP_LOG_DELAY = 3.0


@dataclass(frozen=True, kw_only=True)
class SpeedScalingSettings(Settings):
    controller: str = declare_setting(
        "", "The controller's node name, such as /lbr/joint_trajectory_controller.", live=False
    )
    scale_timeout: float = declare_setting(
        0.12,
        "Seconds without a speed_scale message after which the factor is 0.",
        limits=(0.04, 5),
        live=False,
    )


class SpeedScalingNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("speed_scaling_node")
        self._message_type = import_messages(
            "control_msgs", "SpeedScalingFactor"
        ).SpeedScalingFactor
        self._settings = ParameterBinding(self, SpeedScalingSettings).current
        self._publisher = self.create_publisher(
            self._message_type,
            _get_input_topic(self._settings.controller),
            QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
        )
        self._controller_check = ControllerCheck(self, self._publisher.topic_name)
        self._scales: deque[tuple[float, float]] = deque()
        """The receive time and the value of each message within `scale_timeout`."""
        self._factor, self._publish_time = 0.0, -math.inf
        self._start_time, self._logged_errors = time.monotonic(), set[str]()
        self._update_factor()
        create_steady_timer(self, _WATCHDOG_PERIOD, self._update_factor)
        self.start_node()

    def activate_node(self, cleanup: ExitStack) -> None:
        # Best effort matches every publisher, and never delivers a retransmitted, old scale.
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self._subscription = self.create_subscription(Float64, "speed_scale", self._add_scale, qos)
        cleanup.callback(self.destroy_subscription, self._subscription)
        cleanup.callback(self._stop_robot)

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        report.values["factor"] = f"{self._factor:.2f}"
        report.errors += self._controller_check.poll_errors()
        if not self._scales:
            report.errors.append(
                f"no message on {self._subscription.topic_name} within scale_timeout "
                f"({self._settings.scale_timeout:g} s), so the factor is 0"
            )
        if time.monotonic() - self._start_time > _STARTUP_LOG_DELAY:
            for error in set(report.errors) - self._logged_errors:
                self.get_logger().error(error)
            self._logged_errors = set(report.errors)

    def _add_scale(self, message: Float64) -> None:
        self._scales.append((time.monotonic(), message.data if 0 <= message.data <= 1 else 0.0))
        self._update_factor()

    def _update_factor(self) -> None:
        """Publish the lowest recent scale, so that a second publisher cannot override a stop."""
        now = time.monotonic()
        while self._scales and now - self._scales[0][0] > self._settings.scale_timeout:
            self._scales.popleft()
        scale = min((scale for _, scale in self._scales), default=0.0)
        factor = math.floor(round(scale * _STEP_COUNT, 6)) / _STEP_COUNT
        if factor != self._factor or now - self._publish_time >= _REPEAT_PERIOD:
            self._factor, self._publish_time = factor, now
            self._publisher.publish(self._message_type(factor=factor))

    def _stop_robot(self) -> None:
        self._scales.clear()
        self._update_factor()
        self._publisher.wait_for_all_acked(Duration(seconds=1))


def _get_input_topic(controller: str) -> str:
    topic = f"{controller.removesuffix(_INPUT_NAME).rstrip('/')}/{_INPUT_NAME}"
    try:
        is_valid = validate_topic_name(topic) and topic != f"/{_INPUT_NAME}"
    except InvalidTopicNameException:
        is_valid = False
    if not is_valid:
        raise InputError(
            "controller must be a node name, such as /lbr/joint_trajectory_controller, "
            f"not {controller!r}"
        )
    return topic

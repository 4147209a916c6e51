"""A simulated LBR iiwa 14, with the topics and frames of lbr_fri_ros2_stack."""

import itertools
import math
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from tf2_ros import TransformBroadcaster

from puppet_pose.settings import Settings, declare_setting
from puppet_pose.workcell.simulation.iiwa import (
    JOINT_NAMES,
    LINK_NAMES,
    SimulatedIiwa,
    compute_link_transforms,
)
from puppet_pose_ros.node_support.lifecycle_node import ManagedNode
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding
from puppet_pose_ros.subscribers.transform_lookup import transform_to_message

_CONTROL_PERIOD = 0.02
_MAX_TIME_STEP = 0.2
_COMMAND_TIMEOUT = 0.3
"""Seconds after which a speed scale or a tool goal is stale, so that the arm stands still."""
_CYCLE_RESUME_DELAY = 6.0
"""Seconds after the last tool goal at which the arm returns to its cycle."""


@dataclass(frozen=True, kw_only=True)
class SimulatedIiwaSettings(Settings):
    cycle_time: float = declare_setting(
        8.0, "Seconds for one pick-and-place cycle at full speed.", limits=(1, 86400), live=False
    )
    obey_speed_scale: bool = declare_setting(
        False, "Multiply the speed by `speed_scale`, and stop when it is not published.", live=False
    )


class SimulatedIiwaNode(ManagedNode):
    """Publishes `joint_states` and the links' TF. It repeats a cycle, or follows `tool_goal`."""

    def __init__(self) -> None:
        super().__init__("simulated_iiwa_node")
        self._settings = ParameterBinding(self, SimulatedIiwaSettings).current
        self._robot = SimulatedIiwa(self._settings.cycle_time)
        self._speed_scale, self._speed_scale_time = 0.0, -math.inf
        self._goal, self._goal_time = np.zeros(3), -math.inf
        self._last_update_time = self._get_time()
        self._broadcaster = TransformBroadcaster(self)
        self._joint_publisher = self.create_publisher(JointState, "joint_states", 10)
        self.create_subscription(PoseStamped, "tool_goal", self._store_goal, 1)
        if self._settings.obey_speed_scale:
            self.create_subscription(Float64, "speed_scale", self._store_speed_scale, 1)
        self.start_node()

    def activate_node(self, cleanup: ExitStack) -> None:
        timer = self.create_timer(_CONTROL_PERIOD, self._update_robot)
        cleanup.callback(self.destroy_timer, timer)

    def _get_time(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def _store_speed_scale(self, message: Float64) -> None:
        self._speed_scale = min(message.data, 1.0) if message.data > 0 else 0.0
        self._speed_scale_time = self._get_time()

    def _store_goal(self, message: PoseStamped) -> None:
        position, frame = message.pose.position, message.header.frame_id
        goal = np.array([position.x, position.y, position.z])
        if frame != LINK_NAMES[0] or not np.isfinite(goal).all():
            self.get_logger().warning(
                f"tool_goal must be a finite point in {LINK_NAMES[0]}, not {goal} in '{frame}'.",
                throttle_duration_sec=5,
            )
            return
        self._goal, self._goal_time = goal, self._get_time()

    def _get_speed_scale(self) -> float:
        if not self._settings.obey_speed_scale:
            return 1.0
        is_fresh = self._get_time() - self._speed_scale_time < _COMMAND_TIMEOUT
        return self._speed_scale if is_fresh else 0.0

    def _update_robot(self) -> None:
        now = self.get_clock().now()
        time = now.nanoseconds / 1e9
        elapsed_time = min(max(time - self._last_update_time, 0), _MAX_TIME_STEP)
        self._last_update_time, goal_age = time, time - self._goal_time
        if goal_age < _COMMAND_TIMEOUT:
            self._robot.approach_goal(self._goal, elapsed_time, self._get_speed_scale())
        elif goal_age > _CYCLE_RESUME_DELAY:
            self._robot.advance_cycle(elapsed_time, self._get_speed_scale())

        stamp, angles = now.to_msg(), self._robot.angles
        links = zip(itertools.pairwise(LINK_NAMES), compute_link_transforms(angles), strict=True)
        self._broadcaster.sendTransform(
            [transform_to_message(stamp, *frames, transform) for frames, transform in links]
        )
        if self._joint_publisher.get_subscription_count():
            joint_state = JointState(name=list(JOINT_NAMES), position=angles.tolist())
            joint_state.header.stamp = stamp
            self._joint_publisher.publish(joint_state)

"""Simulated RGB-D cameras that show a room, scripted people and `simulated_iiwa_node`'s arm."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Float64, Header
from std_srvs.srv import Trigger
from tf2_ros import StaticTransformBroadcaster

from puppet_pose.settings import Settings, declare_setting
from puppet_pose.workcell.simulation.demo_scenarios import DEMO_SCENARIOS
from puppet_pose.workcell.simulation.iiwa import LINK_NAMES, compute_link_poses, create_robot_solid
from puppet_pose.workcell.simulation.sensor import SimulatedSensor
from puppet_pose.workcell.simulation.solids import Box, Solid
from puppet_pose_ros.conversions.image_messages import camera_to_message, image_to_message
from puppet_pose_ros.msg import Separation, UpperBodyPoseArray
from puppet_pose_ros.node_support.lifecycle_node import create_steady_timer
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding, check_parameter_names
from puppet_pose_ros.subscribers.transform_lookup import transform_to_message

_TRACKER_TIMEOUT = 1.0
"""Seconds after which the next image is published although a tracker has not answered."""


@dataclass(frozen=True, kw_only=True)
class SimulatedCellSettings(Settings):
    scenario: str = declare_setting(
        "visit", "What the people do. It repeats.", choices=tuple(DEMO_SCENARIOS), live=False
    )
    frame_rate: float = declare_setting(
        15.0, "Images per second from each camera.", limits=(5, 60), live=False
    )


class _CameraDriver:
    """Publishes one sensor's `image`, `depth` and `camera_info` in the subnamespace `name`."""

    def __init__(self, node: Node, name: str, sensor: SimulatedSensor) -> None:
        self.sensor = sensor
        self.frame_id = f"{name or 'camera'}_optical_frame"
        self.is_tracked = False
        """Whether the tracker has published the poses for the latest image."""
        prefix = f"{name}/" if name else ""
        node.create_subscription(UpperBodyPoseArray, f"{prefix}poses", self._record_poses, 1)
        self._image_publisher = node.create_publisher(Image, f"{prefix}image", 2)
        self._depth_publisher = node.create_publisher(Image, f"{prefix}depth", 2)
        self._info_publisher = node.create_publisher(CameraInfo, f"{prefix}camera_info", 2)

    def publish_images(self, props: Sequence[Box], solids: Sequence[Solid], stamp: Any) -> None:
        capture, geometry = self.sensor.capture_images(props, solids), self.sensor.geometry
        header = Header(stamp=stamp, frame_id=self.frame_id)
        self._info_publisher.publish(camera_to_message(geometry.camera, geometry.size, header))
        self._depth_publisher.publish(image_to_message(capture.depth, "16UC1", header))
        self._image_publisher.publish(image_to_message(capture.color, "bgr8", header))
        self.is_tracked = False

    def _record_poses(self, _message: UpperBodyPoseArray) -> None:
        self.is_tracked = True


class SimulatedCellNode(Node):
    """It calls `learn_scene` on the empty room, and starts the scenario when the robot first runs.

    Each frame waits for the trackers' poses of the previous one. With `use_sim_time` this node
    publishes `/clock`, so a slow computer gives the same results in slow motion.
    """

    def __init__(self) -> None:
        super().__init__("simulated_cell_node")
        settings = ParameterBinding(self, SimulatedCellSettings).current
        check_parameter_names(self)
        self._scenario, self._period = DEMO_SCENARIOS[settings.scenario](), 1 / settings.frame_rate
        random = np.random.default_rng(0)
        self._drivers = [
            _CameraDriver(self, name, SimulatedSensor(spec, self._scenario.room, random))
            for name, spec in self._scenario.cameras.items()
        ]
        self._broadcaster = StaticTransformBroadcaster(self)
        self._broadcaster.sendTransform(
            [
                transform_to_message(
                    self.get_clock().now().to_msg(),
                    LINK_NAMES[0],
                    driver.frame_id,
                    driver.sensor.geometry.cell_from_camera,
                )
                for driver in self._drivers
            ]
        )
        self._clock_time, self._frame_time, self._is_frame_due = time.time(), 0.0, False
        self._clock_publisher = None
        if self.get_parameter("use_sim_time").value:
            self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self._scenario_time, self._has_started = 0.0, False
        self._learning_client = self.create_client(Trigger, "learn_scene")
        self._learning_future: Any = None
        self._time_publisher = self.create_publisher(Float64, "scenario_time", 10)
        self.create_subscription(JointState, "joint_states", self._publish_frame, 1)
        self._separation_subscription = self.create_subscription(
            Separation, "separation", self._commission_cell, 1
        )
        create_steady_timer(self, self._period, self._request_frame)

    def _request_frame(self) -> None:
        """Advance the clock. The arm's next joint state then causes a frame."""
        is_ready = not self._is_frame_due and all(driver.is_tracked for driver in self._drivers)
        if not is_ready and time.monotonic() - self._frame_time < _TRACKER_TIMEOUT:
            return
        self._frame_time, self._is_frame_due = time.monotonic(), True
        self._clock_time += self._period
        if self._clock_publisher:
            self._clock_publisher.publish(Clock(clock=Time(seconds=self._clock_time).to_msg()))

    def _commission_cell(self, separation: Separation) -> None:
        if separation.speed_scale > 0:
            self._has_started = True
            self.destroy_subscription(self._separation_subscription)
        elif separation.reason == Separation.NO_SCENE and self._learning_client.service_is_ready():
            future = self._learning_future
            is_needed = future is None or (future.done() and not future.result().success)
            if is_needed and all(driver.is_tracked for driver in self._drivers):
                self._learning_future = self._learning_client.call_async(Trigger.Request())

    def _publish_frame(self, joint_state: JointState) -> None:
        if not self._is_frame_due:
            return
        self._is_frame_due = False
        self._scenario_time += self._period * self._has_started
        states, props = self._scenario.compute_contents(
            self._scenario_time % self._scenario.duration
        )
        robot = create_robot_solid(compute_link_poses(np.array(joint_state.position)))
        solids = [robot, *(state.solid for state in states)]
        for driver in self._drivers:
            driver.publish_images(props, solids, joint_state.header.stamp)
        self._time_publisher.publish(Float64(data=self._scenario_time))

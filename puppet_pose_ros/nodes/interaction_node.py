"""Publishes gestures, attention and the offered hand."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

import numpy as np
from std_msgs.msg import Header

from puppet_pose.arrays import Floats
from puppet_pose.interaction.attention import AttentionEstimator
from puppet_pose.interaction.gestures import GestureRecognizer, GestureSettings
from puppet_pose.interaction.handover import HandoverDetector, HandoverSettings
from puppet_pose.pose import Pose
from puppet_pose.settings import Settings, declare_setting
from puppet_pose.workcell.robot_model import RobotSettings
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.stamps import compute_stamp_age
from puppet_pose_ros.interaction.cell_transforms import CellTransforms
from puppet_pose_ros.interaction.interaction_messages import (
    attention_to_message,
    gestures_to_message,
    offered_hand_to_message,
)
from puppet_pose_ros.interaction.pose_consumer_node import PoseConsumerNode
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.lifecycle_node import create_steady_timer
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding, declare_list_parameter

_ROBOT_PARAMETERS = ("robot", "robot_prefix", "flange_link")
_WATCHDOG_PERIOD = 0.05
_UNKNOWN_TRANSFORM = np.full((4, 4), np.nan)


@dataclass(frozen=True, kw_only=True)
class InteractionFrameSettings(Settings):
    cell_frame: str = declare_setting(
        "", "The TF frame of the cell, with z up. Empty: base_frame.", live=False
    )
    base_frame: str = declare_setting(
        "", "The TF frame of the robot's base. Empty: the iiwa preset's.", live=False
    )
    tool_frame: str = declare_setting(
        "", "The TF frame of the tool. Empty: flange_link, or the iiwa preset's flange.", live=False
    )


class InteractionNode(PoseConsumerNode):
    def __init__(self) -> None:
        super().__init__("interaction_node")
        self._read_frame_parameters()
        self._gesture_settings = ParameterBinding(self, GestureSettings)
        self._handover_settings = ParameterBinding(self, HandoverSettings)
        self._recognizer = GestureRecognizer()
        self._estimator = AttentionEstimator()
        self._detector = HandoverDetector()
        self._transforms: CellTransforms | None = None
        self._image_age = self._image_time = 0.0
        """The latest image's age when its poses arrived, and its repaired time."""
        self._gesture_publisher = self.create_publisher(msg.GestureArray, "gestures", 10)
        self._attention_publisher = self.create_publisher(msg.AttentionArray, "attention", 10)
        self._hand_publisher = self.create_publisher(msg.OfferedHand, "offered_hand", 1)
        self.start_node()

    def has_subscribers(self) -> bool:
        publishers = (self._gesture_publisher, self._attention_publisher, self._hand_publisher)
        return any(publisher.get_subscription_count() for publisher in publishers)

    def open_inputs(self, cleanup: ExitStack) -> None:
        if self._cell_frame:
            self._transforms = cleanup.enter_context(
                closing(CellTransforms(self, self._cell_frame))
            )
            cleanup.callback(setattr, self, "_transforms", None)
        timer = create_steady_timer(self, _WATCHDOG_PERIOD, self._check_offer_timeout)
        cleanup.callback(self.destroy_timer, timer)
        cleanup.callback(self._withdraw_offer)

    def process_poses(self, header: Header, poses: Sequence[Pose], stamp: float) -> None:
        self._recognizer.settings = self._gesture_settings.current
        self._estimator.settings = self._detector.settings = self._handover_settings.current
        self._image_age, self._image_time = compute_stamp_age(self, header.stamp), stamp
        cell_from_camera = self._transforms.locate_camera(header) if self._transforms else None
        if self._gesture_publisher.get_subscription_count():
            gestures = self._recognizer.update(poses, stamp, cell_from_camera)
            self._gesture_publisher.publish(gestures_to_message(header, gestures))
        if self._transforms:
            cell_header = Header(stamp=header.stamp, frame_id=self._cell_frame)
            # Without the camera's transform, all angles are unknown and no hand is offered.
            transform = _UNKNOWN_TRANSFORM if cell_from_camera is None else cell_from_camera
            self._publish_cell_outputs(cell_header, poses, transform, self._transforms)

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        super().update_diagnostics(report)
        has_hand_subscribers = self._hand_publisher.get_subscription_count()
        if has_hand_subscribers and not self._robot_frames:
            report.errors.append("offered_hand needs an iiwa preset as robot, or base_frame")
        if self._attention_publisher.get_subscription_count() and not self._target_frames:
            report.errors.append(
                "attention needs an iiwa preset as robot, or cell_frame and attention_frames"
            )
        if self._transforms:
            report.errors += self._transforms.errors
        timeout = self._handover_settings.current.offer_timeout
        if has_hand_subscribers and abs(self._image_age) > timeout:
            report.errors.append(
                f"the poses are {self._image_age:.3f} s old, which exceeds offer_timeout "
                f"({timeout:g} s). Check the camera's stamps and the clock synchronization"
            )

    def _read_frame_parameters(self) -> None:
        frames = ParameterBinding(self, InteractionFrameSettings).current
        robot = ParameterBinding(self, RobotSettings, only=_ROBOT_PARAMETERS).current
        preset_frames = robot.frames or ("",)
        base_frame = frames.base_frame or preset_frames[0]
        tool_frame = frames.tool_frame or robot.flange_link or preset_frames[-1]
        self._cell_frame = frames.cell_frame or base_frame
        attention_frames = declare_list_parameter(
            self, "attention_frames", "TF frames to measure attention to, in addition to the tool."
        )
        known_frames = list(filter(None, [tool_frame, *attention_frames]))
        self._target_frames = known_frames if self._cell_frame else []
        self._robot_frames = (
            list(filter(None, [tool_frame, base_frame])) if self._cell_frame else []
        )

    def _publish_cell_outputs(
        self,
        header: Header,
        poses: Sequence[Pose],
        cell_from_camera: Floats,
        transforms: CellTransforms,
    ) -> None:
        stamp = self._image_time
        if self._attention_publisher.get_subscription_count():
            targets = {name: transforms.locate_frame(name, header) for name in self._target_frames}
            attention = self._estimator.update(poses, stamp, cell_from_camera, targets)
            self._attention_publisher.publish(attention_to_message(header, attention))
        if self._hand_publisher.get_subscription_count():
            points = np.array(
                [transforms.locate_frame(name, header) for name in self._robot_frames]
            )
            is_robot_located = np.isfinite(points).all()
            self._detector.update(
                poses if is_robot_located else [], stamp, cell_from_camera, points
            )
            hand = self._detector.get_offered_hand(stamp + self._image_age)
            self._hand_publisher.publish(offered_hand_to_message(header, hand))

    def _check_offer_timeout(self) -> None:
        age = max(self._image_age, 0.0) + time.monotonic() - self.receive_time
        if age > self._handover_settings.current.offer_timeout:
            self._withdraw_offer()

    def _withdraw_offer(self) -> None:
        if self._hand_publisher.get_subscription_count():
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._cell_frame)
            self._hand_publisher.publish(offered_hand_to_message(header, None))

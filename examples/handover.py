#!/usr/bin/env python3
"""Publishes a goal for the tool next to the offered hand, and requests the collaborative mode.

Goals are sent on `tool_goal` while a hand is offered, and during the final approach. The motion
controller that follows them must obey `speed_scale`, and must stop when the goals stop.
"""

import contextlib
import math
import time

import numpy as np
import rclpy
from geometry_msgs.msg import Point, PoseStamped
from puppet_pose_ros.msg import OfferedHand
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_srvs.srv import SetBool

from puppet_pose.errors import InputError
from puppet_pose.interaction.handover_goal import HandoverGoal
from puppet_pose_ros.subscribers.transform_lookup import TransformLookup

FLANGE_FRAME, TOOL_LENGTH = "lbr_link_ee", 0.2
MODE_REQUEST_PERIOD = 1.0
"""The monitor returns to production after `collaborative_timeout` without a request."""


class HandoverNode(Node):
    def __init__(self) -> None:
        super().__init__("handover")
        self._goal_publisher = self.create_publisher(PoseStamped, "tool_goal", 1)
        self._mode_client = self.create_client(SetBool, "collaborate")
        self._request_time = -math.inf
        self._transforms, self._follower = TransformLookup(self), HandoverGoal()
        self._goal = PoseStamped()
        self.create_subscription(OfferedHand, "offered_hand", self._follow_hand, 1)

    def _follow_hand(self, hand: OfferedHand) -> None:
        header, position = hand.header, hand.pose.position
        try:
            flange = self._transforms.lookup_transform(
                header.frame_id, FLANGE_FRAME, header.stamp, max_age=0.3
            )
        except InputError as error:
            self.get_logger().warning(str(error), throttle_duration_sec=5)
            return
        palm = np.array([position.x, position.y, position.z]) if hand.is_offered else None
        now = header.stamp.sec + header.stamp.nanosec / 1e9
        goal = self._follower.update_goal(palm, flange[:3] @ (0, 0, TOOL_LENGTH, 1), now)
        if goal is None:
            return
        if time.monotonic() - self._request_time >= MODE_REQUEST_PERIOD:
            self._request_collaborative_mode()
        if hand.is_offered:
            self._goal.pose.orientation = hand.pose.orientation
        self._goal.header = header
        self._goal.pose.position = Point(x=goal[0], y=goal[1], z=goal[2])
        self._goal_publisher.publish(self._goal)

    def _request_collaborative_mode(self) -> None:
        self._request_time = time.monotonic()
        if self._mode_client.service_is_ready():
            future = self._mode_client.call_async(SetBool.Request(data=True))
            future.add_done_callback(lambda done: self._log_refusal(done.result()))
        else:
            self.get_logger().warning("the service collaborate is not available")

    def _log_refusal(self, response: SetBool.Response) -> None:
        if not response.success:
            self.get_logger().warning(f"collaborate was refused: {response.message}")


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(HandoverNode())

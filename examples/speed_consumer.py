#!/usr/bin/env python3
"""Converts `speed_scale` to a `speed_override` for a controller outside ros2_control.

The override rises at a limited rate, falls at once, and is 0 after `TIMEOUT` without a message.
For joint_trajectory_controller, use speed_scaling_node instead.
"""

import contextlib
import math
import time

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from std_msgs.msg import Float64

PERIOD = 0.01
TIMEOUT = 0.1
MAX_RISE_RATE = 0.5


class SpeedConsumer(Node):
    def __init__(self) -> None:
        super().__init__("speed_consumer")
        self._scale, self._receive_time, self._override = 0.0, -math.inf, 0.0
        self._publisher = self.create_publisher(Float64, "speed_override", 1)
        self.create_subscription(Float64, "speed_scale", self._store_scale, 1)
        # The timeout must also expire while simulated time is paused.
        self.create_timer(
            PERIOD, self._publish_override, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def _store_scale(self, message: Float64) -> None:
        self._scale = message.data if 0 <= message.data <= 1 else 0.0
        self._receive_time = time.monotonic()

    def _publish_override(self) -> None:
        limit = self._scale if time.monotonic() - self._receive_time < TIMEOUT else 0.0
        self._override = min(limit, self._override + MAX_RISE_RATE * PERIOD)
        self._publisher.publish(Float64(data=self._override))


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(SpeedConsumer())

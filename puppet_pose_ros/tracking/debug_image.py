"""The debug image, and the clicks that rqt_image_view publishes on it."""

import math
import textwrap
import threading
import time
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import Point
from rclpy.node import Node
from sensor_msgs import msg

from puppet_pose.arrays import Image
from puppet_pose.drawing import draw_poses, draw_text
from puppet_pose.errors import InputError
from puppet_pose_ros.conversions.image_messages import image_to_message
from puppet_pose_ros.node_support.input_statistics import InputStatistics
from puppet_pose_ros.tracking.click_input import ClickInput
from puppet_pose_ros.tracking.frame_buffer import BufferedFrame
from puppet_pose_ros.tracking.tracker_session import TrackerSession, TrackerState
from puppet_pose_ros.tracking.tracker_settings import TrackerNodeSettings

_ERROR_DISPLAY_TIME = 6.0


class DebugImage:
    """An error in drawing or publishing is reported in `statistics`, and does not stop tracking."""

    def __init__(
        self, node: Node, session: TrackerSession, get_settings: Callable[[], TrackerNodeSettings]
    ) -> None:
        self.statistics = InputStatistics(node, "a debug image")
        self._node, self._session, self._get_settings = node, session, get_settings
        self._click_input = ClickInput(session)
        self._click_error, self._click_error_time = "", -math.inf
        self._lock = threading.Lock()
        self._publisher = node.create_publisher(msg.Image, "debug_image", 1)
        self._subscription = node.create_subscription(
            Point, f"{self._publisher.topic_name}_mouse_left", self._handle_click, 20
        )

    def publish_image(self, frame: BufferedFrame, state: TrackerState) -> None:
        if not self._publisher.get_subscription_count():
            return
        with self._lock, self.statistics.guard_processing(frame.source.receive_time):
            if frozen_frame := self._click_input.frozen_frame:
                frame, image = frozen_frame, self._click_input.draw_prompt(frozen_frame)
            else:
                image = self._draw_state(frame, state)
            self._publisher.publish(image_to_message(image, "bgr8", frame.source.header))

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)
        self._node.destroy_publisher(self._publisher)

    def _draw_state(self, frame: BufferedFrame, state: TrackerState) -> Image:
        image, text = frame.copy_as_bgr(), ""
        draw_poses(image, state.poses, outline=self._get_settings().outline)
        if time.monotonic() - self._click_error_time < _ERROR_DISPLAY_TIME:
            text = self._click_error
        elif not state.poses and state.config.start == "manual":
            text = "click in rqt_image_view to start"
        width = image.shape[1]
        for row, line in enumerate(textwrap.wrap(text, 48), start=1):
            draw_text(image, line, width * np.array([0.5, row / 22]), size=width / 1000)
        return image

    def _handle_click(self, point: Point) -> None:
        with self.statistics.guard_processing(time.monotonic()):
            try:
                with self._lock:
                    self._click_error_time = -math.inf
                    self._click_input.handle_click(point.x, point.y)
            except InputError as error:
                self._click_error, self._click_error_time = str(error), time.monotonic()
                self._node.get_logger().warning(f"cannot start from the clicks: {error}")
            # A paused bag sends no image that would show the next prompt.
            self.publish_image(self._session.get_frame(), self._session.state)

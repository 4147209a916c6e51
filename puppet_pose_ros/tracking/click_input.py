"""A manual start from nine clicks on a frozen debug image."""

import math
import time

import cv2
import numpy as np

from puppet_pose.arrays import Image
from puppet_pose.drawing import SIDE_COLORS, draw_text
from puppet_pose.skeleton import KEYPOINT_COUNT, KEYPOINT_NAMES, get_bones
from puppet_pose_ros.tracking.frame_buffer import BufferedFrame
from puppet_pose_ros.tracking.tracker_session import TrackerSession

BUTTONS = ("skip", "undo", "cancel")
"""From left to right, in a bar under the frozen image."""
CLICK_TIMEOUT = 60.0
"""Seconds without a click after which the input is canceled."""

_JOINT_COUNT = KEYPOINT_COUNT["upper"]
_JOINT_LABELS = {"belly": "navel", "face": "center of the face", "neck": "base of the neck"}


class ClickInput:
    """The first click freezes the image. Each later click sets a joint or presses a button."""

    def __init__(self, session: TrackerSession) -> None:
        self._session = session
        self._frozen_frame: BufferedFrame | None = None
        self._points: list[tuple[float, float]] = []
        self._click_time = -math.inf

    @property
    def frozen_frame(self) -> BufferedFrame | None:
        return self._frozen_frame if time.monotonic() - self._click_time < CLICK_TIMEOUT else None

    def handle_click(self, x: float, y: float) -> None:
        """Raises `InputError` if there is no image, or if the nine points are no valid pose."""
        frame, self._click_time = self.frozen_frame, time.monotonic()
        if frame is None:
            self._frozen_frame, self._points = self._session.get_frame(), []
            return
        width, height = frame.size
        if not (0 <= x <= width and 0 <= y < math.inf):
            return
        button = BUTTONS[int(len(BUTTONS) * x / (width + 1))] if y >= height else None
        if button == "cancel":
            self._frozen_frame = None
        elif button == "undo":
            del self._points[-1:]
        else:
            self._points.append((math.nan, math.nan) if button else (x, y))
        if len(self._points) == _JOINT_COUNT:
            self._frozen_frame = None
            self._session.initialize_pose(frame, np.array(self._points))

    def draw_prompt(self, frame: BufferedFrame) -> Image:
        """Return the frozen image with the clicked joints, the next prompt and the buttons."""
        width, height = frame.size
        row_height = max(18, width // 18)
        image = cv2.copyMakeBorder(
            frame.copy_as_bgr(), 0, 2 * row_height, 0, 0, cv2.BORDER_CONSTANT
        )
        sides = {int(distal): side for _, distal, side in get_bones(_JOINT_COUNT)}
        for index, (x, y) in enumerate(self._points):
            if not math.isnan(x):
                center, color = (round(x), round(y)), SIDE_COLORS[sides.get(index, "middle")]
                cv2.circle(image, center, row_height // 5 + 1, (0, 0, 0), -1, cv2.LINE_AA)
                cv2.circle(image, center, row_height // 5, color[::-1], -1, cv2.LINE_AA)
        name = KEYPOINT_NAMES[len(self._points)]
        joint = f"THEIR {name.replace('_', ' ')}"
        if name in _JOINT_LABELS:
            joint = f"the {_JOINT_LABELS[name]}"
        prompt = f"{len(self._points) + 1}/{_JOINT_COUNT}: click {joint}"
        font_size = row_height / 50
        draw_text(image, prompt, np.array([width / 2, height + 0.7 * row_height]), size=font_size)
        for index, button in enumerate(BUTTONS):
            left, right = (edge * width // len(BUTTONS) for edge in (index, index + 1))
            corners = (left + 2, height + row_height), (right - 3, height + 2 * row_height - 2)
            cv2.rectangle(image, *corners, SIDE_COLORS["middle"])
            position = np.array([(left + right) / 2, height + 1.65 * row_height])
            draw_text(image, button, position, size=font_size)
        return image

"""One person's head yaw over time."""

import math

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats
from puppet_pose.detectors.protocol import Detection
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.models.loader import load_model
from puppet_pose.orientation.head_box import BOX_HEIGHT, get_head_window
from puppet_pose.orientation.head_classifier import classify_head, compute_logits
from puppet_pose.orientation.head_features import (
    extract_appearance_features,
    extract_geometry_features,
)
from puppet_pose.orientation.head_skin import SkinColorModel
from puppet_pose.orientation.yaw_filter import UNIFORM_PROBABILITIES, YawFilter
from puppet_pose.pose import HeadYaw

_MIN_BOX_HEIGHT = 8.0
"""Tuned: a smaller head has no yaw, in image pixels."""
_CLASSIFICATION_INTERVAL = 0.09
"""Tuned: the minimum time between classifications, in seconds."""
_APPEARANCE_TIMEOUT = 0.5
_CONFIDENT_PROBABILITY = 0.8
"""Tuned: appearance takes most of the CPU time, so its logits are reused for this many seconds.

That needs face points, and a probability of the current class above `_CONFIDENT_PROBABILITY`.
"""
_VISIBILITY_OFFSETS = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]]) * BOX_HEIGHT / 4
"""Points around the face's center, in crop pixels. All except one must be visible."""


def is_head_visible(frame: Frame, window: Window) -> bool:
    """Return whether the head in `window` is large enough, in the image and not masked."""
    is_visible = frame.is_visible(_VISIBILITY_OFFSETS * window.pixel_size + (window.x, window.y))
    is_large = window.pixel_size * BOX_HEIGHT >= _MIN_BOX_HEIGHT
    return is_large and bool(np.count_nonzero(~is_visible) <= 1)


class HeadYawEstimator:
    """Classifies and filters one person's head yaw. It is valid from the first observation."""

    def __init__(self) -> None:
        self.unfiltered_probabilities: Floats = UNIFORM_PROBABILITIES
        """The result of the last classification. It is uniform if the head was not visible."""
        self._filter = YawFilter()
        self._skin_model = SkinColorModel()
        self._appearance_logits: Floats = np.zeros(len(UNIFORM_PROBABILITIES))
        self._stamp = self._appearance_stamp = -math.inf

    @property
    def yaw(self) -> HeadYaw:
        return self._filter.yaw

    @property
    def probabilities(self) -> Floats:
        """`(4,)` for FRONT, BACK, LEFT and RIGHT. `yaw` has the highest."""
        return self._filter.probabilities

    @property
    def angle(self) -> float:
        """Radians: 0 faces the camera and pi/2 faces image right. NaN while `yaw` is UNKNOWN."""
        return self._filter.angle

    def update_yaw(
        self,
        frame: Frame,
        body: ComplexPoints,
        scale: float,
        detection: Detection | None,
        stamp: float,
    ) -> None:
        """Classify the head of `body`, unless the last classification is recent."""
        elapsed_time = abs(stamp - self._stamp)
        if elapsed_time < _CLASSIFICATION_INTERVAL:
            return
        self._stamp, window = stamp, get_head_window(body, scale)
        if not is_head_visible(frame, window):
            self.unfiltered_probabilities = UNIFORM_PROBABILITIES
            self._filter.record_missing_observation(elapsed_time)
            return
        model = load_model("head_yaw")
        face = detection.face if detection and detection.face[:, 2].any() else None
        geometry = extract_geometry_features(window, body, scale, face)
        detector_yaw = detection.yaw_probabilities if detection else None
        appearance_age = abs(stamp - self._appearance_stamp)
        probabilities = UNIFORM_PROBABILITIES
        if face is not None and appearance_age < _APPEARANCE_TIMEOUT:
            probabilities = classify_head(model, self._appearance_logits, geometry, detector_yaw)
        if probabilities[self.probabilities.argmax()] < _CONFIDENT_PROBABILITY:
            features = extract_appearance_features(
                frame, window, body, scale, self._skin_model, appearance_age
            )
            self._appearance_logits = compute_logits(model, "appearance", features)
            self._appearance_stamp = stamp
            probabilities = classify_head(model, self._appearance_logits, geometry, detector_yaw)
        self.unfiltered_probabilities = probabilities
        self._filter.update_probabilities(probabilities, elapsed_time)

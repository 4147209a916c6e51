"""A low-pass filter that removes jitter from still joints, and adds no lag to fast ones."""

import numpy as np

from puppet_pose.arrays import ComplexPoints
from puppet_pose.skeleton import MIRRORED

_VELOCITY_TIME_CONSTANT = 0.1
_FULL_RATE = 40.0
"""The filter's rate, per second, at either of the next two values."""
_FULL_RATE_SPEED, _FULL_RATE_DISTANCE = 0.1, 0.12
"""Body scales per second, and body scales."""


class KeypointSmoother:
    """Its rate rises with the flow's speed, and with the distance to the unfiltered joint."""

    def __init__(self, keypoints: ComplexPoints) -> None:
        self.keypoints = keypoints
        self._velocity = np.zeros(len(keypoints), complex)
        self._is_started = False

    def smooth_keypoints(
        self,
        keypoints: ComplexPoints,
        displacements: ComplexPoints,
        scale: float,
        elapsed_time: float,
    ) -> None:
        """Move toward `keypoints`, which the flow moved by `displacements` in `elapsed_time`."""
        if elapsed_time <= 0 or not self._is_started:
            self.keypoints, self._is_started = keypoints, elapsed_time > 0
            return
        fraction = min(1.0, elapsed_time / _VELOCITY_TIME_CONSTANT)
        self._velocity += fraction * (displacements / (elapsed_time * scale) - self._velocity)
        offsets = keypoints - self.keypoints
        rate = np.abs(self._velocity / _FULL_RATE_SPEED) ** 2
        rate += np.abs(offsets / (_FULL_RATE_DISTANCE * scale)) ** 4
        self.keypoints = keypoints - offsets * np.exp(-_FULL_RATE * elapsed_time * rate)

    def swap_left_right(self) -> None:
        order = MIRRORED[: len(self.keypoints)]
        self.keypoints, self._velocity = self.keypoints[order], self._velocity[order]

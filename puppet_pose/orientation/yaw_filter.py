"""Temporal filtering of the head's yaw. All constants are tuned."""

import math

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.orientation.head_classifier import CLASSES, probabilities_to_angle
from puppet_pose.pose import HeadYaw

UNIFORM_PROBABILITIES = np.full(len(CLASSES), 1 / len(CLASSES))
UNIFORM_PROBABILITIES.flags.writeable = False

YAW_TIME_CONSTANT = 0.12
"""The time in which an observation's weight falls to 1/e, in seconds."""
_PERSISTENCE_ODDS = 1.6
"""The prior odds of the previous class against each other class. They act as hysteresis."""
_OBSERVATION_TIMEOUT = 0.3
"""The time for which a head that is not visible keeps its yaw, in seconds."""


class YawFilter:
    """A running mean of the observations, times a prior for the previous class.

    `yaw` is always the class with the highest of `probabilities`.
    """

    def __init__(self) -> None:
        self.yaw = HeadYaw.UNKNOWN
        self.probabilities: Floats = UNIFORM_PROBABILITIES
        self.angle = math.nan
        self._mean: Floats = UNIFORM_PROBABILITIES
        self._total_weight = 0.0
        self._time_since_observation = 0.0

    def update_probabilities(self, probabilities: Floats, elapsed_time: float) -> None:
        """Add an observation that was made `elapsed_time` seconds after the previous call."""
        self._total_weight = self._total_weight * math.exp(-elapsed_time / YAW_TIME_CONSTANT) + 1
        self._time_since_observation = 0.0
        self._mean = self._mean + (probabilities - self._mean) / self._total_weight
        posterior = self._mean * [_PERSISTENCE_ODDS if yaw is self.yaw else 1 for yaw in CLASSES]
        self.probabilities = posterior / posterior.sum()
        self.yaw = CLASSES[int(posterior.argmax())]
        self.angle = probabilities_to_angle(self._mean)

    def record_missing_observation(self, elapsed_time: float) -> None:
        """Record that the head is not visible, `elapsed_time` seconds after the previous call."""
        self._total_weight *= math.exp(-elapsed_time / YAW_TIME_CONSTANT)
        self._time_since_observation += elapsed_time
        if self._time_since_observation >= _OBSERVATION_TIMEOUT:
            self.yaw, self.probabilities = HeadYaw.UNKNOWN, UNIFORM_PROBABILITIES
            self.angle, self._total_weight = math.nan, 0.0

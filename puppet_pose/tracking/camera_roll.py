"""Estimates how the camera is mounted, in right angles, from the people who are tracked."""

import cmath
import itertools
import math

import numpy as np

from puppet_pose.puppet.topology import get_spine_vector
from puppet_pose.tracking.geometry import ScaledBody

_VOTE_DECAY = 0.99


def get_turn_count(body: ScaledBody) -> int:
    """Return the clockwise right angles, from 0 to 3, between the image's y axis and the spine."""
    return round(cmath.phase(complex(get_spine_vector(body.keypoints)) / 1j) / (math.pi / 2)) % 4


class CameraRoll:
    """A search finds upright people best, so its image is turned by `turn_count` right angles."""

    def __init__(self) -> None:
        self._votes = np.zeros(4)
        self._trial_offsets = itertools.cycle((1, 3, 2))

    @property
    def turn_count(self) -> int:
        return int(self._votes.argmax())

    @property
    def is_known(self) -> bool:
        return bool(self._votes.any())

    def record_person(self, body: ScaledBody) -> None:
        """Record a person whom the detector sees clearly, or whom the user selected."""
        self._votes *= _VOTE_DECAY
        self._votes[get_turn_count(body)] += 1

    def get_trial_turn_count(self) -> int:
        """Return each of the other three turn counts in turn."""
        return (self.turn_count + next(self._trial_offsets)) % 4

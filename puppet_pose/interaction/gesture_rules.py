"""The geometric condition of each gesture. Lengths are in torso lengths unless stated."""

import math
from collections import deque
from typing import NamedTuple

from puppet_pose.arrays import Points
from puppet_pose.interaction.arms import Arm, ArmCoordinates, is_wrist_tracked, normalize_vector
from puppet_pose.interaction.filters import LowPassFilter
from puppet_pose.lifting.anthropometry import TORSO_LENGTH
from puppet_pose.pose import Pose

_MIN_RAISED_HEIGHT = 0.05
"""Of the wrist above the shoulders' midpoint."""
_MIN_RAISE_SCORE = 0.25
_FOREARM_RISE_WEIGHT = 1.5
"""The score is the wrist's height plus its weighted height above the elbow."""

_MIN_SHOULDER_WIDTH = 0.35
"""A person in profile has less, and the image does not show whether the arms cross."""
_MIN_WRIST_CROSSING = 0.25
_CROSSED_HEIGHT_RANGE = (-0.7, 0.1)

_MIN_WAVE_HEIGHT = -0.1
_MIN_WAVE_FOREARM_RISE = 0.1
_MIN_WAVE_STROKE = 0.18
_WAVE_REVERSAL_COUNT = 3
_MAX_STROKE_DURATION = 0.7

_MIN_POINTING_STRAIGHTNESS = 0.92
"""The distance from shoulder to wrist, as a fraction of the arm's length."""
_MIN_POINTING_LENGTH = 0.8
_POINTING_ELEVATION_RANGE = (math.radians(-45), math.radians(45))
_POINTING_TIME_CONSTANT = 0.2
_MAX_POINTING_DEVIATION = math.radians(8)


class Ray(NamedTuple):
    """A half-line in the camera's optical frame."""

    origin: Points
    """`(3,)`, in meters."""
    direction: Points
    """`(3,)`, a unit vector."""


def is_hand_raised(arm: ArmCoordinates) -> bool:
    """Return whether the wrist is high above the shoulders, or just above on an upward forearm.

    An uncertain wrist counts only with a raised elbow, as when the hand is above the image.
    """
    _, elbow, wrist = arm.heights
    return (
        wrist >= _MIN_RAISED_HEIGHT
        and wrist + _FOREARM_RISE_WEIGHT * (wrist - elbow) >= _MIN_RAISE_SCORE
        and (elbow > 0 or not arm.is_wrist_uncertain)
    )


def are_arms_crossed(left: ArmCoordinates, right: ArmCoordinates) -> bool:
    """Return whether the wrists have passed each other in front of the chest."""
    shoulders, elbows, wrists = (
        left_offset - right_offset
        for left_offset, right_offset in zip(
            left.lateral_offsets, right.lateral_offsets, strict=True
        )
    )
    leftward = math.copysign(1, shoulders)
    min_height, max_height = _CROSSED_HEIGHT_RANGE
    return (
        min(leftward * shoulders, leftward * elbows) >= _MIN_SHOULDER_WIDTH
        and -leftward * wrists >= _MIN_WRIST_CROSSING
        and all(min_height <= arm.heights[-1] <= max_height for arm in (left, right))
    )


class WaveDetector:
    """Counts the direction reversals of one hand while its forearm points up."""

    def __init__(self) -> None:
        self._reversal_stamps: deque[float] = deque(maxlen=_WAVE_REVERSAL_COUNT)
        self._direction = 0.0
        self._extreme_offset: float | None = None

    def update_arm(self, arm: ArmCoordinates, stamp: float) -> bool:
        """Return whether the hand is waving."""
        if self._reversal_stamps and stamp - self._reversal_stamps[-1] > _MAX_STROKE_DURATION:
            self._reversal_stamps.clear()
        _, elbow_height, wrist_height = arm.heights
        if arm.is_wrist_uncertain:
            pass  # A fast hand blurs, so a lost wrist does not end the wave.
        elif wrist_height >= max(_MIN_WAVE_HEIGHT, elbow_height + _MIN_WAVE_FOREARM_RISE):
            self._record_offset(arm.lateral_offsets[-1], stamp)
        else:
            self._reversal_stamps.clear()
            self._direction, self._extreme_offset = 0.0, None
        return len(self._reversal_stamps) == _WAVE_REVERSAL_COUNT

    def _record_offset(self, offset: float, stamp: float) -> None:
        if self._extreme_offset is None or (offset - self._extreme_offset) * self._direction > 0:
            self._extreme_offset = offset
        elif abs(offset - self._extreme_offset) >= _MIN_WAVE_STROKE:
            self._direction = math.copysign(1, offset - self._extreme_offset)
            self._extreme_offset = offset
            self._reversal_stamps.append(stamp)


class PointingDetector:
    """Finds the ray of one arm that is straight, extended and steady."""

    def __init__(self) -> None:
        self._direction_filter = LowPassFilter(_POINTING_TIME_CONSTANT)

    def update_arm(self, pose: Pose, arm: Arm, up: Points, stamp: float) -> Ray | None:
        """Return the ray from the shoulder through the wrist, starting at the palm."""
        body = pose.body3d
        if body is None or not is_wrist_tracked(pose, arm) or pose.occluded[arm.wrist]:
            return None
        rows = slice(arm.shoulder, arm.wrist + 1)
        direction = normalize_vector(body.positions[arm.wrist] - body.positions[arm.shoulder])
        mean_direction = normalize_vector(self._direction_filter.update_mean(direction, stamp))
        if body.from_depth[arm.wrist]:
            shoulder, elbow, wrist = (body.positions[rows] / TORSO_LENGTH).tolist()
        else:  # The direction is then known only for an arm that shows its full length.
            shoulder, elbow, wrist = (pose.keypoints[rows] / pose.scale).tolist()
        arm_length = math.dist(shoulder, elbow) + math.dist(elbow, wrist)
        min_length = max(_MIN_POINTING_LENGTH, _MIN_POINTING_STRAIGHTNESS * arm_length)
        min_rise, max_rise = map(math.sin, _POINTING_ELEVATION_RANGE)
        is_pointing = (
            math.dist(shoulder, wrist) >= min_length
            and min_rise <= direction @ up <= max_rise
            and direction @ mean_direction >= math.cos(_MAX_POINTING_DEVIATION)
        )
        return Ray(body.positions[arm.palm], mean_direction) if is_pointing else None

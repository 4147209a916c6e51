"""The robot at one instant, as spheres, for distances to many points or segments at once."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Self

import numpy as np

from puppet_pose.arrays import Floats, Indices, Points
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.robot_model import TOOL_NAME

_SPHERE_SPACING = 0.1
_ONES = np.ones(3, np.float32)
_HISTORY_LENGTH = 100
_MAX_EXTRAPOLATION_TIME = 0.1
_MIN_VELOCITY_INTERVAL = 0.015


@dataclass(frozen=True, eq=False)
class RobotVolume:
    """Spheres along the robot's capsules, widened so that they enclose the capsules."""

    capsules: Capsules
    centers: Points
    radii: Floats
    velocities: Points
    capsule_indices: Indices

    @classmethod
    def from_capsules(cls, capsules: Capsules, velocities: Points | None = None) -> Self:
        """Return the volume of `capsules`, whose ends move at `(n, 2, 3)` `velocities`."""
        lengths = np.linalg.norm(capsules.ends[:, 1] - capsules.ends[:, 0], axis=1)
        counts = np.ceil(lengths / _SPHERE_SPACING).clip(1, 100).astype(int)
        indices = np.repeat(np.arange(len(counts)), counts + 1)
        steps = np.arange(len(indices)) - np.searchsorted(indices, indices)
        fractions = (steps / counts[indices])[:, None]
        if velocities is None:
            velocities = np.zeros_like(capsules.ends)
        centers, sphere_velocities = (
            ends[indices, 0] * (1 - fractions) + ends[indices, 1] * fractions
            for ends in (capsules.ends, velocities)
        )
        radii = np.hypot(capsules.radii, lengths / counts / 2)[indices]
        return cls(capsules, centers, radii, sphere_velocities, indices)

    @property
    def base(self) -> Points:
        """`(3,)`, the start of the first capsule."""
        position: Points = self.centers[0]
        return position

    @property
    def tool_tip(self) -> Points:
        """`(3,)`, the end of the capsule named `tool`, or else of the last one."""
        names = self.capsules.names
        index = names.index(TOOL_NAME) if TOOL_NAME in names else -1
        position: Points = self.capsules.ends[index, 1]
        return position

    def compute_reach(self, position: Points) -> float:
        """Return the largest horizontal distance from `position` to the robot's surface."""
        offsets = self.centers[:, :2] - position[:2]
        return float((np.linalg.norm(offsets, axis=1) + self.radii).max())

    def compute_distances(self, starts: Points, ends: Points | None = None) -> Floats:
        """Return the distance from the robot's surface to `(n, 3)` points or segments."""
        distances: Floats = self._compute_sphere_distances(starts, ends).min(axis=0)
        return distances

    def bound_distances(self, starts: Points, ends: Points) -> tuple[Floats, Floats]:
        """Return a lower and an upper bound of `compute_distances`, at the cost of one sphere."""
        center = self.centers[len(self.centers) // 2]
        radius = (np.linalg.norm(self.centers - center, axis=1) + self.radii).max()
        upper_bounds = _compute_center_distances(center[None], starts, ends)[0]
        return upper_bounds - radius, upper_bounds

    def find_closest_points(self, start: Points, end: Points) -> tuple[int, Points]:
        """Return the index of the sphere nearest to one segment, and the segment's point."""
        sphere = int(self._compute_sphere_distances(start[None], end[None]).argmin())
        span = end - start
        fraction = (self.centers[sphere] - start) @ span / (span @ span + 1e-12)
        return sphere, start + min(max(fraction, 0.0), 1.0) * span

    def _compute_sphere_distances(self, starts: Points, ends: Points | None) -> Floats:
        distances = _compute_center_distances(self.centers, starts, ends)
        distances -= self.radii[:, None].astype(np.float32)
        return distances


def _compute_center_distances(centers: Points, starts: Points, ends: Points | None) -> Floats:
    """Return `(centers, n)` distances. Coordinates relative to a center keep float32 precise."""
    offsets = (starts - centers[0]).astype(np.float32)
    centers = (centers - centers[0]).astype(np.float32)
    squared = (-2 * centers) @ offsets.T
    squared += (offsets * offsets) @ _ONES
    squared += ((centers * centers) @ _ONES)[:, None]
    if ends is not None:
        spans = (ends - starts).astype(np.float32)
        lengths = np.sqrt((spans * spans) @ _ONES)
        projections = (centers @ spans.T - (offsets * spans) @ _ONES) / (lengths + np.float32(1e-9))
        along = np.minimum(np.maximum(projections, 0), lengths)
        squared += along * (along - 2 * projections)
    distances: Floats = np.sqrt(np.abs(squared, out=squared), out=squared)
    return distances


class RobotHistory:
    """The recent states of the robot, from which its volume at an image's stamp is computed."""

    def __init__(self) -> None:
        self._states: deque[tuple[float, Capsules]] = deque(maxlen=_HISTORY_LENGTH)

    def add_state(self, stamp: float, capsules: Capsules) -> None:
        """Record a state. An earlier stamp or a changed shape discards the history."""
        if self._states:
            last_stamp, last = self._states[-1]
            is_same_shape = last.names == capsules.names and (last.radii == capsules.radii).all()
            if stamp < last_stamp or not is_same_shape:
                self._states.clear()
            elif len(self._states) > 1 and stamp - self._states[-2][0] < _MIN_VELOCITY_INTERVAL:
                self._states.pop()
        self._states.append((stamp, capsules))

    def compute_volume(self, stamp: float = math.inf) -> RobotVolume | None:
        """Return the robot at `stamp`, by default at its last state, or None without a state."""
        if not self._states:
            return None
        index = len(self._states) - 1
        while index > 1 and self._states[index - 1][0] >= stamp:
            index -= 1
        end_stamp, end = self._states[index]
        start_stamp, start = self._states[max(index - 1, 0)]
        if end_stamp - start_stamp < 1e-6:
            return RobotVolume.from_capsules(end)
        velocities = (end.ends - start.ends) / (end_stamp - start_stamp)
        offset = max(stamp, start_stamp) - end_stamp
        ends = end.ends + velocities * (offset if offset <= _MAX_EXTRAPOLATION_TIME else 0.0)
        return RobotVolume.from_capsules(Capsules(end.names, ends, end.radii), velocities)

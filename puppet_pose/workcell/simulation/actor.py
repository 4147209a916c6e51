"""A simulated person who follows a script of keyframes."""

import bisect
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.workcell.simulation.figure import (
    REFERENCE_HEIGHT,
    RIGHT_PALM,
    STRIDE_LENGTH,
    Appearance,
    FigureBuilder,
    Posture,
    compute_joints,
    extend_right_arm,
)
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Point2, Point3, Solid

DEFAULT_WALKING_SPEED = 1.2
_TURN_RATE = 5.0
"""Radians per second."""

# The columns of a keyframe. All of them are interpolated linearly.
_POSITION, _POSTURE_WEIGHTS, _REACH_TARGET = slice(0, 3), slice(3, 6), slice(6, 9)
_HEADING, _HEAD_TURN, _REACH_WEIGHT, _GAIT_PHASE = 9, 10, 11, 12


@dataclass(frozen=True, eq=False)
class ActorState:
    """The ground truth of one person at one time."""

    actor: "Actor"
    joints: Points
    """The rows that `figure.compute_joints` returns."""
    solid: Solid


class Actor:
    """A person who exists from `start_time` to `end_time`. Each scripting method extends that."""

    def __init__(
        self,
        position: Point2,
        start_time: float = 0.0,
        *,
        heading: float = 0.0,
        posture: Posture = Posture.STANDING,
        height: float = REFERENCE_HEIGHT,
        appearance: Appearance | None = None,
        miss_rate: float = 0.0,
        track_id: int | None = None,
    ) -> None:
        """`miss_rate` is the fraction of the time in which the simulated detector fails.

        `track_id` fixes the id of the simulated poses, so that two actors can share one.
        """
        self.appearance = appearance or Appearance()
        self.height, self.miss_rate, self.track_id = height, miss_rate, track_id
        self._builder = FigureBuilder(self.appearance)
        keyframe = np.zeros(_GAIT_PHASE + 1)
        keyframe[_POSITION], keyframe[_HEADING] = (*position, FLOOR_Z), heading
        keyframe[_POSTURE_WEIGHTS] = np.eye(len(Posture))[posture]
        self._times: list[float] = [start_time]
        self._keyframes: list[Floats] = [keyframe]

    @property
    def start_time(self) -> float:
        return self._times[0]

    @property
    def end_time(self) -> float:
        return self._times[-1]

    @property
    def last_change_time(self) -> float:
        """`end_time`, or the start of the last wait if that is infinite."""
        return max(filter(math.isfinite, self._times))

    @property
    def end_position(self) -> Point2:
        x, y, _ = self._keyframes[-1][_POSITION].tolist()
        return x, y

    def wait(self, duration: float) -> Self:
        """Stand still for `duration` seconds."""
        self._append_keyframe(duration)
        return self

    def wait_until(self, time: float) -> Self:
        """Stand still until `time`, if that is later than `end_time`."""
        return self.wait(max(time - self.end_time, 0.0))

    def turn_to(self, point: Point2) -> Self:
        """Turn the whole body toward `point`."""
        angle = self._compute_relative_bearing(point)
        self._append_keyframe(abs(angle) / _TURN_RATE)[_HEADING] += angle
        return self

    def look_at(self, point: Point2, duration: float = 0.4) -> Self:
        """Turn only the head toward `point`."""
        self._append_keyframe(duration)[_HEAD_TURN] = self._compute_relative_bearing(point)
        return self

    def walk_to(self, *waypoints: Point2, speed: float = DEFAULT_WALKING_SPEED) -> Self:
        """Move along straight lines through `waypoints`, in the current posture."""
        for waypoint in waypoints:
            distance = math.dist(waypoint, self.end_position)
            keyframe = self.turn_to(waypoint)._append_keyframe(distance / speed)
            keyframe[_POSITION] = (*waypoint, FLOOR_Z)
            # A whole number of steps, so that the feet are side by side at each waypoint.
            keyframe[_GAIT_PHASE] += math.pi * round(2 * distance / STRIDE_LENGTH)
        return self

    def change_posture(self, posture: Posture, duration: float = 1.2) -> Self:
        """Stand up, crouch or lie down. A figure lies with its head in its heading's direction."""
        self._append_keyframe(duration)[_POSTURE_WEIGHTS] = np.eye(len(Posture))[posture]
        return self

    def reach_to(self, target: Point3, duration: float = 0.8) -> Self:
        """Move the right palm to `target`, or as near as the arm allows, and hold it there."""
        self._append_keyframe(0.0)[_REACH_TARGET] = self._compute_joints(-1, 0.0)[RIGHT_PALM]
        self._keyframes[-1][_REACH_WEIGHT] = 1.0
        self._append_keyframe(duration)[_REACH_TARGET] = target
        return self

    def lower_arm(self, duration: float = 0.8) -> Self:
        """Undo `reach_to`."""
        self._append_keyframe(duration)[_REACH_WEIGHT] = 0.0
        return self

    def compute_state(self, time: float) -> ActorState | None:
        """Return the person at `time`, or None before `start_time` and from `end_time` on."""
        if not self.start_time <= time < self.end_time:
            return None
        index = bisect.bisect_right(self._times, time) - 1
        fraction = (time - self._times[index]) / (self._times[index + 1] - self._times[index])
        joints = self._compute_joints(index, fraction)
        return ActorState(self, joints, self._builder.create_solid(joints))

    def _compute_joints(self, index: int, fraction: float) -> Points:
        values = (1 - fraction) * self._keyframes[index] + fraction * self._keyframes[index + 1]
        joints = compute_joints(
            values[_POSITION],
            values[_HEADING],
            values[_POSTURE_WEIGHTS],
            height=self.height,
            gait_swing=math.sin(values[_GAIT_PHASE]),
            head_turn=values[_HEAD_TURN],
        )
        if values[_REACH_WEIGHT] > 0:
            extend_right_arm(joints, values[_REACH_TARGET], values[_REACH_WEIGHT])
        return joints

    def _append_keyframe(self, duration: float) -> Floats:
        """Append a copy of the last keyframe `duration` seconds later, and return it."""
        self._times.append(self.end_time + duration)
        self._keyframes.append(self._keyframes[-1].copy())
        return self._keyframes[-1]

    def _compute_relative_bearing(self, point: Point2) -> float:
        x, y = self.end_position
        bearing = math.atan2(point[1] - y, point[0] - x)
        return math.remainder(bearing - self._keyframes[-1][_HEADING], math.tau)

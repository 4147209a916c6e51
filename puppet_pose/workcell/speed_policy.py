"""From distances and faults to a speed scale that falls at once and rises slowly."""

import math
from collections import deque
from dataclasses import dataclass, replace

from puppet_pose.arrays import Points
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import format_position
from puppet_pose.workcell.input_watchdog import MessageTiming
from puppet_pose.workcell.separation import Separation
from puppet_pose.workcell.separation_result import (
    HOLE_PART,
    OBSTACLE_PART,
    ClosestPair,
    Fault,
    Reason,
    SeparationResult,
)

_PEAK_WINDOW = 0.5
"""The scale rises only for the largest protective distance of this period, as age oscillates."""
_MAX_RAMP_STEP = 0.1


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurement:
    """Everything that the speed scale depends on, from one update of the occupancy."""

    separation: Separation
    timing: MessageTiming
    """Of the oldest data that was used."""
    uncovered_position: Points | None
    operator_id: int
    attention_angle: float


class SpeedPolicy:
    """Call `compute_result` or `report_fault` on a timer."""

    def __init__(self) -> None:
        self._scale = 0.0
        self._time = self._demand_time = self._stop_time = -math.inf
        self._stop = SeparationResult(0.0, Reason.STARTING)
        self._protective_distances: deque[tuple[float, float]] = deque()
        self._is_looking = False

    def report_fault(self, fault: Fault, now: float) -> SeparationResult:
        """Return a stop for `fault`."""
        return self._record_stop(SeparationResult(0.0, fault.reason, fault.detail), now)

    def compute_result(
        self,
        settings: CellSettings,
        measurement: Measurement,
        age: float,
        now: float,
        *,
        hold_detail: str,
        is_collaborative: bool,
    ) -> SeparationResult:
        """Return the scale for a `measurement` whose data is `age` seconds old."""
        separation = measurement.separation
        operator = separation.operator
        pairs = [pair for pair in (separation.visible, separation.hidden) if pair]
        nearest = min(pairs, key=lambda pair: pair.distance, default=None)
        robot_speed = max((pair.robot_speed for pair in pairs), default=0.0)
        body_speed = max((pair.body_speed for pair in pairs), default=0.0)
        protective = settings.compute_protective_distance(age, body_speed, robot_speed)
        peak = self._update_peak(protective, now)
        margin = nearest.distance - protective if nearest else math.inf
        rising_margin = margin - (peak - protective) - settings.hysteresis
        scale = min(margin, max(rising_margin, self._scale * settings.slowing_distance))
        scale = min(scale / settings.slowing_distance, 1.0)
        result = SeparationResult(
            0.0,
            Reason.SLOWED,
            closest_pair=nearest or operator,
            protective_distance=protective,
            boundary_distance=separation.boundary.distance if separation.boundary else math.inf,
            age=age,
            operator_id=measurement.operator_id,
            attention_angle=measurement.attention_angle,
            is_collaborative=is_collaborative,
        )
        limit = protective if self._scale else peak + settings.hysteresis
        self._is_looking = settings.is_looking(measurement.attention_angle, self._is_looking)
        is_looking_away = bool(measurement.operator_id) and not self._is_looking

        if hold_detail:
            return self._record_stop(replace(result, reason=Reason.HELD, detail=hold_detail), now)
        if separation.visible and separation.visible.distance <= limit:
            return self._stop_for_pair(result, Reason.TOO_CLOSE, separation.visible, now)
        if problem := check_coverage(settings, measurement, age):
            detail, position = problem
            stop = replace(result, reason=Reason.NOT_COVERED, detail=detail, stop_position=position)
            return self._record_stop(stop, now)
        if separation.hidden and separation.hidden.distance <= limit:
            return self._stop_for_pair(result, Reason.PERSON_LOST, separation.hidden, now)
        if operator:
            limit = settings.collaborative_distance if is_collaborative else protective
            if operator.distance <= limit + settings.hysteresis / 2 * (not self._scale):
                result = replace(result, closest_pair=operator)
                return self._stop_for_pair(result, Reason.TOO_CLOSE, operator, now)
        if is_collaborative:
            scale = min(scale, settings.collaborative_speed_scale)
        if is_looking_away and settings.looking_away_scale < scale:
            scale, result = settings.looking_away_scale, replace(result, reason=Reason.LOOKING_AWAY)
        if scale <= 0:
            return self._record_stop(result, now)
        if scale < 1 and nearest and nearest is separation.hidden:
            result = replace(result, detail=_describe_pair(Reason.PERSON_LOST, nearest))
        return self._limit_rise(settings, replace(result, speed_scale=scale), now)

    def _limit_rise(
        self, settings: CellSettings, result: SeparationResult, now: float
    ) -> SeparationResult:
        if self._time == -math.inf:
            self._demand_time = now  # A hole in the depth needs a second image.
        elapsed_time, self._time = min(now - self._time, _MAX_RAMP_STEP), now
        is_waiting = (
            now - self._stop_time < settings.min_stop_time
            or now - self._demand_time < settings.resume_delay
        )
        self._scale = min(result.speed_scale, self._scale + settings.max_scale_rate * elapsed_time)
        if is_waiting or not self._scale:
            self._scale, stop = 0.0, self._stop
            if stop.is_fault:
                return stop
            return replace(
                result,
                speed_scale=0.0,
                reason=stop.reason,
                detail=stop.detail,
                stop_position=stop.stop_position,
            )
        reason = Reason.CLEAR if self._scale == 1 else result.reason
        return replace(result, speed_scale=self._scale, reason=reason)

    def _stop_for_pair(
        self, result: SeparationResult, reason: Reason, pair: ClosestPair, now: float
    ) -> SeparationResult:
        detail = _describe_pair(reason, pair)
        stop = replace(result, reason=reason, detail=detail, stop_position=pair.body_point)
        return self._record_stop(stop, now)

    def _record_stop(self, result: SeparationResult, now: float) -> SeparationResult:
        if self._scale:
            self._stop_time = now
        self._scale, self._stop = 0.0, result
        self._time = self._demand_time = now
        return result

    def _update_peak(self, protective_distance: float, now: float) -> float:
        history = self._protective_distances
        history.append((now, protective_distance))
        while history[0][0] < now - _PEAK_WINDOW:
            history.popleft()
        return max(distance for _, distance in history)


def check_coverage(
    settings: CellSettings, measurement: Measurement, age: float
) -> tuple[str, Points] | None:
    """Return a message and a position if someone could be in the cell, or near, and out of view."""
    if (position := measurement.uncovered_position) is not None:
        return (
            f"No camera sees {format_position(position)}, which is inside the cell_* bounds. "
            "Move a camera, add one, or declare a wall zone."
        ), position
    if pair := measurement.separation.boundary:
        limit = settings.compute_protective_distance(age, robot_speed=pair.robot_speed)
        if pair.distance <= limit:
            return _describe_pair(Reason.NOT_COVERED, pair), pair.body_point
    return None


def _describe_pair(reason: Reason, pair: ClosestPair) -> str:
    location = f"at {format_position(pair.body_point)}, {pair.distance:.2f} m from the robot"
    if reason is Reason.PERSON_LOST:
        return f"Someone may be hidden {location}. Check the cell, then call acknowledge."
    if reason is Reason.NOT_COVERED:
        return f"Someone could reach unseen to the space {location}. Call check_cell."
    if pair.person_id:
        return f"Person {pair.person_id} is {location}."
    if pair.body_part == OBSTACLE_PART:
        return f"An obstacle or an untracked person is {location}."
    if pair.body_part == HOLE_PART:
        return f"Something that gives no depth may be {location}."
    return f"A person or an obstacle occludes the space {location}."

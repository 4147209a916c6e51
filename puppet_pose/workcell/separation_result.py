"""The output of the separation monitor: a speed scale, and its reason."""

import math
from dataclasses import dataclass
from enum import StrEnum

from puppet_pose.arrays import Points

OBSTACLE_PART, HOLE_PART, OCCLUDED_PART = "obstacle", "depth_hole", "occluded_region"
"""The values of `ClosestPair.body_part` for what is not a tracked person."""


class Reason(StrEnum):
    """Why the scale has its value. It is above 0 only for the first three."""

    CLEAR = "clear"
    SLOWED = "slowed"
    LOOKING_AWAY = "looking_away"
    TOO_CLOSE = "too_close"
    PERSON_LOST = "person_lost"
    NOT_COVERED = "not_covered"
    HELD = "held"
    STARTING = "starting"
    INACTIVE = "inactive"
    CAMERA_SILENT = "camera_silent"
    CAMERA_FROZEN = "camera_frozen"
    CAMERA_COVERED = "camera_covered"
    CAMERA_UNCALIBRATED = "camera_uncalibrated"
    CAMERA_UNPLACED = "camera_unplaced"
    CAMERA_MISPLACED = "camera_misplaced"
    TRACKER_STALE = "tracker_stale"
    NOT_WATCHING = "not_watching"
    DEPTH_STALE = "depth_stale"
    DEPTH_BLIND = "depth_blind"
    ROBOT_STALE = "robot_stale"
    NO_SCENE = "no_scene"
    DUPLICATE_PUBLISHER = "duplicate_publisher"


@dataclass(frozen=True)
class Fault:
    """A condition under which no distance can be measured."""

    reason: Reason
    detail: str


@dataclass(frozen=True, kw_only=True, eq=False)
class ClosestPair:
    """The closest pair of points on the robot and on something else."""

    distance: float
    """Between the two surfaces; 0 where they overlap."""
    body_point: Points
    robot_point: Points
    robot_part: str
    body_part: str = OCCLUDED_PART
    person_id: int = 0
    """0 unless `body_point` is on a tracked person."""
    body_speed: float = 0.0
    robot_speed: float = 0.0
    """The speed of each point toward the other."""

    @property
    def closing_speed(self) -> float:
        """The rate at which `distance` decreases."""
        return self.body_speed + self.robot_speed


@dataclass(frozen=True, eq=False)
class SeparationResult:
    """The speed scale at one instant."""

    speed_scale: float
    reason: Reason
    detail: str = ""
    closest_pair: ClosestPair | None = None
    """None when the cell is empty, and during a fault."""
    protective_distance: float = math.nan
    boundary_distance: float = math.nan
    """From the robot to the space that a person can reach without being observed."""
    age: float = math.nan
    """The time since the oldest of the data was captured."""
    operator_id: int = 0
    attention_angle: float = math.nan
    """Radians between the direction of the operator's head and the tool."""
    is_collaborative: bool = False
    stop_position: Points | None = None
    """During a stop for a distance, the point that causes it."""

    @property
    def is_fault(self) -> bool:
        """Whether the scale is 0 because no distance can be measured."""
        return math.isnan(self.protective_distance)

    @property
    def distance(self) -> float:
        """The least distance to the robot: infinite in an empty cell, and NaN during a fault."""
        if self.closest_pair:
            return self.closest_pair.distance
        return math.nan if self.is_fault else math.inf

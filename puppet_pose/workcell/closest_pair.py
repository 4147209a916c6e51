"""The closest pair of points between the robot and many segments, around the wall zones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from puppet_pose.arrays import Flags, Floats, Points
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.cell_layout import CellLayout
from puppet_pose.workcell.observation import Observation
from puppet_pose.workcell.occupancy_grid import VOXEL_SIZE, Columns
from puppet_pose.workcell.person import Person
from puppet_pose.workcell.robot_volume import RobotVolume
from puppet_pose.workcell.separation_result import ClosestPair

_VOXEL_MARGIN = 0.7 * VOXEL_SIZE
_SHORT_SEGMENT_LENGTH = 0.3
_SPLIT_RAY_COUNT, _RAY_STEP = 40, 0.1


class Segments(NamedTuple):
    """`(n, 3)` starts and ends, and for each segment the radius of what it stands for."""

    starts: Points
    ends: Points
    margins: Floats

    @classmethod
    def from_capsules(cls, capsules: Capsules) -> "Segments":
        return cls(capsules.ends[:, 0], capsules.ends[:, 1], capsules.radii)

    def select_rows(self, rows: Flags) -> "Segments":
        indices = np.flatnonzero(rows)
        return Segments(*(array.take(indices, axis=0) for array in self))


class ClosestPairFinder:
    """Measures against one state of the robot."""

    def __init__(self, robot: RobotVolume, layout: CellLayout) -> None:
        self._robot, self._layout = robot, layout
        self._has_walls = bool(layout.walls.any())
        self.robot_reach = robot.compute_reach(layout.robot_base)

    def measure_segments(self, segments: Segments) -> ClosestPair | None:
        """Return the closest pair, or None if no segment has a way to the robot."""
        if not len(segments.starts):
            return None
        robot, layout = self._robot, self._layout
        detours = np.full(len(segments.starts), -np.inf)
        if self._has_walls:
            columns = (layout.grid.get_column_indices(points) for points in segments[:2])
            paths = np.minimum(*(layout.path_distances.take(part) for part in columns))
            detours = paths - self.robot_reach
        lower_bounds, upper_bounds = (
            np.maximum(bounds, detours) - segments.margins
            for bounds in robot.bound_distances(segments.starts, segments.ends)
        )
        is_candidate = lower_bounds <= upper_bounds.min()
        segments, detours = segments.select_rows(is_candidate), detours[is_candidate]
        distances = np.maximum(robot.compute_distances(segments.starts, segments.ends), detours)
        distances -= segments.margins
        index = int(distances.argmin())
        if np.isinf(distances[index]):
            return None
        sphere, point = robot.find_closest_points(segments.starts[index], segments.ends[index])
        offset = point - robot.centers[sphere]
        direction = offset / max(np.linalg.norm(offset), 1e-9)
        return ClosestPair(
            distance=max(float(distances[index]), 0.0),
            body_point=point - direction * segments.margins[index],
            robot_point=robot.centers[sphere] + direction * robot.radii[sphere],
            robot_part=robot.capsules.names[robot.capsule_indices[sphere]],
            robot_speed=float(robot.velocities[sphere] @ direction),
        )

    def measure_voxels(self, voxels: Columns) -> ClosestPair | None:
        """Return the closest pair, with each column filled from its lowest to its highest voxel."""
        if not voxels.any():
            return None
        starts, ends = self._layout.grid.get_vertical_segments(voxels)
        return self.measure_segments(Segments(starts, ends, np.full(len(starts), _VOXEL_MARGIN)))

    def measure_rays(
        self, rays: Segments, other_cameras: Sequence[Observation] = ()
    ) -> ClosestPair | None:
        """Return the closest pair on `rays`, except where `other_cameras` see free space."""
        if not (other_cameras or self._has_walls):
            return self.measure_segments(rays)
        lengths = np.linalg.norm(rays.ends - rays.starts, axis=1)
        if lengths.max(initial=0) <= _SHORT_SEGMENT_LENGTH:
            return self.measure_segments(rays)
        order = self._robot.compute_distances(rays.starts, rays.ends).argsort()
        rows = np.union1d(order[:_SPLIT_RAY_COUNT], order[:: len(order) // _SPLIT_RAY_COUNT + 1])
        fractions = np.linspace(0, 1, int(lengths[rows].max() / _RAY_STEP) + 2)[:, None, None]
        points = (rays.starts[rows] * (1 - fractions) + rays.ends[rows] * fractions).reshape(-1, 3)
        margins = np.tile(rays.margins[rows], len(fractions)) + _RAY_STEP / 2
        is_occupied = np.ones(len(points), bool)
        for camera in other_cameras:
            is_occupied &= ~camera.is_free(points)
        return self.measure_segments(Segments(points, points, margins).select_rows(is_occupied))


def get_nearest_pair(pairs: Iterable[ClosestPair | None]) -> ClosestPair | None:
    """Return the pair with the least distance."""
    return min(filter(None, pairs), key=lambda pair: pair.distance, default=None)


def assign_person(pair: ClosestPair | None, person: Person) -> ClosestPair | None:
    """Return `pair` with the id of `person`, their nearest part, and that part's speed."""
    if pair is None:
        return None
    part = int(person.capsules.compute_distances(pair.body_point[None]).argmin())
    offset = pair.robot_point - pair.body_point
    speed = person.get_velocity(pair.body_point) @ offset / max(np.linalg.norm(offset), 1e-9)
    return replace(
        pair, person_id=person.id, body_part=person.capsules.names[part], body_speed=float(speed)
    )

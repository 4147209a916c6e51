"""The distances between the robot and everything that is, or may be, a person."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from puppet_pose.arrays import Flags
from puppet_pose.skeleton import Joint
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.closest_pair import (
    ClosestPairFinder,
    Segments,
    assign_person,
    get_nearest_pair,
)
from puppet_pose.workcell.collaboration import measure_operator
from puppet_pose.workcell.foreground_objects import Foreground, ForegroundObject
from puppet_pose.workcell.human_occupancy import HumanOccupancy
from puppet_pose.workcell.observation import Observation
from puppet_pose.workcell.occupancy_grid import ALL_LEVELS, Columns, grow_voxels
from puppet_pose.workcell.people_counter import Concealment
from puppet_pose.workcell.person import Person
from puppet_pose.workcell.robot_volume import RobotVolume
from puppet_pose.workcell.separation_result import HOLE_PART, OBSTACLE_PART, ClosestPair

_SAMPLE_MARGIN = 0.8
"""How far an outline may extend beyond its last sample, in sample widths."""
_JOINT_DEPTH = 0.2
_MAX_KNEE_HEIGHT, _HIP_DROP = 0.5, 0.3
_ATTRIBUTION_DISTANCE = 0.3


@dataclass(frozen=True, kw_only=True, eq=False)
class Separation:
    """The closest pair for each kind of occupancy, or None where there is none."""

    visible: ClosestPair | None
    """The foreground, the holes in the depth, and the space that they hide."""
    hidden: ClosestPair | None
    """The enclosed occluded regions in which someone may have stayed."""
    boundary: ClosestPair | None
    """The space that can be reached unseen from outside the cameras' view."""
    operator: ClosestPair | None
    """In the collaborative mode, the operator without the arms."""
    potential_voxels: Columns


class SeparationMeasurer:
    """Measures the distances of one update of `occupancy`."""

    def __init__(
        self,
        settings: CellSettings,
        occupancy: HumanOccupancy,
        robot: RobotVolume,
        people: Sequence[Person],
    ) -> None:
        self._settings, self._occupancy, self._grid = settings, occupancy, occupancy.layout.grid
        self._people = {person.id: person for person in people if person.is_measured}
        self._finder = ClosestPairFinder(robot, occupancy.layout)
        self._unknown = (~occupancy.free_voxels & ALL_LEVELS) * occupancy.layout.passable

    def measure_separation(
        self,
        observations: Sequence[Observation],
        foreground: Foreground,
        objects: Sequence[ForegroundObject],
        unexplained_people: Sequence[Person],
        operator: Person | None,
    ) -> Separation:
        """Return the distances to `objects`, and to the poses that the foreground does not show.

        `operator` is the person who may approach in the collaborative mode, otherwise None.
        """
        finder, surfaces = self._finder, _get_foreground_segments(observations)
        is_counted = foreground.select_points(objects)
        operator_pair = None
        if operator and any(self._get_sole_person(item) is operator for item in objects):
            is_operator, operator_pair = measure_operator(operator, surfaces, finder)
            is_counted &= ~is_operator
            remaining_labels = set(foreground.labels[is_counted].tolist())
            objects = [
                item
                for item in objects
                if item.cluster.label in remaining_labels and item.person_id != operator.id
            ]
            unexplained_people = [p for p in self._people.values() if p is not operator]

        pairs = [finder.measure_rays(surfaces.select_rows(is_counted))]
        pairs = [self._identify_pair(pair, objects) for pair in pairs if pair]
        pairs += self._measure_holes(observations)
        for person in unexplained_people:
            segments = Segments.from_capsules(person.compute_bounding_capsules())
            pairs.append(assign_person(finder.measure_segments(segments), person))
        pairs += [self._measure_forearms(item) for item in objects]
        body_voxels, posed_voxels = self._compute_body_voxels(foreground, objects, is_counted)
        if occluded := finder.measure_voxels(body_voxels & self._unknown):
            pairs.append(self._identify_pair(occluded, objects, occluded.body_part))
        hidden_voxels = self._compute_hidden_voxels()
        return Separation(
            visible=get_nearest_pair(pairs),
            hidden=finder.measure_voxels(hidden_voxels),
            boundary=self._measure_boundary(),
            operator=operator_pair,
            potential_voxels=body_voxels | posed_voxels | hidden_voxels,
        )

    def _compute_body_voxels(
        self, foreground: Foreground, objects: Sequence[ForegroundObject], is_counted: Flags
    ) -> tuple[Columns, Columns]:
        """Return the voxels into which the foreground may extend, and those of posed bodies.

        A limb that a pose shows is not also in the unknown space.
        """
        grid, reach = self._grid, self._settings.arm_reach
        posed_objects, limb_origins = [], []
        for item in objects:
            if person := self._get_sole_person(item):
                posed_objects.append(item)
                limb_origins += person.get_shoulders_of_hidden_arms()
                if item.cluster.corners[0, 2] > grid.floor_height + _MAX_KNEE_HEIGHT:
                    limb_origins.append(person.positions[Joint.BELLY] - np.array([0, 0, _HIP_DROP]))
        is_posed = is_counted & foreground.select_points(posed_objects)
        seeds = self._unknown * self._occupancy.get_shadow_columns(objects)
        seeds |= grid.voxelize_points(foreground.points[is_counted & ~is_posed])
        voxels = seeds | grow_voxels(seeds, self._unknown, reach)
        if limb_origins:
            # `arm_reach` is measured from the body's surface, and a joint is inside the body.
            seeds = grid.voxelize_points(np.array(limb_origins))
            voxels |= grow_voxels(seeds, self._unknown, max(reach - _JOINT_DEPTH, 0.0))
        return voxels, grid.voxelize_points(foreground.points[is_posed])

    def _measure_forearms(self, item: ForegroundObject) -> ClosestPair | None:
        """Measure to the visible forearms and hands, which the depth samples may miss."""
        if (person := self._get_sole_person(item)) is None:
            return None
        segments = Segments.from_capsules(person.compute_visible_forearms())
        return assign_person(self._finder.measure_segments(segments), person)

    def _compute_hidden_voxels(self) -> Columns:
        seeds = self._unknown * self._occupancy.get_hidden_columns()
        voxels = grow_voxels(seeds, self._unknown, self._settings.arm_reach)
        for body in self._occupancy.counter.hidden_bodies:
            if body.concealment is Concealment.ANYWHERE:
                voxels |= ALL_LEVELS * body.columns
        return voxels

    def _measure_boundary(self) -> ClosestPair | None:
        columns, distances = self._occupancy.unwatched, self._occupancy.layout.path_distances
        limit = np.min(distances, where=columns, initial=np.inf)
        limit += self._finder.robot_reach + self._settings.arm_reach
        seeds = self._unknown * (columns & (distances <= limit))
        voxels = grow_voxels(seeds, self._unknown, self._settings.arm_reach)
        return self._finder.measure_voxels(voxels)

    def _measure_holes(self, observations: Sequence[Observation]) -> Iterator[ClosestPair | None]:
        for observation in observations:
            if len(indices := observation.hole_indices):
                rays, far = observation.rays, observation.hole_depths
                near = np.minimum(rays.intersect_box(self._grid.corners, indices)[0], far)
                starts, ends = (rays.compute_points(indices, depths) for depths in (near, far))
                segments = Segments(starts, ends, _SAMPLE_MARGIN * rays.sample_angle * far)
                others = [other for other in observations if other is not observation]
                pair = self._finder.measure_rays(segments, others)
                yield pair and replace(pair, body_part=HOLE_PART)

    def _identify_pair(
        self, pair: ClosestPair, objects: Sequence[ForegroundObject], part: str = OBSTACLE_PART
    ) -> ClosestPair | None:
        """Return `pair` with the person whose object is at `body_point`, or else with `part`."""
        point = pair.body_point
        for item in objects:
            is_near = item.cluster.compute_distance(point) < _ATTRIBUTION_DISTANCE
            if is_near and item.person_id in self._people:
                distances = {
                    p: np.linalg.norm(p.positions - point, axis=1).min()
                    for p in self._people.values()
                }
                return assign_person(pair, min(distances, key=distances.__getitem__))
            if is_near:
                part = OBSTACLE_PART
        return replace(pair, body_part=part)

    def _get_sole_person(self, item: ForegroundObject) -> Person | None:
        """Return the measured person on `item`, if it holds nobody else."""
        is_alone = item.pose_count == 1 and self._occupancy.counter.get_person_count(item) <= 1
        return self._people.get(item.person_id) if is_alone and self._settings.use_depth else None


def _get_foreground_segments(observations: Sequence[Observation]) -> Segments:
    parts = [
        (
            o.rays.compute_points(o.indices, o.near_depths),
            o.rays.compute_points(o.indices, o.far_depths),
            _SAMPLE_MARGIN * o.rays.sample_angle * o.depths,
        )
        for o in observations
    ]
    return Segments(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

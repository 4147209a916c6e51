"""Foreground objects without a pose, and those among them that are material."""

from collections.abc import Sequence
from dataclasses import dataclass

from puppet_pose.arrays import Points
from puppet_pose.workcell.foreground_objects import ForegroundObject
from puppet_pose.workcell.human_occupancy import HumanOccupancy
from puppet_pose.workcell.masks import dilate_mask
from puppet_pose.workcell.zones import Zone, ZoneAction

_MEMORY_TIME = 10.0
_MEMORY_MARGIN = 0.1
_CONTACT_CELLS = 2
_MAX_HANDLING_TIME = 0.6
"""A tote has a person's size for a moment, together with the arm that lets go of it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Obstacle:
    """Something that is neither the learned scene, nor the robot, nor a tracked person."""

    id: int
    position: Points
    size: Points
    """The center and the extents of the bounding box of its visible surface."""
    age: float
    is_ignored: bool
    """Whether it is material, which does not slow the robot."""


class MaterialFilter:
    """Finds the objects in material zones that are still, small and joined to nobody."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self._zones = [zone for zone in zones if zone.action is ZoneAction.MATERIAL]
        self._boxes: list[tuple[Points, float]] = []
        """Where material was, and for how long it has not been seen. The arm often hides it."""

    def find_material(
        self, occupancy: HumanOccupancy, elapsed_time: float
    ) -> list[ForegroundObject]:
        """Return the objects of `occupancy` that do not count as a person."""
        self._boxes = [(box, age + elapsed_time) for box, age in self._boxes if age < _MEMORY_TIME]
        candidates = [item for item in occupancy.objects if self._is_candidate(item, occupancy)]
        if not candidates:
            return []
        occupied = dilate_mask(occupancy.get_hidden_columns() | occupancy.unwatched, _CONTACT_CELLS)
        material = []
        for item in candidates:
            box_index = self._find_box(item.cluster.corners)
            if occupied.take(item.cluster.columns).any():
                continue
            if box_index is not None:
                self._boxes[box_index] = self._boxes[box_index][0], 0.0
            elif item.is_still and item.cluster.is_small_and_supported:
                self._boxes.append((item.cluster.corners, 0.0))
            else:
                continue
            occupancy.counter.clear_count(item)
            material.append(item)
        return material

    def _is_candidate(self, item: ForegroundObject, occupancy: HumanOccupancy) -> bool:
        """Someone who was counted at a person's size stays a person, however they crouch."""
        was_large = item.person_sized_time > _MAX_HANDLING_TIME
        was_person = was_large and occupancy.counter.get_person_count(item)
        return not (was_person or item.cluster.is_person_sized or item.pose_count) and any(
            zone.contains_point(item.cluster.position) for zone in self._zones
        )

    def _find_box(self, corners: Points) -> int | None:
        for index, (box, _) in enumerate(self._boxes):
            if (abs(corners - corners.clip(*box)) <= _MEMORY_MARGIN).all():
                return index
        return None


def describe_obstacles(
    objects: Sequence[ForegroundObject], material: Sequence[ForegroundObject]
) -> tuple[Obstacle, ...]:
    """Return the `objects` on which there is no pose."""
    return tuple(
        Obstacle(
            id=item.id,
            position=item.cluster.position,
            size=item.cluster.corners[1] - item.cluster.corners[0],
            age=item.age,
            is_ignored=item in material,
        )
        for item in objects
        if not item.pose_count
    )

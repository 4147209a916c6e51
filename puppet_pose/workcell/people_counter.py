"""Conservation of people: whoever vanishes from the images is in an occluded region.

The counter needs neither poses nor track ids. An ambiguous event only adds a `HiddenBody`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from puppet_pose.arrays import Flags
from puppet_pose.workcell.cell_layout import CellLayout
from puppet_pose.workcell.foreground_objects import ForegroundObject
from puppet_pose.workcell.masks import dilate_mask

_MAX_BODY_AREA, _MIN_BODY_AREA = 1.0, 0.15
"""The visible area of one person, in square meters."""
_GROUP_CONFIRMATION_TIME = 0.25
_MIN_TRAVEL, _MIN_EMERGENCE_TRAVEL = 0.5, 0.2
_FRAGMENT_DISTANCE = 0.6
"""A new object this near to a person may be a part of them that an occluder has cut off."""
_CLAIM_TIME = 0.5
_VANISHING_CELLS, _EMERGENCE_CELLS = 4, 3


class Concealment(Enum):
    """The space in which a hidden body can stay."""

    FULL_BODY = auto()
    NARROW = auto()
    """For someone who was seen to vanish where the minimum body does not fit."""
    ANYWHERE = auto()
    """Without depth, the occluders are unknown."""


@dataclass(eq=False)
class HiddenBody:
    """The columns in which a person who is out of sight may be."""

    columns: Flags
    concealment: Concealment
    can_emerge: bool = True
    """Whether it is exactly one person, so that their reappearance ends it."""
    may_be_narrow: bool = False
    """Whether it goes on in narrow space when the last region for a full body is gone."""
    follows_people: bool | None = None
    """Whether it vanished in the moving shadow of a person. None until its first update."""


@dataclass(eq=False)
class _Count:
    """What the counter knows about one foreground object."""

    person_count: int = 0
    is_exact: bool = True
    """False once the count has been estimated from the object's size or its poses."""
    oversize_time: float = 0.0
    has_walked: bool = False
    donor: ForegroundObject | None = None
    """The counted object that this one may be a fragment of."""
    claim: HiddenBody | None = None
    """The hidden body that this object may be the emerging part of."""
    group_bodies: list[HiddenBody] = field(default_factory=list)
    """Where a member of the group may have stayed behind."""


class PeopleCounter:
    """Counts the people in each foreground object, and those who are out of sight."""

    def __init__(self, *, is_enabled: bool, has_depth: bool) -> None:
        self.hidden_bodies: list[HiddenBody] = []
        self._is_enabled, self._has_depth = is_enabled, has_depth
        self._counts: dict[ForegroundObject, _Count] = {}

    def get_person_count(self, item: ForegroundObject) -> int:
        """Return how many people `item` holds, including one who is emerging."""
        count = self._counts[item]
        return count.person_count or int(count.claim is not None)

    def may_conceal_others(self, item: ForegroundObject) -> bool:
        """Return whether an unknown number of people may be in the shadow of `item`."""
        count = self._counts[item]
        is_occluder = item.is_still and not count.has_walked and count.claim is None
        if item.cluster.is_small_and_supported and not count.person_count:
            return False
        return is_occluder or not self._is_enabled

    def is_single_person(self, item: ForegroundObject) -> bool:
        """Return whether `item` is known to be one person, with nobody uncounted behind them."""
        is_posed = item.had_pose or item.pose_count > 0
        return self._is_enabled and is_posed and self.get_person_count(item) <= 1

    def clear_count(self, item: ForegroundObject) -> None:
        """Record that `item` is not a person."""
        self._counts[item] = _Count()

    def update_counts(
        self,
        objects: Sequence[ForegroundObject],
        vanished: Sequence[ForegroundObject],
        layout: CellLayout,
        hiding: dict[Concealment, Flags],
        step_count: int,
    ) -> None:
        """Account for the merges, losses and births of one image."""
        previous, self._counts = self._counts, {}
        for item in objects:
            self._counts[item] = _merge_counts(item, previous)
        for item in vanished:
            self._record_loss(item, previous[item], layout, hiding, step_count)
        for item in objects:
            count = self._counts[item]
            count.has_walked |= item.travel >= _MIN_TRAVEL or item.pose_count > 0
            if not count.person_count:
                self._identify_object(item, count, layout, is_new=item not in previous)

    def update_groups(
        self, item: ForegroundObject, contact: Flags, hiding: Flags, elapsed_time: float
    ) -> None:
        """Record that a member of a group may stay in the `hiding` columns that it touches."""
        count = self._counts[item]
        by_area = math.ceil(item.cluster.area / _MAX_BODY_AREA)
        estimate = max(by_area, 1 + item.cluster.has_second_torso, item.pose_count)
        is_oversize = estimate > max(count.person_count, 1)
        change = elapsed_time if is_oversize else -elapsed_time / 2
        count.oversize_time = max(count.oversize_time + change, 0.0)
        if is_oversize and count.oversize_time > _GROUP_CONFIRMATION_TIME:
            count.person_count, count.is_exact, count.oversize_time = estimate, False, 0.0
        count.group_bodies = [body for body in count.group_bodies if body in self.hidden_bodies]
        if count.claim:
            count.claim.columns |= contact & hiding
        if count.person_count > 1 and (columns := contact & hiding).any():
            if not count.group_bodies:
                count.group_bodies = [
                    HiddenBody(
                        columns, Concealment.FULL_BODY, can_emerge=False, follows_people=False
                    )
                ]
                self.hidden_bodies += count.group_bodies
            count.group_bodies[0].columns |= columns

    def _record_loss(
        self,
        item: ForegroundObject,
        count: _Count,
        layout: CellLayout,
        hiding: dict[Concealment, Flags],
        step_count: int,
    ) -> None:
        if not count.person_count and (count.claim or not item.cluster.is_whole_body):
            return
        for fragment, heir in self._counts.items():
            if heir.donor is item and fragment.was_person_sized and count.person_count == 1:
                self._counts[fragment] = count
                return
        footprint = layout.grid.create_mask(item.cluster.columns)
        surroundings = dilate_mask(footprint, _VANISHING_CELLS + step_count)
        concealments = [Concealment.FULL_BODY]
        if item.was_person_sized and not _is_at_boundary(item, layout):
            concealments = [*concealments, Concealment.NARROW]
            concealments = concealments if self._has_depth else [Concealment.ANYWHERE]
        for concealment in concealments:
            if (columns := surroundings & hiding[concealment]).any():
                can_emerge = self._is_enabled and count.person_count <= 1
                self.hidden_bodies.append(
                    HiddenBody(columns, concealment, can_emerge, len(concealments) > 1)
                )
                return

    def _identify_object(
        self, item: ForegroundObject, count: _Count, layout: CellLayout, *, is_new: bool
    ) -> None:
        """Decide whether an uncounted object is a newcomer, a fragment or a hidden body."""
        if count.claim not in self.hidden_bodies:
            count.claim = None
        if item.age <= _CLAIM_TIME and not _is_at_boundary(item, layout):
            if is_new:
                count.donor = self._find_donor(item)
            # A person emerges gradually. What appears at once has come from somewhere else.
            if count.claim is None and not item.first_cluster.is_whole_body:
                count.claim = self._find_claim(item, layout)
        if (donor := count.donor) and (group := self._counts.get(donor)):
            is_near = item.cluster.compute_gap(donor.cluster) < _FRAGMENT_DISTANCE
            are_whole = item.cluster.is_whole_body and donor.cluster.is_whole_body
            if group.person_count > 1 and (are_whole if is_near else item.was_person_sized):
                self._split_group(group, count)
                return
            if is_near:
                return
        count.donor = None
        if count.claim:
            has_moved = item.travel >= _MIN_EMERGENCE_TRAVEL or item.pose_count > 0
            if has_moved and _has_emerged(item, layout):
                self.hidden_bodies.remove(count.claim)
                count.person_count, count.has_walked, count.claim = 1, True, None
        elif count.has_walked or (
            item.cluster.is_person_sized and item.cluster.area >= _MIN_BODY_AREA
        ):
            count.person_count = 1

    def _split_group(self, group: _Count, member: _Count) -> None:
        group.person_count -= 1
        member.person_count, member.has_walked = 1, group.has_walked
        member.donor = member.claim = None
        if group.person_count == 1:
            if group.is_exact:
                self.hidden_bodies = [b for b in self.hidden_bodies if b not in group.group_bodies]
            group.group_bodies, group.is_exact = [], True

    def _find_donor(self, item: ForegroundObject) -> ForegroundObject | None:
        donors = [other for other, count in self._counts.items() if count.person_count]
        gaps = {other: item.cluster.compute_gap(other.cluster) for other in donors}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        return nearest if nearest and gaps[nearest] < _FRAGMENT_DISTANCE else None

    def _find_claim(self, item: ForegroundObject, layout: CellLayout) -> HiddenBody | None:
        """Return the most recent hidden body that `item` touches."""
        contact = dilate_mask(layout.grid.create_mask(item.cluster.columns), _EMERGENCE_CELLS)
        bodies = (body for body in reversed(self.hidden_bodies) if body.can_emerge)
        return next((body for body in bodies if (body.columns & contact).any()), None)


def _merge_counts(item: ForegroundObject, previous: dict[ForegroundObject, _Count]) -> _Count:
    count = previous.get(item) or _Count()
    for other in (previous[merged] for merged in item.merged_objects):
        count.person_count += other.person_count
        count.is_exact &= other.is_exact
        count.has_walked |= other.has_walked
        count.group_bodies += other.group_bodies
        count.claim = count.claim or other.claim
    if count.person_count:
        count.donor = count.claim = None
    return count


def _is_at_boundary(item: ForegroundObject, layout: CellLayout) -> bool:
    """Return whether `item` is at the edge of the view, or at a wall, which may have a door."""
    boundary = dilate_mask(~layout.interior | layout.blocked, _VANISHING_CELLS)
    return item.cluster.is_on_border or bool(boundary.take(item.cluster.columns).any())


def _has_emerged(item: ForegroundObject, layout: CellLayout) -> bool:
    """Return whether `item` is a whole person, and not a part of one who is still hidden."""
    if item.cluster.is_whole_body:
        return True
    is_clear = not dilate_mask(layout.hiding, _VANISHING_CELLS).take(item.cluster.columns).any()
    return is_clear and item.was_person_sized and item.travel >= _MIN_TRAVEL

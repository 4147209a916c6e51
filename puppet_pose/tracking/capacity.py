"""Chooses which confirmed tracks are reported, and which are worth tracking unreported."""

from collections.abc import Sequence

from puppet_pose.skeleton import ARM_JOINTS
from puppet_pose.tracking.frame_context import FrameContext
from puppet_pose.tracking.geometry import (
    NEIGHBOR_DISTANCE,
    PROMINENCE_MARGIN,
    ScaledBody,
    compute_neck_distance,
    compute_prominence,
)
from puppet_pose.tracking.lifecycle import TrackStatus
from puppet_pose.tracking.track import Track

MAX_RIVAL_COUNT = 3
"""The number of unreported people who are tracked so that none is taken for the selected one."""
_REPLACEABLE_DURATION = 0.4
"""A reported track yields its slot while it is younger than this, or after coasting this long."""


def is_rival(body: ScaledBody, selected: Track | None) -> bool:
    """Return whether the person at `body` could be, or be confused with, the selected person."""
    return selected is not None and (
        selected.status is TrackStatus.LOST
        or compute_neck_distance(body, selected.body) < NEIGHBOR_DISTANCE
    )


def get_slot_count(context: FrameContext, selected: Track | None) -> int:
    """Return how many people may be reported. A lost selected person keeps a slot."""
    is_selected_lost = selected is not None and selected.status is TrackStatus.LOST
    if context.config.start == "manual":
        return int(selected is not None and not is_selected_lost)
    return context.config.max_people - is_selected_lost


def get_crowd_slot_count(context: FrameContext) -> int:
    """Return 1 if one more person is tracked, unreported, for `Tracker.crowded`; otherwise 0."""
    return int(context.config.start == "automatic" and context.config.max_people > 1)


def allocate_slots(
    confirmed: Sequence[Track],
    reported: Sequence[Track],
    selected: Track | None,
    context: FrameContext,
) -> tuple[list[Track], list[Track]]:
    """Return the tracks to report and the tracks to keep unreported. The others must end."""

    def get_rank(track: Track) -> tuple[bool, bool, bool, float]:
        lifecycle, was_reported = track.lifecycle, track in reported
        support = float(track.state.evidence.support[ARM_JOINTS].mean())
        prominence = compute_prominence(track.body, support, context.frame)
        return (
            track is selected,
            lifecycle.weighted_coast_time < _REPLACEABLE_DURATION,
            was_reported and lifecycle.age > _REPLACEABLE_DURATION,
            prominence * (PROMINENCE_MARGIN if was_reported else 1),
        )

    slot_count = get_slot_count(context, selected)
    if len(confirmed) <= slot_count:
        return list(confirmed), []
    ranked = sorted(confirmed, key=get_rank, reverse=True)
    surplus = ranked[slot_count:]
    rivals = [track for track in surplus if is_rival(track.body, selected)][:MAX_RIVAL_COUNT]
    return ranked[:slot_count], rivals or surplus[: get_crowd_slot_count(context)]

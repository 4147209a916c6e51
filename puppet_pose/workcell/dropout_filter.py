"""Bridges the images in which a thin, moving object loses some or all of its depth samples."""

from collections.abc import Sequence
from dataclasses import replace

from puppet_pose.workcell.closest_pair import get_nearest_pair
from puppet_pose.workcell.foreground_objects import ForegroundObject
from puppet_pose.workcell.separation_result import ClosestPair

_MAX_DROPOUT_TIME = 0.25


class DropoutFilter:
    """Assumes that a small, moving, untracked object approaches at `human_speed` between samples.

    A distant arm is about one sample wide, and depth cameras drop the samples at edges. One image
    may therefore show only its far end, or nothing.
    """

    def __init__(self, human_speed: float) -> None:
        self._human_speed = human_speed
        self._time = 0.0
        self._history: list[tuple[float, ClosestPair]] = []

    def filter_pair(
        self, pair: ClosestPair | None, objects: Sequence[ForegroundObject], elapsed_time: float
    ) -> ClosestPair | None:
        """Return the nearest of `pair` and the predictions from the recent images."""
        self._time += elapsed_time
        self._history = [
            entry for entry in self._history if self._time - entry[0] <= _MAX_DROPOUT_TIME
        ]
        predictions = [
            replace(old, distance=max(old.distance - self._human_speed * (self._time - time), 0.0))
            for time, old in self._history
        ]
        if pair and not pair.person_id and _is_on_small_moving_object(pair, objects):
            self._history.append((self._time, pair))
        return get_nearest_pair([pair, *predictions])


def _is_on_small_moving_object(pair: ClosestPair, objects: Sequence[ForegroundObject]) -> bool:
    point = pair.body_point
    item = min(objects, key=lambda item: item.cluster.compute_distance(point), default=None)
    return item is not None and not item.is_still and not item.was_person_sized

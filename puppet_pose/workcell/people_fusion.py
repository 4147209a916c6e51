"""One list of people, with one id for each, from the tracks of several cameras."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from puppet_pose.skeleton import Joint
from puppet_pose.workcell.person import Person

_JOIN_DISTANCE, _SEPARATION_DISTANCE = 0.5, 0.9
"""Between the torsos of two tracks, to give them one id and to part them again."""
_MAX_UNCERTAINTY = 1.0
_MEMORY_TIME = 1.0

type TrackKey = tuple[str, int]


class PeopleFusion:
    """Assigns ids in the cell. With one camera they are the tracker's ids."""

    def __init__(self) -> None:
        self.ids: dict[TrackKey, int] = {}
        """The cell's id for each camera name and track id."""
        self._new_ids = itertools.count(1)
        self._last_seen: dict[int, tuple[Person, float]] = {}

    def fuse_people(self, people: Mapping[str, Sequence[Person]], now: float) -> tuple[Person, ...]:
        """Return each person once, as the most certain camera sees them."""
        tracks = {(name, person.id): person for name in people for person in people[name]}
        if len(people) == 1:
            self.ids = {key: key[1] for key in tracks}
            return tuple(replace(person, cameras=(key[0],)) for key, person in tracks.items())
        groups = self._group_tracks(tracks)
        self._last_seen = {
            person_id: entry
            for person_id, entry in self._last_seen.items()
            if now - entry[1] <= _MEMORY_TIME
        }
        previous_ids, self.ids, fused = self.ids, {}, []
        groups.sort(key=lambda group: -sum(key in previous_ids for key in group))
        for group in groups:
            best = min((tracks[key] for key in group), key=_get_quality_rank)
            known_ids = {previous_ids[key] for key in group if key in previous_ids}
            free_ids = known_ids - set(self.ids.values())
            person_id = min(free_ids) if free_ids else self._find_recent_id(best)
            self.ids |= dict.fromkeys(group, person_id)
            is_selected = any(tracks[key].pose.selected for key in group)
            pose = replace(best.pose, selected=is_selected)
            cameras = tuple(sorted(name for name, _ in group))
            fused.append(replace(best, id=person_id, pose=pose, cameras=cameras))
            self._last_seen[person_id] = fused[-1], now
        return tuple(sorted(fused, key=lambda person: person.id))

    def _group_tracks(self, tracks: Mapping[TrackKey, Person]) -> list[list[TrackKey]]:
        """Join the nearest tracks first. A group has at most one track of each camera."""
        pairs = []
        for first, second in itertools.combinations(tracks, 2):
            was_joined = self.ids.get(first, -1) == self.ids.get(second, -2)
            limit = _SEPARATION_DISTANCE if was_joined else _JOIN_DISTANCE
            excess = _compute_excess_distance(tracks[first], tracks[second], limit)
            if first[0] != second[0] and excess < 0:
                pairs.append((excess, first, second))
        groups = {key: [key] for key in tracks}
        for _, first, second in sorted(pairs):
            joined = groups[first] + groups[second]
            if len({name for name, _ in joined}) == len(joined):
                groups |= dict.fromkeys(joined, joined)
        return [group for key, group in groups.items() if group[0] == key]

    def _find_recent_id(self, person: Person) -> int:
        """Return the id of someone whom another track has just left there, or else a new id."""
        candidates = [
            (_compute_excess_distance(person, last, _SEPARATION_DISTANCE), person_id)
            for person_id, (last, _) in self._last_seen.items()
            if person_id not in self.ids.values()
        ]
        excess, person_id = min(candidates, default=(0.0, 0))
        return person_id if excess < 0 else next(self._new_ids)


def _get_quality_rank(person: Person) -> tuple[bool, float]:
    return not person.is_measured, float(person.uncertainty.mean())


def _compute_excess_distance(first: Person, second: Person, limit: float) -> float:
    uncertainty = max(first.uncertainty[Joint.NECK], second.uncertainty[Joint.NECK])
    allowed = max(limit, limit / 2 + min(float(uncertainty), _MAX_UNCERTAINTY))
    return math.dist(first.position, second.position) - allowed

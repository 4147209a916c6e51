"""The list of tracks: their creation, status, identity and reporting."""

import itertools
from collections.abc import Mapping, Sequence

from puppet_pose.detectors.protocol import Detection
from puppet_pose.puppet.occlusion import is_point_on_body
from puppet_pose.skeleton import KEYPOINT_COUNT
from puppet_pose.tracker_parameters import TrackerParameters
from puppet_pose.tracking.association import (
    AMBIGUITY_MARGIN,
    ASSOCIATION_DURATION,
    associate_identities,
)
from puppet_pose.tracking.capacity import allocate_slots
from puppet_pose.tracking.frame_context import FrameContext
from puppet_pose.tracking.geometry import (
    SAME_POSITION_DISTANCE,
    compute_neck_distance,
    is_on_limbs,
    is_same_position,
)
from puppet_pose.tracking.identity import Identity
from puppet_pose.tracking.initial_state import InitialState
from puppet_pose.tracking.lifecycle import TrackStatus
from puppet_pose.tracking.overlap import find_overlaps
from puppet_pose.tracking.track import Track

_MAX_LOST_COUNT = 32


class TrackManager:
    def __init__(self, parameters: TrackerParameters) -> None:
        self._parameters = parameters
        self._ids = itertools.count(1)
        self.clear_tracks()

    def clear_tracks(self) -> None:
        """Remove every track. Ids continue, so that none is given to a second person."""
        self.tracks: list[Track] = []
        self.reported: dict[Track, int] = {}
        """The id of each reported track, the selected one first."""

    @property
    def active_tracks(self) -> list[Track]:
        return [track for track in self.tracks if track.status is not TrackStatus.LOST]

    @property
    def confirmed_tracks(self) -> list[Track]:
        return [track for track in self.tracks if track.status is TrackStatus.CONFIRMED]

    @property
    def matched_tracks(self) -> list[Track]:
        return [track for track in self.active_tracks if track.lifecycle.is_matched]

    @property
    def selected(self) -> Track | None:
        """The selected person's track, which may be lost."""
        return next((track for track in self.tracks if track.identity.is_selected), None)

    def may_be_limb(self, track: Track) -> bool:
        """Return whether `track` lies on a confirmed person or their legs, and so moves too."""
        return any(is_on_limbs(track.body.neck, other.body) for other in self.confirmed_tracks)

    def find_track_at(self, point: complex) -> Track | None:
        """Return the largest, and so the nearest, confirmed person who covers `point`."""
        tracks = [track for track in self.confirmed_tracks if is_point_on_body(*track.body, point)]
        return max(tracks, key=lambda track: track.body.scale, default=None)

    def select_track(self, selected: Track | None) -> None:
        """Make `selected` the only selected person, or with None select nobody."""
        for track in self.tracks:
            track.identity.is_selected = track is selected
            track.identity.lookalike_scores.clear()
        if selected is not None:
            selected.identity.id = self.reported.get(selected) or self._get_id(selected)

    def create_manual_track(self, initial: InitialState, context: FrameContext) -> None:
        """Track and select the person at `initial`, who keeps their id if they have one."""
        track = Track(initial, context, self._parameters)
        for previous in self.confirmed_tracks:
            if compute_neck_distance(previous.body, track.body) < 2 * SAME_POSITION_DISTANCE:
                track.identity.id = self.reported.pop(previous, previous.identity.id)
                self.tracks.remove(previous)
                break
        track.identity.is_distinct = True
        self.tracks.append(track)
        self.select_track(track)

    def create_track(
        self, detection: Detection, proposal_logit: float, context: FrameContext
    ) -> Track:
        """Add a tentative track at `detection`."""
        initial = InitialState.from_detection(detection, KEYPOINT_COUNT[context.config.body])
        self.tracks.append(Track(initial, context, self._parameters, proposal_logit=proposal_logit))
        return self.tracks[-1]

    def lose_tracks(self, tracks: Sequence[Track]) -> None:
        """End `tracks`. Only a person who can be re-identified is kept, as a lost track."""
        for track in tracks:
            track.lifecycle.status = TrackStatus.LOST
            track.identity.discard_overlap()
            self.reported.pop(track, None)
            if not (track.identity.id or track.identity.is_distinct):
                self.tracks.remove(track)

    def update_track_statuses(self, context: FrameContext, *, is_searching: bool) -> None:
        """End, merge, re-identify and report tracks.

        While `is_searching`, more people may yet be found, so the selected person is not
        re-identified.
        """
        coast_time = context.config.coast_time
        self.lose_tracks([t for t in self.active_tracks if t.lifecycle.has_expired(coast_time)])
        for track, others in find_overlaps(self.tracks, context.time).items():
            is_dragged = any(track.identity.is_following(other.identity) for other in others)
            if track.lifecycle.is_matched and (is_dragged or track.lifecycle.is_interrupted):
                self._release_identity(track, context)
            elif is_dragged:
                self.lose_tracks([track])
        self._merge_duplicates(context)
        tentative_ids = self._associate_tracks(context, is_searching)
        self._record_neighbors(context.time)
        self._remove_expired_tracks(context)
        self._report_tracks(context, tentative_ids, is_searching)

    def _get_id(self, track: Track) -> int:
        return track.identity.id or next(self._ids)

    def _release_identity(self, track: Track, context: FrameContext) -> None:
        """Let the association decide again who is under this puppet."""
        self.tracks.append(track.release_identity(context))
        self.lose_tracks(self.tracks[-1:])

    def _merge_duplicates(self, context: FrameContext) -> None:
        def get_priority(track: Track) -> tuple[bool, bool, bool, float]:
            lifecycle, is_confirmed = track.lifecycle, track.status is TrackStatus.CONFIRMED
            is_distinct = track.identity.is_distinct
            return is_confirmed, is_distinct, lifecycle.is_matched, lifecycle.appearance_similarity

        for pair in itertools.combinations(self.active_tracks, 2):
            first, second = sorted(pair, key=get_priority, reverse=True)
            is_active = TrackStatus.LOST not in (first.status, second.status)
            if not (is_active and is_same_position(first.body, second.body)):
                continue
            # A coasting puppet waits for the association to say whether the new one is its person.
            is_new = second.status is TrackStatus.CONFIRMED and not second.identity.is_distinct
            if is_new and not first.lifecycle.is_matched:
                continue
            self.lose_tracks([second])
            # If one person hides another, the remaining puppet may be on either of them.
            if second.identity.is_distinct:
                self._release_identity(first, context)

    def _associate_tracks(self, context: FrameContext, is_searching: bool) -> dict[Track, int]:
        """Give found people their earlier identities, and return the ids that are still guesses."""
        found = {t.identity: t for t in self.confirmed_tracks if t.lifecycle.is_matched}
        missing = {
            track.identity: track
            for track in self.tracks
            if track.identity not in found and track.status is not TrackStatus.TENTATIVE
        }
        tentative_ids, selected = {}, self.selected
        for new, old, is_certain in associate_identities([*found], [*missing], context.time):
            if old.is_selected and (is_searching or not is_certain):
                continue
            # A better view may yet show that this is the selected person.
            is_open = not is_certain or (not old.is_selected and selected in missing.values())
            if is_open and context.time - new.start_time < ASSOCIATION_DURATION / 1.5:
                tentative_ids[found[new]] = old.id
                continue
            self.tracks.remove(missing[old])
            if missing[old] in self.reported:
                self.reported[found[new]] = self.reported.pop(missing[old])
            if not is_certain:
                new.id = old.id or new.id
                continue
            old.continue_as(new)
            found[new].identity = old
            if selected:
                selected.identity.merge_lookalike(new, old)
        return tentative_ids

    def _record_neighbors(self, time: float) -> None:
        """Record who is apart from all others, who overlaps, and who resembles the selected one."""
        selected = self.selected if self.selected in self.matched_tracks else None
        for track, overlapping in find_overlaps(self.tracks, time).items():
            identity = track.identity
            identity.record_overlap(time, is_overlapped=bool(overlapping))
            for other in overlapping:
                other.identity.extend_hiding(time)
            if not track.lifecycle.is_matched:
                continue
            identity.is_distinct |= not overlapping
            if selected and track is not selected and identity.is_distinct:
                score = identity.gallery.compute_score(selected.identity.gallery, count=1)
                if score > -AMBIGUITY_MARGIN:
                    selected.identity.record_lookalike(identity, score)

    def _remove_expired_tracks(self, context: FrameContext) -> None:
        lost = [
            t for t in self.tracks if t.status is TrackStatus.LOST and not t.identity.is_selected
        ]
        lost.sort(key=lambda track: -track.identity.trajectory.end_time)
        for index, track in enumerate(lost):
            absence = context.time - track.identity.trajectory.end_time
            if index >= _MAX_LOST_COUNT or absence > context.config.memory_time:
                self.tracks.remove(track)
        if selected := self.selected:
            known: set[Identity | None] = {None, *(track.identity for track in self.tracks)}
            for other in selected.identity.lookalike_scores.keys() - known:
                selected.identity.merge_lookalike(other, None)

    def _report_tracks(
        self, context: FrameContext, tentative_ids: Mapping[Track, int], is_searching: bool
    ) -> None:
        confirmed, selected = self.confirmed_tracks, self.selected
        reported, kept = allocate_slots(confirmed, [*self.reported], selected, context)
        if not is_searching:
            self.lose_tracks([track for track in confirmed if track not in reported + kept])
        ids = {}
        for track in reported:
            if not tentative_ids.get(track):
                track.identity.id = self._get_id(track)
            ids[track] = tentative_ids.get(track) or track.identity.id
        reported.sort(key=lambda track: (track is not selected, ids[track]))
        self.reported = {track: ids[track] for track in reported}

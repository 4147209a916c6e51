"""Requests detections for tracks, searches and proposals, and hands the results to tracks."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from puppet_pose.arrays import to_logit
from puppet_pose.detectors.answering import answer
from puppet_pose.detectors.crop import Crop, measure_detection
from puppet_pose.detectors.protocol import Detection, Detector
from puppet_pose.detectors.request import DetectionRequest, DetectionResponse, RequestType
from puppet_pose.skeleton import SHOULDERS, Joint
from puppet_pose.tracker_parameters import get_tracker_parameters
from puppet_pose.tracking.camera_roll import CameraRoll, get_turn_count
from puppet_pose.tracking.capacity import (
    MAX_RIVAL_COUNT,
    get_crowd_slot_count,
    get_slot_count,
    is_rival,
)
from puppet_pose.tracking.change_detection import paint_bodies
from puppet_pose.tracking.frame_context import FrameContext
from puppet_pose.tracking.geometry import (
    NEIGHBOR_DISTANCE,
    ScaledBody,
    compute_neck_distance,
    is_same_position,
)
from puppet_pose.tracking.lifecycle import CLEAR_LOGIT, CREATION_LOGIT, TrackStatus
from puppet_pose.tracking.overlap import reject_foreign_detections
from puppet_pose.tracking.pending_requests import PendingRequests
from puppet_pose.tracking.proposal_queue import Proposal, ProposalQueue
from puppet_pose.tracking.search_scheduler import Search, SearchScheduler
from puppet_pose.tracking.selection import PendingSelection
from puppet_pose.tracking.track import Track
from puppet_pose.tracking.track_manager import TrackManager

type Transport = Callable[[Sequence[DetectionRequest]], Sequence[DetectionResponse] | None]
"""Sends new requests, and returns the responses that are ready, or None to detect locally."""
type Results = list[tuple[object, list[Detection]]]
"""The track, proposal or search of each resolved request, with its detections in image pixels."""

_MAX_PENDING_PER_TRACK = 2
_UNREPORTED_RATE = 0.4
_MIN_TRIAL_PROPOSAL_SCORE = 0.5
_BUST = [Joint.FACE, Joint.NECK, *SHOULDERS]


class DetectionPipeline:
    def __init__(self, detector: Detector, manager: TrackManager, counts: Counter[str]) -> None:
        self.pending = PendingRequests()
        self._detector, self._manager, self._counts = detector, manager, counts
        self._parameters = get_tracker_parameters(detector)
        self.restart_search()

    def restart_search(self) -> None:
        """Forget every request and proposal, the selected pixel and the camera roll."""
        self.pending.clear()
        self._roll = CameraRoll()
        self._scheduler = SearchScheduler(self._parameters.search_size, self._roll)
        self.selection: PendingSelection | None = None
        self._proposals = ProposalQueue()

    @property
    def has_proposals(self) -> bool:
        """Whether any proposal is still unconfirmed."""
        return bool(self._proposals) or self._has_pending(Proposal)

    def schedule_detections(
        self, context: FrameContext, *, is_delayed: bool
    ) -> list[DetectionRequest]:
        """Return this frame's requests for the tracks' crops and for a search."""
        self._counts["expired_request"] += self.pending.remove_expired(context.time)
        requests, reported = [], self._manager.reported
        for track in self._manager.active_tracks:
            # Several people share the detector, and an unreported one needs only a position.
            rate = max(len(reported), 1) ** -0.5
            if track.status is TrackStatus.CONFIRMED and track not in reported:
                rate *= _UNREPORTED_RATE
            if self.pending.count_requests(track) < _MAX_PENDING_PER_TRACK and (
                crop := track.schedule_detection(
                    context, self._detector.framing, rate, is_delayed=is_delayed
                )
            ):
                requests.append(self._request_crop(context, crop, track))
        return requests + self._schedule_search(context, is_busy=bool(requests))

    def run_detector(
        self, context: FrameContext, requests: list[DetectionRequest], transport: Transport | None
    ) -> Results:
        """Resolve `requests`, then request and resolve crops of the proposals that they bring."""
        results = self._resolve_requests(requests, transport)
        for target, detections in results:
            if isinstance(target, Search):
                self._proposals.add_detections(detections, context.frame, is_trial=target.is_trial)
        if self._proposals and (requests := self._request_proposal_crops(context)):
            results += self._resolve_requests(requests, transport)
        return results

    def associate_detections(
        self, context: FrameContext, results: Results
    ) -> dict[Track, list[Detection]]:
        """Return each track's newest detections. A confirmed proposal becomes a tentative track."""
        assigned = {
            target: reject_foreign_detections(target, detections, self._manager.confirmed_tracks)
            for target, detections in results
            if isinstance(target, Track)
        }
        for target, detections in results:
            if not (isinstance(target, Proposal) and detections):
                continue
            best, body = detections[0], ScaledBody(*measure_detection(detections[0]))
            proposal_logit = self._parameters.search_score_weight * to_logit(target.score)
            min_logit = CLEAR_LOGIT if target.is_trial else CREATION_LOGIT
            if (
                to_logit(best.score) + proposal_logit > min_logit
                and context.frame.is_masked(best.keypoints[_BUST]).sum() <= 1
                and not self._is_tracked(body)
            ):
                if target.is_trial:
                    self._lose_misoriented_tracks(body)
                assigned[self._manager.create_track(best, proposal_logit, context)] = [best]
        return assigned

    def update_search(self, previous: Collection[Track]) -> None:
        """React to this frame's reported tracks. `previous` are those of the frame before."""
        if any(track.status is TrackStatus.LOST for track in previous):
            self._scheduler.restart_scan()
        for track in self._manager.reported:
            if track.lifecycle.is_clear or (track.identity.is_selected and not self._roll.is_known):
                self._roll.record_person(track.body)
            elif track not in previous:
                self._scheduler.verify_roll()

    def _has_pending(self, target_type: type) -> bool:
        return any(isinstance(pending.target, target_type) for pending in self.pending)

    def _is_tracked(self, body: ScaledBody) -> bool:
        """Return whether a matched track is at `body`, and is not turned the wrong way."""
        return any(
            is_same_position(body, track.body) and not _is_misoriented(track, body)
            for track in self._manager.matched_tracks
        )

    def _lose_misoriented_tracks(self, body: ScaledBody) -> None:
        """End the tracks that mistook the clear person at `body` for an upright one."""
        self._manager.lose_tracks(
            [
                track
                for track in self._manager.active_tracks
                if _is_misoriented(track, body)
                and compute_neck_distance(body, track.body) < NEIGHBOR_DISTANCE
            ]
        )

    def _count_vacancies(self, context: FrameContext) -> int:
        slot_count = get_slot_count(context, self._manager.selected) + get_crowd_slot_count(context)
        return slot_count - sum(
            track.lifecycle.is_matched or track.identity.is_selected
            for track in self._manager.confirmed_tracks
        )

    def _schedule_search(self, context: FrameContext, *, is_busy: bool) -> list[DetectionRequest]:
        frame, time = context.frame, context.time
        if self.selection and self.selection.has_expired(time):
            self.selection = None
        if self._has_pending(Search) or self.has_proposals:
            return []
        scheduler, selected = self._scheduler, self._manager.selected
        tracked = [track.body for track in self._manager.matched_tracks]
        if self.selection:
            search = (
                scheduler.schedule_trial_search(frame, time) if self.selection.has_started else None
            )
            search = search or self.selection.schedule_search(
                frame, time, self._parameters.search_size, self._roll.turn_count
            )
        elif self._count_vacancies(context) > 0 or (
            selected and selected.status is TrackStatus.LOST
        ):
            search = scheduler.schedule_search(frame, time, tracked, is_busy=is_busy)
        elif selected:  # Whoever passes the selected person must be known before they meet.
            search = scheduler.schedule_neighbor_search(frame, time, tracked, selected.body)
        else:
            search = scheduler.schedule_trial_search(frame, time) if tracked else None
        if search is None:
            return []
        window = search.window
        pixels = frame.crop_rgb(window)
        if not (self._parameters.searches_everyone or search.is_trial):
            paint_bodies(pixels, window, tracked, thickness=0.45, level=128)
        is_whole = (
            window.pixel_size**2 * window.width * window.height > 0.9 * frame.width * frame.height
        )
        task = RequestType.SEARCH if is_whole else RequestType.QUICK_SEARCH
        return [self.pending.add_request(task, Crop(window), pixels, time, search)]

    def _request_proposal_crops(self, context: FrameContext) -> list[DetectionRequest]:
        """Confirm only as many proposals in one frame as can be used."""
        vacancy_count, selected = self._count_vacancies(context), self._manager.selected

        def is_needed(proposal: Proposal) -> bool:
            body = proposal.body
            if proposal.is_trial:
                return proposal.score > _MIN_TRIAL_PROPOSAL_SCORE and not self._is_tracked(body)
            if self._is_tracked(body):
                return False
            if self.selection:
                return abs(body.neck - self.selection.point) < NEIGHBOR_DISTANCE * body.scale
            return vacancy_count > 0 or is_rival(body, selected)

        count = max(vacancy_count, 1, MAX_RIVAL_COUNT if selected or self.selection else 0)
        framing = self._detector.framing
        return [
            self._request_crop(
                context,
                Crop.from_keypoints(context.frame, *proposal.body, framing, mirrored=False),
                proposal,
            )
            for proposal in self._proposals.pop_proposals(count, is_needed)
        ]

    def _request_crop(self, context: FrameContext, crop: Crop, target: object) -> DetectionRequest:
        pixels = crop.extract_pixels(context.frame)
        return self.pending.add_request(RequestType.TRACK_CROP, crop, pixels, context.time, target)

    def _resolve_requests(
        self, requests: list[DetectionRequest], transport: Transport | None
    ) -> Results:
        responses, counter = transport(requests) if transport else None, "given_detection"
        if responses is None:
            responses = [answer(self._detector, pending.request) for pending in self.pending]
            counter = "own_detection"
        results = self.pending.resolve_responses(responses)
        self._counts[counter] += len(results)
        return results


def _is_misoriented(track: Track, body: ScaledBody) -> bool:
    """Return whether `track` is unclear, and lies at another right angle than `body`."""
    is_trusted = track.lifecycle.is_clear or track.identity.is_selected
    return not is_trusted and get_turn_count(track.body) != get_turn_count(body)

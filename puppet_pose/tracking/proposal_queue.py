"""The search proposals that wait for the detector to confirm them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from puppet_pose.detectors.crop import measure_detection
from puppet_pose.detectors.protocol import Detection
from puppet_pose.image.frame import Frame
from puppet_pose.tracking.geometry import (
    PROMINENCE_MARGIN,
    ScaledBody,
    compute_prominence,
    is_same_position,
)


@dataclass(frozen=True, eq=False)
class Proposal:
    body: ScaledBody
    score: float
    prominence: float
    is_trial: bool
    """Whether it comes from a search at a trial camera roll."""


class ProposalQueue:
    """The most prominent proposal comes first."""

    def __init__(self) -> None:
        self._proposals: list[Proposal] = []

    def __bool__(self) -> bool:
        return bool(self._proposals)

    def add_detections(
        self, detections: Sequence[Detection], frame: Frame, *, is_trial: bool
    ) -> None:
        """Queue a search's detections, best first, but only one at each position."""
        for detection in detections:
            body = ScaledBody(*measure_detection(detection))
            if not any(is_same_position(body, queued.body) for queued in self._proposals):
                prominence = compute_prominence(body, detection.score, frame)
                self._proposals.append(Proposal(body, detection.score, prominence, is_trial))
        self._proposals.sort(key=lambda proposal: -proposal.prominence)

    def pop_proposals(self, count: int, is_needed: Callable[[Proposal], bool]) -> list[Proposal]:
        """Discard the proposals that are not needed, then remove and return the first `count`.

        The next one is included if it is nearly as prominent as the last of them.
        """
        needed = [proposal for proposal in self._proposals if is_needed(proposal)]
        if len(needed) > count:
            count += needed[count].prominence * PROMINENCE_MARGIN > needed[count - 1].prominence
        self._proposals = needed[count:]
        return needed[:count]

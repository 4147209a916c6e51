"""The timers and scores that decide when a track is confirmed and when it is lost."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from puppet_pose.arrays import to_logit

CREATION_LOGIT, MOVING_CONFIRMATION_LOGIT, CONFIRMATION_LOGIT = map(to_logit, (0.15, 0.35, 0.9))
"""The scores, as log-odds, that create a track, confirm one that has moved, and confirm any."""
CLEAR_LOGIT = 6.0
"""A person scores more than this only if the crop shows them the right way up."""
_MIN_DISPLACEMENT = 0.04
"""Body scales. Furniture can look like a person, but it does not move."""
_TENTATIVE_TIMEOUT = 0.45
_MIN_MATCH_SCORE = 0.2
_MIN_SIMILARITY, _HIGH_SIMILARITY = 0.5, 0.8
"""The color similarity below which a track is on something else, and above which it is trusted."""
_DISSIMILAR_COAST_RATE = 5.0
"""A track whose colors have changed uses up `coast_time` this many times faster."""
MAX_DETECTION_GAP = 1.0
"""Seconds beyond `detection_interval` after which the last detection no longer counts."""


class TrackStatus(Enum):
    TENTATIVE = auto()
    """Tracked, but not reported, until its score shows that it is a person."""
    CONFIRMED = auto()
    LOST = auto()
    """No longer tracked. Its identity is kept for re-identification."""


def is_match(match_score: float, appearance_similarity: float) -> bool:
    """Return whether a detection and the colors under the puppet both show the track's person."""
    return match_score >= _MIN_MATCH_SCORE and appearance_similarity >= _MIN_SIMILARITY


@dataclass
class TrackLifecycle:
    status: TrackStatus
    proposal_logit: float = 0.0
    """The weighted log-odds of the search proposal, which add to those of each detection."""
    is_matched: bool = True
    """Whether the last detection matched the track."""
    is_interrupted: bool = False
    """Whether the puppet has lost contact with its person, so that it may be on someone else."""
    appearance_similarity: float = 1.0
    age: float = 0.0
    weighted_coast_time: float = 0.0
    _score_logit: float = -math.inf
    _displacement: float = 0.0
    _time_since_detection: float = 0.0

    @property
    def is_clear(self) -> bool:
        return self.is_matched and self._score_logit > CLEAR_LOGIT

    @property
    def color_trust(self) -> float:
        """The color similarity, scaled from 0 for something else to 1 for the track's person."""
        excess = self.appearance_similarity - _MIN_SIMILARITY
        return min(max(excess / (_HIGH_SIMILARITY - _MIN_SIMILARITY), 0.0), 1.0)

    @property
    def existence_probability(self) -> float:
        """The probability that the puppet is still on its person."""
        return 1.0 if self.is_matched else 0.2 + 0.7 * self.color_trust

    def record_detection(
        self, score: float, *, match_score: float, appearance_similarity: float
    ) -> None:
        """Record a detector response. `score` is 0 if it holds no detection of this track."""
        self.is_matched = is_match(match_score, appearance_similarity)
        self.is_interrupted |= appearance_similarity < _MIN_SIMILARITY
        self.appearance_similarity = appearance_similarity
        self._time_since_detection = 0.0
        if self.is_matched:
            self.weighted_coast_time = 0.0
            logit = to_logit(score) + self.proposal_logit
            # A running mean, because the maximum of many noisy scores would confirm furniture.
            is_first = self._score_logit == -math.inf
            self._score_logit = logit if is_first else (self._score_logit + logit) / 2
            self._confirm_track()

    def record_displacement(self, displacement: float) -> None:
        """Record that the puppet moved `displacement` body scales against the background."""
        self._displacement += displacement
        self._confirm_track()

    def advance_time(self, elapsed_time: float, *, detection_interval: float) -> None:
        self.age += elapsed_time
        self._time_since_detection += elapsed_time
        self.is_interrupted |= elapsed_time > MAX_DETECTION_GAP / 2
        if self._time_since_detection > detection_interval + MAX_DETECTION_GAP:
            self.is_matched = False
        if not self.is_matched:
            rate = _DISSIMILAR_COAST_RATE + (1 - _DISSIMILAR_COAST_RATE) * self.color_trust
            self.weighted_coast_time += rate * elapsed_time

    def has_expired(self, coast_time: float) -> bool:
        """Return whether the track must end."""
        if self.status is TrackStatus.TENTATIVE:
            return self.age > _TENTATIVE_TIMEOUT or not self.is_matched
        return self.weighted_coast_time > coast_time

    def _confirm_track(self) -> None:
        has_moved = self._displacement > _MIN_DISPLACEMENT
        if self._score_logit > (MOVING_CONFIRMATION_LOGIT if has_moved else CONFIRMATION_LOGIT):
            self.status = TrackStatus.CONFIRMED

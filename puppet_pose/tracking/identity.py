"""What is known about a person beyond the life of one puppet."""

import copy
import math
from dataclasses import dataclass, field

from puppet_pose.tracking.reidentification import AppearanceGallery
from puppet_pose.tracking.trajectory import Trajectory

_MAX_HIDING_GAP = 0.5
MAX_OVERLAP_DURATION = 1.5
"""Seconds after which the motion from before an overlap no longer predicts a position."""


@dataclass(eq=False)
class Identity:
    start_time: float
    """When the person was first seen. They cannot be anyone who was seen later elsewhere."""
    id: int = 0
    """0 until the person is first reported."""
    is_selected: bool = False
    is_distinct: bool = False
    """Whether the person was ever seen apart from all others, and so is not a duplicate."""
    trajectory: Trajectory = field(default_factory=Trajectory)
    gallery: AppearanceGallery = field(default_factory=AppearanceGallery)
    lookalike_scores: dict["Identity | None", float] = field(default_factory=dict)
    """For a selected person, the best appearance score of each other person who resembles them.

    The key None stands for all lookalikes who are no longer known individually.
    """
    overlap_time: float = -math.inf
    """When the person last overlapped someone, or was expected behind someone."""
    _clear_trajectory: Trajectory | None = None
    """While the person overlaps someone, their trajectory from before the overlap."""

    @property
    def is_overlapped(self) -> bool:
        return self._clear_trajectory is not None

    @property
    def reliable_trajectory(self) -> Trajectory:
        """The motion before the current overlap, during which a puppet may follow anyone."""
        return self._clear_trajectory or self.trajectory

    def is_following(self, other: "Identity") -> bool:
        """Return whether the puppet continues the course of `other` better than its own."""
        has_coexisted = self.start_time < other.trajectory.end_time
        if self._clear_trajectory is None or not (other.is_distinct and has_coexisted):
            return False
        own_score = self.trajectory.compute_score(self._clear_trajectory)
        return self.trajectory.compute_score(other.reliable_trajectory) > max(own_score, 0)

    def record_overlap(self, time: float, *, is_overlapped: bool) -> None:
        clear = self._clear_trajectory
        if not is_overlapped:
            self._clear_trajectory = None
        elif clear is None or time - clear.end_time > MAX_OVERLAP_DURATION:
            self._clear_trajectory = copy.deepcopy(self.trajectory)

    def extend_hiding(self, time: float) -> None:
        """Record that someone covers the person's expected position, if it was never seen empty."""
        if time - max(self.overlap_time, self.trajectory.end_time) < _MAX_HIDING_GAP:
            self.overlap_time = time

    def discard_overlap(self) -> None:
        self.trajectory, self._clear_trajectory = self.reliable_trajectory, None

    def continue_as(self, new: "Identity") -> None:
        """Take over the motion of `new`, who has been re-identified as this person."""
        self.id = self.id or new.id
        self._clear_trajectory, self.trajectory = self.reliable_trajectory, new.trajectory

    def record_lookalike(self, other: "Identity | None", score: float) -> None:
        self.lookalike_scores[other] = max(score, self.lookalike_scores.get(other, score))

    def merge_lookalike(self, source: "Identity | None", target: "Identity | None") -> None:
        """Move the score of `source`, who is no longer known under that identity, to `target`."""
        score = self.lookalike_scores.pop(source, None)
        if score is not None and target is not self:
            self.record_lookalike(target, score)

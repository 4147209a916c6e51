"""Associates the tracks that searches have found with the people who were lost."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.tracking.identity import Identity

ASSOCIATION_DURATION = 1.5
"""Seconds for which a new track may still take the identity of an unselected person."""
AMBIGUITY_MARGIN = 2.0
"""The log-odds by which an association must beat every alternative to be certain."""
_MAX_MOTION_SCORE = 4.0
_CONTINUITY_DURATION = 0.65
"""Seconds out of sight after which motion stops counting in favor of the selected person."""
_EXCESS_APPEARANCE_WEIGHT = 0.25
"""Appearance scores above the threshold vary with the view, so they rank lookalikes poorly."""


class Association(NamedTuple):
    new: Identity
    old: Identity
    is_certain: bool


def associate_identities(
    tracked: Sequence[Identity], lost: Sequence[Identity], time: float
) -> list[Association]:
    """Solve the assignment of `tracked` to `lost` identities, by appearance and motion.

    If several tracks compete for the selected person, that person records a lookalike.
    """
    known = {*tracked, *lost}
    gains = np.array([[_compute_gain(new, old, time, known) for old in lost] for new in tracked])
    if not gains.any():
        return []
    pairs, total = _solve_assignment(gains)
    associations = []
    for row, column in pairs:
        alternative = gains.copy()
        alternative[row, column] = 0
        is_certain = total - _solve_assignment(alternative)[1] > AMBIGUITY_MARGIN - 1e-9
        associations.append(Association(tracked[row], lost[column], is_certain))
        rivals = np.flatnonzero(gains[:, column]).tolist()
        if lost[column].is_selected and len(rivals) > gains[rivals].any(axis=0).sum():
            scores = sorted(tracked[i].gallery.compute_score(lost[column].gallery) for i in rivals)
            lost[column].record_lookalike(None, scores[-2])
    return associations


def _compute_gain(new: Identity, old: Identity, time: float, known: Collection[Identity]) -> float:
    """Return 0 if `new` cannot be `old`, and otherwise at least `AMBIGUITY_MARGIN`."""
    gap = new.start_time - old.reliable_trajectory.end_time
    is_open = old.is_selected or time - new.start_time <= ASSOCIATION_DURATION
    if new.is_selected or not (gap > 0 and is_open):
        return 0.0
    appearance = new.gallery.compute_score(old.gallery)
    motion = new.trajectory.compute_score(old.reliable_trajectory)
    threshold, admitted_motion = 0.0, min(motion, _MAX_MOTION_SCORE)
    if old.is_selected:
        # A stranger may step into a position that was visibly empty.
        exposure = max(min(gap, new.start_time - old.overlap_time), 0)
        decay = math.exp(-((exposure / _CONTINUITY_DURATION) ** 2))
        admitted_motion = min(admitted_motion, admitted_motion * decay)
        # Each further test of one track is another opportunity to accept a stranger.
        threshold = AMBIGUITY_MARGIN * min((time - new.start_time) / ASSOCIATION_DURATION, 1) ** 2
        # Someone who is entering shows only a part of their body, which strangers also match.
        threshold += AMBIGUITY_MARGIN * new.gallery.compute_missing_fraction(old.gallery)
        # A lookalike who is still known competes in the assignment, or is tracked elsewhere.
        scores = [score for other, score in old.lookalike_scores.items() if other not in known]
        threshold = max([threshold, *(score + AMBIGUITY_MARGIN for score in scores)])
    if appearance + admitted_motion < threshold:
        return 0.0
    ranking = min(appearance, _EXCESS_APPEARANCE_WEIGHT * appearance) + motion
    return AMBIGUITY_MARGIN + max(ranking + _MAX_MOTION_SCORE, 0.0)


def _solve_assignment(gains: Floats) -> tuple[list[tuple[int, int]], float]:
    """Return the rows and columns of the assignment with the greatest total gain, and that gain."""
    if min(gains.shape) == 1:  # One person never pays for SciPy's import.
        rows, columns = np.unravel_index([gains.argmax()], gains.shape)
    else:
        from scipy.optimize import linear_sum_assignment

        rows, columns = linear_sum_assignment(gains, maximize=True)
    pairs = [pair for pair in zip(rows.tolist(), columns.tolist(), strict=True) if gains[pair] > 0]
    return pairs, float(gains[rows, columns].sum())

"""The global layer's score of a whole body (Ma et al., Eq. 7)."""

import numpy as np

from puppet_pose.arrays import Floats, Indices
from puppet_pose.refinement.local_layer import COLOR, CONTOUR, PRIOR

_PRIOR_WEIGHT = 0.02
"""Tuned: the paper's lambda_phi for a lambda_psi of 1. The log prior has the larger magnitude."""


def compute_global_scores(cues: Floats, candidate_indices: Indices) -> Floats:
    """Return each body's score. `candidate_indices` `(parts, bodies)` selects its parts."""
    part_scores = cues[CONTOUR] + cues[COLOR] + _PRIOR_WEIGHT * cues[PRIOR]
    parts = np.arange(len(candidate_indices))[:, None]
    scores: Floats = part_scores[parts, candidate_indices].sum(axis=0)
    return scores

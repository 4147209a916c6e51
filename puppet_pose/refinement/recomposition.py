"""Pairing of the best parts, and joining them into bodies (Ma et al., section 4.4)."""

from functools import cache

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Indices
from puppet_pose.puppet.topology import HEAD, TORSO, SkeletonTopology
from puppet_pose.refinement.cues.measurements import DUPLICATE_RADIUS
from puppet_pose.skeleton import SHOULDERS, Joint

_DISTANCE_COST = 12.0
"""Tuned: the score lost per body scale between the ends of two paired parts."""


def join_endpoints(
    inner: ComplexPoints, outer: ComplexPoints, *, tolerance: float
) -> ComplexPoints:
    """Return the shared joint of each pair of part ends (Eq. 16).

    It is the midpoint of ends within `tolerance` pixels. Otherwise it is near the `inner` end,
    which belongs to the part nearer the torso.
    """
    offsets = outer - inner
    joints: ComplexPoints = inner + np.where(np.abs(offsets) < tolerance, 0.5, 0.1) * offsets
    return joints


@cache
def _get_part_pairs(topology: SkeletonTopology) -> tuple[Indices, Indices]:
    """Return the inner and the outer part of each pair: torso and head, then the limbs."""
    return np.append(TORSO, topology.upper_parts), np.append(HEAD, topology.lower_parts)


def recompose_bodies(
    topology: SkeletonTopology,
    candidates: ComplexPoints,
    scores: Floats,
    *,
    scale: float,
    tolerance: float,
    count: int,
) -> tuple[ComplexPoints, Indices]:
    """Return `count` bodies, best first, and each part's candidate index, `(parts, count)`.

    `scores` is `(parts, candidates)`. Each outer part is paired with the inner part that has the
    highest score after the distance cost. `tolerance` is that of Eq. 16, in body scales.
    """
    inner_parts, outer_parts = _get_part_pairs(topology)
    shared_joints, end_joints = (
        topology.inner_joints[outer_parts],
        topology.outer_joints[outer_parts],
    )
    shared, ends = candidates.T[shared_joints], candidates.T[end_joints]
    costs = np.abs(shared[:, :, None] - shared[:, None, :]) * (_DISTANCE_COST / scale)
    inner_scores = scores[inner_parts][:, None, :] - costs
    pair_scores = scores[outer_parts] + inner_scores.max(axis=2)
    is_neighbor = np.abs(ends[:, :, None] - ends[:, None, :]) < DUPLICATE_RADIUS * scale
    is_suppressed = (is_neighbor & (pair_scores[:, :, None] < pair_scores[:, None, :])).any(axis=2)
    outer_indices = np.argsort(1e3 * is_suppressed - pair_scores, axis=1, kind="stable")[:, :count]
    pairs = np.arange(len(inner_parts))[:, None]
    inner_indices = inner_scores.argmax(axis=2)[pairs, outer_indices]

    bodies = candidates[inner_indices[0]]
    bodies.T[end_joints] = ends[pairs, outer_indices]
    bodies.T[shared_joints] = join_endpoints(
        shared[pairs, inner_indices], shared[pairs, outer_indices], tolerance=tolerance * scale
    )
    limb_roots = candidates[inner_indices[1:], topology.proximal_joints[:, None]]
    bodies.T[topology.proximal_joints] = join_endpoints(
        bodies.T[topology.proximal_joints], limb_roots, tolerance=tolerance * scale
    )
    bodies[:, Joint.NECK] = bodies[:, SHOULDERS].sum(axis=1) / 2
    candidate_indices = np.empty((topology.part_count, len(bodies)), int)
    candidate_indices[inner_parts], candidate_indices[outer_parts] = inner_indices, outer_indices
    return bodies, candidate_indices

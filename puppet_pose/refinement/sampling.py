"""Sampling of wrists from hand color and motion, and relocation of elbows (Ma et al., section 4.4).

Ankles and knees are processed in the same way.
"""

from collections.abc import Callable

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, normalize_vectors
from puppet_pose.puppet.prior import get_max_bone_lengths
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.cues.hand import HAND_OFFSET, compute_hand_centers
from puppet_pose.refinement.cues.measurements import DUPLICATE_RADIUS


def make_spiral(radii: Floats) -> ComplexPoints:
    """Return one point at each of `radii`. Consecutive points differ by the golden angle."""
    points: ComplexPoints = radii * np.exp(2.39996j * np.arange(len(radii)))
    return points


_SAMPLE_RADII = 0.15 + 0.85 * (np.arange(48) / 48) ** 1.5
_SAMPLE_OFFSETS = make_spiral(_SAMPLE_RADII)
"""Tuned: points in a unit disc around the predicted hand, densest at its center (Tian et al.)."""
_HAND_CANDIDATE_COUNT = 4
"""Tuned: the number of those points that become candidates."""
_LATERAL_SHIFTS = np.array([[1, 1], [-1, -1], [1, 0], [-1, 0], [0, 1], [0, -1]]) * DUPLICATE_RADIUS
"""Shifts of the elbow and the wrist perpendicular to the lower arm, in body scales."""


def sample_limbs(
    topology: SkeletonTopology,
    body: ComplexPoints,
    scale: float,
    sigmas: Floats,
    score_hand_positions: Callable[[ComplexPoints], Floats],
) -> ComplexPoints:
    """Return copies of `body` with other limbs, `(candidates, keypoints)`.

    `sigmas` is each keypoint's standard deviation in body scales. `score_hand_positions` scores
    `(limbs, samples)` points as the hand of each limb.
    """
    middle_joints, distal_joints = topology.middle_joints, topology.distal_joints
    radius = np.minimum(0.15 + 3 * sigmas[distal_joints], 1.0)[:, None] * scale
    positions = compute_hand_centers(topology, body[None], scale) + radius * _SAMPLE_OFFSETS
    ranking = np.argsort(0.1 * _SAMPLE_RADII - score_hand_positions(positions), axis=1)
    hands = np.take_along_axis(positions, ranking[:, :_HAND_CANDIDATE_COUNT], axis=1).T
    wrists = hands - normalize_vectors(hands - body[middle_joints]) * (HAND_OFFSET * scale)

    normals = 1j * normalize_vectors(body[distal_joints] - body[middle_joints]) * scale
    candidates = np.tile(body, (_HAND_CANDIDATE_COUNT + len(_LATERAL_SHIFTS), 1))
    candidates[:_HAND_CANDIDATE_COUNT, distal_joints] = wrists
    candidates[_HAND_CANDIDATE_COUNT:, middle_joints] += _LATERAL_SHIFTS[:, :1] * normals
    candidates[_HAND_CANDIDATE_COUNT:, distal_joints] += _LATERAL_SHIFTS[:, 1:] * normals
    return relocate_middle_joints(topology, candidates, scale)


def relocate_middle_joints(
    topology: SkeletonTopology, bodies: ComplexPoints, scale: float
) -> ComplexPoints:
    """Return `bodies` with each elbow moved toward its wrist if the lower arm is too long."""
    wrists = bodies[:, topology.distal_joints]
    max_lengths = get_max_bone_lengths(topology)[topology.lower_parts] * scale
    bones = _clamp_lengths(bodies[:, topology.middle_joints] - wrists, max_lengths)
    relocated = bodies.copy()
    relocated[:, topology.middle_joints] = wrists + bones
    return relocated


def limit_bone_lengths(
    topology: SkeletonTopology, bodies: ComplexPoints, scale: float
) -> ComplexPoints:
    """Return `bodies` with each limb bone that is too long shortened at its outer end."""
    max_lengths = get_max_bone_lengths(topology) * scale
    limited = bodies.copy()
    for inner_joints, outer_joints, parts in (
        (topology.proximal_joints, topology.middle_joints, topology.upper_parts),
        (topology.middle_joints, topology.distal_joints, topology.lower_parts),
    ):
        origins = limited[:, inner_joints]
        bones = _clamp_lengths(limited[:, outer_joints] - origins, max_lengths[parts])
        limited[:, outer_joints] = origins + bones
    return limited


def _clamp_lengths(vectors: ComplexPoints, max_lengths: Floats) -> ComplexPoints:
    clamped: ComplexPoints = vectors * (max_lengths / np.maximum(np.abs(vectors), max_lengths))
    return clamped

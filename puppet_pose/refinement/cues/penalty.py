"""The adaptive penalty on the distance from the predicted position (Ma et al., Eq. 13 to 15)."""

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, to_complex, to_points
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.cues.measurements import DUPLICATE_RADIUS

MIN_OMEGA = 0.1
"""The minimum of omega: the paper's delta."""
_LAMBDA_V = 0.5
"""The interpolation weight of Eq. 13, which the paper limits to between 0 and 1."""


def compute_expected_displacements(
    bodies: ComplexPoints, displacements: ComplexPoints, scale: float
) -> ComplexPoints:
    """Return each keypoint's vc, between the extremes of `displacements` (Eq. 13).

    Keypoints far from the first body's are excluded, because they measure the background's flow.
    """
    vectors = to_points(
        np.where(
            np.abs(bodies - bodies[0]) < DUPLICATE_RADIUS * scale, displacements, displacements[0]
        )
    )
    minimum = vectors.min(axis=0)
    return to_complex(minimum + _LAMBDA_V * (vectors.max(axis=0) - minimum))


def compute_omega(score: float, reference_score: float) -> float:
    """Return omega: the relative decrease of the global score, and at least `MIN_OMEGA`."""
    return max(MIN_OMEGA, (reference_score - score) / (abs(reference_score) + 1e-9))


def compute_penalty(
    topology: SkeletonTopology,
    bodies: ComplexPoints,
    expected: ComplexPoints,
    *,
    max_distance: float,
    omega: Floats,
) -> Floats:
    """Return min(d / `max_distance`, 1) / `omega` for each part, `(parts, bodies)`.

    d is the summed distance of the part's keypoints from `expected`, and `max_distance` is D_p.
    `omega` is `(parts,)`, so that an uncertain part has a smaller penalty than the others.
    """
    distances = topology.part_joint_incidence @ np.abs(bodies - expected).T
    penalty: Floats = np.minimum(distances / max_distance, 1) / omega[:, None]
    return penalty

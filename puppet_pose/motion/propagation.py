"""Propagation of bodies along the flow, with an affine motion for each part (Ma et al., Eq. 8)."""

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats
from puppet_pose.puppet.topology import TORSO, SkeletonTopology

_RIDGE = np.diag([1e-2, 0.03, 0.03])
"""Tuned: regularizes a part with few visible samples toward the torso's translation."""
_OUTLIER_DISTANCE = 0.015
"""Tuned: the residual of the first fit that halves a sample's weight, in body scales."""


def propagate_bodies(
    topology: SkeletonTopology,
    bodies: ComplexPoints,
    points: ComplexPoints,
    flow_samples: ComplexPoints,
    weights: Floats,
    scale: float,
) -> tuple[ComplexPoints, Floats]:
    """Return the keypoints' displacements `(bodies, keypoints)` and the parts' affine residuals.

    `points` are `(parts, bodies, samples)` positions inside the parts, and `flow_samples` is the
    flow at them. `weights` `(parts, samples)` is each sample's visibility. The residuals `(parts,)`
    are the first body's root mean square, in body scales.

    A sample has the same position within its part in every body, so the linear map from the
    samples' flow to the keypoints' flow is computed for the first body and applied to all.
    """
    sample_count = points.shape[-1]
    torso_shift = flow_samples[TORSO, 0] @ weights[TORSO] / (weights[TORSO].sum() + 1e-3)
    relative_flow = flow_samples - torso_shift
    centers = points[:, 0].sum(axis=-1, keepdims=True) / sample_count
    design = _make_design_matrix((points[:, 0] - centers) / scale)
    first_flow = relative_flow[:, 0, :, None]
    fitted_flow = design @ (_compute_pseudoinverse(design, weights) @ first_flow)
    residuals = np.abs(first_flow - fitted_flow)[..., 0] / scale
    robust_weights = weights / (1 + (residuals / _OUTLIER_DISTANCE) ** 2)
    keypoint_design = _make_design_matrix((bodies[0] - centers) / scale)
    keypoints_from_samples = (
        keypoint_design * topology.joint_weights[..., None]
    ) @ _compute_pseudoinverse(design, robust_weights)
    displacements = (relative_flow @ keypoints_from_samples.swapaxes(1, 2)).sum(axis=0)
    return (
        displacements + torso_shift,
        np.sqrt((residuals**2 * weights).sum(axis=-1) / sample_count),
    )


def _compute_pseudoinverse(design: Floats, weights: Floats) -> Floats:
    """Return the `(parts, 3, samples)` weighted least-squares map from flow to affine terms."""
    weighted_design = design.swapaxes(1, 2) * weights[:, None]
    pseudoinverse: Floats = np.linalg.inv(weighted_design @ design + _RIDGE) @ weighted_design
    return pseudoinverse


def _make_design_matrix(offsets: ComplexPoints) -> Floats:
    """Return [1, x, y] for each offset."""
    design = np.ones((*offsets.shape, 3))
    design[..., 1] = offsets.real
    design[..., 2] = offsets.imag
    return design

"""The process noise of the joint filter: the variance that propagation by flow adds.

All constants are tuned. Variances are in square body scales.
"""

from functools import cache

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, normalize_vectors
from puppet_pose.puppet.topology import SkeletonTopology, get_shoulder_vector, get_spine_vector
from puppet_pose.skeleton import Joint

_STATIONARY_RATE = 0.002
"""Variance per second when no motion is measured."""
_HIDDEN_RATE = 0.01
"""Additional variance per second for a part that is not visible."""
_DISPLACEMENT_GAIN = 0.015
"""Variance per body scale of displacement, counted in the image and relative to the neck."""
_SQUARED_SWING_GAIN = 1.5
"""Variance per squared displacement relative to the neck: flow fails on fast, thin limbs."""
_ROTATION_GAIN = 0.04
"""Variance per body scale of change in shoulder width.

When a body rotates, the flow follows its surface and not its joints.
"""
_BRIGHTNESS_RESIDUAL_GAIN = 0.3
"""Variance per squared `Flow.compute_residuals`: shadows, occluders and very fast motion."""
_AFFINE_RESIDUAL_GAIN = 0.15
"""Variance per body scale by which the flow differs from the part's affine motion."""


@cache
def _get_joint_noise_scales(topology: SkeletonTopology) -> Floats:
    """Return each joint's noise relative to a wrist's. Wider parts have more reliable flow."""
    noise_scales = np.full(topology.keypoint_count, 0.6)
    noise_scales[topology.middle_joints] = 0.85
    noise_scales[[*topology.distal_joints, Joint.BELLY]] = 1
    return noise_scales


def compute_stationary_noise(topology: SkeletonTopology, elapsed_time: float) -> Floats:
    """Return `compute_process_noise` for a frame in which nothing has moved."""
    return _get_joint_noise_scales(topology) * (_STATIONARY_RATE * elapsed_time)


def compute_process_noise(
    topology: SkeletonTopology,
    body: ComplexPoints,
    displacements: ComplexPoints,
    camera_shift: complex,
    affine_residuals: Floats,
    brightness_residuals: Floats,
    hidden_fractions: Floats,
    elapsed_time: float,
) -> Floats:
    """Return the variance that each keypoint gains in one frame, in square body scales.

    `displacements` `(keypoints,)`, `camera_shift` and `affine_residuals` `(parts,)` are in body
    scales. `brightness_residuals` and `hidden_fractions` are `(parts,)`. Flow is reliable for a
    joint that is stationary either in the image or relative to the background.
    """
    part_noise = (
        _AFFINE_RESIDUAL_GAIN * affine_residuals
        + _BRIGHTNESS_RESIDUAL_GAIN * brightness_residuals**2
        + _HIDDEN_RATE * elapsed_time * hidden_fractions
    ) @ topology.joint_weights
    spine_direction = normalize_vectors(get_spine_vector(body))
    width_change = abs((get_shoulder_vector(displacements) * spine_direction.conj()).imag)
    swing = np.abs(displacements - displacements[Joint.NECK])
    distance = np.minimum(np.abs(displacements), np.abs(displacements - camera_shift))
    motion_noise = _DISPLACEMENT_GAIN * (distance + swing) + _SQUARED_SWING_GAIN * swing**2
    joint_noise = part_noise + motion_noise + _STATIONARY_RATE * elapsed_time
    variance: Floats = (
        _get_joint_noise_scales(topology) * joint_noise + _ROTATION_GAIN * width_change
    )
    return variance

"""Stage-wise inference, near side first, against double counting (Tian et al., Algorithm 1)."""

from dataclasses import replace

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Indices
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.cues.measurements import MATCH_RADIUS, JointMeasurements
from puppet_pose.skeleton import Joint

_SHARING_RADIUS = 1.5
"""Tuned: within this many `MATCH_RADIUS`, a joint can share pixels with its opposite joint."""


def _compute_overlap(distances: Floats, scale: float) -> Floats:
    overlap: Floats = np.exp(-((distances / (MATCH_RADIUS * scale)) ** 2))
    return overlap


def suppress_near_side_peaks(
    topology: SkeletonTopology,
    measurements: JointMeasurements,
    predicted: ComplexPoints,
    far_side: int,
) -> JointMeasurements:
    """Return `measurements` without the near arm's peaks that lie on the `predicted` far arm.

    Otherwise a near arm with low contrast would move onto a clearly visible far arm. A peak is
    suppressed only as far as the detector supports the far joint there. Legs are excluded, because
    they cross in every step.
    """
    joints = topology.outer_joints[
        (topology.part_sides == -far_side) & (topology.outer_joints <= Joint.LEFT_WRIST)
    ]
    support = measurements.compute_support(predicted, MATCH_RADIUS)[
        topology.mirrored_joints[joints], None
    ]
    strength = np.minimum(support / (measurements.confidence[joints] + 1e-3), 1)
    return _suppress_peaks(topology, measurements, joints, predicted, predicted, strength)


def suppress_far_side_peaks(
    topology: SkeletonTopology,
    measurements: JointMeasurements,
    updated: ComplexPoints,
    predicted: ComplexPoints,
    far_side: int,
) -> JointMeasurements:
    """Return `measurements` without the far limbs' peaks that lie on the `updated` near limbs."""
    joints = topology.outer_joints[topology.part_sides == far_side]
    return _suppress_peaks(topology, measurements, joints, updated, predicted, np.ones(1))


def _suppress_peaks(
    topology: SkeletonTopology,
    measurements: JointMeasurements,
    joints: Indices,
    body: ComplexPoints,
    predicted: ComplexPoints,
    strength: Floats,
) -> JointMeasurements:
    """Reduce by `strength` the peaks of `joints` that lie on the opposite joints of `body`.

    A joint that is `predicted` at such a peak keeps it, because two hands can be at one position.
    """
    peaks, scale = measurements.positions[joints], measurements.scale
    opposite_distances = np.abs(peaks - body[topology.mirrored_joints[joints], None])
    suppression = strength * _compute_overlap(opposite_distances, scale)
    predicted_distances = np.abs(peaks - predicted[joints, None])
    exemption = _compute_overlap(predicted_distances, _SHARING_RADIUS * scale)
    confidence = measurements.confidence.copy()
    confidence[joints] *= 1 - suppression * (1 - exemption)
    return replace(measurements, confidence=confidence)


def discount_far_side_cues(
    topology: SkeletonTopology,
    cues: Floats,
    candidates: ComplexPoints,
    scale: float,
    far_side: int,
) -> Floats:
    """Return the image `cues` `(n, parts, candidates)` without the far parts' double counting.

    The first candidate is the current body. A far part gains nothing over it by moving onto the
    near part, whose pixels are already explained. A far part that is already there loses nothing.
    """
    joint_distances = np.abs(candidates - candidates[0, topology.mirrored_joints]).T
    overlap = _compute_overlap(joint_distances[topology.outer_joints], _SHARING_RADIUS * scale)
    overlap[topology.part_sides != far_side] = 0
    discounted: Floats = cues - overlap * np.maximum(cues - cues[..., :1], 0)
    return discounted

"""The hand cue: a small region that moves differently from its surroundings (Ma et al., Eq. 12)."""

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, normalize_vectors
from puppet_pose.motion.flow import Flow
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.cues.motion import normalize_speed

HAND_OFFSET = 0.09
"""Tuned: the distance from the wrist to the hand's center, in body scales."""
_FILTER_OFFSETS = np.append(0, 0.3 * np.exp(2j * np.pi * np.arange(6) / 6))
_FILTER_WEIGHTS = np.append(1, np.full(6, -1 / 6)).astype(np.complex64)
"""Tuned: a center-surround filter. The offsets are in body scales."""


def compute_hand_centers(
    topology: SkeletonTopology, bodies: ComplexPoints, scale: float
) -> ComplexPoints:
    """Return the center of each limb's hand or foot, `(limbs, bodies)`."""
    wrists = bodies.T[topology.distal_joints]
    directions = normalize_vectors(wrists - bodies.T[topology.middle_joints])
    centers: ComplexPoints = wrists + directions * (HAND_OFFSET * scale)
    return centers


def compute_hand_likelihood(flow: Flow, centers: ComplexPoints, scale: float) -> Floats:
    """Return the filter's response at `(...)` `centers`. `flow` is from `forward_warp_flow`."""
    displacements = flow.sample_displacements(centers[..., None] + _FILTER_OFFSETS * scale)
    return normalize_speed(flow, displacements @ _FILTER_WEIGHTS, scale)

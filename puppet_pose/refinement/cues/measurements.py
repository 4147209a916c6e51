"""A detector's measurements of each joint: a few peaks, each with a confidence."""

from dataclasses import dataclass, replace

import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats, Indices

DUPLICATE_RADIUS = 0.06
"""Tuned: the image cues cannot distinguish positions within this distance, in body scales."""
SUPPORT_RADIUS = 0.12
"""Tuned: the distance at which a peak's support falls to half, in body scales."""
MATCH_RADIUS = 0.2
"""Tuned: two positions within this distance refer to the same joint, in body scales."""
_MIN_MASKED_CONFIDENCE = 0.85
"""Tuned: the confidence that a peak needs to move a masked joint."""


@dataclass(frozen=True, eq=False)
class JointMeasurements:
    """Arrays are `(keypoints, peaks)`. The first `body_count` columns are whole poses."""

    positions: ComplexPoints
    confidence: Floats
    body_count: int
    scale: float
    is_near_mask: Flags
    """Which peaks lie at the edge of the frame's mask."""

    def permute_joints(self, joints: Indices) -> "JointMeasurements":
        """Return the measurements with their rows in the order `joints`."""
        names = "positions", "confidence", "is_near_mask"
        return replace(self, **{name: vars(self)[name][joints] for name in names})

    def make_candidates(self, distal_joints: Indices) -> ComplexPoints:
        """Return the detected bodies, then the first with each other peak of `distal_joints`."""
        candidates = self.positions.T.copy()
        candidates[self.body_count :] = candidates[0]
        candidates[:, distal_joints] = self.positions[distal_joints].T
        return candidates

    def suppress_masked_peaks(self, is_masked: Flags) -> "JointMeasurements":
        """Return the measurements with only the confident peaks of each joint that `is_masked`.

        A detector puts a hidden wrist on the visible rest of the arm, often at the mask's edge.
        """
        is_unreliable = (self.confidence < _MIN_MASKED_CONFIDENCE) | self.is_near_mask
        confidence = np.where(is_masked[:, None] & is_unreliable, 0, self.confidence)
        return replace(self, confidence=confidence)

    def compute_support(self, bodies: ComplexPoints, radius: float = SUPPORT_RADIUS) -> Floats:
        """Return the detector's confidence in each joint of `bodies`, `(..., keypoints)`.

        A peak's support falls to half at `radius` body scales.
        """
        distances = np.abs(bodies[..., None] - self.positions) / (radius * self.scale)
        support: Floats = (self.confidence / (1 + distances**2)).max(axis=-1)
        return support

"""The local layer: a separate score for every part of every candidate (Ma et al., Eq. 9)."""

from dataclasses import dataclass

import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats
from puppet_pose.config import CUES, Config
from puppet_pose.models.loader import load_model
from puppet_pose.motion.flow import Flow
from puppet_pose.puppet.prior import compute_part_log_prior
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.appearance import Appearance
from puppet_pose.refinement.cues.hand import compute_hand_centers, compute_hand_likelihood
from puppet_pose.refinement.cues.measurements import JointMeasurements
from puppet_pose.refinement.cues.motion import compute_motion_likelihood
from puppet_pose.refinement.cues.person_crop import PersonCrop
from puppet_pose.refinement.sampling import sample_limbs

CONTOUR, COLOR, MOTION, HAND, PENALTY, EVIDENCE = range(len(CUES))
PRIOR = len(CUES)
"""The rows of a cue array: the order of `CUES`, then the pose prior."""


def get_cue_weights(name: str, config: Config, topology: SkeletonTopology) -> Floats:
    """Return the fitted weights `name` times the user's multipliers, `(cues + 1, parts, 1)`."""
    fitted_weights = load_model("cue_weights")[name]
    multipliers = np.array([*(getattr(config, f"{cue}_weight") for cue in CUES), 1])
    weights: Floats = (fitted_weights[:, topology.part_kinds] * multipliers[:, None])[..., None]
    return weights


@dataclass(frozen=True, eq=False)
class LocalLayer:
    """Evaluates the cues of one person's candidates in one frame."""

    topology: SkeletonTopology
    appearance: Appearance
    crop: PersonCrop
    flow: Flow | None
    """The result of `forward_warp_flow`, or None if nothing has moved."""
    scale: float

    def sample_candidates(self, body: ComplexPoints, sigmas: Floats) -> ComplexPoints:
        """Return candidates with new wrists and elbows around those of `body`."""
        return sample_limbs(self.topology, body, self.scale, sigmas, self._score_hand_positions)

    def compute_cues(
        self,
        candidates: ComplexPoints,
        visibility: Floats,
        is_masked: Flags,
        measurements: JointMeasurements | None,
    ) -> Floats:
        """Return `(cues + 1, parts, candidates)`. The penalty's row is zero.

        `visibility` is that of each part's interior points. If a part's outer keypoint
        `is_masked`, all its candidates get the image cues of the first candidate.
        """
        topology, scale = self.topology, self.scale
        cues = np.zeros((PRIOR + 1, topology.part_count, len(candidates)))
        hand_centers = compute_hand_centers(topology, candidates, scale)
        cues[CONTOUR], cues[COLOR], interior_points = self.appearance.compute_image_cues(
            self.crop, candidates, hand_centers, scale, visibility
        )
        if self.flow is not None:
            cues[MOTION] = compute_motion_likelihood(self.flow, interior_points, scale)
            cues[HAND, topology.lower_parts] = compute_hand_likelihood(
                self.flow, hand_centers, scale
            )
        is_part_masked = is_masked[topology.outer_joints]
        cues[:, is_part_masked] = cues[:, is_part_masked, :1]
        if measurements is not None:
            support = measurements.compute_support(candidates)
            cues[EVIDENCE] = topology.part_joint_incidence @ support.T
        cues[PRIOR] = compute_part_log_prior(topology, candidates, scale).T
        return cues

    def _score_hand_positions(self, positions: ComplexPoints) -> Floats:
        color = self.appearance.compute_hand_color_likelihood(self.crop, positions, self.scale)
        if self.flow is None:
            return color
        return color + 0.5 * compute_hand_likelihood(self.flow, positions, self.scale)

"""The coupled layers: one person's best bodies, propagated by flow and refined part by part."""

from dataclasses import dataclass

import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats, Indices
from puppet_pose.config import Config
from puppet_pose.image.frame import Frame
from puppet_pose.motion.flow import Flow
from puppet_pose.motion.process_noise import compute_process_noise, compute_stationary_noise
from puppet_pose.motion.propagation import propagate_bodies
from puppet_pose.puppet.scale import compute_collar_size
from puppet_pose.puppet.shapes import RAY_COUNT
from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.appearance import Appearance, find_visible_points
from puppet_pose.refinement.cues.measurements import MATCH_RADIUS, JointMeasurements
from puppet_pose.refinement.cues.motion import forward_warp_flow
from puppet_pose.refinement.cues.penalty import (
    MIN_OMEGA,
    compute_expected_displacements,
    compute_omega,
    compute_penalty,
)
from puppet_pose.refinement.cues.person_crop import PersonCrop
from puppet_pose.refinement.global_layer import compute_global_scores
from puppet_pose.refinement.hand_templates import HandTemplateMatcher
from puppet_pose.refinement.joint_filter import JointFilterState
from puppet_pose.refinement.local_layer import HAND, PENALTY, LocalLayer, get_cue_weights
from puppet_pose.refinement.recomposition import recompose_bodies
from puppet_pose.refinement.sampling import limit_bone_lengths
from puppet_pose.refinement.stagewise import (
    discount_far_side_cues,
    suppress_far_side_peaks,
    suppress_near_side_peaks,
)
from puppet_pose.skeleton import SHOULDERS, Joint
from puppet_pose.tracker_parameters import TrackerParameters

BODY_COUNT = 8
"""The number of bodies that the global layer keeps (Ma et al., section 4.2)."""
_PERTURBATIONS = np.random.default_rng(0).normal(size=(BODY_COUNT - 1, 15, 2)) @ [1, 1j]
_SAMPLE_WEIGHTS = np.full(RAY_COUNT, 1 / RAY_COUNT)
_OMEGA_SIGMA_GAIN = 2.0
"""Tuned: the increase of omega per body scale of a joint's standard deviation."""
_MIN_PENALTY_DISTANCE = 0.4
"""Tuned: the lower limit of D_p when d_c is foreshortened, in body scales."""
_CORRECTION_NOISE_GAIN = 0.1
"""Tuned: when the cues move a joint, its variance grows by this times the squared distance."""
_MAX_SUPPORT_DEFICIT = 0.2
"""Tuned: the local layer runs if a joint's support is this far below its best peak's confidence."""
_MASKED_NOISE_RATE = 0.15
"""Tuned: the variance that a masked joint gains, in square body scales per second."""


@dataclass(frozen=True, eq=False)
class ScoredCandidates:
    """The candidates of one refinement and their cues. Training fits the cue weights to them."""

    candidates: ComplexPoints
    cues: Floats
    """`(cues + 1, parts, candidates)`."""


class CoupledLayers:
    """`bodies` is `(bodies, keypoints)` in image pixels, with the best body first."""

    def __init__(
        self,
        frame: Frame,
        body: ComplexPoints,
        variance: Floats,
        scale: float,
        z_order: Indices,
        parameters: TrackerParameters,
    ) -> None:
        self.topology = get_topology(len(body))
        perturbations = _PERTURBATIONS[:, : len(body)] * (np.sqrt(variance) * scale)
        self.bodies: ComplexPoints = np.vstack([body, body + perturbations])
        self.joint_filter = JointFilterState.from_variance(variance)
        self.scale = scale
        self.appearance = Appearance(self.topology, frame, body, scale, z_order)
        self.scored_candidates: ScoredCandidates | None = None
        self.omega = MIN_OMEGA
        self.is_masked: Flags = np.zeros(len(body), bool)
        self._parameters = parameters
        self._hand_templates = HandTemplateMatcher(self.topology)
        self._global_score = self._reference_score = 0.0
        self._displacements: ComplexPoints = np.zeros(self.bodies.shape, complex)
        self._flow: Flow | None = None
        self._visibility: Floats = np.ones((self.topology.part_count, RAY_COUNT))

    @property
    def best_body(self) -> ComplexPoints:
        body: ComplexPoints = self.bodies[0]
        return body

    @property
    def displacements(self) -> ComplexPoints:
        """The displacement of the best body's keypoints in the last propagation, in pixels."""
        displacements: ComplexPoints = self._displacements[0]
        return displacements

    def propagate_bodies(
        self, frame: Frame, flow: Flow | None, elapsed_time: float, z_order: Indices
    ) -> Floats:
        """Propagate every body to `frame`, and return the variance that each keypoint gains.

        A `flow` of None means that nothing has moved.
        """
        self._flow = flow
        if flow is None:
            self._displacements = np.zeros(self.bodies.shape, complex)
            process_noise = compute_stationary_noise(self.topology, elapsed_time)
        else:
            process_noise = self._follow_flow(frame, flow, elapsed_time, z_order)
        self.joint_filter = self.joint_filter.predict_state(process_noise, elapsed_time)
        return process_noise

    def update_masked_joints(self, is_masked: Flags, elapsed_time: float) -> Floats:
        """Add process noise to each joint that `is_masked`. Call it after `propagate_bodies`.

        Return the variance of the joints that have just left the mask, and 0 for the others.
        """
        was_masked, self.is_masked = self.is_masked, is_masked
        if is_masked.any():
            process_noise = _MASKED_NOISE_RATE * elapsed_time * is_masked
            self.joint_filter = self.joint_filter.predict_state(process_noise)
        return self.joint_filter.variance * (was_masked & ~is_masked)

    def refine_bodies(
        self,
        crop: PersonCrop,
        measurements: JointMeasurements | None,
        far_side: int,
        config: Config,
    ) -> None:
        """Apply `measurements`, then run the local layer unless they confirm every joint.

        `far_side` is that of `BodyYawEstimator`.
        """
        far_side = far_side if config.stagewise else 0
        if measurements is not None:
            measurements = measurements.suppress_masked_peaks(self.is_masked)
            measurements = self._apply_measurements(measurements, far_side)
            if self._is_confirmed(measurements):
                self.bodies[:, Joint.NECK] = self.bodies[:, SHOULDERS].sum(axis=1) / 2
                self.omega = MIN_OMEGA
                return
        self._run_local_layer(crop, measurements, far_side, config)

    def _is_confirmed(self, measurements: JointMeasurements) -> bool:
        """Return whether every limb joint has nearly the support of its best peak."""
        deficits = measurements.confidence[:, 0] - measurements.compute_support(self.best_body)
        # The confidences have been raised to this power, so the limit must be too.
        max_deficit = _MAX_SUPPORT_DEFICIT**self._parameters.confidence_exponent
        return bool(deficits[Joint.RIGHT_SHOULDER :].max() < max_deficit)

    def _run_local_layer(
        self,
        crop: PersonCrop,
        measurements: JointMeasurements | None,
        far_side: int,
        config: Config,
    ) -> None:
        """Decompose the bodies and the detections into parts, score them, and recompose."""
        topology, scale = self.topology, self.scale
        local_layer = LocalLayer(
            topology, self.appearance, crop, self._flow and forward_warp_flow(self._flow), scale
        )
        detected_bodies = self.bodies[:0]
        if measurements is not None:
            detected_bodies = measurements.make_candidates(topology.distal_joints)
        predicted, sigmas = self.best_body, np.sqrt(self.joint_filter.variance)
        sampled_bodies = local_layer.sample_candidates(predicted, sigmas)
        template_bodies = self._hand_templates.make_candidates(predicted)
        candidates = np.vstack([self.bodies, detected_bodies, sampled_bodies, template_bodies])

        cues = local_layer.compute_cues(candidates, self._visibility, self.is_masked, measurements)
        first_body = np.zeros((topology.part_count, 1), int)
        self._global_score = float(compute_global_scores(cues, first_body)[0])
        self._reference_score = self._reference_score or self._global_score
        self.omega = compute_omega(self._global_score, self._reference_score)
        part_omegas = self.omega + _OMEGA_SIGMA_GAIN * sigmas[topology.outer_joints]
        cues[PENALTY] = self._compute_penalty(candidates, part_omegas)
        # For a missing limb, the template's position is as probable as the propagated position.
        cues[PENALTY, :, len(candidates) - len(template_bodies) :] = 0
        if far_side:
            cues[: HAND + 1] = discount_far_side_cues(
                topology, cues[: HAND + 1], candidates, scale, far_side
            )
        self.scored_candidates = ScoredCandidates(candidates, cues)

        scores = (cues * get_cue_weights(self._parameters.name, config, topology)).sum(axis=0)
        bodies, candidate_indices = recompose_bodies(
            topology,
            candidates,
            scores,
            scale=scale,
            tolerance=config.join_tolerance,
            count=BODY_COUNT + 2,
        )
        global_scores = compute_global_scores(cues, candidate_indices[:, 1:])
        ranking = 1 + np.argsort(-global_scores, kind="stable")
        self.bodies = limit_bone_lengths(topology, bodies[[0, *ranking[: BODY_COUNT - 1]]], scale)
        corrections = np.minimum(np.abs(self.best_body - predicted) / scale, MATCH_RADIUS)
        self.joint_filter = self.joint_filter.predict_state(_CORRECTION_NOISE_GAIN * corrections**2)

    def match_hand_templates(self, frame: Frame, elapsed_time: float) -> None:
        """Update the hand templates, and reset each limb whose hand has become visible again."""
        for limb in self._hand_templates.update_templates(
            frame, self.best_body, self.scale, self.joint_filter.variance, elapsed_time
        ):
            self.bodies = self.bodies.copy()
            self.bodies[:, limb.joints] = limb.positions
            self.joint_filter = self.joint_filter.reset_joints(limb.joints, limb.variance)

    def update_reference_score(self, rate: float) -> None:
        """Blend the last global score into omega's reference score with the weight `rate`."""
        self._reference_score += rate * (self._global_score - self._reference_score)

    def swap_left_right(self) -> None:
        """Exchange the left and right limbs."""
        mirrored = self.topology.mirrored_joints
        self.bodies = self.bodies[:, mirrored]
        self.joint_filter = self.joint_filter.permute_joints(mirrored)
        self.is_masked = self.is_masked[mirrored]
        self.scored_candidates = None
        self.appearance.swap_left_right()
        self._displacements = self._displacements[:, mirrored]
        self._visibility = self._visibility[self.topology.mirrored_parts]
        self._hand_templates.swap_left_right()

    def _follow_flow(
        self, frame: Frame, flow: Flow, elapsed_time: float, z_order: Indices
    ) -> Floats:
        """Move the bodies along `flow`, and return the process noise."""
        topology, scale = self.topology, self.scale
        points = self.appearance.interior_pattern.compute_points(self.bodies, scale)
        self._visibility = find_visible_points(
            frame, topology, self.best_body, scale, points[:, 0], z_order
        ).astype(float)
        flow_samples = flow.sample_displacements(points)
        self._displacements, affine_residuals = propagate_bodies(
            topology, self.bodies, points, flow_samples, self._visibility, scale
        )
        self.bodies = self.bodies + self._displacements
        residuals = flow.compute_residuals(points[:, 0], flow_samples[:, 0])
        return compute_process_noise(
            topology,
            self.best_body,
            self.displacements / scale,
            flow.camera_shift / scale,
            affine_residuals,
            (residuals * self._visibility) @ _SAMPLE_WEIGHTS,
            1 - self._visibility @ _SAMPLE_WEIGHTS,
            elapsed_time,
        )

    def _apply_measurements(
        self, measurements: JointMeasurements, far_side: int
    ) -> JointMeasurements:
        """Run the joint filter's update, near side first, and return the measurements used."""
        topology, predicted = self.topology, self.best_body
        if far_side:
            measurements = suppress_near_side_peaks(topology, measurements, predicted, far_side)
        correction, state = self.joint_filter.update_state(predicted, measurements)
        if far_side:
            measurements = suppress_far_side_peaks(
                topology, measurements, predicted + correction, predicted, far_side
            )
            correction, state = self.joint_filter.update_state(predicted, measurements)
        self.bodies, self.joint_filter = self.bodies + correction, state
        return measurements

    def _compute_penalty(self, candidates: ComplexPoints, omega: Floats) -> Floats:
        displacements = compute_expected_displacements(self.bodies, self._displacements, self.scale)
        expected = self.best_body - self.displacements + displacements
        max_distance = max(
            float(compute_collar_size(self.best_body)) / 2, _MIN_PENALTY_DISTANCE * self.scale
        )
        return compute_penalty(
            self.topology, candidates, expected, max_distance=max_distance, omega=omega
        )

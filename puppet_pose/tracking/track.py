"""One person, from frame to frame."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from puppet_pose.arrays import Floats, to_points
from puppet_pose.detectors.crop import Crop
from puppet_pose.detectors.protocol import Detection, Framing
from puppet_pose.image.depth import sample_depth
from puppet_pose.motion.flow import Flow
from puppet_pose.orientation.left_right import compute_agreement
from puppet_pose.pose import Pose, State
from puppet_pose.puppet.scale import update_scale
from puppet_pose.refinement.cues.measurements import MATCH_RADIUS
from puppet_pose.refinement.cues.penalty import MIN_OMEGA
from puppet_pose.refinement.cues.person_crop import PersonCrop
from puppet_pose.skeleton import MIRRORED, Joint
from puppet_pose.tracker_parameters import TrackerParameters
from puppet_pose.tracking.confidence import compute_confidence
from puppet_pose.tracking.detection_scheduler import DetectionScheduler
from puppet_pose.tracking.frame_context import FrameContext
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.identity import Identity
from puppet_pose.tracking.initial_state import InitialState
from puppet_pose.tracking.lifecycle import TrackLifecycle, TrackStatus, is_match
from puppet_pose.tracking.matching import make_measurements, match_detections
from puppet_pose.tracking.reidentification import compute_descriptor
from puppet_pose.tracking.track_state import TrackState
from puppet_pose.tracking.visibility import Visibility

_APPEARANCE_INTERVAL = 0.28
"""Seconds between updates of the colors and the descriptor, while nothing suggests a change."""
_COLOR_TIME_CONSTANT = 1.0
_UNTRUSTED_COLOR_RATE = 0.3
"""Unfamiliar colors are learned at this fraction of the rate: they may be of someone in front."""
_CLEAR_MATCH_SCORE = 0.8
_REFINEMENT_VARIANCE = 0.003
"""The variance that a joint may gain before the local layer runs without a detection."""
_DELAYED_DETECTOR_GAIN = 3.0
"""Variance counts this many times toward a request whose response comes with a later frame."""
_VERIFICATION_OMEGA = 0.25


class Track:
    """Each frame calls `predict_state`, `schedule_detection`, `update_state` and `get_pose`."""

    def __init__(
        self,
        initial: InitialState,
        context: FrameContext,
        parameters: TrackerParameters,
        *,
        proposal_logit: float = 0.0,
    ) -> None:
        self.state = TrackState.from_initial_state(initial, context.frame, parameters)
        status = TrackStatus.CONFIRMED if initial.is_manual else TrackStatus.TENTATIVE
        self.lifecycle = TrackLifecycle(status, proposal_logit)
        self.identity = Identity(context.time)
        self._parameters = parameters
        self._scheduler = DetectionScheduler(parameters, is_manual=initial.is_manual)
        self._added_variance = self._unrefined_variance = 0.0
        self._detection_time = self._color_time = self._descriptor_time = (
            context.time - _APPEARANCE_INTERVAL
        )
        if initial.is_manual:
            self._record_identity(context)

    @property
    def body(self) -> ScaledBody:
        return self.state.body

    @property
    def status(self) -> TrackStatus:
        return self.lifecycle.status

    def predict_state(self, context: FrameContext, external_flow: Flow | None) -> Flow | None:
        """Move the puppet along the flow, and return that flow, or None if nothing has moved."""
        state, layers, elapsed_time = self.state, self.state.coupled_layers, context.elapsed_time
        flow = state.flow_estimator.estimate_flow(
            context.frame,
            since=context.time - elapsed_time,
            until=context.time,
            external_flow=external_flow,
        )
        variance = layers.propagate_bodies(
            context.frame, flow, elapsed_time, state.orientation.z_order
        )
        self._update_visibility(context)
        is_masked = state.evidence.visibility == Visibility.MASKED
        variance = variance + layers.update_masked_joints(is_masked, elapsed_time)
        variance *= state.evidence.visibility < Visibility.MASKED
        supported = variance * state.evidence.support**self._parameters.support_exponent
        self._added_variance = float(
            (variance + self._parameters.supported_drift_gain * supported).max()
        )
        self._unrefined_variance += float(supported.max())
        self.lifecycle.advance_time(
            elapsed_time, detection_interval=context.config.detection_interval
        )
        return flow

    def record_motion(self, flow: Flow) -> None:
        """Count the puppet's movement against the background toward its confirmation."""
        displacements = np.abs(self.state.coupled_layers.displacements - flow.camera_shift)
        self.lifecycle.record_displacement(float(np.median(displacements)) / self.body.scale)

    def schedule_detection(
        self, context: FrameContext, framing: Framing, rate_factor: float, *, is_delayed: bool
    ) -> Crop | None:
        """Return the crop to detect in, if this frame needs a detection.

        `is_delayed` says that the response will come with a later frame.
        """
        state = self.state
        needs_verification = (
            self.status is TrackStatus.TENTATIVE
            or not self.lifecycle.is_matched
            or state.coupled_layers.omega > _VERIFICATION_OMEGA
            or state.orientation.left_right.is_contradicted
            or bool((state.evidence.visibility == Visibility.MASKED).any())
        )
        added_variance = self._added_variance * (_DELAYED_DETECTOR_GAIN if is_delayed else 1)
        if not self._scheduler.schedule_detection(
            elapsed_time=context.elapsed_time,
            added_variance=added_variance,
            needs_verification=needs_verification,
            config=context.config,
            rate_factor=rate_factor,
        ):
            return None
        mirrored = self._scheduler.request_count % 2 == 1
        return Crop.from_keypoints(context.frame, *self.body, framing, mirrored=mirrored)

    def update_state(self, context: FrameContext, detections: Sequence[Detection] | None) -> None:
        """Refine the puppet against the image, and against `detections` if there is a response."""
        frame, state, layers = context.frame, self.state, self.state.coupled_layers
        if detections is not None:
            self._apply_detections(context, detections)
            self._update_visibility(context)
            self._unrefined_variance, self._detection_time = 0.0, context.time
        elif self._unrefined_variance > _REFINEMENT_VARIANCE:
            crop = PersonCrop.from_keypoints(frame, *self.body)
            layers.refine_bodies(crop, None, state.orientation.body_yaw.far_side, context.config)
            self._unrefined_variance = 0.0
        if self._parameters.use_hand_templates:
            layers.match_hand_templates(frame, context.elapsed_time)
        state.smoother.smooth_keypoints(
            layers.best_body, layers.displacements, layers.scale, context.elapsed_time
        )
        state.flow_estimator.store_frame(frame, *self.body)
        # During an overlap, the current trajectory is compared with the frozen one.
        if self.identity.is_overlapped or (
            self.lifecycle.is_matched and not self.lifecycle.is_interrupted
        ):
            self._record_identity(context)

    def release_identity(self, context: FrameContext) -> Self:
        """Continue as an unknown person, and return a lost track that keeps the identity."""
        lost = copy.copy(self)
        lost.state, lost.lifecycle = self.state.copy(), TrackLifecycle(TrackStatus.LOST)
        self.identity, self.lifecycle.is_interrupted = (
            Identity(math.nextafter(context.time, math.inf)),
            False,
        )
        self._record_identity(context)
        return lost

    def get_pose(self, context: FrameContext, person_id: int) -> Pose:
        """Return the current estimate, in arrays that belong to the caller."""
        state, scale = self.state, self.body.scale
        head, is_occluded = (
            state.orientation.head_yaw,
            state.evidence.visibility != Visibility.VISIBLE,
        )
        confidence = compute_confidence(state, is_occluded, self._parameters.name)
        pose = Pose(
            id=person_id,
            selected=self.identity.is_selected,
            state=State.MEASURED if self.lifecycle.is_matched else State.COASTING,
            keypoints=to_points(state.smoother.keypoints),
            confidence=confidence * self.lifecycle.existence_probability,
            uncertainty=np.sqrt(state.coupled_layers.joint_filter.variance) * scale,
            occluded=is_occluded,
            scale=scale,
            build=state.coupled_layers.appearance.build,
            head_yaw=head.yaw,
            head_yaw_probabilities=head.probabilities.copy(),
            head_angle=head.angle,
            body_angle=state.orientation.body_yaw.angle,
        )
        if context.camera is None:
            return pose
        body3d = state.lifter.lift_pose(
            pose, context.frame, context.time, context.camera, context.depth
        )
        return replace(pose, body3d=body3d)

    def _update_visibility(self, context: FrameContext) -> None:
        orientation = self.state.orientation
        self.state.evidence.update_visibility(
            context.frame, self.body, orientation.body_yaw.far_side, orientation.z_order
        )

    def _apply_detections(self, context: FrameContext, detections: Sequence[Detection]) -> None:
        frame, state, layers = context.frame, self.state, self.state.coupled_layers
        elapsed_time, keypoint_count = context.time - self._detection_time, len(layers.best_body)
        matched, match_score = match_detections(detections, self.body)
        best, measurements, agreement, crop_points = None, None, 0.0, layers.best_body
        visibility: Floats | None = None
        if matched:
            best, order = matched[0], np.arange(keypoint_count)
            measurements = make_measurements(
                matched, frame, self.body, self._parameters.confidence_exponent
            )
            agreement = compute_agreement(measurements, layers.best_body)
            if agreement < 0:
                order = MIRRORED[:keypoint_count]
                measurements = measurements.permute_joints(order)
            visibility = None if best.visibility is None else best.visibility[order]
            crop_points = np.append(layers.best_body, measurements.positions[:, 0])
        crop = PersonCrop.from_keypoints(frame, crop_points, layers.scale)
        layers.refine_bodies(
            crop, measurements, state.orientation.body_yaw.far_side, context.config
        )

        support: Floats = np.zeros(keypoint_count)
        if measurements is not None:
            support = measurements.compute_support(layers.best_body, MATCH_RADIUS)
        state.evidence.record_detection(support, visibility, elapsed_time)
        self.lifecycle.record_detection(
            best.score if best else 0.0,
            match_score=match_score,
            appearance_similarity=self._update_colors(context, crop, match_score),
        )
        if self.lifecycle.is_matched:
            layers.scale = update_scale(
                layers.scale, layers.best_body, support[Joint.BELLY], elapsed_time
            )

        head_visibility = state.evidence.visibility[[Joint.FACE, Joint.NECK]]
        if state.orientation.update_orientation(
            frame,
            *self.body,
            best,
            agreement=agreement,
            stamp=context.time,
            elapsed_time=elapsed_time,
            is_head_masked=Visibility.MASKED in head_visibility,
        ):
            state.swap_left_right()

    def _update_colors(self, context: FrameContext, crop: PersonCrop, match_score: float) -> float:
        """Return the similarity of the colors under the puppet, and learn them if they match."""
        layers, lifecycle = self.state.coupled_layers, self.lifecycle
        elapsed_time = context.time - self._color_time
        is_stable = (
            match_score > _CLEAR_MATCH_SCORE and layers.omega == MIN_OMEGA and lifecycle.is_matched
        )
        if is_stable and elapsed_time < _APPEARANCE_INTERVAL:
            return lifecycle.appearance_similarity
        histograms = layers.appearance.compute_color_histograms(
            context.frame, crop, *self.body, self.state.orientation.z_order
        )
        lifecycle.appearance_similarity = layers.appearance.compute_similarity(histograms)
        if is_match(match_score, lifecycle.appearance_similarity):
            rate = -math.expm1(-elapsed_time / _COLOR_TIME_CONSTANT)
            rate *= 1 if lifecycle.color_trust == 1 else _UNTRUSTED_COLOR_RATE
            layers.appearance.update_colors(histograms, rate=rate)
            layers.update_reference_score(rate)
        self._color_time = context.time
        return lifecycle.appearance_similarity

    def _record_identity(self, context: FrameContext) -> None:
        """Extend the person's trajectory, and refresh their descriptor when that is due."""
        body, camera_range = self.body, math.nan
        if context.depth is not None:
            chest = to_points(np.array([body.chest]))
            camera_range = float(sample_depth(context.depth, context.frame, chest)[0])
        self.identity.trajectory.add_sample(context.time, body, camera_range)
        gallery = self.identity.gallery
        is_due = context.time - self._descriptor_time > _APPEARANCE_INTERVAL
        is_current = self._detection_time == context.time and self.lifecycle.color_trust == 1
        if not gallery.recent or (is_due and is_current):
            is_visible = self.state.evidence.visibility == Visibility.VISIBLE
            descriptor = compute_descriptor(context.frame, body, is_visible)
            gallery.recent.append(descriptor)
            if not self.identity.is_overlapped:
                gallery.add_view(descriptor, self.state.orientation.body_yaw.angle, context.time)
            self._descriptor_time = context.time

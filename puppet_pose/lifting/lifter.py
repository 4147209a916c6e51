"""Lifting of a pose in pixels to a body in meters. Every error here is a 95% bound."""

import math
from dataclasses import replace

import numpy as np

from puppet_pose.arrays import (
    Flags,
    Floats,
    Image,
    Indices,
    Points,
    normalize_vectors,
    to_complex,
    to_points,
)
from puppet_pose.camera import Camera
from puppet_pose.image.frame import Frame
from puppet_pose.lifting import anthropometry
from puppet_pose.lifting.anthropometry import Bone
from puppet_pose.lifting.depth_sampling import DepthSamples
from puppet_pose.lifting.joint_depths import MAX_FRAME_INTERVAL, JointDepthEstimator
from puppet_pose.pose import Body3D, Pose, State
from puppet_pose.skeleton import MIRRORED, WRISTS, Joint

_SIGMAS_PER_BOUND = 2.45
"""The radius that contains 95% of a 2D normal distribution, in standard deviations."""
_VELOCITY_TIME_CONSTANT = 0.1
_SIZE_VELOCITY_TIME_CONSTANT = 0.5
"""Tuned, in seconds. The second applies along the ray when depth is estimated from size."""
_MIN_DEPTH = 0.1
"""Tuned: keeps every joint in front of the camera, in meters."""


class Lifter:
    """Estimates one person's 3D joint positions, velocities and uncertainties over time."""

    def __init__(self) -> None:
        self._depth_estimator = JointDepthEstimator()
        self._previous_body: Body3D | None = None
        self._stamp = -math.inf
        self._measured_stamp = -math.inf
        self._visible_stamps: Floats = np.empty(0)

    def lift_pose(
        self, pose: Pose, frame: Frame, stamp: float, camera: Camera, depth: Image | None
    ) -> Body3D:
        """Return the 3D body. Without a valid `depth` pixel, depth is estimated from body size."""
        wrists = pose.keypoints[WRISTS]
        palms = wrists + anthropometry.PALM_FRACTION * (wrists - pose.keypoints[WRISTS - 1])
        pixels = np.concatenate([pose.keypoints, palms], dtype=float)
        is_hidden = np.append(pose.occluded, pose.occluded[WRISTS])
        if stamp < self._stamp or len(pixels) != len(self._visible_stamps):
            self._previous_body, self._measured_stamp = None, stamp
            self._visible_stamps = np.full(len(pixels), -math.inf)
            self._depth_estimator.clear_measurements()
        if pose.state == State.MEASURED:
            self._measured_stamp = stamp
        self._visible_stamps[~is_hidden] = stamp

        # Two more rays, one body scale apart, give the torso's undistorted size at unit depth.
        spine_direction = normalize_vectors(to_complex(pixels[Joint.BELLY] - pixels[Joint.NECK]))
        scale_pixels = pixels[Joint.NECK] + to_points(np.array([0, spine_direction * pose.scale]))
        image_size = frame.width, frame.height
        rays = camera.compute_rays(np.concatenate([pixels, scale_pixels]), image_size)
        rays, apparent_size = rays[:-2], max(math.dist(rays[-2], rays[-1]), 1e-3)
        bones = anthropometry.get_limb_bones(len(pose.keypoints))
        samples = None
        if depth is not None and pose.state == State.MEASURED:
            samples = DepthSamples(depth, frame, pixels, pose.scale, bones)

        estimates = self._depth_estimator.estimate_depths(
            pose, rays, apparent_size, is_hidden, samples, stamp
        )
        depths, depth_errors, is_measured = np.array(estimates).T
        positions = rays * np.maximum(depths, _MIN_DEPTH)[:, None]
        palm_sigmas = pose.uncertainty[WRISTS] * (1 + anthropometry.PALM_FRACTION)
        sigmas = np.append(pose.uncertainty, palm_sigmas)
        lateral_errors = _SIGMAS_PER_BOUND * sigmas * (apparent_size / pose.scale) * positions[:, 2]
        radial_errors = depth_errors * np.sqrt((rays * rays).sum(axis=1))
        errors = np.hypot(radial_errors, lateral_errors)
        self._previous_body = Body3D(
            positions=positions,
            velocities=self._compute_velocities(positions, is_measured > 0, stamp),
            uncertainty=self._compute_uncertainty(errors, is_hidden, bones, stamp),
            from_depth=is_measured > 0,
        )
        self._stamp = stamp
        return replace(self._previous_body, positions=positions + camera.origin)

    def swap_left_right(self) -> None:
        """Exchange the stored state of the left and right joints, so that no velocity results."""
        if self._previous_body is None:
            return
        keypoint_count = len(self._visible_stamps) - 2
        rows: Indices = np.append(MIRRORED[:keypoint_count], [keypoint_count + 1, keypoint_count])
        fields = vars(self._previous_body)
        self._previous_body = Body3D(**{name: values[rows] for name, values in fields.items()})
        self._visible_stamps = self._visible_stamps[rows]
        self._depth_estimator.permute_joints(rows)

    def _compute_uncertainty(
        self, errors: Floats, is_hidden: Flags, bones: tuple[Bone, ...], stamp: float
    ) -> Floats:
        """Return `errors` plus the distance that a hidden joint or a coasting person can move."""
        max_displacements = np.full(len(errors), anthropometry.TRUNK_DISPLACEMENT)
        max_displacements[[bone.joint for bone in bones]] = [
            bone.max_displacement for bone in bones
        ]
        hidden_times = stamp - self._visible_stamps
        displacements = np.minimum(
            errors + anthropometry.HAND_SPEED * hidden_times, max_displacements
        )
        hidden_errors = np.hypot(errors[Joint.NECK], displacements)
        walking_distance = anthropometry.WALKING_SPEED * (stamp - self._measured_stamp)
        uncertainty: Floats = np.where(is_hidden, hidden_errors, errors) + walking_distance
        return uncertainty

    def _compute_velocities(self, positions: Points, is_measured: Flags, stamp: float) -> Points:
        previous, elapsed_time = self._previous_body, stamp - self._stamp
        if previous is None or elapsed_time > MAX_FRAME_INTERVAL:
            return np.zeros_like(positions)
        if elapsed_time == 0:
            return previous.velocities.copy()
        innovations = (positions - previous.positions) / elapsed_time - previous.velocities
        gain = -math.expm1(-elapsed_time / _VELOCITY_TIME_CONSTANT)
        # Depth from size is noisy, and a change of the depth's source is a step without motion.
        size_gain = -math.expm1(-elapsed_time / _SIZE_VELOCITY_TIME_CONSTANT)
        radial_gains = np.where(is_measured, gain, size_gain) * (is_measured == previous.from_depth)
        radial_innovations = positions * (innovations[:, 2:] / positions[:, 2:])
        corrections = (
            gain * (innovations - radial_innovations) + radial_gains[:, None] * radial_innovations
        )
        velocities: Points = previous.velocities + corrections
        return velocities

"""Each joint's depth, from a depth image or from body size. Every error here is a 95% bound."""

import math
from typing import NamedTuple

from puppet_pose.arrays import Flags, Indices, Points
from puppet_pose.lifting import anthropometry
from puppet_pose.lifting.depth_sampling import DepthSamples
from puppet_pose.pose import Pose
from puppet_pose.skeleton import Joint

MAX_FRAME_INTERVAL = 0.5
"""Tuned: two frames with a longer interval are not consecutive, in seconds."""
_SIZE_ERROR = 0.22
"""Tuned: the relative error of depth from size. Adults differ, and leaning shortens the torso."""
_CALIBRATED_SIZE_ERROR = 0.15
"""Tuned: the same error after a depth image has measured this person's size."""
_SIZE_TIME_CONSTANT = 2.0
"""Tuned: of the low-pass filter on the measured size, in seconds."""
_TORSO_LENGTH_LIMITS = (0.25, 0.8)
"""Tuned: a depth that implies a torso length outside these limits, in meters, is an outlier."""
_BONE_LENGTH_TOLERANCE = 0.25
"""Tuned: the relative error of a bone's length."""


class DepthEstimate(NamedTuple):
    """A joint's z coordinate and its error, in meters."""

    depth: float
    error: float
    is_measured: bool = False


def _compute_sensor_error(depth: float) -> float:
    """Return the error from clothing and from stereo noise, which is quadratic in `depth`."""
    return 0.05 + 0.006 * depth**2


def _make_measurement(depth: float, extra_error: float) -> DepthEstimate:
    return DepthEstimate(depth, _compute_sensor_error(depth) + extra_error, is_measured=True)


def _compute_depth_extent(length: float, projected_length: float) -> float:
    """Return the component of a bone along the line of sight."""
    return math.sqrt(max(length**2 - projected_length**2, 0.0))


class JointDepthEstimator:
    """Keeps one person's torso length and the last depth measurement of each joint."""

    def __init__(self) -> None:
        self._torso_length = anthropometry.TORSO_LENGTH
        self._size_measurement_count = 0
        self._stamp = -math.inf
        self._measurements: dict[int, tuple[DepthEstimate, float]] = {}

    def estimate_depths(
        self,
        pose: Pose,
        rays: Points,
        apparent_size: float,
        is_hidden: Flags,
        samples: DepthSamples | None,
        stamp: float,
    ) -> list[DepthEstimate]:
        """Return the depth along each of `rays`: first the trunk's, then each relative to a parent.

        `rays` has a row for each keypoint and palm. `apparent_size` is the torso length at depth 1.
        """
        is_trunk_hidden = is_hidden[Joint.BELLY] and is_hidden[Joint.NECK]
        trunk_samples = None if is_trunk_hidden else samples
        belly, neck = self._estimate_trunk_depths(pose, apparent_size, trunk_samples, stamp)
        estimates = [neck] * len(rays)
        estimates[Joint.BELLY] = belly
        points, size_ratio = rays.tolist(), self._torso_length / anthropometry.TORSO_LENGTH
        cos, sin = math.cos(pose.body_angle), math.sin(pose.body_angle)
        for index, bone in enumerate(anthropometry.get_limb_bones(len(pose.keypoints))):
            parent, length = estimates[bone.parent], bone.length * size_ratio
            projected_length = math.dist(points[bone.parent], points[bone.joint]) * parent.depth
            max_length = length * (1 + _BONE_LENGTH_TOLERANCE)
            max_extent = max(_compute_depth_extent(max_length, projected_length), 0.3 * length)
            is_behind_trunk = not bone.is_limb and bone.rightward * sin < -0.5
            surface_depth = math.nan
            if samples is not None and not is_hidden[bone.joint] and not is_behind_trunk:
                center = parent.depth - bone.surface_offset
                margin = max_extent + parent.error + 0.05
                surface_depth = samples.estimate_joint_depth(
                    index, center - margin, center + margin, is_thin=bone.is_limb
                )
            if math.isnan(surface_depth):
                direction = -bone.forward * cos - bone.rightward * sin
                extent = _compute_depth_extent(length, projected_length) if bone.is_limb else length
                error = math.hypot(parent.error, max_extent)
                estimate = DepthEstimate(parent.depth + direction * extent, error)
            else:
                depth = surface_depth + bone.surface_offset
                extent = abs(depth - parent.depth)
                min_length = length * (1 - _BONE_LENGTH_TOLERANCE)
                # An extent that contradicts the bone's length suggests that the samples missed it.
                is_too_short = extent < _compute_depth_extent(min_length, projected_length)
                mismatch = max_extent - extent if is_too_short else max(extent - max_extent, 0.0)
                # The parent's depth selected the samples, so most of its error propagates.
                inherited_error = 0.7 * parent.error - _compute_sensor_error(parent.depth)
                estimate = _make_measurement(depth, max(mismatch + 0.1 * extent, inherited_error))
            estimates[bone.joint] = self._select_estimate(bone.joint, estimate, stamp)
        self._stamp = stamp
        return estimates

    def clear_measurements(self) -> None:
        """Discard the joints' stored depths. The torso length is kept."""
        self._measurements = {}

    def permute_joints(self, rows: Indices) -> None:
        """Move each joint's stored depth to its entry in `rows`."""
        self._measurements = {
            int(rows[joint]): measurement for joint, measurement in self._measurements.items()
        }

    def _estimate_trunk_depths(
        self, pose: Pose, apparent_size: float, samples: DepthSamples | None, stamp: float
    ) -> tuple[DepthEstimate, DepthEstimate]:
        """Return the depths of the belly and the neck, and update the torso length."""
        size_depth = self._torso_length / apparent_size
        error = size_depth * (
            _CALIBRATED_SIZE_ERROR if self._size_measurement_count else _SIZE_ERROR
        )
        belly = neck = DepthEstimate(size_depth, error)
        depth_limits = (length / apparent_size for length in _TORSO_LENGTH_LIMITS)
        if samples is not None and (surface_depths := samples.estimate_torso_depths(*depth_limits)):
            surface_offset = 0.03 + 0.12 * math.sin(pose.body_angle) ** 4
            mean_depth = sum(surface_depths) / 2 + surface_offset
            # A depth that contradicts the person's size can be that of someone in front of them.
            difference = abs(mean_depth - size_depth)
            extra_error = (difference if difference > error else 0.0) + surface_offset
            belly, neck = (
                _make_measurement(depth + surface_offset, extra_error) for depth in surface_depths
            )
            self._size_measurement_count += 1
            elapsed_time = min(max(stamp - self._stamp, 0.0), MAX_FRAME_INTERVAL)
            gain = max(1 / self._size_measurement_count, elapsed_time / _SIZE_TIME_CONSTANT)
            self._torso_length += gain * (mean_depth * apparent_size - self._torso_length)
        return (
            self._select_estimate(Joint.BELLY, belly, stamp),
            self._select_estimate(Joint.NECK, neck, stamp),
        )

    def _select_estimate(self, joint: int, estimate: DepthEstimate, stamp: float) -> DepthEstimate:
        """Store a measured `estimate`. Replace another by the stored one if that is more exact."""
        if estimate.is_measured:
            self._measurements[joint] = (estimate, stamp)
        elif joint in self._measurements:
            measurement, measurement_stamp = self._measurements[joint]
            error = measurement.error + anthropometry.HAND_SPEED * (stamp - measurement_stamp)
            if stamp > measurement_stamp and error < estimate.error:
                return DepthEstimate(measurement.depth, error)
        return estimate

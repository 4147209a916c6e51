"""Sampling of a depth image inside the puppet's parts."""

import math
from collections.abc import Sequence

import numpy as np

from puppet_pose.arrays import Floats, Image, Points
from puppet_pose.image.depth import sample_depth
from puppet_pose.image.frame import Frame
from puppet_pose.lifting.anthropometry import Bone
from puppet_pose.skeleton import Joint

# All constants are tuned. A sample position is a fraction along a part and body scales across it.
_TORSO_ALONG = np.repeat(np.linspace(0.1, 0.85, 6), 5)
_TORSO_ACROSS = np.tile(np.linspace(-0.13, 0.13, 5), 6)
_END_ALONG = np.repeat([0.8, 0.9, 1.0], 5)
_END_ACROSS = np.tile(np.linspace(-0.07, 0.07, 5), 3)
_ARM_STARTS = [Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW, Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW]
_ARM_ENDS = [joint + 1 for joint in _ARM_STARTS]
_ARM_HALF_WIDTH = 0.11
"""A torso sample within this distance of an arm is covered by it, in body scales."""
_MAX_TORSO_DEVIATION = 0.25
"""A sample that is farther from the torso's median depth is an outlier, in meters."""
_UPRIGHT_TORSO_SLOPE = 0.12
"""The depth difference from belly to neck that an upright torso can have, in meters."""
_MIN_TORSO_SAMPLE_COUNT = 6


class DepthSamples:
    """The depths at the torso and at the outer end of each bone."""

    def __init__(
        self, depth: Image, frame: Frame, pixels: Points, scale: float, bones: Sequence[Bone]
    ) -> None:
        """`pixels` has a row for each keypoint and palm."""
        joints = pixels[:, 0] + 1j * pixels[:, 1]
        starts = joints[[Joint.BELLY, *(bone.parent for bone in bones)], None]
        bone_vectors = joints[[Joint.NECK, *(bone.joint for bone in bones)], None] - starts
        normals = 1j * scale * np.exp(1j * np.angle(bone_vectors))
        torso_points = starts[0] + bone_vectors[0] * _TORSO_ALONG + normals[0] * _TORSO_ACROSS
        end_points = starts[1:] + bone_vectors[1:] * _END_ALONG + normals[1:] * _END_ACROSS
        depths = sample_depth(
            depth, frame, np.append(torso_points, end_points).view(float).reshape(-1, 2)
        )

        arms, offsets = (
            joints[_ARM_ENDS] - joints[_ARM_STARTS],
            torso_points[:, None] - joints[_ARM_STARTS],
        )
        # The parameter can exceed 1, because a hand extends beyond its wrist.
        segment_parameters = ((offsets * arms.conj()).real / (abs(arms) ** 2 + 1e-9)).clip(0, 1.4)
        self._is_uncovered = (
            abs(offsets - segment_parameters * arms).min(axis=1) > _ARM_HALF_WIDTH * scale
        )
        self._torso_depths: Floats = depths[: torso_points.size]
        self._end_depths: list[list[float]] = np.sort(
            depths[torso_points.size :].reshape(end_points.shape)
        ).tolist()

    def estimate_torso_depths(
        self, min_depth: float, max_depth: float
    ) -> tuple[float, float] | None:
        """Return the surface depth at the belly and the neck, or None if too few are in range."""
        is_plausible = (self._torso_depths > min_depth) & (self._torso_depths < max_depth)
        is_uncovered = is_plausible & self._is_uncovered
        is_used = (
            is_uncovered
            if np.count_nonzero(is_uncovered) >= _MIN_TORSO_SAMPLE_COUNT
            else is_plausible
        )
        if np.count_nonzero(is_used) < _MIN_TORSO_SAMPLE_COUNT:
            return None
        is_used &= (
            abs(self._torso_depths - _compute_median(self._torso_depths[is_used].tolist()))
            < _MAX_TORSO_DEVIATION
        )
        positions, depths = _TORSO_ALONG[is_used].tolist(), self._torso_depths[is_used].tolist()
        half_count = max(1, len(positions) // 2)
        belly_position, neck_position = (
            _compute_median(positions[:half_count]),
            _compute_median(positions[-half_count:]),
        )
        belly_depth, neck_depth = (
            _compute_median(depths[:half_count]),
            _compute_median(depths[-half_count:]),
        )
        # The slope is attenuated when the two halves are close together.
        slope = (neck_depth - belly_depth) / max(neck_position - belly_position, 0.4)
        slope -= min(max(slope, -_UPRIGHT_TORSO_SLOPE), _UPRIGHT_TORSO_SLOPE)
        return belly_depth - slope * belly_position, neck_depth + slope * (1 - neck_position)

    def estimate_joint_depth(
        self, bone_index: int, min_depth: float, max_depth: float, *, is_thin: bool
    ) -> float:
        """Return the surface depth at a bone's outer joint, or NaN if too few are in range.

        For a thin part it is the second smallest depth, which rejects one outlier.
        """
        depths = [value for value in self._end_depths[bone_index] if min_depth < value < max_depth]
        if len(depths) < 3:
            return math.nan
        return depths[1] if is_thin else _compute_median(depths)


def _compute_median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]

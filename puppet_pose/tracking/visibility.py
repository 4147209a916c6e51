"""Whether each joint shows: from the detector, the mask, the image's edge and self-occlusion."""

import math
from enum import IntEnum

import numpy as np

from puppet_pose.arrays import Floats, Indices, to_points
from puppet_pose.image.frame import Frame
from puppet_pose.puppet.occlusion import find_joints_behind_torso
from puppet_pose.puppet.topology import get_topology
from puppet_pose.skeleton import MIRRORED
from puppet_pose.tracking.geometry import ScaledBody

MASK_MARGIN = 0.08
"""Body scales. A joint nearer than this to the mask counts as masked."""
_MASK_REACH = 0.5
"""Body scales. A joint that the mask hides may have been estimated this far away from it."""
_TIME_CONSTANT = 0.15
_MIN_EVIDENCE, _MIN_EVIDENCE_IF_SUSPECT, _MIN_EVIDENCE_BEHIND_TORSO = 0.12, 0.4, 0.85
"""The evidence that a joint needs to count as visible, by its prior probability of being hidden."""
_VISIBILITY_EXPONENT = 2.6
"""Converts a detector's visibility to the scale of its support: 0.44 becomes `_MIN_EVIDENCE`."""


class Visibility(IntEnum):
    """The values of a visibility array."""

    VISIBLE = 0
    HIDDEN = 1
    """Behind the person's own body, another person or an object."""
    MASKED = 2
    OUTSIDE_IMAGE = 3


class JointEvidence:
    """For each joint, running means of what the detections said, and its current `visibility`."""

    def __init__(self, keypoint_count: int, *, is_manual: bool) -> None:
        self.support: Floats = np.full(keypoint_count, 1.0 if is_manual else 0.5)
        """The detector's confidence in the position at which the puppet has the joint."""
        self.visibility: Indices = np.full(keypoint_count, Visibility.VISIBLE, np.int8)
        self._visible_evidence = self.support

    def record_detection(
        self, support: Floats, visibility: Floats | None, elapsed_time: float
    ) -> None:
        """Record a detection that was made `elapsed_time` after the previous one.

        If the detector has no estimate of `visibility`, the support takes its role.
        """
        rate = -math.expm1(-elapsed_time / _TIME_CONSTANT)
        evidence = support if visibility is None else visibility**_VISIBILITY_EXPONENT
        self.support = self.support + rate * (support - self.support)
        mean = self._visible_evidence + rate * (evidence - self._visible_evidence)
        # A detector's own estimate is reliable enough to flag a joint in a single frame.
        self._visible_evidence = mean if visibility is None else np.minimum(mean, evidence)

    def update_visibility(
        self, frame: Frame, body: ScaledBody, far_side: int, z_order: Indices
    ) -> None:
        """Compute `visibility` for this frame. `far_side` is 1 for left, -1 for right, or 0."""
        keypoints, scale = body
        topology, points = get_topology(len(keypoints)), to_points(keypoints)
        is_suspect = frame.is_masked(points, within=_MASK_REACH * scale)
        if far_side:
            is_suspect[topology.outer_joints[topology.part_sides == far_side]] = True
        min_evidence = np.where(is_suspect, _MIN_EVIDENCE_IF_SUSPECT, _MIN_EVIDENCE)
        behind_torso = find_joints_behind_torso(topology, keypoints, scale, z_order)
        min_evidence[behind_torso] = _MIN_EVIDENCE_BEHIND_TORSO
        self.visibility = (self._visible_evidence < min_evidence).view(np.int8)
        self.visibility[frame.is_masked(points, within=MASK_MARGIN * scale)] = Visibility.MASKED
        self.visibility[~frame.contains_points(points)] = Visibility.OUTSIDE_IMAGE

    def swap_left_right(self) -> None:
        order = MIRRORED[: len(self.support)]
        vars(self).update({name: values[order] for name, values in vars(self).items()})

"""Converts a network's 17 COCO keypoints to a `Detection`."""

import numpy as np

from puppet_pose.arrays import Floats, to_complex
from puppet_pose.detectors.protocol import Detection
from puppet_pose.skeleton import COCO_FACE, COCO_LIMBS, Joint, convert_coco_keypoints

JOINT_COUNT = 17
FACE_ROWS, SHOULDER_ROWS, ARM_ROWS, HIP_ROWS = slice(5), slice(5, 7), slice(7, 11), slice(11, 13)
"""Rows of COCO's keypoints. The left joint of each pair comes first."""
_LEFT_ROWS, _RIGHT_ROWS = np.arange(5, JOINT_COUNT, 2), np.arange(6, JOINT_COUNT, 2)
_COINCIDENCE_DISTANCE = 0.15
"""Trunk lengths within which a left and a right joint cover the same pixels."""
_COINCIDENCE_ODDS = 0.25
"""The prior odds of such a pair, against a pair of separate joints."""


def make_coco_detection(peaks: Floats, *, score: float) -> Detection:
    """Return the detection for `(17, n, 3)` positions and confidences, highest peak first."""
    peaks = _separate_joint_pairs(peaks)
    joints = convert_coco_keypoints(peaks[:, 0])
    alternatives = np.zeros((len(Joint), peaks.shape[1] - 1, 3))
    alternatives[Joint.RIGHT_SHOULDER :] = peaks[COCO_LIMBS, 1:]
    return Detection(
        keypoints=joints[:, :2],
        confidence=joints[:, 2],
        score=score,
        face=peaks[COCO_FACE, 0],
        peaks=alternatives,
    )


def _separate_joint_pairs(peaks: Floats) -> Floats:
    """Return `peaks` with the most probable combination of each left/right pair first.

    If the sides are ambiguous, both wrists' heatmaps have both peaks, and may share a maximum.
    """
    points, peak_count = to_complex(peaks), peaks.shape[1]
    trunk_length = abs(points[SHOULDER_ROWS, 0].sum() - points[HIP_ROWS, 0].sum()) / 2
    distances = np.abs(points[_LEFT_ROWS, :, None] - points[_RIGHT_ROWS, None])
    odds = peaks[_LEFT_ROWS, :, None, 2] * peaks[_RIGHT_ROWS, None, :, 2]
    odds[distances < _COINCIDENCE_DISTANCE * trunk_length] *= _COINCIDENCE_ODDS
    ranks = np.concatenate(np.divmod(odds.reshape(len(odds), -1).argmax(axis=1), peak_count))
    rows, ordered = np.concatenate([_LEFT_ROWS, _RIGHT_ROWS]), peaks.copy()
    ordered[rows, 0], ordered[rows, ranks] = peaks[rows, ranks], peaks[rows, 0]
    return ordered

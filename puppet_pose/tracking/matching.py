"""Selects the detections in a track's crop that show its person, as joint measurements."""

from collections.abc import Sequence

import numpy as np

from puppet_pose.arrays import to_complex
from puppet_pose.detectors.protocol import Detection
from puppet_pose.image.frame import Frame
from puppet_pose.refinement.cues.measurements import JointMeasurements
from puppet_pose.skeleton import SHOULDERS, Joint
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.visibility import MASK_MARGIN

_MATCH_JOINTS = np.array([Joint.FACE, *SHOULDERS])
_MATCH_JOINT_ORDERS = np.array([_MATCH_JOINTS, _MATCH_JOINTS[[0, 2, 1]]])
_MATCH_SIGMA = 0.4
"""Body scales."""
_MIN_MEASUREMENT_SCORE = 0.01
"""A detection with a lower match score shows something else, and is not a measurement."""
_OUTSIDE_IMAGE_WEIGHT = 0.7


def compute_match_score(detection: Detection, body: ScaledBody) -> float:
    """Return the similarity of `detection` to a track's `body`, from 0 to 1.

    It compares the face and shoulders, with the better of the two left/right assignments, and is
    weighted by the square root of `detection.score`.
    """
    detected = to_complex(detection.keypoints)[_MATCH_JOINT_ORDERS]
    distances = np.abs(detected - body.keypoints[_MATCH_JOINTS]) / (_MATCH_SIGMA * body.scale)
    similarity = np.exp(-(distances**2) / 2).sum(axis=1).max() / len(_MATCH_JOINTS)
    return float(similarity * detection.score**0.5)


def match_detections(
    detections: Sequence[Detection], body: ScaledBody
) -> tuple[list[Detection], float]:
    """Return the detections that may show `body`, best first, and the best match score."""
    scores = {detection: compute_match_score(detection, body) for detection in detections}
    matched = [detection for detection, score in scores.items() if score > _MIN_MEASUREMENT_SCORE]
    return sorted(matched, key=scores.__getitem__, reverse=True), max(scores.values(), default=0.0)


def make_measurements(
    detections: Sequence[Detection], frame: Frame, body: ScaledBody, confidence_exponent: float
) -> JointMeasurements:
    """Combine the joints and peaks of `detections`. A position behind the mask has no weight."""
    poses = [np.column_stack([one.keypoints, one.confidence])[:, None] for one in detections]
    table = np.concatenate([*poses, detections[0].peaks], axis=1)[: len(body.keypoints)]
    positions = table[..., :2]
    weights = np.where(frame.contains_points(positions), 1, _OUTSIDE_IMAGE_WEIGHT)
    confidence = table[..., 2] ** confidence_exponent * weights * ~frame.is_masked(positions)
    is_at_mask = frame.is_masked(positions, within=MASK_MARGIN * body.scale)
    return JointMeasurements(to_complex(table), confidence, len(detections), body.scale, is_at_mask)

"""The FMP detector's `Detector` interface, which calibrates raw scores into probabilities."""

from collections.abc import Sequence

import numpy as np

from puppet_pose.arrays import Floats, Image, predict_probability
from puppet_pose.detectors.fmp.parts import BODY_TREES
from puppet_pose.detectors.fmp.poses import PEAK_COUNT, PEAK_JOINTS, PoseEstimator
from puppet_pose.detectors.fmp.trunks import TrunkDetector
from puppet_pose.detectors.protocol import Detection, Framing
from puppet_pose.errors import InputError
from puppet_pose.models.loader import load_model
from puppet_pose.skeleton import KEYPOINT_COUNT, SHOULDERS, Joint
from puppet_pose.tracker_parameters import TrackerParameters

MAX_PROPOSAL_COUNT = 6
_MIN_PROPOSAL_SCORE = 0.06
_PROPOSAL_JOINTS = [Joint.BELLY, Joint.FACE, Joint.NECK, *SHOULDERS]
_PROPOSAL_CONFIDENCE = 0.5
_SIDES_PROBABILITY = 0.5
"""HOG templates cannot distinguish front from back, so either assignment is equally likely."""


class FmpDetector:
    """A flexible mixture of parts. It assigns left and right as if the person faced the camera."""

    tracker_parameters = TrackerParameters(
        name="fmp",
        confidence_exponent=3.0,
        detection_variance=0.012,
        support_exponent=0.0,
        supported_drift_gain=0.0,
        head_vote_rate=5.0,
        use_hand_templates=True,
    )

    def __init__(self, body: str = "upper") -> None:
        if body not in BODY_TREES:
            raise InputError(f"body must be {' or '.join(BODY_TREES)}, not {body!r}")
        self._trunk_detector = TrunkDetector(load_model("fmp_trunk"))
        self._pose_estimator = PoseEstimator(body)
        calibration = load_model("fmp_odds")
        self._trunk_coefficients = calibration["trunk"]
        self._person_coefficients = calibration[f"{body}_person"]
        self._joint_coefficients = calibration[f"{body}_joints"]
        self._is_reported = np.arange(len(Joint)) < KEYPOINT_COUNT[body]

    @property
    def framing(self) -> Framing:
        return self._pose_estimator.framing

    def detect(self, crop: Image) -> Sequence[Detection]:
        """Return the N best poses, which differ in an elbow or a wrist, in order of score."""
        expected_shape = (self.framing.height, self.framing.width, 3)
        if crop.shape != expected_shape:
            raise InputError(f"crop must have the shape {expected_shape}, not {crop.shape}")
        estimates = self._pose_estimator.estimate_poses(crop)
        person_features = estimates.person_features[0]
        confidence = (
            predict_probability(
                compute_joint_features(estimates.probability_masses, person_features),
                self._joint_coefficients,
            )
            * self._is_reported
        )
        positions, probability_masses = estimates.peaks[..., :2], estimates.peaks[..., 2]
        peak_confidence = predict_probability(
            compute_joint_features(probability_masses, person_features),
            self._joint_coefficients[PEAK_JOINTS, None],
        )
        peaks = np.zeros((len(Joint), PEAK_COUNT, 3))
        peaks[PEAK_JOINTS] = np.dstack([positions, peak_confidence * (probability_masses > 0)])
        scores = np.minimum.accumulate(
            predict_probability(estimates.person_features, self._person_coefficients)
        )
        return [
            Detection(
                sides=_SIDES_PROBABILITY,
                keypoints=keypoints,
                confidence=joint_confidence,
                score=float(score),
                peaks=peaks,
            )
            for keypoints, joint_confidence, score in zip(
                estimates.keypoints, confidence, scores, strict=True
            )
        ]

    def search(self, scene: Image) -> Sequence[Detection]:
        """Return head and torso proposals in order of score. Their limbs have zero confidence."""
        proposals = []
        for trunk in self._trunk_detector.detect_trunks(scene, max_count=MAX_PROPOSAL_COUNT):
            score = float(predict_probability(np.array([trunk.score]), self._trunk_coefficients))
            if score >= _MIN_PROPOSAL_SCORE:
                confidence = np.zeros(len(Joint))
                confidence[_PROPOSAL_JOINTS] = _PROPOSAL_CONFIDENCE
                proposals.append(
                    Detection(
                        sides=_SIDES_PROBABILITY,
                        keypoints=trunk.keypoints,
                        confidence=confidence,
                        score=score,
                    )
                )
        return proposals


def compute_joint_features(probability_masses: Floats, person_features: Floats) -> Floats:
    """Return the `(..., 3)` inputs of the logistic regression that gives joint confidence."""
    return np.stack(
        np.broadcast_arrays(
            np.log(probability_masses + 1e-3), probability_masses, person_features[0]
        ),
        axis=-1,
    )

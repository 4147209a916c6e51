"""Calibrates the FMP trees' scores into probabilities, on held-out images."""

from pathlib import Path

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.detectors.fmp.detector import MAX_PROPOSAL_COUNT, compute_joint_features
from puppet_pose.detectors.fmp.framing import TRUNK_FRAMING
from puppet_pose.detectors.fmp.parts import BODY_TREES
from puppet_pose.detectors.fmp.poses import PoseEstimator
from puppet_pose.detectors.fmp.trunks import TrunkDetector
from puppet_pose.evaluation.metrics import THRESHOLD
from puppet_pose.models.loader import Model, load_model
from puppet_pose.skeleton import KEYPOINT_COUNT, MIRRORED, Joint, compute_torso_length
from puppet_pose.training.fmp_examples import CropSampler
from puppet_pose.training.fmp_verifier import mine_hard_negatives
from puppet_pose.training.logistic_regression import fit_logistic_regression

_PRIOR_ODDS = 0.08
"""The ratio of people to false positives among search proposals. Most scenes are empty."""


def train_fmp_odds(
    data_directory: Path, rng: np.random.Generator, *, person_count: int = 300
) -> Model:
    """Return the coefficients for trunks, and for each body those for the person and each joint.

    The negatives are the highest-scoring search proposals in clutter.
    """
    sampler = CropSampler.from_directory(data_directory, rng, held_out=True)
    trunk_detector = TrunkDetector(load_model("fmp_trunk"))
    person_crops = (sampler.sample_person(TRUNK_FRAMING)[0] for _ in range(person_count // 2))
    positive_scores, negative_scores = (
        np.array(
            [
                [trunk.score]
                for image in images
                for trunk in trunk_detector.detect_trunks(image, max_count=1)
            ]
        )
        for images in (person_crops, sampler.backgrounds)
    )
    model = {"trunk": _fit_with_prior(positive_scores, negative_scores, prior_odds=1)}
    for body in BODY_TREES:
        estimator = PoseEstimator(body)
        crops, labels = zip(
            *(sampler.sample_person(estimator.framing) for _ in range(person_count)), strict=True
        )
        all_estimates = [estimator.estimate_poses(crop) for crop in crops]
        positives = np.array([estimates.person_features[0] for estimates in all_estimates])
        negative_crops = mine_hard_negatives(
            sampler, trunk_detector, estimator.framing, rng, max_count=MAX_PROPOSAL_COUNT
        )
        negatives = np.array(
            [estimator.estimate_poses(crop).person_features[0] for crop in negative_crops]
        )
        model[f"{body}_person"] = _fit_with_prior(positives, negatives, prior_odds=_PRIOR_ODDS)

        joint_features = np.concatenate(
            [
                compute_joint_features(estimates.probability_masses, estimates.person_features[0])
                for estimates in all_estimates
            ]
        )
        errors = np.concatenate(
            [
                np.linalg.norm(estimates.keypoints - label, axis=-1) / compute_torso_length(label)
                for estimates, label in zip(all_estimates, labels, strict=True)
            ]
        )
        joint_coefficients = model[f"{body}_joints"] = np.zeros(
            (len(Joint), joint_features.shape[-1] + 1)
        )
        for joint in range(KEYPOINT_COUNT[body]):
            pair = sorted({joint, int(MIRRORED[joint])})
            is_labelled = np.isfinite(errors[:, pair])
            joint_coefficients[joint] = fit_logistic_regression(
                joint_features[:, pair][is_labelled], errors[:, pair][is_labelled] < THRESHOLD
            )
    return model


def _fit_with_prior(positives: Floats, negatives: Floats, *, prior_odds: float) -> Floats:
    """Return logistic regression coefficients, with the intercept adjusted to `prior_odds`."""
    is_person = np.arange(len(positives) + len(negatives)) < len(positives)
    coefficients = fit_logistic_regression(np.vstack([positives, negatives]), is_person)
    coefficients[-1] += np.log(prior_odds * len(negatives) / len(positives))
    return coefficients

"""Calibrates the networks' outputs as probabilities, on images that were held out of training."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from puppet_pose.arrays import Floats, predict_probability, to_complex, to_logit
from puppet_pose.detectors.blazepose.detector import BlazePoseDetector, calibrate_output
from puppet_pose.detectors.blazepose.search_network import SEARCH_SIZE
from puppet_pose.detectors.coco import SHOULDER_ROWS
from puppet_pose.detectors.crop import Crop, measure_detection
from puppet_pose.evaluation.metrics import THRESHOLD
from puppet_pose.image.frame import Frame
from puppet_pose.models.loader import Model, load_model
from puppet_pose.skeleton import (
    ARM_JOINTS,
    COCO_LIMBS,
    MIRRORED,
    SHOULDERS,
    Joint,
    compute_torso_length,
)
from puppet_pose.tracking.geometry import SAME_POSITION_DISTANCE, ScaledBody, is_same_position
from puppet_pose.tracking.lifecycle import CONFIRMATION_LOGIT
from puppet_pose.tracking.search_scheduler import SCAN_STEPS, compute_search_window
from puppet_pose.training import datasets
from puppet_pose.training.logistic_regression import fit_logistic_regression
from puppet_pose.training.networks.source_image import SourceImage
from puppet_pose.training.networks.sources import read_sources

_FRAME_STEP = 6
_FALSE_DISCOVERY_RATE = 0.015
"""The expected fraction of confirmed proposals that are furniture, or a limb of a person."""


class _Example(NamedTuple):
    features: Floats
    """The pose network's person features, then the proposal's log-odds."""
    is_person: bool


def train_blazepose_odds(data_directory: Path, rng: np.random.Generator) -> Model:
    """Return the coefficients for a joint, for the sides, for a person and for a proposal."""
    detector = BlazePoseDetector()
    sources = read_sources(data_directory, ("scenes", "people", "backgrounds"))
    examples = [
        example
        for source in sources
        if source.is_held_out
        for example in _confirm_proposals(detector, source)
    ]
    return _fit_joints_and_sides(detector, data_directory, rng) | _fit_person_score(examples)


def _fit_joints_and_sides(
    detector: BlazePoseDetector, data_directory: Path, rng: np.random.Generator
) -> Model:
    """Fit on the tuning clips, in crops that are framed by the labels with a tracker's error."""
    joint_features, is_joint_correct, side_features, are_sides_correct = [], [], [], []
    arm_rows = COCO_LIMBS[: len(ARM_JOINTS)]
    paths = datasets.tune_clips(data_directory, held_out=True) + datasets.list_clean_clips(
        data_directory
    )
    for path in paths:
        for sample in datasets.read_clip_frames(path, _FRAME_STEP):
            labels, scale = (
                to_complex(sample.keypoints),
                float(compute_torso_length(sample.keypoints)),
            )
            frame = Frame(sample.image, channels="rgb")
            crop = Crop.from_keypoints(
                frame,
                labels + complex(*rng.normal(0, 0.08, 2)) * scale,
                scale * np.exp(rng.normal(0, 0.1)),
                detector.framing,
                mirrored=False,
            )
            output = detector.pose_network.read_crop(crop.extract_pixels(frame))
            peaks = to_complex(crop.window.to_image(output.positions[arm_rows]))
            if abs(peaks[[0, 3], 0].mean() - labels[Joint.NECK]) < SAME_POSITION_DISTANCE * scale:
                errors, swapped_errors = (
                    np.abs(peaks - labels[joints, None]) / scale
                    for joints in (ARM_JOINTS, MIRRORED[ARM_JOINTS])
                )
                side_features.append(output.side_features)
                are_sides_correct.append(errors[:, 0].sum() < swapped_errors[:, 0].sum())
                is_scored = sample.visible[ARM_JOINTS]
                joint_features.append(output.joint_features[arm_rows, 0][is_scored])
                is_joint_correct.append(errors[is_scored, 0] < THRESHOLD)
    return {
        "joint": fit_logistic_regression(np.vstack(joint_features), np.hstack(is_joint_correct)),
        "sides": fit_logistic_regression(np.array(side_features), np.array(are_sides_correct)),
    }


def _fit_person_score(examples: list[_Example]) -> Model:
    """Fit the score, and shift it so that confirmation has `_FALSE_DISCOVERY_RATE`."""
    features, is_person = map(np.array, zip(*examples, strict=True))
    *weights, search_weight, bias = coefficients = fit_logistic_regression(features, is_person)
    probabilities = np.sort(predict_probability(features, coefficients))[::-1]
    false_rates = np.cumsum(1 - probabilities) / np.arange(1, len(probabilities) + 1)
    last_accepted = max(int(np.searchsorted(false_rates, _FALSE_DISCOVERY_RATE)) - 1, 0)
    shift = CONFIRMATION_LOGIT - to_logit(probabilities[last_accepted])
    return {"person": np.array([*weights, bias + shift]), "search": np.array(search_weight)}


def _confirm_proposals(detector: BlazePoseDetector, source: SourceImage) -> Iterator[_Example]:
    """Scan the image as the tracker does, and label each proposal whose truth is known."""
    frame = Frame(source.read_pixels(), channels="rgb")
    shoulders = source.keypoints[:, SHOULDER_ROWS]
    has_shoulders = (shoulders[..., 2] > 0).all(axis=1)
    labels = to_complex(shoulders[has_shoulders])
    unknown_boxes = source.ignore_boxes
    if source.person_boxes is not None:
        unknown_boxes = np.vstack([unknown_boxes, source.person_boxes[~has_shoulders]])
    proposed: list[ScaledBody] = []
    for x, y, zoom in SCAN_STEPS:
        window = compute_search_window(
            frame, SEARCH_SIZE, complex(x * frame.width, y * frame.height), zoom
        )
        for proposal in detector.search(frame.crop_rgb(window)):
            body = ScaledBody(*measure_detection(Crop(window).to_image_detection(proposal)))
            if any(is_same_position(body, other) for other in proposed):
                continue
            proposed.append(body)
            crop = Crop.from_keypoints(frame, *body, detector.framing, mirrored=False)
            output = detector.pose_network.read_crop(crop.extract_pixels(frame))
            detection = crop.to_image_detection(
                calibrate_output(output, load_model("blazepose_odds"))
            )
            neck, found = (
                detection.keypoints[Joint.NECK],
                to_complex(detection.keypoints[SHOULDERS]),
            )
            errors = np.abs(labels - np.stack([found, found[::-1]])[:, None]).max(axis=-1)
            error = errors.min(initial=np.inf) / (SAME_POSITION_DISTANCE * body.scale)
            is_in_box = ((neck > unknown_boxes[:, :2]) & (neck < unknown_boxes[:, 2:])).all(axis=1)
            # An imprecise pose near a person is neither a positive nor a negative example.
            is_background = error > 3 and source.image_set.is_complete and not is_in_box.any()
            if error < 1 or is_background:
                features = np.append(output.person_features, to_logit(proposal.score))
                yield _Example(features, bool(error < 1))

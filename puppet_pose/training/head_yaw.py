"""Trains the head yaw classifier on the train rows of `heads` and on `people`.

The images that the pose network has not been trained on fit the weight of its yaw output.
"""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.neural_network import MLPClassifier

from puppet_pose.arrays import Floats, Indices
from puppet_pose.config import Config
from puppet_pose.detectors.factory import make_detector
from puppet_pose.detectors.protocol import Detector
from puppet_pose.image.frame import Frame
from puppet_pose.models.loader import Model
from puppet_pose.orientation.head_box import get_head_window
from puppet_pose.orientation.head_classifier import (
    CLASSES,
    angle_to_class_weights,
    compute_decision_logits,
    compute_detector_logits,
    compute_logits,
)
from puppet_pose.orientation.head_features import (
    extract_appearance_features,
    extract_geometry_features,
)
from puppet_pose.orientation.head_skin import SkinColorModel
from puppet_pose.orientation.head_yaw import is_head_visible
from puppet_pose.training.head_examples import (
    HeadExample,
    read_head_examples,
    read_people_examples,
)
from puppet_pose.training.networks.sources import is_held_out

_FOLD_COUNT = 3
_HYPERPARAMETERS = {"appearance": (48, 0.05, 4), "decision": (32, 0.05, 12)}
"""Each perceptron's hidden unit count, weight decay and epoch count."""
_COPY_COUNTS = np.array([3, 14, 7, 7])
"""The number of jittered copies of each view, by class. Rare classes have more."""
_FACELESS_FRACTION = 0.35
"""The fraction of copies without face points, as from FMP. Their poses have more jitter."""


class FeatureTable(NamedTuple):
    """The classifier's inputs and targets, with one row for each example."""

    appearance: Floats
    geometry: Floats
    targets: Floats
    folds: Indices


def train_head_yaw(data_directory: Path, rng: np.random.Generator) -> Model:
    """Return the arrays that `classify_head` reads."""
    detector = make_detector(Config())
    held_out_views: list[HeadExample] = []

    def generate_training_views() -> Iterator[HeadExample]:
        sources = read_head_examples(data_directory), read_people_examples(data_directory)
        for example in chain(*sources):
            if is_held_out(example.coco_image):
                held_out_views.extend(generate_views(example, detector, rng))
            else:
                yield from generate_views(example, detector, rng)

    table = extract_features(generate_copies(generate_training_views(), rng))
    model = fit_classifier(table, rng)
    return model | {"fusion_weights": fit_fusion_weights(model, held_out_views)}


def generate_views(
    example: HeadExample, detector: Detector, rng: np.random.Generator
) -> Iterator[HeadExample]:
    """Yield an augmented `example` with its labelled pose, then three with detected poses."""
    yield example.augment_image(rng)
    if detected := example.detect_pose(detector):
        yield detected
        for source in (detected, detected.mirror_horizontally()):
            if view := source.augment_image(rng).jitter_pose(rng, 0.05).detect_pose(detector):
                yield view


def generate_copies(
    views: Iterable[HeadExample], rng: np.random.Generator
) -> Iterator[HeadExample]:
    """Yield jittered and mirrored copies of each of `views`."""
    for view in views:
        orientations = view, view.mirror_horizontally()
        for _ in range(round(angle_to_class_weights(view.yaw) @ _COPY_COUNTS)):
            source = orientations[rng.integers(2)]
            if rng.random() < _FACELESS_FRACTION:
                yield replace(source.jitter_pose(rng, 0.12), face=None)
            else:
                yield source.jitter_pose(rng, 0.05)


def extract_features(examples: Iterable[HeadExample]) -> FeatureTable:
    """Return the features of the `examples` whose head is visible."""
    rows = []
    for example in filter(_has_visible_head, examples):
        frame, body, scale = Frame(example.image, channels="rgb"), example.body, example.scale
        window = get_head_window(body, scale)
        appearance = extract_appearance_features(frame, window, body, scale, SkinColorModel(), 0.0)
        geometry = extract_geometry_features(window, body, scale, example.face)
        fold = zlib.crc32(example.coco_image.encode()) % _FOLD_COUNT
        rows.append((appearance, geometry, angle_to_class_weights(example.yaw), fold))
    return FeatureTable(*map(np.array, zip(*rows, strict=True)))


def fit_classifier(table: FeatureTable, rng: np.random.Generator) -> Model:
    """Fit both perceptrons. The second is fitted to cross-validated outputs of the first."""
    logits = np.zeros(table.targets.shape)
    for fold in range(_FOLD_COUNT):
        rows = table.folds != fold
        perceptron = _fit_perceptron("appearance", table.appearance[rows], table.targets[rows], rng)
        logits[~rows] = compute_logits(perceptron, "appearance", table.appearance[~rows])
    return {
        **_fit_perceptron("appearance", table.appearance, table.targets, rng),
        **_fit_perceptron("decision", np.hstack([logits, table.geometry]), table.targets, rng),
    }


def fit_fusion_weights(model: Model, views: Iterable[HeadExample]) -> Floats:
    """Return the weights of the classifier's and the detector's logits, by maximum likelihood."""
    detected = [view for view in views if view.detector_yaw is not None and _has_visible_head(view)]
    table = extract_features(detected)
    appearance_logits = compute_logits(model, "appearance", table.appearance)
    image_logits = compute_decision_logits(model, appearance_logits, table.geometry)
    detector_logits = compute_detector_logits(np.array([view.detector_yaw for view in detected]))
    logits = np.stack([image_logits, detector_logits], axis=-1)
    balanced_targets = table.targets / table.targets.sum(axis=0)

    def compute_loss(weights: Floats) -> float:
        return -float((balanced_targets * log_softmax(logits @ weights, axis=1)).sum())

    weights: Floats = minimize(compute_loss, [0.5, 0.5], bounds=[(0, None)] * 2).x
    return weights


def _has_visible_head(example: HeadExample) -> bool:
    return is_head_visible(Frame(example.image), get_head_window(example.body, example.scale))


def _fit_perceptron(
    name: str, features: Floats, targets: Floats, rng: np.random.Generator
) -> Model:
    """Fit one perceptron. Each epoch samples every row's class from its `targets`."""
    unit_count, weight_decay, epoch_count = _HYPERPARAMETERS[name]
    mean = features.mean(axis=0)
    centered = (features - mean).astype(np.float32)
    seed = np.random.RandomState(rng.integers(2**31))
    classifier = MLPClassifier((unit_count,), alpha=weight_decay, batch_size=256, random_state=seed)
    history = []
    for _ in range(epoch_count):
        classes = (targets.cumsum(axis=1)[:, :-1] < rng.random((len(targets), 1))).sum(axis=1)
        classifier.partial_fit(centered, classes, classes=range(len(CLASSES)))
        history.append([layer.copy() for layer in classifier.coefs_ + classifier.intercepts_])
    # The mean over the later epochs has less variance than the last epoch's weights.
    hidden, output, hidden_bias, output_bias = (
        np.mean(layer, axis=0) for layer in zip(*history[epoch_count // 2 :], strict=True)
    )
    # Logits with a zero mean are comparable between the folds.
    return {
        f"{name}_hidden": hidden,
        f"{name}_hidden_bias": hidden_bias - mean @ hidden,
        f"{name}_output": output - output.mean(axis=1, keepdims=True),
        f"{name}_output_bias": output_bias - output_bias.mean(),
    }

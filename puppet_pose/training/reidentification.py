"""Fits the re-identification score and its threshold to pairs of descriptors."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from puppet_pose.arrays import Flags, Floats, sigmoid, to_complex
from puppet_pose.detectors.blazepose.detector import BlazePoseDetector
from puppet_pose.detectors.crop import Crop, measure_detection
from puppet_pose.errors import InputError
from puppet_pose.evaluation.scenarios.stills import load_stills
from puppet_pose.files.image_reader import read_rgb_image
from puppet_pose.image.frame import Frame
from puppet_pose.models.loader import Model, load_model
from puppet_pose.puppet.prior import make_rest_pose
from puppet_pose.skeleton import SHOULDERS
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.reidentification import (
    AppearanceDescriptor,
    compare_descriptors,
    compute_descriptor,
    compute_pair_features,
)

_STILLS_PER_PRESENTER = 16
_SCENE_COUNT = 300
_PAIR_COUNT = 2500
_REGULARIZATION = 1e-3
_REPLACED_REGIONS = ([0, 1, 2], [0, 1, 2, 3], [0, 1, 6], [2, 3, 4, 5], [0, 1, 5, 6], [2, 5, 6])
"""The regions in which two similar people differ: for example hair, a top or sleeves."""
_FALSE_ACCEPT_RATE = 0.004
"""For one comparison. A visit brings several, so it is well below the 1% allowed for a visit."""
_TORSO_PER_SHOULDER_WIDTH = 1.5

type _Pair = tuple[AppearanceDescriptor, AppearanceDescriptor]


def train_reidentification(data_directory: Path, rng: np.random.Generator) -> Model:
    """Return coefficients for which a score of 0 has `_FALSE_ACCEPT_RATE` among the presenters."""
    if not all((data_directory / name).is_dir() for name in ("presenters", "scenes")):
        print(
            "The data has no presenters or scenes, so the shipped model is kept.", file=sys.stderr
        )
        return load_model("reidentification")
    presenters = _describe_people(data_directory / "presenters", _STILLS_PER_PRESENTER, None)
    if len(presenters) < 2:
        raise InputError(
            f"{data_directory / 'presenters'} needs train rows from two or more videos"
        )
    # Different people in one scene share their light, as the people in a cell do.
    scenes = _describe_people(data_directory / "scenes", 1, _SCENE_COUNT)
    same = [_vary_light(pair, rng) for pair in _sample_pairs(presenters, rng, is_same=True)]
    strangers = [*_sample_pairs(presenters, rng, is_same=False)]
    different = [
        *strangers,
        *(
            _replace_regions(pair, other, rng)
            for pair, (_, other) in zip(same, strangers, strict=False)
        ),
        *(pair for people in scenes for pair in itertools.combinations(people[:4], 2)),
    ]
    features = np.array([compute_pair_features(*pair) for pair in same + different])
    coefficients = _fit_monotonic_model(
        features, np.arange(len(features)) < len(same), len(same[0][0].colors)
    )
    coefficients[-1] -= _compute_threshold(presenters, coefficients, rng)
    return {"coefficients": coefficients}


def _fit_monotonic_model(features: Floats, is_same: Flags, region_count: int) -> Floats:
    """Fit a logistic regression in which coverage only raises the score and distance lowers it.

    An unconstrained fit learns that one region's difference cancels another's, as a change of
    light would make it, and then accepts strangers who are seen in the same light.
    """
    design, signs = np.column_stack([features, np.ones(len(features))]), 2.0 * is_same - 1

    def compute_loss(coefficients: Floats) -> tuple[float, Floats]:
        margins, weights = signs * (design @ coefficients), np.append(coefficients[:-1], 0)
        loss = np.logaddexp(0, -margins).mean() + _REGULARIZATION * weights @ weights
        gradient = 2 * _REGULARIZATION * weights - design.T @ (signs * sigmoid(-margins)) / len(
            design
        )
        return float(loss), gradient

    difference_count = features.shape[1] - region_count
    bounds = [*[(0, None)] * region_count, *[(None, 0)] * difference_count, (None, None)]
    return np.asarray(minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x)


def _replace_regions(pair: _Pair, other: AppearanceDescriptor, rng: np.random.Generator) -> _Pair:
    """Turn a pair of one person into two similar people, with some regions from `other`."""
    colors, regions = pair[1].colors.copy(), _REPLACED_REGIONS[rng.integers(len(_REPLACED_REGIONS))]
    colors[regions] = other.colors[regions]
    return pair[0], replace(pair[1], colors=colors)


def _compute_threshold(
    presenters: Sequence[Sequence[AppearanceDescriptor]],
    coefficients: Floats,
    rng: np.random.Generator,
) -> float:
    """Return the score that only `_FALSE_ACCEPT_RATE` of different presenters exceed."""

    def score_videos(
        first: Sequence[AppearanceDescriptor], second: Sequence[AppearanceDescriptor]
    ) -> Floats:
        indices = rng.integers(
            (len(first), len(second)), size=(_STILLS_PER_PRESENTER // 2, 2)
        ).tolist()
        return np.array(
            [compare_descriptors(first[i], second[j], coefficients) for i, j in indices]
        )

    same = np.array([score_videos(video, video) for video in presenters])
    different = np.array([score_videos(*pair) for pair in itertools.combinations(presenters, 2)])
    # Some presenters appear in two videos in the same clothes. Such a pair holds no stranger.
    is_stranger = np.median(different, axis=1) < np.quantile(same, 0.25)
    return float(np.quantile(different[is_stranger], 1 - _FALSE_ACCEPT_RATE))


def _describe_people(
    directory: Path, still_count: int, source_count: int | None
) -> list[list[AppearanceDescriptor]]:
    """Return the descriptors in `still_count` train rows of each source video or image."""
    detector, sources = BlazePoseDetector(), defaultdict(list)
    for still in load_stills(directory):
        if still.split == "train":
            sources[still.source].append(still)
    groups = []
    for stills in itertools.islice(sources.values(), source_count):
        group = []
        for still in stills[:: max(len(stills) // still_count, 1)]:
            frame = Frame(read_rgb_image(still.path), channels="rgb")
            for shoulders in to_complex(still.keypoints[:, SHOULDERS]):
                scale = _TORSO_PER_SHOULDER_WIDTH * float(abs(shoulders[0] - shoulders[1]))
                if scale > detector.framing.torso / 2:
                    body = make_rest_pose(complex(shoulders.mean()), 1j, scale)
                    group.append(_describe_person(detector, frame, ScaledBody(body, scale)))
        if group:
            groups.append(group)
    return groups


def _describe_person(
    detector: BlazePoseDetector, frame: Frame, body: ScaledBody
) -> AppearanceDescriptor:
    crop = Crop.from_keypoints(frame, *body, detector.framing, mirrored=False)
    detection = crop.to_image_detection(detector.detect(crop.extract_pixels(frame))[0])
    visibility = detection.confidence if detection.visibility is None else detection.visibility
    return compute_descriptor(frame, ScaledBody(*measure_detection(detection)), visibility > 0.5)


def _sample_pairs(
    people: Sequence[Sequence[AppearanceDescriptor]], rng: np.random.Generator, *, is_same: bool
) -> Iterator[_Pair]:
    for _ in range(_PAIR_COUNT):
        first, second = (
            people[index] for index in rng.choice(len(people), 2, replace=False).tolist()
        )
        groups = first, first if is_same else second
        pair = [group[int(rng.integers(len(group)))] for group in groups]
        if pair[0] is not pair[1]:
            yield pair[0], pair[1]


def _vary_light(pair: _Pair, rng: np.random.Generator) -> _Pair:
    """Change one descriptor's light without changing its frame's illumination."""
    log_gain = (rng.normal(0, 0.12) + rng.normal(0, 0.01, 3)) * rng.integers(2)
    gain: Floats = np.exp(log_gain).astype(np.float32)
    return replace(pair[0], colors=pair[0].colors * gain), pair[1]

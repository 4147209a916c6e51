"""Trains the FMP detector's trees: a small one for trunks, and a large one for the whole pose."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.detectors.fmp.features import (
    COLOR_BIN_COUNT,
    compute_color_bins,
    compute_crop_features,
    compute_search_features,
)
from puppet_pose.detectors.fmp.framing import FRAMINGS, TRUNK_FRAMING, compute_neck_prior
from puppet_pose.detectors.fmp.parts import BODY_TREES, TRUNK_TREE
from puppet_pose.detectors.protocol import Framing
from puppet_pose.models.loader import Model, load_model
from puppet_pose.skeleton import WRISTS, compute_torso_length
from puppet_pose.training.fmp_examples import CropSampler
from puppet_pose.training.fmp_fit import TrainingTask, fit_mixture

_CLUSTERING_BODY_COUNT = 3000


def train_fmp_trunk(
    data_directory: Path, rng: np.random.Generator, *, step_count: int = 700
) -> Model:
    """Train the small tree to score a person above backgrounds and people of the wrong scale."""
    sampler = CropSampler.from_directory(data_directory, rng)
    skin_table = _compute_skin_table(sampler)
    width, height = TRUNK_FRAMING.width, TRUNK_FRAMING.height

    def sample_example() -> tuple[Floats, Points]:
        person, keypoints = sampler.sample_person(TRUNK_FRAMING)
        wrong_scale, _ = sampler.sample_person(
            TRUNK_FRAMING, zoom=2 ** (rng.uniform(0.7, 1.5) * rng.choice([-1, 1]))
        )
        tiles = (person, wrong_scale, sampler.sample_background(2 * width, height))
        return np.hstack([compute_search_features(tile, skin_table) for tile in tiles]), keypoints

    bodies = _sample_bodies(sampler, TRUNK_FRAMING)
    return fit_mixture(
        [TrainingTask(TRUNK_TREE, sample_example)],
        bodies,
        rng,
        step_count=step_count,
        weight_decay=2e-3,
    ) | {"skin": skin_table}


def train_fmp_pose(
    data_directory: Path, rng: np.random.Generator, *, step_count: int = 2000
) -> Model:
    """Train the large tree to score the labelled pose above every other pose in its crop."""
    sampler = CropSampler.from_directory(data_directory, rng)
    skin_table = load_model("fmp_trunk")["skin"]

    def sample_example(framing: Framing) -> tuple[Floats, Points]:
        crop, keypoints = sampler.sample_person(framing)
        return compute_crop_features(crop, skin_table, framing), keypoints

    tasks = [
        TrainingTask(
            BODY_TREES[body],
            partial(sample_example, FRAMINGS[body]),
            compute_neck_prior(FRAMINGS[body]),
        )
        for body in ("upper", "upper", "upper", "full")
    ]
    return fit_mixture(
        tasks,
        _sample_bodies(sampler, FRAMINGS["full"]),
        rng,
        step_count=step_count,
        weight_decay=3e-3,
    )


def _sample_bodies(sampler: CropSampler, framing: Framing) -> Points:
    return np.array([sampler.sample_person(framing)[1] for _ in range(_CLUSTERING_BODY_COUNT)])


def _compute_skin_table(sampler: CropSampler) -> Floats:
    """Return each color bin's skin likelihood, from its frequency on noses and wrists."""
    skin_histogram, image_histogram = np.zeros((2, COLOR_BIN_COUNT))
    for sample in (sample for source in sampler.sources for sample in source.samples):
        bins = compute_color_bins(sample.image)
        skin_mask = np.zeros(bins.shape, np.uint8)
        radius = round(0.04 * float(compute_torso_length(sample.keypoints)))
        skin_points = np.vstack([sample.face[:1, :2], sample.keypoints[WRISTS]])
        for x, y in skin_points[np.append(sample.face[0, 2] > 0, sample.visible[WRISTS])]:
            cv2.circle(skin_mask, (round(x), round(y)), radius, (1,), cv2.FILLED)
        if skin_mask.any():
            skin_histogram += (
                np.bincount(bins[skin_mask > 0], minlength=COLOR_BIN_COUNT) / skin_mask.sum()
            )
            image_histogram += np.bincount(bins.ravel(), minlength=COLOR_BIN_COUNT) / bins.size
    skin_table: Floats = (skin_histogram / (skin_histogram + 2 * image_histogram + 1)).astype(
        np.float32
    )
    return skin_table

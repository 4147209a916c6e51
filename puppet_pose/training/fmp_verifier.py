"""Trains the FMP detector's verifier on people, and on the trunk tree's false positives."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from puppet_pose.arrays import Floats, Image, Points
from puppet_pose.detectors.crop import compute_person_window
from puppet_pose.detectors.fmp.features import MIRRORED_CHANNELS, compute_crop_features
from puppet_pose.detectors.fmp.framing import FRAMINGS
from puppet_pose.detectors.fmp.trunks import TrunkDetector
from puppet_pose.detectors.fmp.verifier import extract_descriptor
from puppet_pose.detectors.protocol import Framing
from puppet_pose.image.hog import pixels_to_cells
from puppet_pose.models.loader import Model, load_model
from puppet_pose.skeleton import Joint, compute_torso_length
from puppet_pose.training.fmp_examples import CropSampler

_CLOSE_UP_FRAMING = Framing(width=180, height=240, torso=100.0, neck_row=50.0)
_HIDDEN_UNIT_COUNT = 32
_EPOCH_COUNT = 12
_NECK_SIGMA = 0.5
"""Cells. At run time the descriptor is centered on the estimated neck, not on the label."""


def train_fmp_verifier(
    data_directory: Path, rng: np.random.Generator, *, person_count: int = 5000
) -> Model:
    """Return the perceptron's arrays."""
    sampler = CropSampler.from_directory(data_directory, rng)
    trunk_detector = TrunkDetector(load_model("fmp_trunk"))
    framing = FRAMINGS["upper"]

    def compute_descriptor(crop: Image, neck: Points) -> Floats:
        features = compute_crop_features(crop, trunk_detector.skin_table, framing)
        return extract_descriptor(features, pixels_to_cells(neck) + rng.normal(0, _NECK_SIGMA, 2))

    person_crops = (sampler.sample_person(framing) for _ in range(person_count))
    descriptors = [
        compute_descriptor(crop, keypoints[Joint.NECK]) for crop, keypoints in person_crops
    ]
    center = np.array([(framing.width - 1) / 2, framing.neck_row])
    descriptors += [
        compute_descriptor(crop, center)
        for crop in mine_hard_negatives(sampler, trunk_detector, framing, rng, max_count=12)
    ]
    with_mirrored = np.array([descriptors, descriptors])
    with_mirrored[1] = with_mirrored[1, :, :, ::-1][..., MIRRORED_CHANNELS]
    inputs = with_mirrored.reshape(2 * len(descriptors), -1)
    mean = inputs.mean(axis=0)
    inputs -= mean
    is_person = np.tile(np.arange(len(descriptors)) < person_count, 2)

    network = MLPClassifier(
        (_HIDDEN_UNIT_COUNT,), alpha=0.05, random_state=np.random.RandomState(rng.integers(2**31))
    )
    for _ in range(_EPOCH_COUNT):
        network.partial_fit(inputs, is_person, classes=[False, True])
    weights = network.coefs_[0].astype(np.float16)
    biases = network.intercepts_[0] - mean @ weights
    return {"weights": weights, "biases": biases, "votes": network.coefs_[1][:, 0]}


def mine_hard_negatives(
    sampler: CropSampler,
    trunk_detector: TrunkDetector,
    framing: Framing,
    rng: np.random.Generator,
    *,
    max_count: int,
) -> Iterator[Image]:
    """Yield crops of the best `max_count` trunks per background, and half as many per close-up.

    The close-ups show people, because limbs and clothes are the most common clutter in a scene
    with a person. Only trunks much smaller than that person are negatives.
    """
    for background in sampler.backgrounds:
        close_up, _ = sampler.sample_person(_CLOSE_UP_FRAMING)
        for image, trunk_count in ((background, max_count), (close_up, max_count // 2)):
            for trunk in trunk_detector.detect_trunks(image, max_count=trunk_count):
                scale = float(compute_torso_length(trunk.keypoints))
                if image is background or scale < _CLOSE_UP_FRAMING.torso / 2:
                    neck = complex(*trunk.keypoints[Joint.NECK])
                    yield compute_person_window(
                        framing, neck, scale, rng.normal(0, 0.15)
                    ).crop_image(image)

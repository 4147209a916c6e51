"""Pose estimation in a crop with the large tree, and the raw features of its confidence."""

from dataclasses import dataclass

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Image, Points
from puppet_pose.detectors.fmp.features import compute_crop_features
from puppet_pose.detectors.fmp.framing import FRAMINGS, compute_neck_prior
from puppet_pose.detectors.fmp.inference import TreeInference, find_strongest_peaks
from puppet_pose.detectors.fmp.mixture import PartMixture
from puppet_pose.detectors.fmp.parts import BODY_TREES, compute_keypoints, get_joint_part_indices
from puppet_pose.detectors.fmp.verifier import extract_descriptor, score_descriptor
from puppet_pose.image.hog import cells_to_pixels
from puppet_pose.models.loader import load_model
from puppet_pose.skeleton import HIPS, SHOULDERS, WRISTS, Joint

POSE_COUNT = 5
PEAK_COUNT = 3
PEAK_JOINTS = [Joint.RIGHT_ELBOW, Joint.LEFT_ELBOW, *WRISTS]
_SUPPRESSION_RADIUS = 2.5
"""The radius of non-maximum suppression, in cells."""
_KERNEL_SIGMA = 1.4
"""The standard deviation of the mean-shift kernel, in cells."""


@dataclass(frozen=True, eq=False)
class PoseEstimates:
    """A probability mass is the fraction of a joint's belief around a position, from 0 to 1."""

    keypoints: Points
    """`(poses, 15, 2)`, best first."""
    probability_masses: Floats
    """`(poses, 15)`; 0 for a joint that has no part."""
    person_features: Floats
    """`(poses, 2)`: the tree's score and the verifier's score."""
    peaks: Floats
    """`(len(PEAK_JOINTS), PEAK_COUNT, 3)`: x, y and probability mass."""


class PoseEstimator:
    """Runs at one scale only, because the springs and types absorb the tracker's scale error."""

    def __init__(self, body: str) -> None:
        self.framing = FRAMINGS[body]
        self._nodes = BODY_TREES[body]
        self._part_indices = get_joint_part_indices(self._nodes)
        self._mixture = PartMixture.from_model(self._nodes, load_model("fmp_pose"))
        self._verifier = load_model("fmp_verifier")
        self._skin_table = load_model("fmp_trunk")["skin"]

    def estimate_poses(self, crop: Image) -> PoseEstimates:
        """Return the best distinct poses in an RGB crop with the geometry of `framing`."""
        features = compute_crop_features(crop, self._skin_table, self.framing)
        responses = self._mixture.compute_responses(features)
        responses[self._mixture.types[0]] += compute_neck_prior(self.framing)
        inference = TreeInference(self._mixture, responses)
        joints, part_indices = list(self._part_indices), list(self._part_indices.values())
        peak_parts = [self._part_indices[joint] for joint in PEAK_JOINTS]
        scores, cells = zip(
            *inference.find_best_poses(
                peak_parts, max_count=POSE_COUNT, radius=_SUPPRESSION_RADIUS
            ),
            strict=True,
        )

        beliefs = np.zeros((len(self._nodes), *responses.shape[1:]), np.float32)
        for part_index in part_indices:
            likelihoods = np.exp(
                np.maximum(inference.max_marginals[part_index] - scores[0], -40)
            ).sum(axis=0)
            beliefs[part_index] = likelihoods / likelihoods.sum()
        positions: Points = np.stack(cells, axis=1)
        probability_masses = np.zeros((len(Joint), len(scores)))
        positions[part_indices], probability_masses[joints] = _apply_mean_shift(
            beliefs[part_indices], positions[part_indices]
        )
        probability_masses[Joint.NECK] = probability_masses[SHOULDERS].mean(axis=0)
        probability_masses[Joint.BELLY] = probability_masses[HIPS].mean(axis=0)

        neck = positions[[self._part_indices[joint] for joint in SHOULDERS.tolist()], 0].mean(
            axis=0
        )
        verifier_scores = np.full(
            len(scores), score_descriptor(self._verifier, extract_descriptor(features, neck))
        )
        poses = cells_to_pixels(positions).swapaxes(0, 1)
        return PoseEstimates(
            keypoints=np.array([compute_keypoints(self._nodes, pose) for pose in poses]),
            probability_masses=probability_masses.T,
            person_features=np.column_stack([scores, verifier_scores]),
            peaks=_extract_peaks(beliefs[peak_parts]),
        )


def _extract_peaks(beliefs: Floats) -> Floats:
    smoothed = np.stack([cv2.GaussianBlur(belief, (3, 3), 0) for belief in beliefs])
    maxima = find_strongest_peaks(smoothed, max_count=PEAK_COUNT, radius=_SUPPRESSION_RADIUS)
    cells, probability_masses = _apply_mean_shift(beliefs, maxima[..., :2])
    return np.dstack([cells_to_pixels(cells), probability_masses * (maxima[..., 2] > 0)])


def _apply_mean_shift(beliefs: Floats, cells: Points) -> tuple[Points, Floats]:
    """Return `(maps, n, 2)` `cells` refined to sub-cell positions, and their probability masses."""
    y, x = (np.arange(length) for length in beliefs.shape[1:])
    for _ in range(2):
        x_weights = np.exp(-0.5 * ((x - cells[..., :1]) / _KERNEL_SIGMA) ** 2)
        y_weights = np.exp(-0.5 * ((y - cells[..., 1:]) / _KERNEL_SIGMA) ** 2)
        column_masses = (y_weights @ beliefs) * x_weights
        row_masses = (x_weights @ beliefs.swapaxes(1, 2)) * y_weights
        probability_masses = column_masses.sum(axis=-1)
        cells = np.dstack([column_masses @ x, row_masses @ y]) / probability_masses[..., None]
    return cells, probability_masses

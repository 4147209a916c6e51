"""Trains the contour cue: a linear SVM for each kind of part, with Platt scaling (Eq. 10)."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from puppet_pose.arrays import to_complex
from puppet_pose.image.frame import Frame
from puppet_pose.models.loader import Model
from puppet_pose.puppet.shapes import get_build_count, make_ring_pattern
from puppet_pose.puppet.topology import PART_KINDS, get_topology
from puppet_pose.refinement.cues.contour import RING_RADII, extract_contour_features
from puppet_pose.refinement.cues.person_crop import PersonCrop
from puppet_pose.skeleton import Joint, compute_torso_length
from puppet_pose.training import datasets

_TOPOLOGY = get_topology(len(Joint))
_NEGATIVE_COUNT = 4
_NEGATIVE_DISTANCES = (0.12, 0.4)
"""The range of a negative example's distance from the labels, in body scales."""
_CALIBRATION_STRIDE = 4
"""One person in this many is used for the Platt scaling instead of the SVM."""


def train_contour(data_directory: Path, rng: np.random.Generator) -> Model:
    """Return the arrays that `puppet_pose.refinement.cues.contour` reads."""
    pattern = make_ring_pattern(_TOPOLOGY, get_build_count() // 2, *RING_RADII)
    person_features, is_usable = [], []
    for sample in datasets.read_people(data_directory) + datasets.read_lsp(data_directory):
        scale = float(compute_torso_length(sample.keypoints))
        if not scale > 20:
            continue
        body = to_complex(sample.keypoints)
        is_usable.append(
            sample.visible[_TOPOLOGY.outer_joints] & np.isfinite(_TOPOLOGY.get_bone_vectors(body))
        )
        body = np.where(np.isfinite(body), body, body[Joint.NECK])
        shape = (_NEGATIVE_COUNT, len(body))
        offsets = rng.uniform(*_NEGATIVE_DISTANCES, shape) * np.exp(2j * np.pi * rng.random(shape))
        bodies = np.vstack([body, body + offsets * scale])
        crop = PersonCrop.from_keypoints(Frame(sample.image, channels="rgb"), bodies, scale)
        person_features.append(
            extract_contour_features(
                crop, pattern.compute_points(bodies, scale), _TOPOLOGY.get_bone_vectors(bodies).T
            )
        )

    features = np.array(person_features)
    is_positive = np.broadcast_to(np.arange(_NEGATIVE_COUNT + 1) == 0, features.shape[:3])
    is_held_out = (np.arange(len(features)) % _CALIBRATION_STRIDE == 0)[:, None]
    svms, platt_coefficients = [], []
    for kind in range(len(PART_KINDS)):
        rows = np.array(is_usable) & (_TOPOLOGY.part_kinds == kind)
        (svm_features, svm_labels), (platt_features, platt_labels) = (
            (features[subset].reshape(-1, features.shape[-1]), is_positive[subset].ravel())
            for subset in (rows & ~is_held_out, rows & is_held_out)
        )
        svm = (
            LinearSVC(C=0.02, class_weight="balanced", dual=False)
            .fit(svm_features, svm_labels)
            .coef_[0]
        )
        platt = LogisticRegression(class_weight="balanced").fit(
            (platt_features @ svm)[:, None], platt_labels
        )
        svms.append(svm)
        platt_coefficients.append([-platt.coef_[0, 0], -platt.intercept_[0]])
    return {"svm": np.array(svms, np.float32), "platt": np.array(platt_coefficients)}

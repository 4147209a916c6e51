"""Fits the puppet to labelled people: part shapes, builds, the scale line and the prior."""

from pathlib import Path

import cv2
import numpy as np
from sklearn.decomposition import PCA

from puppet_pose.arrays import ComplexPoints, Floats, normalize_vectors, to_complex
from puppet_pose.models.loader import Model
from puppet_pose.puppet.prior import PRIOR_GRID_SIZE, compute_bone_cells
from puppet_pose.puppet.scale import compute_collar_size
from puppet_pose.puppet.shapes import RAY_COUNT, RAY_DIRECTIONS, RAY_ORIGINS
from puppet_pose.puppet.topology import (
    PART_KINDS,
    TORSO,
    get_shoulder_vector,
    get_spine_vector,
    get_topology,
)
from puppet_pose.skeleton import MIRRORED, Joint, compute_torso_length
from puppet_pose.training import datasets

_BUILD_COUNT = 3
_COMPONENT_COUNT = 6
_TOPOLOGY = get_topology(len(Joint))
_MAX_LIMB_RAY_LENGTHS = {"upper_arm": 0.19, "lower_arm": 0.16, "upper_leg": 0.27, "lower_leg": 0.2}
_MAX_RAY_LENGTHS = {"head": 0.45, "torso": 0.55, **_MAX_LIMB_RAY_LENGTHS}
"""A longer ray, in body scales, has entered another part and is discarded."""
_END_RAY_LENGTHS = {"torso": (0.25, 0.1), "lower_arm": (0.06, 0.22), "lower_leg": (0.08, 0.15)}
"""Fixed lengths of the two end rays, in body scales. The hand is part of the lower arm."""
_MIRRORED_RAYS = -np.arange(RAY_COUNT)
_FEATURE_WEIGHTS = np.array([1] * RAY_COUNT + [10, 10])
"""The components must capture the two terms that Eq. 3 is solved from."""


def train_puppet(data_directory: Path, rng: np.random.Generator) -> Model:
    """Return the arrays that `puppet_pose.puppet` reads. Nothing here is random."""
    people = [
        sample
        for sample in datasets.read_people(data_directory)
        if compute_torso_length(sample.keypoints) > 15
    ]
    keypoints = np.array(
        [sample.keypoints for sample in people + datasets.read_lsp(data_directory)]
    )
    scales = compute_torso_length(keypoints)
    bodies = to_complex(keypoints)
    bodies = (bodies - bodies[:, Joint.NECK, None]) / scales[:, None]
    bodies *= 1j * normalize_vectors(get_spine_vector(bodies)).conj()[:, None]
    bodies = np.concatenate([bodies, -bodies[:, MIRRORED].conj()])
    frontal = bodies[get_shoulder_vector(bodies).real > 0.45]
    rest_pose = np.nanmedian(frontal.real, axis=0) + 1j * np.nanmedian(frontal.imag, axis=0)
    lengths = np.abs(_TOPOLOGY.get_bone_vectors(bodies))
    sizes = compute_collar_size(frontal), np.abs(get_spine_vector(bodies))
    return {
        **_fit_shapes([sample for sample in people if sample.outline]),
        # A line through the origin, as pixels have no natural size; the median rejects outliers.
        "scale_slopes": np.array([1 / np.nanmedian(size) for size in sizes]),
        "rest_pose": rest_pose,
        "bone_log_prior": _fit_prior(bodies),
        "longest_bone": np.array(
            [
                np.nanpercentile(lengths[:, _TOPOLOGY.part_kinds == kind], 99)
                for kind in range(len(PART_KINDS))
            ]
        ),
    }


def _fit_prior(bodies: ComplexPoints) -> Floats:
    is_known = np.isfinite(_TOPOLOGY.get_bone_vectors(bodies))
    rows, columns = compute_bone_cells(_TOPOLOGY, np.nan_to_num(bodies), 1.0)
    counts = np.zeros((len(PART_KINDS), PRIOR_GRID_SIZE, PRIOR_GRID_SIZE))
    np.add.at(
        counts, (np.broadcast_to(_TOPOLOGY.part_kinds, is_known.shape), rows, columns), is_known
    )
    density = np.array([cv2.GaussianBlur(table, (0, 0), 1.2) for table in counts])
    log_density: Floats = np.log(
        np.maximum(density / density.max(axis=(1, 2), keepdims=True), 1e-3)
    )
    return log_density


def _fit_shapes(samples: list[datasets.Sample]) -> Model:
    """Fit a PCA for each build and kind of part. The builds are quantiles of girth."""
    shapes = np.array([_measure_shapes(sample) for sample in samples])
    widths = shapes[:, TORSO:, 1 : RAY_COUNT // 2].reshape(len(shapes), -1)
    relative_widths = widths / _compute_column_medians(widths)
    counts = np.isfinite(relative_widths).sum(axis=1)
    girth = np.where(counts > 0, np.nansum(relative_widths, axis=1) / np.maximum(counts, 1), 1.0)
    builds = np.digitize(girth, np.quantile(girth, np.arange(1, _BUILD_COUNT) / _BUILD_COUNT))

    means = np.zeros((_BUILD_COUNT, len(PART_KINDS), RAY_COUNT + 2))
    bases = np.zeros((*means.shape, _COMPONENT_COUNT))
    for build, kind in np.ndindex(_BUILD_COUNT, len(PART_KINDS)):
        rows = shapes[builds == build][:, _TOPOLOGY.part_kinds == kind].reshape(-1, RAY_COUNT + 2)
        rows = rows[np.isfinite(rows[:, RAY_COUNT:]).all(axis=1)]
        rows = np.concatenate(
            [rows, rows[:, [*_MIRRORED_RAYS % RAY_COUNT, RAY_COUNT, RAY_COUNT + 1]]]
        )
        rows = np.where(np.isnan(rows), _compute_column_medians(rows), rows)
        pca = PCA(_COMPONENT_COUNT, svd_solver="full").fit(rows * _FEATURE_WEIGHTS)
        means[build, kind] = pca.mean_ / _FEATURE_WEIGHTS
        bases[build, kind] = (pca.components_ / _FEATURE_WEIGHTS).T * np.sqrt(
            pca.explained_variance_
        )
    return {"shape_mean": means, "shape_basis": bases}


def _compute_column_medians(rows: Floats) -> Floats:
    """Return each column's median; a column with no value takes the median of all."""
    filled = np.where(np.isnan(rows).all(axis=0), np.nanmedian(rows), rows)
    medians: Floats = np.nanmedian(filled, axis=0)
    return medians


def _measure_shapes(sample: datasets.Sample) -> Floats:
    """Return `(parts, rays + 2)`: ray lengths, bone length and shoulder width; NaN if unknown."""
    upsampling = 4
    height, width = sample.image.shape[:2]
    silhouette = np.zeros((height * upsampling, width * upsampling), np.uint8)
    cv2.fillPoly(
        silhouette,
        [np.round(polygon * upsampling).astype(np.int32) for polygon in sample.outline],
        (1,),
    )
    body, scale = to_complex(sample.keypoints), float(compute_torso_length(sample.keypoints))
    shapes = np.full((_TOPOLOGY.part_count, RAY_COUNT + 2), np.nan)
    for part, (kind, bone) in enumerate(
        zip(_TOPOLOGY.part_kinds, _TOPOLOGY.get_bone_vectors(body), strict=True)
    ):
        if not sample.visible[_TOPOLOGY.outer_joints[part]] or np.isnan(bone):
            continue
        distances = np.linspace(0, _MAX_RAY_LENGTHS[PART_KINDS[kind]], 60)
        origins = body[_TOPOLOGY.inner_joints[part]] + bone * RAY_ORIGINS[kind]
        points = (
            origins[:, None]
            + (normalize_vectors(bone) * RAY_DIRECTIONS[kind])[:, None] * distances * scale
        )
        x, y = (np.array([points.real, points.imag]) * upsampling).astype(np.float32)
        first_outside_indices = cv2.remap(silhouette, x, y, cv2.INTER_NEAREST).argmin(axis=1)
        shapes[part, :RAY_COUNT] = np.where(
            first_outside_indices > 0, distances[first_outside_indices], np.nan
        )
        if PART_KINDS[kind] != "head":
            shapes[part, [0, RAY_COUNT // 2]] = _END_RAY_LENGTHS.get(PART_KINDS[kind], (0.08, 0.08))
        shapes[part, RAY_COUNT:] = abs(bone) / scale, abs(get_shoulder_vector(body)) / scale
    return shapes

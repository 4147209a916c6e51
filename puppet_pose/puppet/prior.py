"""The pose prior of Ma et al.'s Eq. 7, and default positions for unknown joints."""

from typing import SupportsComplex

import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats, Indices, normalize_vectors
from puppet_pose.models.loader import load_model
from puppet_pose.puppet.topology import SkeletonTopology, get_spine_vector, get_topology
from puppet_pose.skeleton import Joint

PRIOR_GRID_SIZE = 33
_CELLS_PER_SCALE = 14
"""The format of the fitted prior: a square table over a part's bone vector, in cells."""


def compute_bone_cells(
    topology: SkeletonTopology, bodies: ComplexPoints, scale: float
) -> tuple[Indices, Indices]:
    """Return each bone's row and column in the prior, `(..., parts)`. The spine points down."""
    rotation = 1j * normalize_vectors(get_spine_vector(bodies)).conj()[..., None]
    center = PRIOR_GRID_SIZE / 2 * (1 + 1j)
    cells = topology.get_bone_vectors(bodies) * rotation * (_CELLS_PER_SCALE / scale) + center
    coordinates = np.minimum(np.maximum([cells.imag, cells.real], 0), PRIOR_GRID_SIZE - 1)
    rows, columns = coordinates.astype(int)
    return rows, columns


def compute_part_log_prior(
    topology: SkeletonTopology, bodies: ComplexPoints, scale: float
) -> Floats:
    """Return the log density of each part's length and direction, `(..., parts)`, at most 0."""
    rows, columns = compute_bone_cells(topology, bodies, scale)
    log_density: Floats = load_model("puppet")["bone_log_prior"][topology.part_kinds, rows, columns]
    return log_density


def get_max_bone_lengths(topology: SkeletonTopology) -> Floats:
    """Return the 99th percentile of each part's length in body scales, `(parts,)`."""
    lengths: Floats = load_model("puppet")["longest_bone"][topology.part_kinds]
    return lengths


def make_rest_pose(
    neck: SupportsComplex | float, spine_direction: complex, scale: float
) -> ComplexPoints:
    """Return the 15 keypoints of the median pose of a person who faces the camera.

    `spine_direction` is the unit vector from the neck toward the hips.
    """
    return complex(neck) + load_model("puppet")["rest_pose"] * (spine_direction / 1j * scale)


def complete_pose(body: ComplexPoints, is_known: Flags, rest_pose: ComplexPoints) -> ComplexPoints:
    """Return `body` with each unknown joint at its offset from its parent in `rest_pose`."""
    completed = np.where(is_known, body, rest_pose[: len(body)])
    parents = get_topology(len(body)).parent_joints
    for joint in np.flatnonzero(~is_known):
        if joint != Joint.NECK:
            parent = parents[joint]
            completed[joint] = completed[parent] + rest_pose[joint] - rest_pose[parent]
    return completed

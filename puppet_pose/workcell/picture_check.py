"""Tells a picture of a person from a person, by the depth around the pose."""

import numpy as np

from puppet_pose.arrays import Flags, Floats, Points
from puppet_pose.pose import Pose
from puppet_pose.workcell.camera_geometry import RayGrid, read_samples
from puppet_pose.workcell.person import get_torso_pixels

_RADIUS = 0.8
_MIN_PLANE_AREA = 0.95
"""Square meters within `_RADIUS` of the torso. A body has at most 0.7, and a wall has 2."""
_MAX_CENTER_OFFSET = 0.25
_INLIER_DISTANCE = 0.05
_CANDIDATE_COUNT, _MAX_POINT_COUNT = 40, 300
_MIN_INCIDENCE_COSINE = 0.15
_TRIPLES = np.random.default_rng(0).random((3, _CANDIDATE_COUNT))


def is_flat_pose(pose: Pose, depths: Floats, rays: RayGrid) -> bool:
    """Return whether the torso lies in a plane that extends around it, as on a poster.

    `depths` has meters for each sample of `rays`, and 0 or infinity where there is no reading.
    """
    depths = np.nan_to_num(depths.reshape(-1), posinf=0.0)
    torso_indices = rays.get_sample_indices(get_torso_pixels(pose))
    torso_depths: Floats = read_samples(depths, torso_indices, 0.0)
    torso = rays.compute_points(torso_indices[torso_depths > 0], torso_depths[torso_depths > 0])
    if len(torso) < 2:
        return False
    center: Points = torso.mean(axis=0)
    torso_depth = float(torso_depths[torso_depths > 0].mean())
    indices = np.flatnonzero(abs(depths - torso_depth) < _RADIUS)
    offsets: Points = rays.compute_points(indices, depths[indices]) - center
    squared_distances: Floats = np.einsum("ij,ij->i", offsets, offsets)
    rows = np.flatnonzero(squared_distances < _RADIUS**2)
    if len(rows) < 3:
        return False
    stride = len(rows) // _MAX_POINT_COUNT + 1
    offsets, indices = offsets[rows[::stride]], indices[rows[::stride]]

    first, second, third = offsets[(_TRIPLES * len(offsets)).astype(int)]
    normals: Points = np.cross(second - first, third - first)
    lengths: Floats = np.linalg.norm(normals, axis=1, keepdims=True)
    normals /= lengths + 1e-9
    heights: Floats = (normals * first).sum(axis=1, keepdims=True)
    has_torso: Flags = (abs(normals @ (torso - center).T - heights) < _INLIER_DISTANCE).all(axis=1)
    is_inlier: Flags = abs(normals @ offsets.T - heights) < _INLIER_DISTANCE
    is_inlier &= has_torso[:, None] & (lengths > 1e-3)
    best = int(is_inlier.sum(axis=1).argmax())
    offsets, indices = offsets[is_inlier[best]], indices[is_inlier[best]]
    cosines: Floats = abs(rays.directions[indices] @ normals[best]).clip(_MIN_INCIDENCE_COSINE)
    area = stride * ((rays.sample_angle * depths[indices]) ** 2 / cosines).sum()
    return bool(
        area >= _MIN_PLANE_AREA and np.linalg.norm(offsets.mean(axis=0)) < _MAX_CENTER_OFFSET
    )

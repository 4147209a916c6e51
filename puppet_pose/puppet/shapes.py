"""Each part's outline, from its keypoints and the body's scale (Ma et al., Eq. 3).

A part's coordinate frame has its inner end at 0 and its outer end on the positive real axis. Its
outline joins the endpoints of twelve rays from the bone: five on each side and one at each end. The
head's rays all start at the face.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from puppet_pose.arrays import (
    ComplexPoints,
    Floats,
    Points,
    normalize_vectors,
    to_complex,
    to_points,
)
from puppet_pose.models.loader import load_model
from puppet_pose.puppet.topology import (
    PART_KINDS,
    SkeletonTopology,
    get_shoulder_vector,
    get_topology,
)

RAY_COUNT = 12
_SIDE_RAY_ORIGINS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_LIMB_RAY_ORIGINS = np.concatenate([[0], _SIDE_RAY_ORIGINS, [1], _SIDE_RAY_ORIGINS[::-1]])
RAY_ORIGINS = np.array(
    [np.ones(RAY_COUNT) if kind == "head" else _LIMB_RAY_ORIGINS for kind in PART_KINDS]
)
"""`(kinds, rays)`: where on the bone each ray starts, from 0 at the inner end to 1 at the outer."""
_HEAD_RAY_DIRECTIONS = -np.exp(-2j * np.pi * np.arange(RAY_COUNT) / RAY_COUNT)
_LIMB_RAY_DIRECTIONS = np.array([-1, *[1j] * 5, 1, *[-1j] * 5])
RAY_DIRECTIONS = np.array(
    [_HEAD_RAY_DIRECTIONS if kind == "head" else _LIMB_RAY_DIRECTIONS for kind in PART_KINDS]
)
"""`(kinds, rays)`: each ray's direction in the part's frame."""


def compute_ray_coefficients(mean: Floats, basis: Floats) -> Floats:
    """Solve Eq. 3 once for all poses, and return `(3, rays)` coefficients.

    `mean` is `(rays + 2,)` and `basis` is `(rays + 2, components)`, over the ray lengths, the
    bone's length and the shoulder width, in body scales. The last two determine the least-norm
    shape coefficients z, which determine the rays: rays = [1, length, width] @ coefficients.
    """
    slopes = basis[:-2] @ np.linalg.pinv(basis[-2:])
    return np.vstack([mean[:-2] - slopes @ mean[-2:], slopes.T])


@dataclass(frozen=True, eq=False)
class PartPattern:
    """Sample points that are fixed in each part's frame, and scale with the part."""

    topology: SkeletonTopology
    coefficients: ComplexPoints
    """`(parts, 3, points)`: the points in the part's frame are [scale, length, width] @ this."""

    def compute_points(self, bodies: ComplexPoints, scale: float) -> ComplexPoints:
        """Return the points on `(bodies, keypoints)` bodies, as `(parts, bodies, points)`."""
        bones = self.topology.get_bone_vectors(bodies).T
        directions = normalize_vectors(bones)
        terms = np.empty((*bones.shape, 3), complex)
        terms[..., 0] = directions * scale
        terms[..., 1] = bones
        terms[..., 2] = directions * np.abs(get_shoulder_vector(bodies))
        points: ComplexPoints = (
            terms @ self.coefficients + bodies.T[self.topology.inner_joints, :, None]
        )
        return points


def get_build_count() -> int:
    """Return the number of builds. Build 0 is the narrowest."""
    return len(load_model("puppet")["shape_mean"])


def make_ring_pattern(topology: SkeletonTopology, build: int, *radii: float) -> PartPattern:
    """Return `RAY_COUNT` points for each of `radii`: 0 is on the bone and 1 on the outline."""
    model = load_model("puppet")
    shapes = zip(model["shape_mean"][build], model["shape_basis"][build], strict=True)
    rays = (
        np.array([compute_ray_coefficients(*shape) for shape in shapes]) * RAY_DIRECTIONS[:, None]
    )
    origins = np.zeros(rays.shape)
    origins[:, 1] = RAY_ORIGINS
    points = np.concatenate([origins + radius * rays for radius in radii], axis=-1)
    return PartPattern(topology, points[topology.part_kinds])


def compute_outlines(keypoints: Points, scale: float, build: int) -> Points:
    """Return the closed outline of each part of a pose, `(parts, points, 2)` pixels (Eq. 5)."""
    pattern = get_outline_pattern(len(keypoints), build)
    return to_points(pattern.compute_points(to_complex(keypoints)[None], scale)[:, 0])


@cache
def get_outline_pattern(keypoint_count: int, build: int) -> PartPattern:
    """Return the pattern of points on the outline."""
    return make_ring_pattern(get_topology(keypoint_count), build, 1.0)

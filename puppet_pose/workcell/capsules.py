"""Capsules: every point within a radius of a segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from puppet_pose.arrays import Floats, Points


@dataclass(frozen=True, eq=False)
class Capsules:
    """Several named capsules. One whose ends coincide is a sphere."""

    names: tuple[str, ...]
    ends: Points
    """`(capsules, 2, 3)`."""
    radii: Floats
    """`(capsules,)`."""

    @classmethod
    def from_rows(cls, rows: Sequence[tuple[str, Points, Points, float]]) -> Self:
        """Return the capsules given as name, start, end and radius."""
        ends = np.array([row[1:3] for row in rows], float).reshape(-1, 2, 3)
        return cls(tuple(row[0] for row in rows), ends, np.array([row[3] for row in rows], float))

    def apply_transform(self, transform: Floats) -> Self:
        """Return the capsules in the target frame of a `(4, 4)` rigid `transform`."""
        return type(self)(self.names, transform_points(self.ends, transform), self.radii)

    def is_finite(self) -> bool:
        """Return whether every coordinate and radius is a finite number."""
        return bool(np.isfinite(self.ends).all() and np.isfinite(self.radii).all())

    def compute_distances(self, points: Points) -> Floats:
        """Return the `(capsules, n)` signed distances from the surfaces to `(n, 3)` points."""
        spans = (self.ends[:, 1] - self.ends[:, 0])[:, None]
        offsets = points - self.ends[:, :1]
        residuals = offsets - _project_clamped(offsets, spans) * spans
        distances: Floats = np.linalg.norm(residuals, axis=2) - self.radii[:, None]
        return distances


def transform_points(points: Points, transform: Floats) -> Points:
    """Return `(..., 3)` points in the target frame of a `(4, 4)` rigid `transform`."""
    transformed: Points = points @ transform[:3, :3].T + transform[:3, 3]
    return transformed


def compute_capsule_distances(first: Capsules, second: Capsules) -> Floats:
    """Return the `(first, second)` distances between the surfaces; negative where they overlap."""
    first_spans = (first.ends[:, 1] - first.ends[:, 0])[:, None]
    second_spans = (second.ends[:, 1] - second.ends[:, 0])[None]
    offsets = second.ends[None, :, 0] - first.ends[:, None, 0]
    normals = np.cross(first_spans, second_spans)
    # Start where the infinite lines are closest, then clamp to each segment in turn.
    on_first = _project_clamped(np.cross(offsets, second_spans), normals) * first_spans
    on_second = offsets + _project_clamped(on_first - offsets, second_spans) * second_spans
    on_first = _project_clamped(on_second, first_spans) * first_spans
    distances: Floats = np.linalg.norm(on_second - on_first, axis=-1)
    return distances - first.radii[:, None] - second.radii


def _project_clamped(vectors: Points, spans: Points) -> Floats:
    """Return the projection of each vector on its span, as a `(..., 1)` fraction from 0 to 1."""
    products = np.einsum("...i,...i->...", vectors, spans)
    fractions: Floats = products / (np.einsum("...i,...i->...", spans, spans) + 1e-18)
    return fractions.clip(0, 1)[..., None]

"""The floor in a depth image of the empty cell, and shapes on it that may be a lying person."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Points
from puppet_pose.workcell.masks import dilate_mask, label_components

_CANDIDATE_COUNT, _POINT_COUNT = 300, 1200
_MAX_CANDIDATE_SLOPE = math.tan(math.radians(15))
_INLIER_DISTANCE = 0.03
_MIN_INLIER_FRACTION, _MAX_SUBMERGED_FRACTION = 0.08, 0.08

_MAP_CELL_SIZE, _MAP_RADIUS = 0.05, 5.0
_LYING_HEIGHTS = (0.07, 0.5)
_LYING_LENGTHS = (1.0, 2.3)
_LYING_MEAN_WIDTHS = (0.15, 0.68)
"""The area divided by the length. A Euro pallet is 0.8 m wide."""


@dataclass(frozen=True)
class FloorPlane:
    """The plane `z = slope_x * x + slope_y * y + offset` in the cell's frame."""

    slope_x: float
    slope_y: float
    offset: float

    @property
    def tilt(self) -> float:
        """The angle between the plane and the cell's xy plane, in radians."""
        return math.atan(math.hypot(self.slope_x, self.slope_y))

    def compute_heights(self, points: Points) -> Floats:
        """Return the heights of `(..., 3)` points above the plane."""
        heights: Floats = points @ np.array([-self.slope_x, -self.slope_y, 1.0]) - self.offset
        return heights

    def intersect_rays(self, origin: Points, directions: Points) -> Floats:
        """Return the depth at which each ray meets the plane; infinite if it does not."""
        descents = -self.compute_heights(directions) - self.offset
        depths = self.compute_heights(origin) / np.maximum(descents, 1e-9)
        return np.where(descents > 1e-6, depths.clip(0), np.inf).astype(np.float32)


def fit_floor_plane(points: Points) -> FloorPlane | None:
    """Return the largest nearly level plane of `points` with nothing below it, by RANSAC."""
    if len(points) < _POINT_COUNT // 10:
        return None
    generator = np.random.default_rng(0)
    points = points[generator.integers(len(points), size=_POINT_COUNT)].astype(float)
    design = np.column_stack([points[:, :2], np.ones(len(points))])
    lower_points = np.argsort(points[:, 2])[: _POINT_COUNT // 3]
    triples = generator.choice(lower_points, (_CANDIDATE_COUNT, 3))
    planes = (np.linalg.pinv(design[triples]) @ points[triples, 2:])[..., 0]
    heights = points[:, 2] - planes @ design.T
    is_inlier = abs(heights) < _INLIER_DISTANCE
    is_valid = (np.hypot(planes[:, 0], planes[:, 1]) < _MAX_CANDIDATE_SLOPE) & (
        (heights < -3 * _INLIER_DISTANCE).mean(axis=1) < _MAX_SUBMERGED_FRACTION
    )
    fractions = is_inlier.mean(axis=1) * is_valid
    if fractions.max() < _MIN_INLIER_FRACTION:
        return None
    inliers = is_inlier[fractions.argmax()]
    return FloorPlane(*np.linalg.lstsq(design[inliers], points[inliers, 2], rcond=None)[0].tolist())


def find_lying_bodies(
    points: Points, floor: FloorPlane, center: Points, margin: float = 0.0
) -> Flags:
    """Return which `(n, 3)` points belong to a low shape with the size of a lying adult.

    Only shapes within 5 m of `center` in x and y are found. `margin` is added to the largest
    length and width.
    """
    side = round(2 * _MAP_RADIUS / _MAP_CELL_SIZE)
    cells = (points[:, :2] - center[:2] + _MAP_RADIUS) / _MAP_CELL_SIZE
    x, y = cells.clip(0, side - 1).astype(int).T
    heights = floor.compute_heights(points)
    is_raised = (heights > _LYING_HEIGHTS[0]) & ((cells >= 0) & (cells < side)).all(axis=1)
    is_tall = is_raised & (heights > _LYING_HEIGHTS[1])
    tall, low = np.zeros((2, side, side), bool)
    tall[x[is_tall], y[is_tall]] = True
    is_low = is_raised & ~dilate_mask(tall)[x, y]
    low[x[is_low], y[is_low]] = True
    # Closing fills the gaps between samples, which are wide at a grazing angle.
    grown = dilate_mask(low, 2)
    closed = ~dilate_mask(~grown, 2)
    component_count, labels = label_components(grown)
    is_body = np.zeros(len(points), bool)
    for label in range(1, component_count + 1):
        members = is_low & (labels[x, y] == label)
        length = max(cv2.minAreaRect(points[members, :2].astype(np.float32))[1])
        if _LYING_LENGTHS[0] <= length <= _LYING_LENGTHS[1] + margin:
            area = np.count_nonzero(closed & (labels == label)) * _MAP_CELL_SIZE**2
            if _LYING_MEAN_WIDTHS[0] <= area / length <= _LYING_MEAN_WIDTHS[1] + margin:
                is_body |= members
    return is_body

"""The voxel grid of the cell. Each column of voxels is one integer, with one bit for each level.

People are supported by the floor, so most of the monitor works on 2D maps of columns, indexed
`[x, y]`. The bits keep the third dimension at the cost of a 2D array.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.workcell.camera_geometry import RayGrid

VOXEL_SIZE = 0.1
LEVEL_HEIGHTS = 0.15 + VOXEL_SIZE * np.arange(21)
"""The voxel centers above the floor. Depth noise makes the lowest 0.1 m unobservable."""
ALL_LEVELS = np.uint32(2 ** len(LEVEL_HEIGHTS) - 1)
_MIN_HALF_EXTENT, _MAX_HALF_EXTENT, _BOUNDS_MARGIN = 8.0, 16.0, 4.0

type Columns = NDArray[np.uint32]
"""A 2D map in which bit `k` is the voxel at `LEVEL_HEIGHTS[k]`."""


def get_level_bits(min_height: float, max_height: float) -> np.uint32:
    """Return the bits of the levels whose centers lie between two heights above the floor."""
    levels = np.flatnonzero((min_height <= LEVEL_HEIGHTS) & (max_height >= LEVEL_HEIGHTS))
    return np.uint32((1 << levels).sum())


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """The position of the voxels in the cell's frame."""

    origin: Points
    """`(2,)`, the minimum x and y."""
    shape: tuple[int, int]
    floor_height: float

    @classmethod
    def from_bounds(cls, corners: Points, floor_height: float) -> Self:
        """Return a grid that extends well beyond the cell's `(2, 3)` corners."""
        half_extents = np.ptp(corners[:, :2], axis=0) / 2 + _BOUNDS_MARGIN
        half_extents = half_extents.clip(_MIN_HALF_EXTENT, _MAX_HALF_EXTENT)
        x_count, y_count = np.rint(2 * half_extents / VOXEL_SIZE).astype(int).tolist()
        return cls(corners[:, :2].mean(axis=0) - half_extents, (x_count, y_count), floor_height)

    @cached_property
    def corners(self) -> Points:
        """`(2, 3)`, the minimum and maximum corner of the space that people can occupy."""
        maximum = self.origin + np.multiply(self.shape, VOXEL_SIZE)
        top = self.floor_height + LEVEL_HEIGHTS[-1] + VOXEL_SIZE / 2
        return np.array([[*self.origin, self.floor_height], [*maximum, top]])

    def create_mask(self, columns: Indices | None = None) -> Flags:
        """Return a 2D map that is true at the flat indices `columns`."""
        mask = np.zeros(self.shape, bool)
        if columns is not None:
            mask.reshape(-1)[columns] = True
        return mask

    def contains_points(self, points: Points) -> Flags:
        """Return which of the `(n, 2+)` points lie above or below the grid."""
        (min_x, min_y, _), (max_x, max_y, _) = self.corners.tolist()
        x, y = points[:, 0], points[:, 1]
        is_inside: Flags = (min_x < x) & (x < max_x) & (min_y < y) & (y < max_y)
        return is_inside

    def get_column_indices(self, points: Points) -> Indices:
        """Return the flat index of the column that is nearest to each of the `(n, 2+)` points."""
        x = ((points[:, 0] - self.origin[0]) / VOXEL_SIZE).clip(0, self.shape[0] - 1)
        y = ((points[:, 1] - self.origin[1]) / VOXEL_SIZE).clip(0, self.shape[1] - 1)
        indices: Indices = x.astype(np.intp) * self.shape[1] + y.astype(np.intp)
        return indices

    def get_column_centers(self, columns: Indices | None = None) -> Points:
        """Return the `(n, 2)` centers of the flat indices `columns`, by default of all."""
        return self._column_centers if columns is None else self._column_centers.take(columns, 0)

    @cached_property
    def _column_centers(self) -> Points:
        centers: Points = self.origin + (np.indices(self.shape).reshape(2, -1).T + 0.5) * VOXEL_SIZE
        return np.ascontiguousarray(centers)

    def voxelize_points(self, points: Points) -> Columns:
        """Return the voxels that contain `(n, 3)` points; the end levels take those beyond."""
        heights = points[:, 2] - self.floor_height - LEVEL_HEIGHTS[0]
        levels = np.rint(heights / VOXEL_SIZE).clip(0, len(LEVEL_HEIGHTS) - 1).astype(np.uint32)
        voxels = np.zeros(self.shape, np.uint32)
        np.bitwise_or.at(voxels.reshape(-1), self.get_column_indices(points), 1 << levels)
        return voxels

    def get_vertical_segments(self, voxels: Columns) -> tuple[Points, Points]:
        """Return the centers of the lowest and of the highest voxel of each nonempty column."""
        columns = np.flatnonzero(voxels != 0)
        bits = voxels.take(columns).view(np.int32)
        lowest, highest = segments = np.empty((2, len(columns), 3))
        segments[..., :2] = self.get_column_centers(columns)
        segments[..., 2] = self.floor_height + LEVEL_HEIGHTS[np.frexp([bits & -bits, bits])[1] - 1]
        return lowest, highest

    def get_voxel_centers(self, voxels: Columns) -> Points:
        """Return the `(n, 3)` centers of all set voxels."""
        columns = np.flatnonzero(voxels != 0)
        rows, levels = np.nonzero(voxels.take(columns)[:, None] >> np.arange(32) & 1)
        heights = self.floor_height + LEVEL_HEIGHTS[levels]
        return np.column_stack([self.get_column_centers(columns[rows]), heights])


class VoxelProjection:
    """The image sample and the depth of each voxel of some columns, computed once for a camera."""

    def __init__(
        self, grid: OccupancyGrid, rays: RayGrid, mask: Flags, level_count: int = len(LEVEL_HEIGHTS)
    ) -> None:
        self._grid = grid
        self.columns = np.flatnonzero(mask)
        centers = np.empty((len(self.columns), level_count, 3))
        centers[..., :2] = grid.get_column_centers(self.columns)[:, None]
        centers[..., 2] = grid.floor_height + LEVEL_HEIGHTS[:level_count]
        indices, depths = rays.project_points(centers.reshape(-1, 3))
        self.sample_indices = indices.reshape(-1, level_count)
        self.depths = np.where(indices < rays.sample_count, depths, np.inf).reshape(-1, level_count)
        self._flags = np.zeros((len(self.columns), 32), bool)

    def compute_free_voxels(self, free_depths: Floats) -> Columns:
        """Return the voxels in front of `free_depths`, which has one value for each sample."""
        measured = free_depths.take(self.sample_indices, mode="clip")
        np.less(self.depths, measured, out=self._flags[:, : measured.shape[1]])
        voxels = np.zeros(self._grid.shape, np.uint32)
        packed = np.packbits(self._flags.reshape(-1), bitorder="little")
        voxels.reshape(-1)[self.columns] = packed.view("<u4")
        return voxels


def grow_voxels(seeds: Columns, passable: Columns, distance: float) -> Columns:
    """Return the `passable` voxels within `distance` of `seeds`, along `passable` voxels."""
    grown = np.zeros_like(seeds)
    step_count = round(distance / VOXEL_SIZE)
    y, x, height, width = cv2.boundingRect((seeds != 0).view(np.uint8))
    if not width:
        return grown
    window = np.s_[
        max(x - step_count, 0) : x + width + step_count,
        max(y - step_count, 0) : y + height + step_count,
    ]
    # Flat arrays are faster. A padding column keeps a shift from wrapping into the next row.
    row_count, stride = seeds[window].shape[0], seeds[window].shape[1] + 1
    padded = np.zeros((2, row_count, stride), np.uint32)
    padded[:, :, :-1] = seeds[window], passable[window]
    voxels, allowed = padded.reshape(2, -1)
    for step in range(step_count):
        # One step in the 26-neighborhood and two in the 6-neighborhood approximate a sphere.
        result = voxels | voxels << 1 | voxels >> 1
        for offset in (1, stride):
            source = voxels if step % 3 else result.copy()
            result[offset:] |= source[:-offset]
            result[:-offset] |= source[offset:]
        voxels |= result & allowed
    grown[window] = (voxels & allowed).reshape(row_count, stride)[:, :-1]
    return grown

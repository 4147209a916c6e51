"""A calibrated camera in the cell's frame, and the coarse pixel grid that the monitor samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Indices, Points
from puppet_pose.camera import Camera

GRID_SIDE = 160
"""The number of samples along the longer side of an image."""
_MIN_DEPTH = 0.05
_TRANSFORM_TOLERANCE = 0.01
_MATRIX_TOLERANCE = 0.01

type GridShape = tuple[int, int]


@dataclass(frozen=True, eq=False)
class CameraGeometry:
    """A camera's intrinsics and extrinsics."""

    camera: Camera
    size: tuple[int, int]
    """The width and height of the calibrated image."""
    cell_from_camera: Floats
    """`(4, 4)`, from the optical frame to the cell's frame."""

    def matches_calibration(self, matrix: Floats, cell_from_camera: Floats) -> bool:
        """Return whether the camera matrix and the transform equal these, within tolerance."""
        return bool(
            (abs(self.camera.matrix - matrix) <= _MATRIX_TOLERANCE * abs(matrix)).all()
            and abs(self.cell_from_camera - cell_from_camera).max() <= _TRANSFORM_TOLERANCE
        )


@dataclass(frozen=True, eq=False)
class RayGrid:
    """One ray for each sample of an image. Depth is along the optical axis, as in a depth image.

    A sample index counts row by row. The index `sample_count` stands for "outside the image".
    """

    geometry: CameraGeometry
    shape: GridShape
    origin: Points
    """`(3,)`, the optical center in the cell's frame."""
    directions: Points
    """`(sample_count, 3)` in the cell's frame, scaled to a depth of 1 m."""
    sample_angle: float
    """The width of one sample at a depth of 1 m."""

    @classmethod
    def from_geometry(cls, geometry: CameraGeometry, shape: GridShape | None = None) -> Self:
        """Return the grid with `shape` rows and columns; by default `GRID_SIDE` samples long."""
        width, height = geometry.size
        if shape is None:
            scale = min(1.0, GRID_SIDE / max(width, height))
            shape = max(1, round(height * scale)), max(1, round(width * scale))
        rows, columns = np.indices(shape).reshape(2, -1) + 0.5
        pixels = np.column_stack([columns * width / shape[1], rows * height / shape[0]]) - 0.5
        rotation, translation = geometry.cell_from_camera[:3, :3], geometry.cell_from_camera[:3, 3]
        directions = geometry.camera.compute_rays(pixels, geometry.size) @ rotation.T
        return cls(
            geometry,
            shape,
            translation + rotation @ geometry.camera.origin,
            directions.astype(np.float32),
            float(width / shape[1] / geometry.camera.matrix[0, 0]),
        )

    @property
    def sample_count(self) -> int:
        """The number of rays."""
        return len(self.directions)

    @property
    def horizontal_axis(self) -> int:
        """The image axis that is nearer to level: 1 (along a row) unless the camera is rolled."""
        right_z, down_z = abs(self.geometry.cell_from_camera[2, :2])
        return int(right_z <= down_z)

    def compute_points(self, indices: Indices, depths: Floats) -> Points:
        """Return the `(n, 3)` points at `depths` on the rays of the samples `indices`."""
        points: Points = (
            self.origin.astype(np.float32) + self.directions.take(indices, 0) * depths[:, None]
        )
        return points

    def project_points(self, points: Points) -> tuple[Indices, Floats]:
        """Return the sample index and the depth of `(n, 3)` points in the cell's frame."""
        camera = self.geometry.camera
        optical = (points - self.origin) @ self.geometry.cell_from_camera[:3, :3]
        is_ahead = optical[:, 2] > _MIN_DEPTH
        depths = optical[:, 2].astype(np.float32)
        optical[~is_ahead, 2] = 1.0
        if camera.fisheye or camera.distortion.any():
            pixels = camera.project_points(optical, self.geometry.size)
        else:
            pixels = optical @ camera.matrix[:2].T / optical[:, 2:]
        return np.where(is_ahead, self.get_sample_indices(pixels), self.sample_count), depths

    def get_sample_indices(self, pixels: Points) -> Indices:
        """Return the index of the sample that contains each of the `(n, 2)` image `pixels`."""
        row_count, column_count = self.shape
        width, height = self.geometry.size
        columns = np.floor((pixels[:, 0] + 0.5) * (column_count / width))
        rows = np.floor((pixels[:, 1] + 0.5) * (row_count / height))
        is_inside = (columns >= 0) & (columns < column_count) & (rows >= 0) & (rows < row_count)
        return np.where(is_inside, rows * column_count + columns, self.sample_count).astype(np.intp)

    @cached_property
    def is_border(self) -> Flags:
        """For each sample, whether it is in the two outermost rows or columns."""
        is_border = np.ones(self.shape, bool)
        is_border[2:-2, 2:-2] = False
        return is_border.reshape(-1)

    def intersect_box(
        self, corners: Points, indices: Indices | None = None
    ) -> tuple[Floats, Floats]:
        """Return where the rays `indices`, or all, enter and leave a box with `(2, 3)` corners.

        A ray that misses the box has an entry depth above its exit depth.
        """
        directions = self.directions if indices is None else self.directions[indices]
        depths = (corners - self.origin)[:, None] / (directions + 1e-12)
        entry_depths = depths.min(axis=0).max(axis=1).clip(_MIN_DEPTH)
        return entry_depths.astype(np.float32), depths.max(axis=0).min(axis=1).astype(np.float32)


def sample_image(image: Image, shape: GridShape, offset: int = 0) -> Image:
    """Return the pixel at each sample of a grid, or `offset` pixels diagonally from it."""
    rows, columns = (
        (((np.arange(count) + 0.5) * (side / count)).astype(int) + offset).clip(0, side - 1)
        for count, side in zip(shape, image.shape[:2], strict=True)
    )
    samples: Image = image.take(rows, axis=0).take(columns, axis=1)
    return samples


def read_samples(values: Image, indices: Indices, outside: float) -> Image:
    """Return the `values` of the samples `indices`, and `outside` for those outside the image."""
    return np.where(indices < values.size, values.take(indices, mode="clip"), outside)

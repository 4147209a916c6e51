"""Finds the highest peaks of each joint's heatmap."""

from functools import cache

import numpy as np

from puppet_pose.arrays import Floats, Indices

PEAK_COUNT = 3
HEIGHT, MASS = 2, 3
"""Columns of a peak, after x and y: its highest value, and the sum of its patch."""


@cache
def _get_patch_layout(radius: int, width: int) -> tuple[Indices, Floats]:
    """Return a patch's flat index offsets, and the matrix that gives its moments."""
    rows, columns = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1)
    moments = np.column_stack([columns, rows, (rows == 0) & (columns == 0), np.ones(len(rows))])
    return rows * width + columns, moments.astype(np.float32)


def find_heatmap_peaks(heatmaps: Floats, *, radius: int) -> Floats:
    """Return `(maps, PEAK_COUNT, 4)`: column, row, height and mass of each peak, highest first.

    `heatmaps` is `(maps, rows, columns)` and not negative. A peak is the centroid of the patch of
    `radius` cells around a maximum, and no two peaks share a cell.
    """
    map_count, row_count, column_count = heatmaps.shape
    width = column_count + 2 * radius
    offsets, moments = _get_patch_layout(radius, width)
    padded = np.zeros((map_count, row_count + 2 * radius, width), np.float32)
    padded[:, radius:-radius, radius:-radius] = heatmaps
    flat_maps, starts = padded.reshape(map_count, -1), np.arange(map_count) * padded[0].size
    cells = np.empty((map_count, PEAK_COUNT), int)
    patches = np.empty((map_count, PEAK_COUNT, len(offsets)), np.float32)
    for rank in range(PEAK_COUNT):
        cells[:, rank] = flat_maps.argmax(axis=1)
        indices = (starts + cells[:, rank])[:, None] + offsets
        patches[:, rank] = padded.take(indices, mode="clip")
        padded.put(indices, 0, mode="clip")

    peaks: Floats = (patches @ moments).astype(float)
    peaks[..., :2] /= peaks[..., MASS:] + 1e-9
    peaks[..., 0] += cells % width - radius
    peaks[..., 1] += cells // width - radius
    return peaks

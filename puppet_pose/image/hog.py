"""Histograms of oriented gradients on a grid of cells, after Felzenszwalb et al."""

from functools import lru_cache

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Points

CELL_SIZE = 5
"""The side of a cell, in pixels."""
DIRECTION_COUNT = 18
ORIENTATION_COUNT = DIRECTION_COUNT // 2

_CLIP_LEVEL = 0.2
_NOISE_ENERGY = 4.0
"""Added to each block's energy, so that normalization does not amplify sensor noise."""


def cells_to_pixels(cells: Points) -> Points:
    """Return the pixel coordinates of points given in cells."""
    return (cells + 0.5) * CELL_SIZE - 0.5


def pixels_to_cells(pixels: Points) -> Points:
    """Return the cell coordinates of points given in pixels."""
    return (pixels + 0.5) / CELL_SIZE - 0.5


def pool_cells(maps: Floats) -> Floats:
    """Return the bilinearly weighted mean of `(rows, columns, n)` `maps` around each cell."""
    rows, columns, channel_count = maps.shape
    strips = _compute_pooling_matrix(rows) @ maps.reshape(rows, -1)
    cells: Floats = _compute_pooling_matrix(columns) @ strips.reshape(-1, columns, channel_count)
    return cells


@lru_cache(maxsize=128)
def _compute_pooling_matrix(pixel_count: int) -> Floats:
    distance = np.abs(
        pixels_to_cells(np.arange(pixel_count, dtype=float))
        - np.arange(pixel_count // CELL_SIZE)[:, None]
    )
    weights = np.maximum(1 - distance, 0)
    matrix: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return matrix


def compute_gradient_histograms(image: Image, is_ignored: Flags) -> Floats:
    """Return each cell's gradient magnitude by direction, `(rows, columns, DIRECTION_COUNT)`.

    Each pixel votes with the channel of largest gradient, unless `is_ignored` is true there.
    """
    for index, plane in enumerate(cv2.split(image)):
        dx = cv2.Sobel(plane, cv2.CV_32F, 1, 0, ksize=1)
        dy = cv2.Sobel(plane, cv2.CV_32F, 0, 1, ksize=1)
        energy = dx * dx + dy * dy
        if index == 0:
            best_dx, best_dy, best_energy = dx, dy, energy
        else:
            is_stronger = (energy > best_energy).view(np.uint8)
            cv2.copyTo(dx, is_stronger, best_dx)
            cv2.copyTo(dy, is_stronger, best_dy)
            best_energy = np.maximum(energy, best_energy)
    # cv2.cartToPolar can return NaN for uniform images in OpenCV 4.
    magnitude, angle = np.sqrt(best_energy).ravel(), cv2.phase(best_dx, best_dy).ravel()
    magnitude[is_ignored.ravel()] = 0
    direction = angle * np.float32(DIRECTION_COUNT / (2 * np.pi))
    lower_bin = np.minimum(np.floor(direction), DIRECTION_COUNT - 1)
    upper_vote = magnitude * (direction - lower_bin)
    # An extra last bin is added to the first afterwards, which avoids a modulo for every pixel.
    votes = np.zeros(magnitude.size * (DIRECTION_COUNT + 1), np.float32)
    vote_indices = np.arange(0, votes.size, DIRECTION_COUNT + 1) + lower_bin.astype(np.intp)
    votes[vote_indices] = magnitude - upper_vote
    votes[vote_indices + 1] = upper_vote
    histograms = pool_cells(votes.reshape(*image.shape[:2], -1))
    histograms[..., 0] += histograms[..., -1]
    return histograms[..., :-1]


def fold_directions(histograms: Floats) -> Floats:
    """Return histograms with opposite directions added together."""
    return histograms[..., :ORIENTATION_COUNT] + histograms[..., ORIENTATION_COUNT:]


def compute_hog(image: Image, is_ignored: Flags) -> Floats:
    """Return each cell's signed bins, unsigned bins and sum, normalized by its four blocks."""
    signed = compute_gradient_histograms(image, is_ignored)
    folded = fold_directions(signed)
    energy = np.pad(np.einsum("yxo,yxo->yx", folded, folded), 1, mode="edge")
    block_energy = energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:]
    gain = 1 / np.sqrt(block_energy[..., None] + _NOISE_ENERGY)
    histograms = np.concatenate([signed, folded], axis=-1)
    cells = np.zeros_like(histograms)
    for block_gain in (gain[:-1, :-1], gain[1:, :-1], gain[:-1, 1:], gain[1:, 1:]):
        cells += np.minimum(histograms * block_gain, _CLIP_LEVEL)
    cells *= 0.5
    total = cells[..., DIRECTION_COUNT:].sum(axis=-1, keepdims=True) / ORIENTATION_COUNT**0.5
    return np.concatenate([cells, total], axis=-1)

"""The features of each cell: HOG, color likelihoods, and the fraction of padding."""

from functools import cache

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Indices
from puppet_pose.detectors.protocol import Framing
from puppet_pose.image.hog import (
    DIRECTION_COUNT,
    ORIENTATION_COUNT,
    compute_gradient_histograms,
    compute_hog,
    fold_directions,
    pool_cells,
)

COLOR_BIN_SHAPE = (8, 16, 16)
"""The number of bins of Y, Cr and Cb."""
COLOR_BIN_COUNT = int(np.prod(COLOR_BIN_SHAPE))

_LEVELS = np.arange(256)
_CHROMA_BINS = np.clip((_LEVELS - 125) // 6 + 7, 0, 15)
_BIN_LOOKUP = np.stack([_LEVELS // 32, _CHROMA_BINS, _CHROMA_BINS], axis=-1).astype(np.uint8)[None]

_COLOR_REGIONS = ((-0.3, 0.14, 0.16), (0.4, 0.16, 0.26), (0.3, 0.4, 0.55))
"""Gaussian regions for the face, the chest and the whole person.

Each is an offset below the neck, then the x and y standard deviations, in body scales.
"""
_COLOR_PSEUDO_COUNT = 8.0
"""Pixels added to each color's count, which lowers the weight of rare colors."""

_MIRRORED_SIGNED_BINS = (ORIENTATION_COUNT - np.arange(DIRECTION_COUNT)) % DIRECTION_COUNT
_MIRRORED_UNSIGNED_BINS = -np.arange(ORIENTATION_COUNT) % ORIENTATION_COUNT
_SYMMETRIC_CHANNELS = DIRECTION_COUNT + ORIENTATION_COUNT + np.arange(3 + len(_COLOR_REGIONS))
MIRRORED_CHANNELS = np.concatenate(
    [
        _MIRRORED_SIGNED_BINS,
        DIRECTION_COUNT + _MIRRORED_UNSIGNED_BINS,
        _SYMMETRIC_CHANNELS,
        _SYMMETRIC_CHANNELS[-1] + 1 + _MIRRORED_UNSIGNED_BINS,
    ]
)
"""The channel permutation of a horizontal flip. Search features are the first crop features."""


def compute_color_bins(image: Image) -> Indices:
    """Return the color bin of each pixel of an RGB image."""
    luma, red, blue = cv2.split(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), _BIN_LOOKUP))
    bins: Image = (luma.astype(np.int16) * COLOR_BIN_SHAPE[1] + red) * COLOR_BIN_SHAPE[2] + blue
    return bins.astype(np.intp)


def find_padding(image: Image) -> Flags:
    """Return the black pixels connected to the border, dilated to cover their artificial edge."""
    black_mask = cv2.inRange(image, np.zeros(3), np.zeros(3))
    bordered = cv2.copyMakeBorder(black_mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(255,))
    cv2.floodFill(bordered, np.zeros(np.add(bordered.shape, 2), np.uint8), (0, 0), (1,))
    is_padding = (bordered[1:-1, 1:-1] == 1).astype(np.uint8)
    return cv2.dilate(is_padding, np.ones((5, 5), np.uint8)).astype(bool)


def compute_search_features(image: Image, skin_table: Floats) -> Floats:
    """Return `(rows, columns, channels)` features that do not depend on a person's position.

    `skin_table` holds the skin likelihood of each color bin, from 0 to 1.
    """
    is_padding = find_padding(image)
    return _stack_features(image, is_padding, [skin_table[compute_color_bins(image)]])


def compute_crop_features(crop: Image, skin_table: Floats, framing: Framing) -> Floats:
    """Return the search features, followed by likelihoods of the framed person's own colors.

    These colors are sampled in `_COLOR_REGIONS`, as placed by `framing`. The last channels are
    the gradient histograms of the face color likelihood.
    """
    is_padding = find_padding(crop)
    bins = compute_color_bins(crop)
    skin_likelihood = skin_table[bins]
    is_valid = ~is_padding
    valid_bins = bins[is_valid]
    counts = np.bincount(valid_bins, minlength=COLOR_BIN_COUNT) + _COLOR_PSEUDO_COUNT
    face_region, *other_regions = _compute_region_weights(framing)
    maps = [skin_likelihood]
    for region in (face_region * (skin_likelihood + 0.05), *other_regions):
        region_fraction = np.bincount(valid_bins, region[is_valid], COLOR_BIN_COUNT) / counts
        maps.append(
            np.sqrt(region_fraction / max(region_fraction.max(), 1e-3)).astype(np.float32)[bins]
            * is_valid
        )
    face_color_edges = fold_directions(
        compute_gradient_histograms(cv2.blur(maps[1], (3, 3)), is_padding)
    )
    return np.concatenate(
        [_stack_features(crop, is_padding, maps), 2 * np.sqrt(face_color_edges)], axis=-1
    )


def _stack_features(image: Image, is_padding: Flags, maps: list[Floats]) -> Floats:
    planes: Image = cv2.merge([np.float32(0.25) * is_padding, *maps])
    return np.concatenate([compute_hog(image, is_padding), pool_cells(planes)], axis=-1)


@cache
def _compute_region_weights(framing: Framing) -> list[Floats]:
    x = (np.arange(framing.width) - (framing.width - 1) / 2) / framing.torso
    y = (np.arange(framing.height)[:, None] - framing.neck_row) / framing.torso
    return [
        np.exp(-0.5 * ((x / x_sigma) ** 2 + ((y - y_offset) / y_sigma) ** 2)).astype(np.float32)
        for y_offset, x_sigma, y_sigma in _COLOR_REGIONS
    ]

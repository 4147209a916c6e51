"""Morphology on boolean maps, through OpenCV."""

from functools import cache

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Image, Indices


def dilate_mask(mask: Flags, radius: int = 1) -> Flags:
    """Return `mask` grown by `radius` cells in all eight directions."""
    if radius == 0:
        return mask
    return cv2.dilate(mask.view(np.uint8), _get_square(2 * radius + 1)).view(np.bool_)


def open_mask(mask: Flags, diameter: int) -> Flags:
    """Return the union of all discs of `diameter` cells that fit inside `mask`."""
    # OpenCV does not reflect the anchor for dilation, which would shift an even-sized disc.
    disc, anchor = _get_disc(diameter), diameter // 2
    eroded = cv2.erode(mask.view(np.uint8), disc, anchor=(anchor, anchor))
    return cv2.dilate(eroded, disc, anchor=(diameter - 1 - anchor,) * 2).view(np.bool_)


def grow_mask(mask: Flags, passable: Flags, step_count: int) -> Flags:
    """Return `mask` grown by `step_count` cells, through `passable` cells only."""
    for _ in range(min(step_count, sum(mask.shape))):
        mask = mask | (dilate_mask(mask) & passable)
    return mask


def label_components(mask: Flags) -> tuple[int, Indices]:
    """Return the number of 8-connected components, and their labels, which count from 1."""
    label_count, labels = cv2.connectedComponents(mask.view(np.uint8))
    return label_count - 1, np.asarray(labels, np.int32)


def select_components(mask: Flags, seeds: Flags) -> Flags:
    """Return the connected components of `mask` that contain one of the `seeds`."""
    component_count, labels = label_components(mask)
    is_selected = np.zeros(component_count + 1, bool)
    is_selected[labels[seeds & mask]] = True
    return is_selected.take(labels)


def remove_small_components(mask: Flags, min_cell_count: int) -> Flags:
    """Return `mask` without its connected components of fewer than `min_cell_count` cells."""
    if np.count_nonzero(mask) < min_cell_count:
        return np.zeros_like(mask)
    labels = label_components(mask)[1][mask]
    kept = np.zeros_like(mask)
    kept[mask] = np.bincount(labels)[labels] >= min_cell_count
    return kept


def compute_local_minimum(values: Image, radius: int = 1) -> Image:
    """Return the minimum of `values` within `radius` cells. `values` must contain no NaN."""
    return cv2.erode(values, _get_square(2 * radius + 1))


@cache
def _get_square(side: int) -> Image:
    return np.ones((side, side), np.uint8)


@cache
def _get_disc(diameter: int) -> Image:
    offsets = np.arange(diameter) - (diameter - 1) / 2
    disc: Image = (np.hypot(offsets[:, None], offsets) <= diameter / 2).astype(np.uint8)
    return disc

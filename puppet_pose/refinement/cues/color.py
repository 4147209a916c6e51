"""Each part's color histogram, and the color likelihood (Ma et al., sections 4.1 and 4.3.1)."""

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats, Image, Indices
from puppet_pose.refinement.cues.person_crop import PersonCrop

_CHROMA_BIN_COUNT = 20
"""For each of a* and b*, as in the paper."""
_LIGHTNESS_BIN_COUNT = 6
"""Tuned. The paper has no lightness bins, but a*b* alone cannot distinguish black from white."""
_BIN_COUNT = _LIGHTNESS_BIN_COUNT * _CHROMA_BIN_COUNT**2
_SMOOTHING_KERNEL = np.array([0.15, 0.7, 0.15])
"""Tuned: applied along each axis of a histogram."""
_PROBABILITY_FLOOR = 2e-3
"""Tuned: added to the background's probability, so that a rare color matches no region."""

_LEVELS = np.arange(256)
_CHROMA_BINS = np.floor((np.tanh((_LEVELS - 128) / 45) + 1) / 2 * _CHROMA_BIN_COUNT + 0.5)
"""Bins are narrow near gray, the color of most clothes and walls. Gray is the center of a bin."""
_BIN_LOOKUP_TABLE = np.dstack(
    [_LEVELS * _LIGHTNESS_BIN_COUNT // 256, *[np.minimum(_CHROMA_BINS, _CHROMA_BIN_COUNT - 1)] * 2]
).astype(np.uint8)
_BIN_STRIDES = np.array([[_CHROMA_BIN_COUNT**2, _CHROMA_BIN_COUNT, 1]], np.float32)
_LIGHTNESS_SMOOTHING = np.array(
    [np.convolve(row, _SMOOTHING_KERNEL, "same") for row in np.eye(_LIGHTNESS_BIN_COUNT)],
    np.float32,
)


def compute_color_bins(rgb: Image) -> Indices:
    """Return the histogram bin of each of `(..., 3)` RGB pixels."""
    lab = cv2.cvtColor(rgb.reshape(1, -1, 3), cv2.COLOR_RGB2Lab)
    bins = cv2.transform(cv2.LUT(lab, _BIN_LOOKUP_TABLE).astype(np.float32), _BIN_STRIDES)
    return bins.astype(np.intp).reshape(rgb.shape[:-1])


def compute_histograms(crop: PersonCrop, points: ComplexPoints, is_visible: Flags) -> Floats:
    """Return a smoothed histogram for each row of `(regions, n)` points, then the whole crop's.

    A region's histogram sums to the fraction of its points that `is_visible`.
    """
    region_count, sample_count = points.shape
    region_bins = compute_color_bins(crop.window.sample_map(crop.rgb, points))
    region_bins = region_bins + _BIN_COUNT * np.arange(region_count)[:, None]
    crop_bins = compute_color_bins(np.ascontiguousarray(crop.rgb[::4, ::4])).ravel()
    bins = np.concatenate([region_bins.ravel(), crop_bins + _BIN_COUNT * region_count])
    crop_weights = np.full(crop_bins.size, 1 / crop_bins.size)
    weights = np.concatenate([is_visible.ravel() / sample_count, crop_weights])
    counts = np.bincount(bins, weights, _BIN_COUNT * (region_count + 1)).astype(np.float32)
    smoothed = cv2.sepFilter2D(
        counts.reshape(-1, _CHROMA_BIN_COUNT), -1, _SMOOTHING_KERNEL, _SMOOTHING_KERNEL
    ).reshape(region_count + 1, _LIGHTNESS_BIN_COUNT, -1)
    histograms: Floats = (_LIGHTNESS_SMOOTHING @ smoothed).reshape(region_count + 1, _BIN_COUNT)
    return histograms


class ColorModel:
    """The histograms of one person's regions. The last row is that of the whole crop."""

    def __init__(self, histograms: Floats) -> None:
        self.histograms = histograms
        self.update_histograms(histograms, rate=0.0)

    def update_histograms(self, histograms: Floats, *, rate: float) -> None:
        """Blend `histograms` into the model with the weight `rate`."""
        self.histograms = self.histograms + np.float32(rate) * (histograms - self.histograms)
        totals = self.histograms.sum(axis=1, keepdims=True) + np.float32(0.02)
        normalized = self.histograms / totals
        regions, background = normalized[:-1], normalized[-1]
        self._probabilities = regions / (regions + background + np.float32(_PROBABILITY_FLOOR))

    def compute_probabilities(
        self, crop: PersonCrop, points: ComplexPoints, regions: Indices
    ) -> Floats:
        """Return M_c: the probability that each of `(regions, ...)` points shows its region."""
        bins = compute_color_bins(crop.window.sample_map(crop.rgb, points))
        offsets = (regions * _BIN_COUNT).reshape(-1, *[1] * (points.ndim - 1))
        probabilities: Floats = self._probabilities.take(bins + offsets)
        return probabilities

    def compute_similarity(self, histograms: Floats, regions: Indices) -> float:
        """Return the Bhattacharyya coefficient with `histograms` over `regions`, from 0 to 1."""
        stored, observed = self.histograms[regions], histograms[regions]
        overlap = np.sqrt(stored * observed).sum()
        return float(overlap / (np.sqrt(stored.sum(axis=1) * observed.sum(axis=1)).sum() + 1e-3))

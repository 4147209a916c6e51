"""Dense optical flow in a small window around the people."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Image, Points, to_points
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.motion.illumination import compensate_illumination

FLOW_PIXELS_PER_SCALE = 24.0
"""Tuned: the resolution of the flow window, in window pixels per body scale."""
FLOW_MARGIN = 0.45
"""Tuned: the margin around the keypoints for hands and one frame's motion, in body scales."""
_PATCH_SIZE = 4
"""Tuned: the side of a DIS patch, in window pixels. A patch wider than a wrist follows the wall."""
_MAX_PIXELS_PER_PERSON = 72 * 72
"""Tuned: the limit on the window's area, in window pixels. It bounds the CPU time."""
_MIN_CONTRAST = 20.0
"""Tuned: added to the standard deviation of a crop to suppress noise, in gray levels."""


class CropPair(NamedTuple):
    """The grayscale pixels of one window in two frames, at equal illumination."""

    window: Window
    earlier: Image
    later: Image


@dataclass(frozen=True, eq=False)
class Flow:
    """The motion of a window's pixels between the frames with timestamps `since` and `until`."""

    window: Window
    vectors: Floats
    """`(height, width, 2)` float32, in window pixels, at each pixel of the earlier frame."""
    since: float
    until: float
    crops: CropPair | None = None
    """The pixels against which the vectors are verified. The tracker sets this field."""

    @cached_property
    def camera_shift(self) -> complex:
        """The background's displacement in image pixels: the median on the window's border."""
        vectors = self.vectors
        edges = vectors[0, ::4], vectors[-1, ::4], vectors[::4, 0], vectors[::4, -1]
        border = np.concatenate(edges)
        x, y = np.sort(border, axis=0)[len(border) // 2].tolist()
        return complex(x, y) * self.window.pixel_size

    def sample_displacements(self, points: ComplexPoints) -> ComplexPoints:
        """Return the displacement at `points` of the earlier frame. Both are in image pixels."""
        vectors = self.window.sample_map(self.vectors, points).view(np.complex64)[..., 0]
        displacements: ComplexPoints = vectors * self.window.pixel_size
        return displacements

    def compute_residuals(self, points: ComplexPoints, displacements: ComplexPoints) -> Floats:
        """Return the change in brightness along each displacement, relative to the contrast.

        It is near 0 where the flow is correct, and 0 without `crops`. Arguments are image pixels.
        """
        if self.crops is None:
            return np.zeros(points.shape)
        window, earlier, later = self.crops
        values = (
            window.sample_map(earlier, points),
            window.sample_map(later, points + displacements),
        )
        contrast = float(cv2.meanStdDev(earlier)[1][0, 0]) + _MIN_CONTRAST
        residuals: Floats = np.asarray(cv2.absdiff(*values), float) / contrast
        return residuals

    def contains_points(self, points: ComplexPoints) -> bool:
        """Return whether all `points`, in image pixels, lie in the window."""
        window_points = self.window.from_image(to_points(points))
        size = (self.window.width, self.window.height)
        return bool(((window_points >= 0) & (window_points < size)).all())


def compute_flow_window(keypoints: Points, scales: Floats) -> Window:
    """Return the flow window for `(people, keypoints, 2)` pixels and `(people,)` body scales."""
    margins = FLOW_MARGIN * np.asarray(scales)[:, None]
    left, top = (keypoints.min(axis=1) - margins).min(axis=0).tolist()
    right, bottom = (keypoints.max(axis=1) + margins).max(axis=0).tolist()
    sides = right - left, bottom - top
    min_pixel_size = math.sqrt(sides[0] * sides[1] / (_MAX_PIXELS_PER_PERSON * len(keypoints)))
    pixel_size = max(float(min(scales)) / FLOW_PIXELS_PER_SCALE, min_pixel_size)
    # DIS halves the image up to three times.
    width, height = (8 * max(6, round(side / pixel_size / 8)) for side in sides)
    return Window((left + right) / 2, (top + bottom) / 2, pixel_size, width, height)


def crop_grayscale(frame: Frame, window: Window) -> Image:
    """Return the grayscale pixels of `window`, the input of the flow computation."""
    return cv2.cvtColor(frame.crop_rgb(window, border=cv2.BORDER_REPLICATE), cv2.COLOR_RGB2GRAY)


class FlowEstimator:
    """OpenCV's DIS flow. An estimator reuses its buffers between calls, and has no other state."""

    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(0)
        self._dis.setPatchSize(_PATCH_SIZE)
        self._dis.setPatchStride(_PATCH_SIZE - 1)
        # A patch this small has too little texture left after the subtraction of its mean.
        self._dis.setUseMeanNormalization(False)

    def __reduce__(self) -> tuple[type["FlowEstimator"], tuple[()]]:
        """Copy as a new estimator, because OpenCV's object cannot be copied."""
        return FlowEstimator, ()

    def estimate_flow(
        self, earlier: Frame, later: Frame, window: Window, *, since: float, until: float
    ) -> Flow:
        """Return the flow from frame `earlier` to frame `later` inside `window`."""
        crops = crop_grayscale(earlier, window), crop_grayscale(later, window)
        return Flow(window, self.compute_vectors(*crops), since, until)

    def compute_vectors(self, earlier: Image, later: Image) -> Floats:
        """Return `Flow.vectors` for two results of `crop_grayscale`."""
        return self.match_patches(earlier, compensate_illumination(earlier, later))

    def match_patches(self, earlier: Image, later: Image, initial_shift: complex = 0) -> Floats:
        """Return `Flow.vectors` for two crops at equal illumination.

        The search starts at `initial_shift`, in window pixels, which extends its range.
        """
        # Without an initial flow, DIS reads that of the previous call, even at another size.
        initial_flow = np.full((*later.shape, 1), initial_shift, np.complex64).view(np.float32)
        return np.asarray(self._dis.calc(earlier, later, initial_flow))

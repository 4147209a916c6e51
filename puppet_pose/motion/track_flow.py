"""The flow around one person. Only a small crop of the previous frame is stored."""

from dataclasses import replace

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Image, mean_last_axis, to_points
from puppet_pose.image.frame import Frame
from puppet_pose.motion.flow import (
    FLOW_MARGIN,
    CropPair,
    Flow,
    FlowEstimator,
    compute_flow_window,
    crop_grayscale,
)
from puppet_pose.motion.illumination import compensate_illumination
from puppet_pose.skeleton import MIRRORED, Joint

_MAX_WINDOW_OFFSET = 0.35 * FLOW_MARGIN
"""Tuned: the window is reused, which saves a crop, until a joint moves this many body scales."""
_CHANGE_THRESHOLD = 14
_MIN_CHANGED_PIXEL_COUNT = 12
"""Tuned: flow is computed once this many pixels differ by over `_CHANGE_THRESHOLD` gray levels."""


class TrackFlowEstimator:
    """Computes the flow in a window that follows one person."""

    def __init__(self, frame: Frame, body: ComplexPoints, scale: float) -> None:
        self._estimator = FlowEstimator()
        self._pixels: Image
        self._window_body: ComplexPoints
        self._previous_shift = 0j
        self._set_window(frame, body, scale)

    def estimate_flow(
        self, frame: Frame, *, since: float, until: float, external_flow: Flow | None = None
    ) -> Flow | None:
        """Return the flow to `frame`, or None if nothing has moved.

        In that case the stored pixels are kept, so slow motion accumulates until it is measurable.
        An `external_flow` replaces the flow computation.
        """
        pixels = crop_grayscale(frame, self._window)
        initial_shift, self._previous_shift = self._previous_shift / self._window.pixel_size, 0j
        self._is_current = True
        crops = CropPair(self._window, self._pixels, compensate_illumination(self._pixels, pixels))
        if external_flow is not None:
            flow = replace(external_flow, crops=crops)
        elif _has_motion(crops):
            vectors = self._estimator.match_patches(crops.earlier, crops.later, initial_shift)
            flow = Flow(self._window, vectors, since, until, crops)
        else:
            return None
        self._pixels = pixels
        trunk_displacements = flow.sample_displacements(self._window_body[: Joint.NECK + 1])
        self._previous_shift = complex(mean_last_axis(trunk_displacements))
        return flow

    def store_frame(self, frame: Frame, body: ComplexPoints, scale: float) -> None:
        """Store the pixels around `body` as the earlier image of the next flow."""
        offset = np.abs(body - self._window_body).max()
        if not self._is_current or offset > _MAX_WINDOW_OFFSET * scale:
            self._set_window(frame, body, scale)
        self._is_current = False

    def swap_left_right(self) -> None:
        """Exchange the left and right joints."""
        self._window_body = self._window_body[MIRRORED[: len(self._window_body)]]

    def _set_window(self, frame: Frame, body: ComplexPoints, scale: float) -> None:
        self._window = compute_flow_window(to_points(body)[None], np.array([scale]))
        self._pixels = crop_grayscale(frame, self._window)
        self._window_body = body
        self._is_current = False


def _has_motion(crops: CropPair) -> bool:
    is_changed = cv2.absdiff(crops.earlier, crops.later) > _CHANGE_THRESHOLD
    return bool(np.count_nonzero(is_changed) >= _MIN_CHANGED_PIXEL_COUNT)

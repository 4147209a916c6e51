"""Finds where the image has changed outside the tracked people."""

from collections.abc import Sequence

import cv2
import numpy as np

from puppet_pose.arrays import Image, normalize_vectors, to_points
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.puppet.topology import get_spine_vector
from puppet_pose.skeleton import Joint, get_bones
from puppet_pose.tracking.geometry import ScaledBody

_THUMBNAIL_SIDE = 48
_CHANGE_THRESHOLD, _MIN_CHANGED_PIXELS = 20, 6
"""The gray levels by which a thumbnail pixel must change, and how many pixels must do so."""
_CHANGE_MARGIN = 2.2
"""A search spans this multiple of the changed region, which may be only a head."""


class ChangeDetector:
    """Compares each frame that it is given with the previous one."""

    def __init__(self) -> None:
        self._thumbnail: Image | None = None

    def find_change(
        self, frame: Frame, tracked: Sequence[ScaledBody]
    ) -> tuple[complex, float] | None:
        """Return the center and the zoom for the largest change outside the tracked people."""
        window = Window.from_image_size(frame.width, frame.height, max_side=_THUMBNAIL_SIDE)
        thumbnail = cv2.cvtColor(frame.crop_rgb(window), cv2.COLOR_RGB2GRAY)
        previous, self._thumbnail = self._thumbnail, thumbnail
        if previous is None:
            return None
        difference = cv2.absdiff(thumbnail, previous)
        paint_bodies(difference, window, tracked, thickness=1.0, level=0)
        changed = (difference > _CHANGE_THRESHOLD).view(np.uint8)
        if changed.sum() < _MIN_CHANGED_PIXELS:
            return None
        regions = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((5, 5), np.uint8)))[
            2
        ]
        left, top, width, height, _ = regions[1 + regions[1:, cv2.CC_STAT_AREA].argmax()].tolist()
        x, y = window.to_image(np.array([left + (width - 1) / 2, top + (height - 1) / 2]))
        zoom = min(window.width / width, window.height / height) / _CHANGE_MARGIN
        return complex(x, y), max(zoom, 1.0)


def paint_bodies(
    pixels: Image, window: Window, bodies: Sequence[ScaledBody], *, thickness: float, level: int
) -> None:
    """Draw `bodies` over the `pixels` of `window`, with lines of `thickness` body scales.

    Untracked legs are not covered, because another person's head may be there.
    """
    for keypoints, scale in bodies:
        hips = keypoints[Joint.NECK] + normalize_vectors(get_spine_vector(keypoints)) * scale
        bones = [keypoints[[inner, outer]] for inner, outer, _ in get_bones(len(keypoints))]
        lines = window.from_image(to_points(np.array([[keypoints[Joint.FACE], hips], *bones])))
        line_width = min(max(1, round(thickness * scale / window.pixel_size)), max(pixels.shape))
        cv2.polylines(
            pixels,
            list(np.clip(lines, -1e4, 1e4).astype(np.int32)),
            False,
            (level,) * 3,
            line_width,
        )

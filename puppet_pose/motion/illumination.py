"""Compensation of illumination changes between two frames, which flow would measure as motion.

Automatic exposure changes the gain of the whole image. Mains lighting and a rolling shutter change
the gain of each sensor row, which is an image column if the driver rotates the image. Moving lamps
and shadows change the gain smoothly in both directions.
"""

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Image

_NOISE_LEVEL = 3
"""Tuned: a pixel with a larger difference has changed, in gray levels."""
_MIN_CHANGED_FRACTION = 0.25
"""Tuned: if a smaller fraction of the pixels has changed, the cause is motion."""
_MAX_LINE_GAIN_RESIDUAL = 0.6
_MAX_LOCAL_GAIN_RESIDUAL = 0.2
"""Tuned: gains are applied only if they leave less than this fraction of the difference.

Local gains can also explain much of a motion, so their limit is lower.
"""
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 1)


def compensate_illumination(earlier: Image, later: Image) -> Image:
    """Return the grayscale image `later` at the illumination of `earlier`."""
    changed_count = np.count_nonzero(cv2.absdiff(earlier, later) > _NOISE_LEVEL)
    if changed_count < _MIN_CHANGED_FRACTION * later.size:
        return later
    difference = cv2.norm(earlier, later, cv2.NORM_L1)
    log_ratios = cv2.LUT(earlier, _LOG_LEVELS) - cv2.LUT(later, _LOG_LEVELS)
    for axis in (1, 0):
        median_index = [later.shape[axis] // 2]
        compensated = _apply_gains(later, np.sort(log_ratios, axis).take(median_index, axis))
        if cv2.norm(earlier, compensated, cv2.NORM_L1) < _MAX_LINE_GAIN_RESIDUAL * difference:
            return compensated
    if changed_count > (1 - _MIN_CHANGED_FRACTION) * later.size:
        compensated = _apply_gains(later, np.asarray(cv2.medianBlur(log_ratios, 5)))
        if cv2.norm(earlier, compensated, cv2.NORM_L1) < _MAX_LOCAL_GAIN_RESIDUAL * difference:
            return compensated
    return later


def _apply_gains(image: Image, log_gains: Floats) -> Image:
    return cv2.convertScaleAbs(image * np.exp(log_gains))

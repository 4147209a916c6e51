"""The pixels around one person that the image cues read."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Image, to_points
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window

CROP_PIXELS_PER_SCALE = 40
"""Tuned: the resolution of the image cues, in crop pixels per body scale."""
_CROP_MARGIN = 0.4
"""Tuned: the margin around the keypoints, in body scales."""


@dataclass(frozen=True, eq=False)
class PersonCrop:
    """A window of a frame in which the body has a fixed size."""

    frame: Frame
    window: Window

    @cached_property
    def rgb(self) -> Image:
        """The window's pixels. They are cropped on first use, because many frames need none."""
        return self.frame.crop_rgb(self.window, border=cv2.BORDER_REPLICATE)

    @classmethod
    def from_keypoints(cls, frame: Frame, bodies: ComplexPoints, scale: float) -> "PersonCrop":
        """Return the crop that contains all `bodies`."""
        points = to_points(bodies.ravel())
        minimum, maximum = points.min(axis=0), points.max(axis=0)
        pixel_size = scale / CROP_PIXELS_PER_SCALE
        sides = (
            np.minimum((maximum - minimum) / scale + 2 * _CROP_MARGIN, 5) * CROP_PIXELS_PER_SCALE
        )
        x, y = ((minimum + maximum) / 2).tolist()
        window = Window(x, y, pixel_size, int(sides[0]), int(sides[1]))
        return cls(frame, window)

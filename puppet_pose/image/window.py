"""A resampled part of an image, so that cost does not depend on the camera's resolution."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Image, Points, to_complex, to_points

_NO_MAP: Any = None


@dataclass(frozen=True)
class Window:
    """A rectangle of an image, resampled to `width` by `height` pixels."""

    x: float
    y: float
    """The rectangle's center, in image pixels."""
    pixel_size: float
    """The side of one window pixel, in image pixels."""
    width: int
    height: int
    angle: float = 0.0
    """Radians from the image's x axis to the window's, clockwise on screen."""

    @classmethod
    def from_image_size(cls, width: int, height: int, *, max_side: int) -> Self:
        """Return the window of a whole image, reduced so that no side exceeds `max_side`."""
        pixel_size = max(1.0, max(width, height) / max_side)
        columns, rows = (max(1, round(side / pixel_size)) for side in (width, height))
        return cls((width - 1) / 2, (height - 1) / 2, pixel_size, columns, rows)

    @cached_property
    def matrix(self) -> Floats:
        """The `(2, 3)` affine map from window pixels to image pixels."""
        cos, sin = self.pixel_size * math.cos(self.angle), self.pixel_size * math.sin(self.angle)
        u, v = (self.width - 1) / 2, (self.height - 1) / 2
        return np.array(
            [[cos, -sin, self.x - cos * u + sin * v], [sin, cos, self.y - sin * u - cos * v]]
        )

    def to_image(self, points: Points) -> Points:
        """Return `(..., 2)` window points as image points."""
        converted: Points = points @ self.matrix[:, :2].T + self.matrix[:, 2]
        return converted

    def from_image(self, points: Points) -> Points:
        """Return `(..., 2)` image points as window points."""
        return np.asarray((points - self.matrix[:, 2]) @ (self.matrix[:, :2] / self.pixel_size**2))

    def to_image_points(self, points: ComplexPoints) -> ComplexPoints:
        """Return complex window points as image points."""
        return to_complex(self.to_image(to_points(points)))

    def sample_map(self, values: Image, points: ComplexPoints) -> Image:
        """Sample a map that covers this window, at any resolution, at the image `points`.

        The result has the shape of `points`, then the map's channels. Edges repeat outwards.
        """
        zoom = values.shape[1] / self.width
        (cos, _, x), (sin, _, y) = self.matrix.tolist()
        gain = zoom / complex(cos, sin)
        offset = (zoom - 1) * (0.5 + 0.5j) - complex(x, y) * gain
        positions = (points * gain + offset).astype(np.complex64, order="C")
        rows = positions.view(np.float32).reshape(-1, points.shape[-1], 2)
        samples = cv2.remap(
            values, rows, _NO_MAP, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return samples.reshape(points.shape + values.shape[2:])

    def crop_image(self, image: Image, *, border: int = cv2.BORDER_CONSTANT) -> Image:
        """Return this window of `image` as a new array, black beyond the image by default."""
        if self.pixel_size < 2:
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            size = (self.width, self.height)
            return cv2.warpAffine(image, self.matrix, size, flags=flags, borderMode=border)
        # Four samples per pixel reduce aliasing and noise, at a cost independent of the image size.
        fine = Window(
            self.x, self.y, self.pixel_size / 2, 2 * self.width, 2 * self.height, self.angle
        )
        samples = cv2.warpAffine(
            image,
            fine.matrix,
            (fine.width, fine.height),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
            borderMode=border,
        )
        return cv2.resize(samples, (self.width, self.height), interpolation=cv2.INTER_AREA)

"""A validated camera image with its mask, which is read through windows."""

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Image, Points
from puppet_pose.errors import InputError
from puppet_pose.image.window import Window

MIN_SIDE = 16
MAX_SIDE = 16384

_PROBE_OFFSETS = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
_COLOR_CONVERSIONS = {
    ("bgr", 1): cv2.COLOR_GRAY2RGB,
    ("bgr", 3): cv2.COLOR_BGR2RGB,
    ("bgr", 4): cv2.COLOR_BGRA2RGB,
    ("rgb", 1): cv2.COLOR_GRAY2RGB,
    ("rgb", 4): cv2.COLOR_RGBA2RGB,
}


class Frame:
    """A gray, color or color-and-alpha image with 8 bits per channel. It is never modified."""

    def __init__(self, image: Image, *, channels: str = "bgr", mask: Image | None = None) -> None:
        """`mask` is nonzero where an object hides the scene. It may have any resolution."""
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8:
            type_name = getattr(image, "dtype", type(image).__name__)
            raise InputError(f"frame must be a NumPy array of uint8, not {type_name}")
        if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"frame must be (rows, columns[, 1, 3 or 4]), not {image.shape}")
        self.height, self.width = image.shape[:2]
        if not MIN_SIDE <= min(image.shape[:2]) <= max(image.shape[:2]) <= MAX_SIDE:
            raise InputError(
                f"frame sides must be from {MIN_SIDE} to {MAX_SIDE} pixels, "
                f"not {self.width}x{self.height}"
            )
        if channels not in ("bgr", "rgb"):
            raise InputError(f"channels must be bgr or rgb, not {channels!r}")
        if mask is not None and (np.ndim(mask) != 2 or np.size(mask) == 0):
            raise InputError(f"mask must be (rows, columns), not {np.shape(mask)}")
        # OpenCV reads padded rows in place, but would copy any other view for every window.
        has_contiguous_rows = image[0].flags.c_contiguous and image.strides[0] > 0
        self.image = image if has_contiguous_rows else np.ascontiguousarray(image)
        self.mask = None if mask is None else (np.asarray(mask) != 0).view(np.uint8)
        size = image.shape[1::-1]
        self._mask_zoom = np.divide(size if self.mask is None else self.mask.shape[::-1], size)
        self._color_conversion = _COLOR_CONVERSIONS.get(
            (channels, image.shape[2] if image.ndim == 3 else 1)
        )

    def crop_unmasked_rgb(self, window: Window, *, border: int = cv2.BORDER_CONSTANT) -> Image:
        """Return the window's pixels as a new `(height, width, 3)` RGB array."""
        crop = window.crop_image(self.image, border=border)
        return (
            crop if self._color_conversion is None else cv2.cvtColor(crop, self._color_conversion)
        )

    def crop_rgb(self, window: Window, *, border: int = cv2.BORDER_CONSTANT) -> Image:
        """Return the window's RGB pixels, with the masked ones set to gray."""
        crop = self.crop_unmasked_rgb(window, border=border)
        if self.mask is not None:
            matrix = window.matrix * self._mask_zoom[:, None]
            matrix[:, 2] += (self._mask_zoom - 1) / 2
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            mask = cv2.warpAffine(self.mask, matrix, (window.width, window.height), flags=flags)
            cv2.copyTo(np.full_like(crop, 128), mask, crop)
        return crop

    def contains_points(self, points: Points) -> Flags:
        """Return which of the `(..., 2)` points lie in the image."""
        x, y = points[..., 0], points[..., 1]
        is_inside: Flags = (
            (x >= -0.5) & (x < self.width - 0.5) & (y >= -0.5) & (y < self.height - 0.5)
        )
        return is_inside

    def is_masked(self, points: Points, *, within: float = 0.0) -> Flags:
        """Return which of the `(..., 2)` points the mask covers, or comes `within` pixels of."""
        if self.mask is None:
            return np.zeros(points.shape[:-1], bool)
        probes = points[..., None, :] + _PROBE_OFFSETS * within
        is_covered = self.contains_points(probes)
        columns, rows = ((probes[is_covered] + 0.5) * self._mask_zoom).astype(int).T
        is_covered[is_covered] = self.mask[rows, columns] != 0
        return np.asarray(is_covered.any(axis=-1))

    def is_visible(self, points: Points, *, margin: float = 0.0) -> Flags:
        """Return which of the `(..., 2)` points lie in the image, `margin` clear of the mask."""
        is_inside = self.contains_points(points)
        return (
            is_inside if self.mask is None else is_inside & ~self.is_masked(points, within=margin)
        )

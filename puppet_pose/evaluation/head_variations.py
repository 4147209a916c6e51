"""Variations of a head's RGB image, for the training and the evaluation of head yaw.

`center` is the face's position and `down` the vector from it along the spine, one body scale long.
Both are in pixels. Each function returns a new image.
"""

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Image, to_points

_UNIT_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


def convert_to_gray(rgb: Image) -> Image:
    """Return the image of a monochrome camera, in three channels."""
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def darken_image(rgb: Image, rng: np.random.Generator, gain: float = 0.3) -> Image:
    """Return the image times `gain`, with sensor noise of 2 gray levels."""
    noise = 2 * rng.standard_normal(rgb.shape, dtype=np.float32)
    darkened: Image = np.clip(np.float32(gain) * rgb + noise + 0.5, 0, 255).astype(np.uint8)
    return darkened


def draw_face_mask(
    rgb: Image, center: complex, down: complex, yaw: float, rng: np.random.Generator
) -> Image:
    """Cover the nose, mouth and chin. A head with an absolute `yaw` above 2 rad is unchanged."""
    if abs(yaw) > 2:
        return rgb.copy()
    half_width = rng.uniform(0.1, 0.15) * (1 - 0.25 * abs(np.sin(yaw)))
    outline = half_width * _UNIT_CIRCLE.real + 1j * rng.uniform(0.07, 0.12) * _UNIT_CIRCLE.imag
    offset = complex(0.04 * np.sin(yaw), rng.uniform(0.06, 0.11))
    return _fill_outline(rgb, center + (outline + offset) * down / 1j, rng)


def draw_helmet(rgb: Image, center: complex, down: complex, rng: np.random.Generator) -> Image:
    """Cover the head above the eyes."""
    dome = _UNIT_CIRCLE.real + 1j * np.minimum(_UNIT_CIRCLE.imag, 0)
    outline = dome * rng.uniform(0.17, 0.24) - 1j * rng.uniform(0.04, 0.09)
    return _fill_outline(rgb, center + outline * down / 1j, rng)


def pixelate_face(rgb: Image, center: complex, down: complex, rng: np.random.Generator) -> Image:
    """Replace the face by four to eight blocks on each side."""
    radius, block_count = abs(down) * rng.uniform(0.12, 0.2), int(rng.integers(4, 9))
    rows, columns = (
        slice(max(round(middle - radius), 0), max(round(middle + radius), 0))
        for middle in (center.imag, center.real)
    )
    pixelated, face = rgb.copy(), rgb[rows, columns]
    if face.size:
        blocks = cv2.resize(face, (block_count, block_count), interpolation=cv2.INTER_AREA)
        size = face.shape[1::-1]
        pixelated[rows, columns] = cv2.resize(blocks, size, interpolation=cv2.INTER_NEAREST)
    return pixelated


def _fill_outline(rgb: Image, outline: ComplexPoints, rng: np.random.Generator) -> Image:
    """Fill `outline` with a random color, from black to white and from gray to saturated."""
    color = np.clip(rng.uniform(20, 255) + rng.normal(0, rng.uniform(0, 80), 3), 0, 255)
    corners = np.rint(to_points(outline)).astype(np.int32)
    return cv2.fillPoly(rgb.copy(), [corners], color.tolist(), cv2.LINE_AA)

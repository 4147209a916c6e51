"""All source images in one tensor on the device, and batches of crops from them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
from torch import Tensor

from puppet_pose.arrays import Image
from puppet_pose.training.networks.source_image import SourceImage
from puppet_pose.training.networks.tensors import (
    DEVICE,
    compile_on_gpu,
    make_pixel_grid,
    to_tensor,
)

_MAX_PIXEL_STEP = 1.8
"""A crop that skips more stored pixels than this reads the half-size copy, against aliasing."""


def make_transforms(
    centers: Tensor,
    anchor: tuple[float, float],
    pixel_sizes: Tensor,
    angles: Tensor | None = None,
    stretches: Tensor | None = None,
    keystones: Tensor | None = None,
) -> Tensor:
    """Return homographies `(batch, 3, 3)` from crop to image that map `anchor` to `centers`.

    `stretches` `(batch, 2)` multiplies `pixel_sizes` along the crop's axes, and a negative one
    mirrors. `keystones` is the relative change of the magnification in each row of the crop.
    """
    zeros = torch.zeros_like(pixel_sizes)
    angles = zeros if angles is None else angles
    keystones = zeros if keystones is None else keystones
    size_x, size_y = (pixel_sizes,) * 2 if stretches is None else stretches.T * pixel_sizes
    cos, sin = angles.cos(), angles.sin()
    x_axis = torch.stack([cos * size_x, sin * size_x, zeros], -1)
    origin = torch.cat([centers, zeros[:, None] + 1], -1)
    y_axis = torch.stack([-sin * size_y, cos * size_y, zeros], -1) + keystones[:, None] * origin
    return torch.stack([x_axis, y_axis, origin - anchor[0] * x_axis - anchor[1] * y_axis], -1)


def to_image_points(transforms: Tensor, points: Tensor) -> Tensor:
    """Apply `transforms` to `points` `(batch, points, 2)`."""
    mapped = (transforms[:, None, :, :2] * points[:, :, None]).sum(-1) + transforms[:, None, :, 2]
    return mapped[..., :2] / mapped[..., 2:].clamp(min=1e-3)


def to_crop_points(transforms: Tensor, points: Tensor) -> Tensor:
    return to_image_points(torch.linalg.inv_ex(transforms).inverse, points)


@compile_on_gpu
def _interpolate_pixels(
    pixels: Tensor, offsets: Tensor, sizes: Tensor, transforms: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    u, v = make_pixel_grid(size)
    x, y, depth = (
        row[:, 0] * u + row[:, 1] * v + row[:, 2] for row in transforms[..., None, None].unbind(1)
    )
    x, y = x / depth, y / depth
    columns, rows = sizes[:, 0, None, None], sizes[:, 1, None, None]
    is_inside = (x > -0.5) & (x < columns - 0.5) & (y > -0.5) & (y < rows - 0.5)
    x, y = x.clamp(min=0).minimum(columns - 1.001), y.clamp(min=0).minimum(rows - 1.001)
    top_left = offsets[:, None, None] + y.long() * columns + x.long()
    top, bottom = (
        pixels[index].float().lerp(pixels[index + 1].float(), x.frac()[..., None])
        for index in (top_left, top_left + columns)
    )
    crops = top.lerp(bottom, y.frac()[..., None]) / 255
    return crops.permute(0, 3, 1, 2), is_inside[:, None]


def _read_pyramid(source: SourceImage) -> list[Image]:
    scale = min(1.0, source.image_set.max_side / max(source.size))
    levels = [source.read_pixels()]
    for factor in (scale, scale / 2):
        width, height = (max(2, round(side * factor)) for side in source.size)
        levels.append(cv2.resize(levels[-1], (width, height), interpolation=cv2.INTER_AREA))
    return levels[1:]


class ImageStore:
    """Holds each image at two resolutions. Callers use the coordinates of `SourceImage.size`."""

    def __init__(self, sources: Sequence[SourceImage]) -> None:
        with ThreadPoolExecutor() as pool:
            images = [level for levels in pool.map(_read_pyramid, sources) for level in levels]
        stored_sizes = np.array([image.shape[1::-1] for image in images])
        areas = stored_sizes.prod(axis=1)
        offsets = areas.cumsum() - areas
        self._pixels = torch.empty((areas.sum(), 3), dtype=torch.uint8, device=DEVICE)
        for offset, area in zip(offsets[::-1], areas[::-1], strict=True):
            self._pixels[offset : offset + area] = torch.from_numpy(images.pop()).view(-1, 3)
        self._offsets = torch.tensor(offsets, device=DEVICE)
        self._stored_sizes = torch.tensor(stored_sizes, device=DEVICE)
        self.sizes = to_tensor([source.size for source in sources])
        self.scales = self._stored_sizes[::2, 0] / self.sizes[:, 0]
        """The stored pixels per pixel of each source image."""

    def crop_images(
        self, indices: Tensor, transforms: Tensor, size: tuple[int, int]
    ) -> tuple[Tensor, Tensor]:
        """Return RGB crops `(batch, 3, height, width)` from 0 to 1, and their in-image masks."""
        pixel_steps = transforms[:, :2, 0].norm(dim=1) * self.scales[indices]
        levels = 2 * indices + (pixel_steps > _MAX_PIXEL_STEP)
        stored_sizes = self._stored_sizes[levels]
        scales, last_rows = (stored_sizes / self.sizes[indices])[..., None], transforms[:, 2:]
        scaled = (transforms[:, :2] + 0.5 * last_rows) * scales - 0.5 * last_rows
        transforms = torch.cat([scaled, last_rows], 1)
        return _interpolate_pixels(
            self._pixels, self._offsets[levels], stored_sizes, transforms, size
        )

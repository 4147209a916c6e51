"""Random changes of a batch of images `(batch, 3, height, width)` that imitate other cameras."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from puppet_pose.training.networks.tensors import (
    DEVICE,
    compile_on_gpu,
    make_pixel_grid,
    sample_angles,
    sample_flags,
    sample_normal,
    sample_uniform,
)

_BLUR_RADIUS = 3


def blur_images(images: Tensor, lengthwise_sigmas: Tensor, crosswise_sigmas: Tensor) -> Tensor:
    """Blur each image with an elliptical Gaussian at a random angle. Sigmas are in pixels."""
    count, side = len(images), 2 * _BLUR_RADIUS + 1
    x, y = (axis - _BLUR_RADIUS for axis in make_pixel_grid((side, side)))
    angles = sample_angles(count, 1, 1)
    along = (x * angles.cos() + y * angles.sin()) / lengthwise_sigmas.view(-1, 1, 1)
    across = (y * angles.cos() - x * angles.sin()) / crosswise_sigmas.view(-1, 1, 1)
    kernels = (-0.5 * (along**2 + across**2)).flatten(1).softmax(1).view(count, 1, side, side)
    channels = images.contiguous().view(1, -1, *images.shape[2:])
    padded = functional.pad(channels, (_BLUR_RADIUS,) * 4, mode="replicate")
    kernels = kernels.expand(-1, 3, -1, -1).reshape(-1, 1, side, side)
    return functional.conv2d(padded, kernels, groups=3 * count).view(images.shape)


def pixelate_images(images: Tensor, block_sizes: Tensor) -> Tensor:
    """Fill each square of `block_sizes` pixels with the color at its center."""
    for axis in (2, 3):
        positions = torch.arange(images.shape[axis], device=DEVICE)
        sizes = block_sizes[:, None]
        centers = (positions // sizes * sizes + sizes // 2).clamp(max=len(positions) - 1)
        centers = centers[:, None, :, None] if axis == 2 else centers[:, None, None]
        images = images.gather(axis, centers.expand_as(images))
    return images


@compile_on_gpu
def _change_colors(images: Tensor) -> Tensor:
    shape = (len(images), 1, 1, 1)
    # Random channel weights imitate the different brightness of materials in infrared.
    channel_weights = sample_normal(1.0, len(images), 3, 1, 1).softmax(1)
    monochrome = (images * channel_weights).sum(1, keepdim=True)
    gray = images.mean(1, keepdim=True)
    chroma = images - gray
    hue = sample_normal(0.18, *shape) + sample_flags(0.1, *shape) * sample_angles(*shape)
    quadrature = (chroma.roll(1, 1) - chroma.roll(-1, 1)) / math.sqrt(3)
    chroma = (chroma * hue.cos() + quadrature * hue.sin()) * sample_normal(0.3, *shape).exp()
    colored = (gray + chroma) * sample_normal(0.06, len(images), 3, 1, 1).exp()
    changed = torch.where(sample_flags(0.16, *shape), monochrome, colored)
    changed = changed.clamp(1e-4, 1) ** sample_normal(0.25, *shape).exp()
    darkening = torch.where(sample_flags(0.1, *shape), sample_uniform(0.2, 0.6, *shape), 1.0)
    gains = sample_normal(0.15, *shape).exp() * darkening
    noise = torch.randn_like(images) * 0.05 * sample_uniform(0, 1, *shape) ** 4
    changed = (changed + sample_normal(0.04, *shape)) * gains + noise
    return torch.where(sample_flags(0.15, *shape), images, changed.clamp(0, 1))


def degrade_images(images: Tensor) -> Tensor:
    """Apply random defocus, motion blur, color, exposure and sensor noise."""
    count = len(images)
    defocus = 0.25 + sample_flags(0.22, count) * sample_uniform(0.2, 1.1, count)
    motion = sample_flags(0.12, count) * sample_uniform(0.5, 2.5, count)
    return _change_colors(blur_images(images, defocus + motion, defocus))

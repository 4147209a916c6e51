"""Synthetic robot arms, boxes, desks and protective equipment, drawn as rounded rectangles."""

from enum import IntEnum
from typing import NamedTuple

import torch
from torch import Tensor

from puppet_pose.training.networks.augmentation import blur_images, pixelate_images
from puppet_pose.training.networks.body_geometry import ELBOWS, FACE, HEAD_DISTANCE, WRISTS
from puppet_pose.training.networks.tensors import (
    compile_on_gpu,
    get_constant,
    make_pixel_grid,
    sample_angles,
    sample_flags,
    sample_normal,
    sample_uniform,
    to_direction,
)

_ROBOT_ORANGE = (0.95, 0.42, 0.05)
_ABSENT = -1e3
"""The half size of a shape that is not drawn."""


class Fill(IntEnum):
    COLOR = 0
    TEXTURE = 1
    TINT = 2
    """A color that keeps the shading of the image."""
    BLUR = 3
    """The image, blurred or pixelated."""


class Shapes(NamedTuple):
    """Rounded rectangles. Each field starts with the axes `(batch, shapes)`."""

    centers: Tensor
    half_sizes: Tensor
    angles: Tensor
    roundness: Tensor
    """0 for sharp corners, and 1 for a capsule."""
    fills: Tensor
    colors: Tensor


def join_shapes(*groups: Shapes) -> Shapes:
    return Shapes(*(torch.cat(fields, 1) for fields in zip(*groups, strict=True)))


def _make_shapes(
    is_drawn: Tensor,
    centers: Tensor,
    half_sizes: Tensor,
    angles: Tensor,
    roundness: float,
    fills: Tensor | Fill,
) -> Shapes:
    """Return shapes with one random color for each image."""
    count, zeros = len(centers), torch.zeros_like(centers[..., 0])
    gray, saturation = sample_uniform(0, 1, 2, count, 1, 1)
    colors = gray.lerp(sample_uniform(0, 1, count, 1, 3), saturation) + zeros[..., None]
    half_sizes = torch.where(is_drawn[..., None], half_sizes, _ABSENT).expand_as(centers)
    return Shapes(centers, half_sizes, angles + zeros, roundness + zeros, zeros + fills * 1, colors)


def _sample_sizes(
    torsos: Tensor, widths: tuple[float, float], heights: tuple[float, float]
) -> Tensor:
    """Return half sizes `(batch, 1, 2)` from ranges in torso lengths."""
    sides = [sample_uniform(*limits, len(torsos), 1) for limits in (widths, heights)]
    return torch.stack(sides, -1) * torsos[:, None, None]


def sample_obstacles(necks: Tensor, torsos: Tensor, rolls: Tensor, targets: Tensor) -> Shapes:
    """Return a desk below `necks`, a box near `targets` and two links of a robot arm."""
    count, scale = len(necks), torsos[:, None, None]
    necks, rolls = necks[:, None], rolls[:, None]
    fills = sample_flags(0.5, 3, count, 1) * int(Fill.TEXTURE)

    desk_sizes = _sample_sizes(torsos, (0.8, 3.0), (0.4, 2.5))
    desk_angles = rolls + sample_normal(0.1, count, 1)
    desk_depths = sample_uniform(0.2, 1.5, count, 1, 1) * scale + desk_sizes[..., 1:]
    desk_centers = necks + to_direction(desk_angles) * desk_depths
    has_desk = sample_flags(0.14, count, 1)
    desk = _make_shapes(has_desk, desk_centers, desk_sizes, desk_angles, 0, fills[0])

    box_sizes = _sample_sizes(torsos, (0.14, 0.65), (0.14, 0.65))
    box_centers = targets[:, None] + sample_uniform(-1.3, 1.3, count, 1, 2) * box_sizes
    box_angles = rolls + sample_normal(0.25, count, 1)
    box = _make_shapes(sample_flags(0.2, count, 1), box_centers, box_sizes, box_angles, 0, fills[1])

    link_angles = sample_angles(count, 2)
    link_sizes = torch.cat([_sample_sizes(torsos, (0.07, 0.25), (0.4, 1.2)) for _ in range(2)], 1)
    link_offsets = to_direction(link_angles) * (link_sizes[..., 1:] - link_sizes[..., :1])
    link_centers = necks + sample_normal(0.9, count, 1, 2) * scale + link_offsets
    has_arm = sample_flags(0.22, count, 1)
    arm = _make_shapes(has_arm, link_centers, link_sizes, link_angles, 1, fills[2])
    colors = torch.where(sample_flags(0.3, count, 1, 1), get_constant(*_ROBOT_ORANGE), arm.colors)
    return join_shapes(desk, box, arm._replace(colors=colors))


def sample_equipment(
    points: Tensor, is_visible: Tensor, necks: Tensor, torsos: Tensor, rolls: Tensor
) -> Shapes:
    """Return a face mask, a helmet, an anonymized face, and gloves or motion-blurred hands."""
    count, rolls = len(points), rolls[:, None]
    spines = to_direction(rolls) * torsos[:, None, None]
    face_weights = (is_visible[:, FACE] * get_constant(1.0, 0.5, 0.5, 2.0, 2.0))[..., None]
    face_sums = (points[:, FACE] * face_weights).sum(1, keepdim=True)
    default_heads = necks[:, None] - HEAD_DISTANCE * spines
    heads = (face_sums + 0.1 * default_heads) / (face_weights.sum(1, keepdim=True) + 0.1)
    jitters = sample_normal(0.018, 3, count, 1, 2) * torsos[:, None, None]
    forearms = points[:, WRISTS] - points[:, ELBOWS]
    return join_shapes(
        _make_shapes(
            sample_flags(0.13, count, 1) & is_visible[:, :1],
            points[:, :1].lerp(heads, 0.25) + 0.07 * spines + jitters[0],
            _sample_sizes(torsos, (0.09, 0.17), (0.07, 0.13)),
            rolls + sample_normal(0.15, count, 1),
            0.7,
            Fill.COLOR,
        ),
        _make_shapes(
            sample_flags(0.1, count, 1),
            heads - 0.17 * spines + jitters[1],
            _sample_sizes(torsos, (0.16, 0.23), (0.1, 0.15)),
            rolls + sample_normal(0.2, count, 1),
            0.9,
            Fill.COLOR,
        ),
        _make_shapes(
            sample_flags(0.1, count, 1),
            heads + jitters[2],
            _sample_sizes(torsos, (0.13, 0.27), (0.16, 0.3)),
            rolls,
            0.3,
            Fill.BLUR,
        ),
        _make_shapes(
            sample_flags(0.14, count, 1) & is_visible[:, WRISTS],
            points[:, WRISTS] + sample_uniform(0.1, 0.4, count, 2, 1) * forearms,
            _sample_sizes(torsos, (0.08, 0.15), (0.13, 0.24)),
            torch.atan2(-forearms[..., 0], forearms[..., 1]),
            1,
            torch.where(sample_flags(0.6, count, 1), int(Fill.TINT), int(Fill.BLUR)),
        ),
    )


def _compute_depth(shapes: Shapes, index: int, x: Tensor, y: Tensor) -> Tensor:
    """Return the distance of `(batch, rows, columns)` points inside shape `index`'s edge."""
    center, half_size, angle, roundness = (field[:, index, ..., None, None] for field in shapes[:4])
    x, y = x - center[:, 0], y - center[:, 1]
    radius = roundness * half_size.amin(1).clamp(min=0)
    excess_x = (x * angle.cos() + y * angle.sin()).abs() - half_size[:, 0] + radius
    excess_y = (y * angle.cos() - x * angle.sin()).abs() - half_size[:, 1] + radius
    outside = (excess_x.clamp(min=0) ** 2 + excess_y.clamp(min=0) ** 2).sqrt()
    return radius - outside - excess_x.maximum(excess_y).clamp(max=0)


def compute_point_depths(shapes: Shapes, points: Tensor) -> Tensor:
    """Return how many pixels `points` `(batch, points, 2)` lie inside a shape; negative outside."""
    x, y = points[:, None].unbind(-1)
    depths = [_compute_depth(shapes, index, x, y) for index in range(shapes.angles.shape[1])]
    return torch.cat(depths, 1).amax(1)


@compile_on_gpu
def _fill_shapes(images: Tensor, shapes: Shapes, textures: Tensor, blurred: Tensor) -> Tensor:
    count = len(images)
    x, y = make_pixel_grid((images.shape[3], images.shape[2]))
    frequencies = sample_normal(0.5, 4, count, 1, 1)
    waves = [(frequencies[i] * x + frequencies[i + 1] * y).sin()[:, None] for i in (0, 2)]
    grain = torch.randn_like(images[:, :1]) * sample_uniform(0, 0.7, count, 1, 1, 1)
    amplitudes = sample_flags(0.3, count, 1, 1, 1) * sample_uniform(0, 0.2, count, 1, 1, 1)
    pattern = amplitudes * (waves[0] * waves[1] + grain)
    shading = 0.5 + images.mean(1, keepdim=True)
    shadows = sample_uniform(-0.3, 0.5, count, 1, 1, 1).clamp(min=0)
    for index in range(shapes.angles.shape[1]):
        depth = _compute_depth(shapes, index, x, y)[:, None]
        fill, color = (
            shapes.fills[:, index, None, None, None],
            shapes.colors[:, index, :, None, None],
        )
        paint = color * (1 - shadows * (1 - depth / 5).clamp(0, 1)) + pattern
        paint = torch.where(fill == 1, textures, torch.where(fill == 2, color * shading, paint))
        images = images.lerp(torch.where(fill == 3, blurred, paint), (depth + 0.5).clamp(0, 1))
    return images.clamp(0, 1)


def draw_shapes(images: Tensor, shapes: Shapes, textures: Tensor) -> Tensor:
    """Return `images` with `shapes` drawn in order. `textures` has the shape of `images`."""
    count = len(images)
    block_sizes = torch.where(sample_flags(0.55, count), sample_uniform(2, 8, count).long(), 1)
    blurred = blur_images(images, sample_uniform(2, 4, count), sample_uniform(0.6, 3, count))
    return _fill_shapes(images, shapes, textures, pixelate_images(blurred, block_sizes))

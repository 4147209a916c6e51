"""Augmented crops of people, with their targets, for the teacher and the pose network."""

import torch
from torch import Tensor

from puppet_pose.training.networks.augmentation import degrade_images
from puppet_pose.training.networks.body_geometry import MIRRORED_JOINTS
from puppet_pose.training.networks.image_store import to_crop_points
from puppet_pose.training.networks.occluders import (
    compute_point_depths,
    draw_shapes,
    join_shapes,
    sample_equipment,
    sample_obstacles,
)
from puppet_pose.training.networks.tensors import (
    Batch,
    get_constant,
    make_pixel_grid,
    sample_flags,
    sample_normal,
    sample_uniform,
    to_direction,
)
from puppet_pose.training.networks.training_set import TrainingSet

_BOX_TARGET_JOINTS = (7, 8, 9, 10, 9, 10, 9, 10, 5, 6, 11, 12)
_EDGE_MARGIN = 1.5
"""A joint within this many pixels of an obstacle's edge has no visibility target."""


def sample_stretches(count: int) -> Tensor:
    """Return `stretches` for `make_transforms`: a random aspect ratio, and half mirrored."""
    aspects = sample_normal(0.06, count).exp()
    return torch.stack([torch.where(sample_flags(0.5, count), -aspects, aspects), 1 / aspects], 1)


def measure_crop_bodies(
    transforms: Tensor, necks: Tensor, torsos: Tensor, rolls: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the necks and the spine vectors, each `(batch, people, 2)`, in crop pixels."""
    hips = necks + to_direction(rolls) * torsos[..., None]
    crop_necks, crop_hips = to_crop_points(transforms, torch.cat([necks, hips], 1)).chunk(2, 1)
    return crop_necks, crop_hips - crop_necks


def _sample_view_limits(necks: Tensor, torsos: Tensor) -> tuple[Tensor, Tensor]:
    """Return the top left and bottom right corners of an image that may cut the person off."""
    count = len(necks)

    def sample_distances(probability: float, low: float, high: float) -> Tensor:
        distances = sample_uniform(low, high, count) * torsos
        return torch.where(sample_flags(probability, count), distances, 1e4)

    before = torch.stack([sample_distances(0.04, 0.05, 1.1), sample_distances(0.04, 0.1, 0.9)], 1)
    after = torch.stack([sample_distances(0.04, 0.05, 1.1), sample_distances(0.13, 0.25, 1.6)], 1)
    return necks - before, necks + after


def render_people(
    data: TrainingSet, people: Batch, transforms: Tensor, is_mirrored: Tensor, size: tuple[int, int]
) -> Batch:
    """Return the crops as `images`, and the fields of `Person` in crop pixels."""
    count = len(transforms)
    points, weights, in_view, visible = (
        torch.where(
            is_mirrored.view(-1, *[1] * (people[key].ndim - 1)),
            people[key][:, get_constant(*MIRRORED_JOINTS)],
            people[key],
        )
        for key in ("points", "weights", "in_view", "visible")
    )
    points = to_crop_points(transforms, points)
    body = (people[key][:, None] for key in ("neck", "torso", "roll"))
    necks, spines = (values[:, 0] for values in measure_crop_bodies(transforms, *body))
    torsos, rolls = spines.norm(dim=1), torch.atan2(-spines[:, 0], spines[:, 1])

    candidates = get_constant(*_BOX_TARGET_JOINTS)
    joints = candidates[sample_uniform(0, len(candidates) - 0.01, count).long()]
    box_targets = points.gather(1, joints.view(-1, 1, 1).expand(-1, 1, 2))[:, 0]
    obstacles = sample_obstacles(necks, torsos, 0.5 * rolls, box_targets)
    equipment = sample_equipment(points, (weights > 0) & ~(visible < 0.5), necks, torsos, rolls)
    images, is_inside = data.store.crop_images(people["image_index"], transforms, size)
    textures = data.sample_textures(data.scene_weights, count, size)
    images = degrade_images(draw_shapes(images, join_shapes(equipment, obstacles), textures))

    starts, ends = (corner[:, None] for corner in _sample_view_limits(necks, torsos))
    for axis, grid in enumerate(make_pixel_grid(size)):
        is_kept = (grid > starts[..., axis, None]) & (grid < ends[..., axis, None])
        is_inside = is_inside & is_kept[:, None]
    is_in_crop = ((points > 0) & (points < get_constant(*size) - 1)).all(-1)
    is_shown = is_in_crop & ((points > starts) & (points < ends)).all(-1)
    depths = compute_point_depths(obstacles, points)
    is_known = (weights > 0) | (in_view > 0)
    visible = torch.where(is_known & (~is_shown | (depths > 0)), 0.0, visible)
    return {
        "images": images * is_inside,
        "points": points,
        "weights": weights * is_in_crop * torch.where(is_shown & (depths < 0), 1.0, 0.5),
        "in_view": torch.where(is_known & ~is_shown, 0.0, in_view),
        "visible": torch.where(is_known & (depths.abs() < _EDGE_MARGIN), torch.nan, visible),
        "yaw": torch.where(is_mirrored, -people["yaw"], people["yaw"]),
        "is_covered": depths > 0,
    }

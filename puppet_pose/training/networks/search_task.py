"""Batches, losses and validation of the search network."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from puppet_pose.training.networks.augmentation import degrade_images
from puppet_pose.training.networks.body_geometry import HEAD_DISTANCE
from puppet_pose.training.networks.image_store import make_transforms, to_image_points
from puppet_pose.training.networks.model import SEARCH_STRIDE, SEARCH_TORSO
from puppet_pose.training.networks.occluders import (
    compute_point_depths,
    draw_shapes,
    sample_obstacles,
)
from puppet_pose.training.networks.person_crops import measure_crop_bodies, sample_stretches
from puppet_pose.training.networks.tensors import (
    IS_GPU,
    Batch,
    disable_gradients,
    make_pixel_grid,
    sample_angles,
    sample_flags,
    sample_indices,
    sample_normal,
    sample_uniform,
)
from puppet_pose.training.networks.training_set import TrainingSet

_SEARCH_SIDE = 320
"""The longer side of a whole scene, in input pixels."""
_CELL_CENTER = (SEARCH_STRIDE - 1) / 2
_MIN_TORSO, _VALIDATION_TORSO = 8.0, 16.0
"""Input pixels. Smaller people are neither positive nor negative."""


def _compute_sigmas(torsos: Tensor) -> Tensor:
    """Return the width of each person's target peak, in cells."""
    return (0.17 * torsos / SEARCH_STRIDE).clamp(0.7, 3.0)


@disable_gradients
def find_necks(
    network: nn.Module, data: TrainingSet, indices: Tensor, min_score: float, angle: float = 0.0
) -> Tensor:
    """Return rows of image index, neck x, neck y, torso, roll and score, for whole images."""
    rows, center = [], (_SEARCH_SIDE - 1) / 2
    for batch in indices.split(128 if IS_GPU else 2):
        sizes = data.store.sizes[batch]
        pixel_sizes = sizes.amax(1) / _SEARCH_SIDE
        angles = torch.full_like(pixel_sizes, angle)
        transforms = make_transforms(sizes / 2, (center, center), pixel_sizes, angles)
        with torch.compiler.set_stance("force_eager"):
            images, is_inside = data.store.crop_images(batch, transforms, (_SEARCH_SIDE,) * 2)
            cells = network.eval()(images * is_inside)
        scores = cells[:, 0].sigmoid()
        is_peak = (scores == functional.max_pool2d(scores, 3, 1, 1)) & (scores > min_score)
        example, row, column = is_peak.nonzero().T
        logit, x, y, log_torso, down_x, down_y = cells[example, :, row, column].T
        necks = torch.stack([column + x, row + y], -1) * SEARCH_STRIDE + _CELL_CENTER
        necks = to_image_points(transforms[example], necks[:, None])[:, 0]
        torsos = SEARCH_TORSO * log_torso.exp() * pixel_sizes[example]
        rolls = torch.atan2(-down_x, down_y) + angle
        rows.append(torch.column_stack([batch[example], necks, torsos, rolls, logit.sigmoid()]))
    return torch.cat(rows)


class SearchTask:
    """Scenes at any roll angle, in which each neck is a Gaussian peak."""

    size_count = 1

    def __init__(self, data: TrainingSet, batch_size: int) -> None:
        self._data, self._batch_size = data, batch_size
        self._side = 256 if IS_GPU else 192
        self._zooms = data.get_set_values("scene_zoom")

    def _sample_transforms(self, indices: Tensor) -> Tensor:
        count, sizes = len(indices), self._data.store.sizes[indices]
        zooms = self._zooms[indices] * sample_normal(0.35, count).clamp(-0.9, 0.7).exp()
        pixel_sizes = sizes.amax(1) / (_SEARCH_SIDE * zooms)
        max_shifts = (sizes - self._side * pixel_sizes[:, None]).abs() / 2 + 0.08 * sizes
        centers = sizes / 2 + sample_uniform(-1, 1, count, 2) * max_shifts
        body = self._data.bodies[indices, 0]
        is_centered = sample_flags(0.4, count) & (body[:, 2] > 0)
        centers = centers.lerp(body[:, :2], 0.6 * is_centered[:, None])
        quarter_turns = sample_uniform(0, 4, count).floor() * sample_flags(0.8, count)
        tilts = sample_normal(0.13, count) + sample_angles(count) * sample_flags(0.15, count)
        angles, anchor = quarter_turns * math.pi / 2 + tilts, (self._side - 1) / 2
        stretches = sample_stretches(count)
        return make_transforms(centers, (anchor, anchor), pixel_sizes, angles, stretches)

    def make_batch(self, step_index: int) -> Batch:
        data, count, size = self._data, self._batch_size, (self._side, self._side)
        indices = sample_indices(data.scene_weights, count)
        transforms = self._sample_transforms(indices)
        bodies = data.bodies[indices]
        necks, spines = measure_crop_bodies(
            transforms, bodies[..., :2], bodies[..., 2], bodies[..., 3]
        )
        has_person, targets = bodies[:, :1, 2] > 0, sample_uniform(0, self._side, count, 2)
        obstacles = sample_obstacles(
            torch.where(has_person, necks[:, 0], targets),
            torch.where(has_person[:, 0], spines[:, 0].norm(dim=1).clamp(15, 90), 50),
            torch.atan2(-spines[:, 0, 0], spines[:, 0, 1]),
            targets,
        )
        images, is_inside = data.store.crop_images(indices, transforms, size)
        backgrounds = data.sample_textures(data.empty_scene_weights, count, size)
        images = torch.where(is_inside, images, backgrounds)
        images = degrade_images(draw_shapes(images, obstacles, backgrounds.roll(1, 0)))
        is_hidden = (compute_point_depths(obstacles, necks) > 0) & (
            compute_point_depths(obstacles, necks - HEAD_DISTANCE * spines) > 0
        )
        cell_counts = (self._side // SEARCH_STRIDE,) * 2
        cells = torch.stack(torch.broadcast_tensors(*make_pixel_grid(cell_counts)), -1)
        cell_centers = cells.view(1, -1, 2) * SEARCH_STRIDE + _CELL_CENTER
        may_be_person = data.is_in_ignore_box(indices, to_image_points(transforms, cell_centers), 0)
        is_cell_inside = is_inside[:, 0, 4::SEARCH_STRIDE, 4::SEARCH_STRIDE].flatten(1)
        may_be_person |= is_cell_inside & ~data.is_complete[indices, None]
        spines = spines * (bodies[..., 2:3] > 0)
        return {
            "images": images * (is_inside | sample_flags(0.6, count, 1, 1, 1)),
            **_make_targets(cell_centers, necks, spines, is_hidden, may_be_person),
        }

    def compute_losses(self, outputs: Tensor, batch: Batch) -> Batch:
        cells = outputs.float().flatten(2).transpose(1, 2)
        logits, peaks, torsos = cells[..., 0], batch["peaks"], batch["torsos"]
        sigmas = _compute_sigmas(torsos)
        weights = peaks**2 * (peaks > 0.2) * batch["has_target"] / sigmas**2
        total_weight = weights.sum().clamp(min=self._batch_size)
        # The quality focal loss of Li et al. (2020).
        focal = functional.binary_cross_entropy_with_logits(logits, peaks, reduction="none")
        focal = focal * (logits.sigmoid() - peaks).abs().clamp(min=1e-4) ** 1.5
        focal = focal * batch["has_target"] / torch.where(peaks > 0.05, sigmas.clamp(min=1), 1.0)
        errors = (cells[..., 1:] - batch["regression"]).abs() * weights[..., None]
        offset_errors = errors[..., :2].sum(-1) * SEARCH_STRIDE / torsos.clamp(min=20)
        return {
            "neck": 2 * focal.sum() / total_weight,
            "offset": 2 * offset_errors.sum() / total_weight,
            "scale": errors[..., 2].sum() / total_weight,
            "roll": 0.5 * errors[..., 3:].sum() / total_weight,
        }

    def validate_network(self, network: nn.Module) -> dict[str, float]:
        """Return the average precision of the necks in held-out scenes, at three roll angles."""
        data = self._data
        is_used = data.is_held_out & data.is_complete
        is_used &= data.get_set_values("scene_weight") > 1
        min_torsos = _VALIDATION_TORSO * data.store.sizes.amax(1, keepdim=True) / _SEARCH_SIDE
        is_required = (data.bodies[..., 2] > min_torsos) & is_used[:, None]
        if not is_required.any():
            return {}
        scores = {}
        for degrees in (0, 90, 180):
            rows = find_necks(network, data, is_used.nonzero()[:, 0], 0.05, math.radians(degrees))
            rows = rows[rows[:, 5].argsort(descending=True)]
            indices, bodies = rows[:, 0].long(), data.bodies[rows[:, 0].long()]
            distances = (bodies[..., :2] - rows[:, None, 1:3]).norm(dim=-1) / bodies[..., 2]
            distance, nearest = distances.nan_to_num(math.inf).min(1)
            is_ignored = data.is_in_ignore_box(indices, rows[:, None, 1:3], 0)[:, 0]
            is_false = (distance > 0.4) & ~is_ignored
            is_match = (distance <= 0.4) & is_required[indices, nearest]
            keys = torch.where(is_match, indices * bodies.shape[1] + nearest, -1)
            is_true = is_match & ~(keys[:, None] == keys).tril(-1).any(1)
            precisions = is_true.cumsum(0) / (is_true | is_false).cumsum(0).clamp(min=1)
            precision = precisions[is_true].sum() / is_required.sum()
            scores[f"precision_{degrees}"] = float(precision)
        return scores


def _make_targets(
    cell_centers: Tensor, necks: Tensor, spines: Tensor, is_hidden: Tensor, may_be_person: Tensor
) -> Batch:
    """Assign each cell to the person whose peak is highest there."""
    torsos = spines.norm(dim=-1)
    offsets = (necks[:, None] - cell_centers[:, :, None]) / SEARCH_STRIDE
    # This squared distance is 0 in the cell that contains the neck, so each peak reaches 1.
    outside_cell = (offsets.abs() - 0.5).clamp(min=0).square().sum(-1)
    distances = (outside_cell + (offsets.square().sum(-1) - 0.5).clamp(min=0)) / 2
    gaussians = (-0.5 * distances / _compute_sigmas(torsos)[:, None] ** 2).exp()
    peaks, owners = (gaussians * (torsos > 0)[:, None]).max(-1)
    torsos, pairs = torsos.gather(1, owners).clamp(min=1), owners[..., None].expand(-1, -1, 2)
    is_uncertain = ((torsos < _MIN_TORSO) | is_hidden.gather(1, owners)) & (peaks > 0.02)
    regression = [
        (necks.gather(1, pairs) - cell_centers) / SEARCH_STRIDE,
        (torsos / SEARCH_TORSO).log()[..., None],
        spines.gather(1, pairs) / torsos[..., None],
    ]
    return {
        "peaks": peaks,
        "torsos": torsos,
        "has_target": ~is_uncertain & (~may_be_person | (peaks > 0.005)),
        "regression": torch.cat(regression, -1),
    }

"""The losses and decoders that the teacher and the pose network share."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from puppet_pose.training.networks.model import YAW_BIN_COUNT
from puppet_pose.training.networks.tensors import DEVICE, make_pixel_grid

_YAW_CONCENTRATION = 8.0


def compute_weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def compute_heatmap_loss(heatmaps: Tensor, cells: Tensor, weights: Tensor, sigma: float) -> Tensor:
    """Return the divergence of `heatmaps` `(batch, 17, y, x)` from Gaussians at `cells`."""
    across, down = (
        (-0.5 * ((torch.arange(size, device=DEVICE) - center[..., None]) / sigma) ** 2).softmax(-1)
        for size, center in zip(heatmaps.shape[:1:-1], cells.unbind(-1), strict=True)
    )
    cross_entropy = -(((heatmaps + 1e-20).log() * across[:, :, None]).sum(-1) * down).sum(-1)
    return compute_weighted_mean(cross_entropy - math.log(2 * math.pi * math.e * sigma**2), weights)


def decode_heatmaps(heatmaps: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """Return each map's peak in cells `(batch, 17, 2)`, and the probability within `radius`."""
    rows, columns = heatmaps.shape[2:]
    x, y = make_pixel_grid((columns, rows))
    peaks = heatmaps.flatten(2).argmax(-1)[..., None, None]
    is_near = ((x - peaks % columns).abs() <= radius) & ((y - peaks // columns).abs() <= radius)
    mass, sum_x, sum_y = ((heatmaps * is_near * factor).sum((2, 3)) for factor in (1, x, y))
    return torch.stack([sum_x, sum_y], -1) / mass[..., None], mass


def compute_binary_loss(logits: Tensor, targets: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """Return the weighted mean cross-entropy over the `targets` that are not NaN."""
    losses = functional.binary_cross_entropy_with_logits(
        logits.float(), targets.nan_to_num(), reduction="none"
    )
    return compute_weighted_mean(losses, weights * ~targets.isnan())


def _get_yaw_bin_centers() -> Tensor:
    return torch.arange(YAW_BIN_COUNT, device=DEVICE) * (2 * math.pi / YAW_BIN_COUNT)


def compute_yaw_loss(logits: Tensor, yaws: Tensor) -> Tensor:
    """Return the cross-entropy against von Mises distributions at the `yaws` that are not NaN."""
    is_known, yaws = ~yaws.isnan(), yaws.nan_to_num()
    targets = (_YAW_CONCENTRATION * (yaws[:, None] - _get_yaw_bin_centers()).cos()).softmax(-1)
    losses = functional.cross_entropy(logits.float(), targets, reduction="none")
    # Photographs mostly show faces, so side and back views get more weight.
    return compute_weighted_mean(losses, is_known * (2 - yaws.cos().clamp(min=-0.5)))


def decode_yaw(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Return the circular mean in radians, and its resultant length from 0 to 1."""
    probabilities, centers = logits.float().softmax(-1), _get_yaw_bin_centers()
    x, y = (probabilities * centers.cos()).sum(-1), (probabilities * centers.sin()).sum(-1)
    return torch.atan2(y, x), torch.hypot(x, y)

"""The training device, and random tensors on it."""

import functools
import math
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor

IS_GPU: bool = torch.cuda.is_available()
DEVICE = "cuda" if IS_GPU else "cpu"

type Batch = dict[str, Tensor]


def compile_on_gpu[Function: Callable[..., Any]](function: Function) -> Function:
    """Return `function` with fused kernels on a GPU. Compilation gains nothing on a CPU."""
    return cast("Function", torch.compile(function, dynamic=False)) if IS_GPU else function


def disable_gradients[Function: Callable[..., Any]](function: Function) -> Function:
    """`torch.no_grad` as a decorator that keeps the signature for a type checker."""
    return cast("Function", torch.no_grad()(function))


def use_mixed_precision() -> Any:
    return torch.autocast(DEVICE, torch.bfloat16, enabled=IS_GPU)


def to_tensor(values: Any) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=DEVICE)


@functools.cache
def get_constant(*values: float) -> Tensor:
    """Return `values` on the device. A copy from the host in each step would stall the GPU."""
    return torch.tensor(values, device=DEVICE)


def sample_uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).uniform_(low, high)


def sample_normal(standard_deviation: float, *shape: int) -> Tensor:
    return torch.empty(shape, device=DEVICE).normal_(0, standard_deviation)


def sample_angles(*shape: int) -> Tensor:
    return sample_uniform(-math.pi, math.pi, *shape)


def sample_flags(probability: float, *shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE) < probability


def sample_indices(weights: Tensor, count: int) -> Tensor:
    """Return `count` indices drawn with replacement, in proportion to `weights`."""
    bounds = weights.double().cumsum(0)
    return torch.searchsorted(bounds, sample_uniform(1e-7, 1, count) * bounds[-1:])


def to_direction(angles: Tensor) -> Tensor:
    """Return the unit vectors `(..., 2)` from the neck to the hips for roll `angles`."""
    return torch.stack([-angles.sin(), angles.cos()], -1)


def make_pixel_grid(size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Return x `(1, 1, width)` and y `(1, height, 1)` for `size`, the width and height."""
    x, y = (torch.arange(side, device=DEVICE, dtype=torch.float32) for side in size)
    return x.view(1, 1, -1), y.view(1, -1, 1)

"""The optimization loop of all three networks, with checkpoints."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import nn

from puppet_pose.training.networks.tensors import DEVICE, IS_GPU, Batch, use_mixed_precision

_WEIGHT_DECAY, _MAX_GRADIENT_NORM = 0.05, 3.0
_WARM_UP_FRACTION, _DECAY_FRACTION = 0.03, 0.75
_CHECKPOINT_COUNT = 10


class Task(Protocol):
    size_count: int
    """The first `size_count` steps cover all input sizes."""

    def make_batch(self, step_index: int) -> Batch:
        """Return `images` and the targets."""

    def compute_losses(self, outputs: Any, batch: Batch) -> Batch: ...

    def validate_network(self, network: nn.Module) -> dict[str, float]: ...


@dataclass(frozen=True)
class Duration:
    """Training ends at the first of the two limits. The learning rate decays toward it."""

    step_count: int
    seconds: float = math.inf


def compute_rate_factor(progress: float) -> float:
    """Return the learning rate factor: a linear rise, a plateau and a linear decay."""
    return max(0.005, min(progress / _WARM_UP_FRACTION, 1.0, (1 - progress) / _DECAY_FRACTION))


class Trainer:
    """Trains `network` with AdamW. `get_rate` maps a parameter's name to its learning rate."""

    def __init__(self, network: nn.Module, get_rate: Callable[[str], float]) -> None:
        self.network = network.to(DEVICE, memory_format=torch.channels_last)
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, values in network.named_parameters():
            if values.requires_grad_(get_rate(name) > 0).requires_grad:
                decay = _WEIGHT_DECAY if values.ndim > 1 else 0.0
                groups.setdefault((get_rate(name), decay), []).append(values)
        self._optimizer = torch.optim.AdamW(
            [
                {"params": parameters, "peak_rate": rate, "weight_decay": decay}
                for (rate, decay), parameters in groups.items()
            ],
            betas=(0.9, 0.99),
            fused=True,
        )
        self.step_index, self.progress = 0, 0.0

    def compute_gradients(self, task: Task, step_index: int) -> Batch:
        """Run the forward and backward passes on a new batch, and return its losses."""
        batch = task.make_batch(step_index)
        self.network.train(IS_GPU)  # The batches on a CPU are too small for batch statistics.
        with use_mixed_precision():
            outputs = self.network(batch["images"].contiguous(memory_format=torch.channels_last))
        losses = task.compute_losses(outputs, batch)
        self._optimizer.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        return losses

    def train_network(self, task: Task, duration: Duration, checkpoint_path: Path) -> None:
        """Train until `duration` ends. If `checkpoint_path` exists, continue from it."""
        if checkpoint_path.exists():
            self._load_checkpoint(checkpoint_path)
        if IS_GPU:  # Compile for each input size before the clock starts.
            for step_index in range(task.size_count):
                self.compute_gradients(task, step_index)
        last_time = time.monotonic()
        while self.progress < 1 - 1e-9:
            losses = self.compute_gradients(task, self.step_index)
            nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM)
            for group in self._optimizer.param_groups:
                group["lr"] = group["peak_rate"] * compute_rate_factor(self.progress)
            self._optimizer.step()
            elapsed_time, last_time = time.monotonic() - last_time, time.monotonic()
            checkpoint_index = self._count_checkpoints()
            self.step_index += 1
            increment = max(1 / duration.step_count, elapsed_time / duration.seconds)
            self.progress = min(1.0, self.progress + increment)
            if self._count_checkpoints() > checkpoint_index:
                self._save_checkpoint(checkpoint_path)
                self._print_scores(task, losses)

    def _count_checkpoints(self) -> int:
        return int((self.progress + 1e-9) * _CHECKPOINT_COUNT)

    def _print_scores(self, task: Task, losses: Batch) -> None:
        with torch.compiler.set_stance("force_eager"):
            scores = task.validate_network(self.network)
        values = {f"{name}_loss": loss.item() for name, loss in losses.items()} | scores
        text = ", ".join(f"{name} {value:.3f}" for name, value in values.items())
        print(f"Step {self.step_index} ({self.progress:.0%}): {text}", file=sys.stderr, flush=True)

    def _save_checkpoint(self, path: Path) -> None:
        state = {
            "network": self.network.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "step_index": self.step_index,
            "progress": self.progress,
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(state, path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)

    def _load_checkpoint(self, path: Path) -> None:
        state = torch.load(path, map_location=DEVICE, weights_only=True)
        self.network.load_state_dict(state["network"])
        self._optimizer.load_state_dict(state["optimizer"])
        self.step_index, self.progress = state["step_index"], state["progress"]
        # A resumed run must not repeat the batches of its first steps.
        torch.manual_seed(torch.initial_seed() + self.step_index)

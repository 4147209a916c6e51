"""Fits a mixture's templates, biases and springs together, by stochastic gradient ascent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from puppet_pose.arrays import Floats, Indices, Points
from puppet_pose.detectors.fmp.features import MIRRORED_CHANNELS
from puppet_pose.detectors.fmp.mixture import PartMixture
from puppet_pose.detectors.fmp.parts import PartNode, compute_part_positions, get_parent_indices
from puppet_pose.image.hog import pixels_to_cells
from puppet_pose.models.loader import Model
from puppet_pose.progress import show_progress
from puppet_pose.training.fmp_likelihood import GradientAccumulator
from puppet_pose.training.fmp_types import TypeClusters

TEMPLATE_SIZE = 5
BATCH_SIZE = 16
_LEARNING_RATES = {"templates": 0.02, "biases": 0.03, "anchors": 0.005, "log_stiffness": 0.01}
_ADAM_BETA1, _ADAM_BETA2 = 0.9, 0.99
_ROUNDING_VARIANCE = 1 / 6
"""The variance that rounding both ends of a spring to cells adds to its length."""


@dataclass(frozen=True, eq=False)
class TrainingTask:
    """Examples for one tree, whose nodes are the first nodes of the tree being fitted."""

    nodes: Sequence[PartNode]
    sample_example: Callable[[], tuple[Floats, Points]]
    """Returns features of a constant shape, and the `(15, 2)` keypoints in their image."""
    root_prior: Floats | float = 0.0


def fit_mixture(
    tasks: Sequence[TrainingTask],
    bodies: Points,
    rng: np.random.Generator,
    *,
    step_count: int,
    weight_decay: float,
) -> Model:
    """Return the model of the largest tree in `tasks`. Consecutive steps alternate the tasks.

    `bodies` are `(n, 15, 2)` keypoints, from which the types and springs are initialized.
    `weight_decay` is the weight of half the templates' squared norm, per example.
    """
    nodes = max((task.nodes for task in tasks), key=len)
    positions = pixels_to_cells(compute_part_positions(nodes, bodies))
    clusters = TypeClusters(nodes, positions, rng)
    mean = np.mean(
        [tasks[0].sample_example()[0].mean(axis=(0, 1)) for _ in range(4 * BATCH_SIZE)], axis=0
    )
    mean = (mean + mean[MIRRORED_CHANNELS[: len(mean)]]) / 2
    parameters = _initialize_parameters(nodes, positions, clusters)
    parameters["templates"] = np.zeros(
        (len(clusters.mirrored_types), TEMPLATE_SIZE, TEMPLATE_SIZE, len(mean)), np.float32
    )
    parameters = _symmetrize_parameters(parameters, clusters.mirrored_types)

    def get_model() -> Model:
        arrays = {name: parameters[name] for name in ("templates", "biases", "anchors")}
        return arrays | {"mean": mean, "stiffness": np.exp(parameters["log_stiffness"])}

    # Adam (Kingma and Ba), with a learning rate that decays linearly to zero.
    first_moments = {name: np.zeros_like(value) for name, value in parameters.items()}
    second_moments = {name: np.zeros_like(value) for name, value in parameters.items()}
    for step in show_progress(range(1, step_count + 1), "Steps", total=step_count):
        gradients = _compute_batch_gradients(get_model(), tasks[step % len(tasks)], nodes, clusters)
        gradients["templates"] -= weight_decay * parameters["templates"]
        step_scale = (
            (1 - step / step_count) * (1 - _ADAM_BETA2**step) ** 0.5 / (1 - _ADAM_BETA1**step)
        )
        for name, gradient in _symmetrize_parameters(gradients, clusters.mirrored_types).items():
            first_moments[name] += (1 - _ADAM_BETA1) * (gradient - first_moments[name])
            second_moments[name] += (1 - _ADAM_BETA2) * (gradient**2 - second_moments[name])
            parameters[name] += (
                step_scale
                * _LEARNING_RATES[name]
                * first_moments[name]
                / (np.sqrt(second_moments[name]) + 1e-4)
            )
    return get_model() | {"templates": parameters["templates"].astype(np.float16)}


def _assign_labels(nodes: Sequence[PartNode], positions: Points, clusters: TypeClusters) -> Indices:
    """Return each node's type, or -1 if the node or one of its ancestors is unlabelled."""
    labels = np.where(np.isfinite(positions[..., 0]), clusters.assign_types(positions), -1)
    for part, parent in list(enumerate(get_parent_indices(nodes)))[1:]:
        labels[labels[:, parent] < 0, part] = -1
    return labels


def _initialize_parameters(
    nodes: Sequence[PartNode], positions: Points, clusters: TypeClusters
) -> Model:
    """Return the biases and springs estimated from the statistics of the labels."""
    labels = _assign_labels(nodes, positions, clusters)
    type_count = len(clusters.mirrored_types)
    biases = np.zeros((type_count, type_count), np.float32)
    anchors, log_stiffness = np.zeros((2, type_count, 2), np.float32)
    for part, parent in list(enumerate(get_parent_indices(nodes)))[1:]:
        for type_index in np.unique(labels[labels[:, part] >= 0, part]):
            is_member = labels[:, part] == type_index
            offsets = positions[is_member, part] - positions[is_member, parent]
            anchors[type_index] = offsets.mean(axis=0)
            log_stiffness[type_index] = -np.log(2 * (offsets.var(axis=0) + _ROUNDING_VARIANCE))
            for parent_type in np.unique(labels[labels[:, parent] >= 0, parent]):
                has_parent_type = labels[:, parent] == parent_type
                biases[parent_type, type_index] = np.log(
                    (is_member[has_parent_type].sum() + 0.1) / has_parent_type.sum()
                )
    return {"biases": biases, "anchors": anchors, "log_stiffness": log_stiffness}


def _compute_batch_gradients(
    model: Model, task: TrainingTask, nodes: Sequence[PartNode], clusters: TypeClusters
) -> Model:
    """Return the mean gradient over a batch, with zeros for the parts that `task` lacks."""
    features, bodies = zip(*(task.sample_example() for _ in range(BATCH_SIZE)), strict=True)
    rows, columns = features[0].shape[:2]
    positions = pixels_to_cells(compute_part_positions(nodes, np.array(bodies)))
    cells = np.rint(np.nan_to_num(positions)).astype(int)
    is_off_grid = ((cells < 0) | (cells >= (columns, rows))).any(axis=-1, keepdims=True)
    labels = _assign_labels(nodes, np.where(is_off_grid, np.nan, positions), clusters)[
        :, : len(task.nodes)
    ]
    accumulator = GradientAccumulator(PartMixture.from_model(task.nodes, model), rows, columns)
    for example, label, cell in zip(features, labels, cells, strict=True):
        accumulator.add_example(example, task.root_prior, label, cell)
    anchors, log_stiffness = accumulator.compute_spring_gradients()
    sums = {
        "templates": (accumulator.templates, model["templates"]),
        "biases": (accumulator.biases, model["biases"]),
        "anchors": (anchors, model["anchors"]),
        "log_stiffness": (log_stiffness, model["stiffness"]),
    }
    return {
        name: np.pad(
            total / BATCH_SIZE, [(0, n) for n in np.subtract(parameter.shape, total.shape)]
        )
        for name, (total, parameter) in sums.items()
    }


def _symmetrize_parameters(parameters: Model, mirrored_types: Indices) -> Model:
    """Return the mean of `parameters` and their mirror image, so both sides share examples."""
    channels = MIRRORED_CHANNELS[: parameters["templates"].shape[-1]]
    mirrored = {
        "templates": parameters["templates"][mirrored_types, :, ::-1][..., channels],
        "biases": parameters["biases"][np.ix_(mirrored_types, mirrored_types)],
        "anchors": parameters["anchors"][mirrored_types] * np.array([-1, 1], np.float32),
        "log_stiffness": parameters["log_stiffness"][mirrored_types],
    }
    return {name: (value + mirrored[name]) / 2 for name, value in parameters.items()}

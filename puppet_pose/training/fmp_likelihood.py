"""The gradient of a labelled pose's log probability, with scores as unnormalized log probabilities.

It is the labelled pose's feature counts minus their expectation over all poses. The expectation
comes from sum-product inference on the tree on which the detector runs max-product.
"""

import numpy as np

from puppet_pose.arrays import Floats, Indices
from puppet_pose.detectors.fmp.mixture import PartMixture

_MIN_MESSAGE = np.float32(1e-25)
_MIN_CELL_PROBABILITY = 2e-3
"""Cells whose total absolute residual is below this are omitted from the template gradients."""


class GradientAccumulator:
    """Sums the gradient over examples whose grids have one shape."""

    def __init__(self, mixture: PartMixture, rows: int, columns: int) -> None:
        self._mixture = mixture
        self._shape = (rows, columns)
        self._bias_factors = np.exp(mixture.biases)
        self._offsets = [
            np.arange(n, dtype=np.float32) - np.arange(n, dtype=np.float32)[:, None]
            for n in (columns, rows)
        ]
        energies = (
            mixture.stiffness[:, axis, None, None]
            * (offsets - mixture.anchors[:, axis, None, None]) ** 2
            for axis, offsets in enumerate(self._offsets)
        )
        # Each is (types, parent's cell, child's cell) along one axis.
        self._kernels = [np.exp(-np.minimum(energy, 30)) * (energy < 30) for energy in energies]
        self._expected_pair_counts = [np.zeros_like(kernel) for kernel in self._kernels]
        self.templates = np.zeros_like(mixture.templates)
        self.biases = np.zeros_like(mixture.biases)
        self._labelled_pair_counts = [np.zeros_like(kernel) for kernel in self._kernels]

    def add_example(
        self, features: Floats, root_prior: Floats | float, types: Indices, cells: Indices
    ) -> None:
        """Add one example: each part's type and `(parts, 2)` cell, and the root's log prior.

        A part of type -1 is unlabelled and is removed from the tree. Its descendants must be -1.
        """
        mixture = self._mixture
        windows = mixture.extract_windows(features)
        responses = mixture.templates.reshape(len(mixture.templates), -1) @ windows.T
        responses = responses.reshape(-1, *self._shape)
        responses[mixture.types[0]] += root_prior
        parts = np.flatnonzero(types >= 0)
        residuals = -self._run_sum_product(responses, parts.tolist())
        residuals[types[parts], cells[parts, 1], cells[parts, 0]] += 1
        residuals = residuals.reshape(len(residuals), -1)
        active_cells = np.flatnonzero(np.abs(residuals).sum(axis=0) > _MIN_CELL_PROBABILITY)
        self.templates += (residuals[:, active_cells] @ windows[active_cells]).reshape(
            self.templates.shape
        )

        children = parts[1:]
        parents = np.array(mixture.parents)[children]
        self.biases[types[parents], types[children]] += 1
        for axis, pair_counts in enumerate(self._labelled_pair_counts):
            pair_counts[types[children], cells[parents, axis], cells[children, axis]] += 1

    def compute_spring_gradients(self) -> tuple[Floats, Floats]:
        """Return the gradients of the anchors and of the stiffnesses' logarithms."""
        anchors, log_stiffness = np.zeros((2, *self._mixture.anchors.shape), np.float32)
        for axis, offsets in enumerate(self._offsets):
            residuals = (
                self._labelled_pair_counts[axis]
                - self._expected_pair_counts[axis] * self._kernels[axis]
            )
            displacement = offsets - self._mixture.anchors[:, axis, None, None]
            anchors[:, axis] = 2 * (residuals * displacement).sum(axis=(1, 2))
            log_stiffness[:, axis] = -(residuals * displacement**2).sum(axis=(1, 2))
        return anchors * self._mixture.stiffness, log_stiffness * self._mixture.stiffness

    def _run_sum_product(self, responses: Floats, parts: list[int]) -> Floats:
        """Return every state's marginal, and accumulate the expected bias and spring counts."""
        mixture = self._mixture
        x_kernels, y_kernels = self._kernels
        subtree_beliefs = {}
        for part in parts:
            scores = responses[mixture.types[part]]
            subtree_beliefs[part] = np.exp(scores - scores.max())
        upward_pass = {}
        for part in parts[:0:-1]:
            parent = mixture.parents[part]
            child_types, parent_types = mixture.types[part], mixture.types[parent]
            subtree_beliefs[part] /= subtree_beliefs[part].max()
            x_filtered = subtree_beliefs[part] @ x_kernels[child_types].transpose(0, 2, 1)
            filtered = (y_kernels[child_types] @ x_filtered).reshape(len(x_filtered), -1)
            message = self._bias_factors[parent_types, child_types] @ filtered + _MIN_MESSAGE
            subtree_beliefs[parent] *= message.reshape(-1, *self._shape) / message.max()
            upward_pass[part] = x_filtered, filtered, message

        marginals = np.zeros_like(responses)
        marginals[mixture.types[0]] = subtree_beliefs[0] / subtree_beliefs[0].sum()
        for part in parts[1:]:
            child_types, parent_types = mixture.types[part], mixture.types[mixture.parents[part]]
            x_filtered, filtered, message = upward_pass[part]
            outside_beliefs = marginals[parent_types].reshape(message.shape) / message
            self.biases[parent_types, child_types] -= self._bias_factors[
                parent_types, child_types
            ] * (outside_beliefs @ filtered.T)
            outside_beliefs = (
                self._bias_factors[parent_types, child_types].T @ outside_beliefs
            ).reshape(-1, *self._shape)
            y_filtered = y_kernels[child_types].transpose(0, 2, 1) @ outside_beliefs
            marginals[child_types] = subtree_beliefs[part] * (y_filtered @ x_kernels[child_types])
            self._expected_pair_counts[0][child_types] += (
                y_filtered.transpose(0, 2, 1) @ subtree_beliefs[part]
            )
            self._expected_pair_counts[1][child_types] += outside_beliefs @ x_filtered.transpose(
                0, 2, 1
            )
        return marginals

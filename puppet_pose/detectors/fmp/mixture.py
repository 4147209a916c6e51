"""A flexible mixture of parts (Yang and Ramanan): templates in a tree, joined by springs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from puppet_pose.arrays import Floats
from puppet_pose.detectors.fmp.parts import PartNode, get_parent_indices
from puppet_pose.models.loader import Model


@dataclass(frozen=True, kw_only=True, eq=False)
class PartMixture:
    """The types of all parts share one index, which is the first axis of the arrays.

    A pose assigns a type and a cell to each part. Its score is the sum of its template responses
    and of the biases between parent and child types, minus the energy of each child's spring.
    """

    parents: tuple[int, ...]
    """Parents come before their children; the root is first, with -1."""
    types: tuple[slice, ...]
    """The range of type indices of each part."""
    mean: Floats
    """`(channels,)`, subtracted from the features before the templates are applied."""
    templates: Floats
    """`(types, side, side, channels)`"""
    biases: Floats
    """`(types, types)`: the parent's type, then the child's."""
    anchors: Floats
    """`(types, 2)`: the offset from the parent at which the spring has zero energy, in cells."""
    stiffness: Floats
    """`(types, 2)`: the energy per squared cell of displacement, along x and y."""

    @classmethod
    def from_model(cls, nodes: Sequence[PartNode], model: Model) -> Self:
        """Return the sub-model for `nodes`, which must be the first nodes of the trained tree."""
        types = compute_type_slices(nodes)
        type_count = types[-1].stop
        return cls(
            parents=get_parent_indices(nodes),
            types=types,
            mean=model["mean"],
            templates=np.asarray(model["templates"][:type_count], np.float32),
            biases=model["biases"][:type_count, :type_count],
            anchors=model["anchors"][:type_count],
            stiffness=model["stiffness"][:type_count],
        )

    def extract_windows(self, features: Floats) -> Floats:
        """Return the features under a template at each cell, `(cells, side * side * channels)`."""
        shape = self.templates.shape[1:]
        margin = (shape[0] // 2,) * 2
        padded = np.pad(features - self.mean, (margin, margin, (0, 0)))
        return sliding_window_view(padded, shape).reshape(-1, self.templates[0].size)

    def compute_responses(self, features: Floats) -> Floats:
        """Return every template's response at every cell, `(types, rows, columns)`."""
        responses: Floats = (
            self.templates.reshape(len(self.templates), -1) @ self.extract_windows(features).T
        )
        return responses.reshape(-1, *features.shape[:2])


def compute_type_slices(nodes: Sequence[PartNode]) -> tuple[slice, ...]:
    """Return the range of type indices of each of `nodes`."""
    boundaries = accumulate((node.type_count for node in nodes), initial=0)
    return tuple(slice(start, stop) for start, stop in pairwise(boundaries))

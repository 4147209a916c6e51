"""Exact max-product inference on the tree, and its N best poses (Park and Ramanan)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.detectors.fmp.distance import (
    INFEASIBLE_SCORE,
    compute_distance_transform,
    compute_spring_scores,
)
from puppet_pose.detectors.fmp.mixture import PartMixture


class PartState(NamedTuple):
    """A part's cell, and its type as an index among that part's own types."""

    type_index: int
    row: int
    column: int


class TreeInference:
    """Max-product inference on a mixture, from template responses `(types, rows, columns)`."""

    def __init__(self, mixture: PartMixture, responses: Floats) -> None:
        self._mixture = mixture
        self._subtree_scores = [responses[types].copy() for types in mixture.types]
        self._messages: dict[int, Floats] = {}
        self._best_child_cache: dict[tuple[int, PartState], PartState] = {}
        self._rows, self._columns = (np.arange(n, dtype=np.float32) for n in responses.shape[1:])
        for part in range(len(mixture.parents) - 1, 0, -1):
            types = mixture.types[part]
            transformed = compute_distance_transform(
                self._subtree_scores[part], mixture.anchors[types], mixture.stiffness[types]
            )
            self._messages[part] = _maximize_over_types(self._get_biases(part), transformed)
            self._subtree_scores[mixture.parents[part]] += self._messages[part]

    @property
    def root_scores(self) -> Floats:
        """`(types, rows, columns)`: the score of the best pose with the root in each state."""
        return self._subtree_scores[0]

    @cached_property
    def max_marginals(self) -> list[Floats]:
        """The same as `root_scores`, for every part."""
        mixture = self._mixture
        marginals = [self.root_scores]
        for part in range(1, len(mixture.parents)):
            types = mixture.types[part]
            outside_scores: Floats = marginals[mixture.parents[part]] - self._messages[part]
            outside_scores = _maximize_over_types(self._get_biases(part).T, outside_scores)
            transformed = compute_distance_transform(
                outside_scores, -mixture.anchors[types], mixture.stiffness[types]
            )
            marginals.append(self._subtree_scores[part] + transformed)
        return marginals

    def backtrack_from_part(self, part: int, state: PartState) -> list[PartState]:
        """Return every part's state in the best pose that has `part` in `state`."""
        parents = self._mixture.parents
        states = {part: state}
        while part > 0:
            states[parents[part]] = self._find_best_parent(part, states[part])
            part = parents[part]
        for child, parent in enumerate(parents):
            if child not in states:
                states[child] = self._find_best_child(child, states[parent])
        return [states[part] for part in range(len(parents))]

    def backtrack_from_root(self, row: int, column: int) -> list[PartState]:
        """Return the best pose whose root is in that cell. It needs no max-marginals."""
        type_index = int(self.root_scores[:, row, column].argmax())
        return self.backtrack_from_part(0, PartState(type_index, row, column))

    def find_best_poses(
        self, parts: Sequence[int], *, max_count: int, radius: float
    ) -> list[tuple[float, Points]]:
        """Return up to `max_count` poses, best first, each a score and `(parts, 2)` cells (x, y).

        Each is the best pose with one of `parts` at a local maximum of its max-marginals, more
        than `radius` cells from that part's position in every earlier pose.
        """
        remaining_scores = keep_local_maxima(
            np.stack([self.max_marginals[part].max(axis=0) for part in parts])
        )
        poses: list[tuple[float, Points]] = []
        while len(poses) < max_count and remaining_scores.max() > INFEASIBLE_SCORE / 2:
            index, row, column = _find_best_state(remaining_scores)
            type_index = int(self.max_marginals[parts[index]][:, row, column].argmax())
            cells = get_cells(
                self.backtrack_from_part(parts[index], PartState(type_index, row, column))
            )
            poses.append((float(remaining_scores[index, row, column]), cells))
            suppress_neighborhood(remaining_scores, cells[list(parts)], radius)
        return poses

    def _get_biases(self, part: int) -> Floats:
        types = self._mixture.types
        return self._mixture.biases[types[self._mixture.parents[part]], types[part]]

    def _find_best_child(self, part: int, parent: PartState) -> PartState:
        if (part, parent) not in self._best_child_cache:
            types = self._mixture.types[part]
            spring_scores = self._compute_spring_maps(
                types, self._columns - parent.column, self._rows - parent.row
            )
            scores = (
                self._subtree_scores[part]
                + spring_scores
                + self._get_biases(part)[parent.type_index, :, None, None]
            )
            self._best_child_cache[part, parent] = _find_best_state(scores)
        return self._best_child_cache[part, parent]

    def _find_best_parent(self, part: int, child: PartState) -> PartState:
        type_index = self._mixture.types[part].start + child.type_index
        offsets = child.column - self._columns, child.row - self._rows
        outside_scores = self.max_marginals[self._mixture.parents[part]] - self._messages[part]
        spring_scores = self._compute_spring_maps(slice(type_index, type_index + 1), *offsets)
        return _find_best_state(
            outside_scores + spring_scores + self._get_biases(part)[:, child.type_index, None, None]
        )

    def _compute_spring_maps(self, types: slice, x_offsets: Floats, y_offsets: Floats) -> Floats:
        anchors, stiffness = self._mixture.anchors[types], self._mixture.stiffness[types]
        x_scores = compute_spring_scores(x_offsets, anchors[:, :1], stiffness[:, :1])
        y_scores = compute_spring_scores(y_offsets, anchors[:, 1:], stiffness[:, 1:])
        return y_scores[:, :, None] + x_scores[:, None, :]


def get_cells(states: Sequence[PartState]) -> Points:
    """Return the states' cells as `(parts, 2)`, x then y."""
    return np.array([(state.column, state.row) for state in states], dtype=float)


def suppress_neighborhood(scores: Floats, centers: Points, radius: float) -> None:
    """Set the cells within `radius` of each map's center to `INFEASIBLE_SCORE`, in place."""
    x_offsets = np.arange(scores.shape[2]) - centers[:, 0, None, None]
    y_offsets = np.arange(scores.shape[1])[:, None] - centers[:, 1, None, None]
    scores[x_offsets**2 + y_offsets**2 <= radius**2] = INFEASIBLE_SCORE


def keep_local_maxima(scores: Floats) -> Floats:
    """Return `(maps, rows, columns)` `scores` after 3 by 3 non-maximum suppression."""
    neighborhood_maxima = np.stack(
        [cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in scores]
    )
    return np.where(scores < neighborhood_maxima, np.float32(INFEASIBLE_SCORE), scores)


def find_strongest_peaks(scores: Floats, *, max_count: int, radius: float) -> Floats:
    """Return each map's highest local maxima, over `radius` apart, as `(maps, max_count, 3)`.

    The columns are x, y and the score, which is `INFEASIBLE_SCORE` if a map has no more maxima.
    """
    scores = keep_local_maxima(scores)
    flat_scores = scores.reshape(len(scores), -1)
    peaks = np.empty((len(scores), max_count, 3))
    for rank in range(max_count):
        rows, columns = np.divmod(flat_scores.argmax(axis=1), scores.shape[2])
        peaks[:, rank] = np.column_stack([columns, rows, flat_scores.max(axis=1)])
        suppress_neighborhood(scores, peaks[:, rank], radius)
    return peaks


def _maximize_over_types(biases: Floats, scores: Floats) -> Floats:
    """Return, for each row i of `biases`, the maximum over j of `biases[i, j] + scores[j]`."""
    best: Floats = (biases[:, :, None] + scores.reshape(len(scores), -1)).max(axis=1)
    return best.reshape(-1, *scores.shape[1:])


def _find_best_state(scores: Floats) -> PartState:
    return PartState(*map(int, np.unravel_index(scores.argmax(), scores.shape)))

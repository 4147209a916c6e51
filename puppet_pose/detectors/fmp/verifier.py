"""A person classifier. The pose tree is trained only to locate parts, not to reject clutter."""

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.models.loader import Model

_ROWS_ABOVE, _ROWS_BELOW, _HALF_WIDTH = 7, 9, 6
"""The extent of the descriptor around the neck, in cells."""


def extract_descriptor(features: Floats, neck: Points) -> Floats:
    """Return the `features` around `neck`, which is in cells, average-pooled 2 by 2."""
    column, row = np.ceil(neck).astype(int)
    rows = np.arange(row - _ROWS_ABOVE, row + _ROWS_BELOW)
    columns = np.arange(column - _HALF_WIDTH, column + _HALF_WIDTH)
    cells = features.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    pooled: Floats = cells.reshape(len(rows) // 2, 2, _HALF_WIDTH, 2, -1).mean(axis=(1, 3))
    return pooled


def score_descriptor(model: Model, descriptor: Floats) -> float:
    """Return an uncalibrated person score, from a perceptron with one hidden layer."""
    hidden = np.maximum(descriptor.ravel() @ model["weights"] + model["biases"], 0)
    return float(hidden @ model["votes"])

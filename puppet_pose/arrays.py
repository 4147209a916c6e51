"""Array type aliases, and the array operations that several packages share."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Points = Floats
"""Coordinates along the last axis: x, then y. Pixel centers are at integer coordinates."""
type Flags = NDArray[np.bool_]
type Indices = NDArray[np.integer[Any]]
type Image = NDArray[Any]
"""`(rows, columns)` or `(rows, columns, channels)`, as in OpenCV."""
type ComplexPoints = NDArray[np.complexfloating[Any, Any]]
"""Points as x + iy, so that a rotation is one product and a distance is one `abs`."""

_MIN_PROBABILITY = 1e-4


def to_complex(points: Points) -> ComplexPoints:
    """Convert `(..., n)` points to `(...)` complex points, using the first two columns."""
    converted: ComplexPoints = points[..., 0] + 1j * points[..., 1]
    return converted


def to_points(points: ComplexPoints) -> Points:
    """Convert `(...)` complex points to a new `(..., 2)` array."""
    return np.array(points, dtype=np.complex128, order="C")[..., None].view(np.float64)


def normalize_vectors(vectors: ComplexPoints) -> ComplexPoints:
    """Return unit vectors. A zero vector becomes the image's y axis."""
    nonzero = vectors + 1e-9j
    unit_vectors: ComplexPoints = nonzero / np.abs(nonzero)
    return unit_vectors


def mean_last_axis(values: NDArray[Any]) -> NDArray[Any]:
    """Return the mean over the last axis. On a short axis this is faster than `mean`."""
    mean: NDArray[Any] = values @ np.full(values.shape[-1], 1 / values.shape[-1], values.dtype)
    return mean


def sigmoid(logits: Floats) -> Floats:
    """Convert log-odds to probabilities."""
    probabilities: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return probabilities


def to_logit(probability: float) -> float:
    """Convert a probability to log-odds, which are finite for 0 and 1 too."""
    clipped = min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)
    return math.log(clipped / (1 - clipped))


def predict_probability(features: Floats, coefficients: Floats) -> Floats:
    """Evaluate a logistic regression on `(..., n)` features. The last coefficient is the bias."""
    return sigmoid((features * coefficients[..., :-1]).sum(axis=-1) + coefficients[..., -1])

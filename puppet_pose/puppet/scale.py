"""The body scale, estimated from lengths that change little with pose (Ma et al., Eq. 6)."""

import math

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats
from puppet_pose.models.loader import load_model
from puppet_pose.puppet.topology import get_shoulder_vector, get_spine_vector
from puppet_pose.skeleton import Joint

MIN_BODY_SCALE = 5.0
"""Tuned: the smallest body scale that can be tracked, in pixels."""
_SCALE_TIME_CONSTANT = 0.3
"""Tuned: of the scale's low-pass filter, in seconds."""
_MIN_SHOULDER_WIDTH = 1.1
"""Tuned: a smaller shoulder width, in neck-to-face distances, is foreshortened."""


def compute_collar_size(bodies: ComplexPoints) -> Floats:
    """Return d_c: the sum of the distances from the neck to the face and to each shoulder."""
    endpoints = bodies.take([Joint.FACE, Joint.RIGHT_SHOULDER, Joint.LEFT_SHOULDER], axis=-1)
    size: Floats = np.abs(endpoints - bodies[..., Joint.NECK, None]).sum(axis=-1)
    return size


def measure_scale(body: ComplexPoints, *, belly_weight: float) -> tuple[float, float]:
    """Return the body scale in pixels, and the reliability of that measurement from 0 to 1.

    It is a weighted mean of two estimates. d_c is foreshortened in a side view and the spine in a
    forward bend, so the smaller estimate has less weight. `belly_weight` is the belly's confidence.
    """
    collar_slope, spine_slope = load_model("puppet")["scale_slopes"].tolist()
    head_length = float(abs(body[Joint.FACE] - body[Joint.NECK]))
    shoulder_width = float(abs(get_shoulder_vector(body)))
    foreshortening = max(0.0, _MIN_SHOULDER_WIDTH * head_length - shoulder_width)
    collar_scale = collar_slope * (float(compute_collar_size(body)) + foreshortening) + 1e-6
    spine_scale = spine_slope * float(abs(get_spine_vector(body))) + 1e-6
    collar_weight = 0.5 * min(1.0, shoulder_width / (0.55 * collar_scale)) ** 2 + 0.05
    collar_weight *= min(1.0, collar_scale / spine_scale) ** (3 * belly_weight)
    spine_weight = belly_weight * min(1.0, spine_scale / collar_scale) ** 3
    total_weight = collar_weight + spine_weight
    scale = (collar_weight * collar_scale + spine_weight * spine_scale) / total_weight
    return scale, min(1.0, total_weight)


def update_scale(
    scale: float, body: ComplexPoints, belly_weight: float, elapsed_time: float
) -> float:
    """Return `scale` filtered toward the scale of `body`, in proportion to its reliability."""
    measured_scale, reliability = measure_scale(body, belly_weight=float(belly_weight))
    gain = reliability * (1 - math.exp(-elapsed_time / _SCALE_TIME_CONSTANT))
    return max(scale * math.pow(min(max(measured_scale / scale, 0.5), 2), gain), MIN_BODY_SCALE)

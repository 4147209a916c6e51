"""The body's yaw. Tian et al. assume that it equals the head's yaw; here the shoulders count."""

import math

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, normalize_vectors
from puppet_pose.orientation.yaw_filter import YAW_TIME_CONSTANT
from puppet_pose.puppet.topology import get_shoulder_vector, get_spine_vector
from puppet_pose.skeleton import Joint

_FRONTAL_SHOULDER_WIDTH = 0.56
"""Tuned: the shoulder width of a body that faces the camera, in body scales."""
MAX_SIDE_VIEW_FRONTALITY = 0.75
"""Tuned: a smaller absolute frontality is a side view."""
_PROFILE_FACE_OFFSET = 0.12
"""Tuned: the face's forward offset from the neck in a side view, in body scales."""


def compute_frontality(body: ComplexPoints, scale: float) -> float:
    """Return the cosine of the body's yaw: 1 in a front view and -1 in a back view."""
    shoulder_width = _compute_lateral_component(get_shoulder_vector(body), body)
    return max(-1.0, min(1.0, shoulder_width / (_FRONTAL_SHOULDER_WIDTH * scale)))


def _compute_lateral_component(vector: ComplexPoints, body: ComplexPoints) -> float:
    """Return the component of `vector` perpendicular to the spine, positive to image right."""
    return complex(vector * normalize_vectors(get_spine_vector(body)).conj() * 1j).real


class BodyYawEstimator:
    """The shoulder width gives the magnitude of the yaw, and the head gives its sign."""

    def __init__(self) -> None:
        self._frontality = 1.0
        self._direction = 0.0

    def update_yaw(
        self, body: ComplexPoints, scale: float, head_probabilities: Floats, elapsed_time: float
    ) -> None:
        """Update from a pose and the head's class probabilities, after `elapsed_time` seconds."""
        _, _, left, right = head_probabilities.tolist()
        face_offset = _compute_lateral_component(body[Joint.FACE] - body[Joint.NECK], body)
        face_direction = float(np.tanh(face_offset / (_PROFILE_FACE_OFFSET * scale)))
        direction = right - left + 0.5 * face_direction
        gain = 1 - math.exp(-elapsed_time / YAW_TIME_CONSTANT)
        self._direction += gain * (direction - self._direction)
        self._frontality = compute_frontality(body, scale)

    def swap_left_right(self) -> None:
        """Exchange the shoulders, which turns a front view into a back view."""
        self._frontality = -self._frontality

    @property
    def angle(self) -> float:
        """The yaw in radians: 0 faces the camera and pi/2 faces image right."""
        magnitude = math.acos(self._frontality)
        return magnitude if self._direction >= 0 or magnitude == math.pi else -magnitude

    @property
    def is_back_view(self) -> bool:
        """Whether the camera sees the person's back."""
        return self._frontality < -MAX_SIDE_VIEW_FRONTALITY

    @property
    def far_side(self) -> int:
        """1 if the left side is farther from the camera, -1 if the right side is, otherwise 0.

        The right side of a person who faces image right is nearer to the camera.
        """
        if abs(self._frontality) > MAX_SIDE_VIEW_FRONTALITY or abs(self._direction) < 0.3:
            return 0
        return 1 if self._direction > 0 else -1

"""Measures that compare the positions of two bodies, or rank bodies in an image."""

import math
from typing import NamedTuple

from puppet_pose.arrays import ComplexPoints, normalize_vectors
from puppet_pose.image.frame import Frame
from puppet_pose.puppet.occlusion import is_point_on_body
from puppet_pose.puppet.topology import get_spine_vector
from puppet_pose.skeleton import Joint

SAME_POSITION_DISTANCE = 0.3
"""Body scales. Two necks nearer than this belong to one person, or one hides the other."""
OVERLAP_DISTANCE = 0.9
"""Body scales. With their necks nearer than this, one person partly hides the other."""
NEIGHBOR_DISTANCE = 3.0
"""Body scales. A neck nearer than this may soon hide a person."""
PROMINENCE_MARGIN = 1.4
"""The ratio by which one person must be more prominent than another to be preferred."""


class ScaledBody(NamedTuple):
    """Keypoints and their body scale, in image pixels."""

    keypoints: ComplexPoints
    scale: float

    @property
    def neck(self) -> complex:
        return complex(self.keypoints[Joint.NECK])

    @property
    def chest(self) -> complex:
        return complex(self.keypoints[Joint.NECK] + self.keypoints[Joint.BELLY]) / 2


def compute_neck_distance(first: ScaledBody, second: ScaledBody) -> float:
    """Return the distance between two necks, in the geometric mean of their body scales."""
    return abs(first.neck - second.neck) / math.sqrt(first.scale * second.scale)


def is_same_position(first: ScaledBody, second: ScaledBody) -> bool:
    return compute_neck_distance(first, second) < SAME_POSITION_DISTANCE


def is_on_limbs(point: complex, body: ScaledBody) -> bool:
    """Return whether `point` lies on `body`, or where its legs may be if they are not tracked."""
    offset = (point - body.chest) / complex(normalize_vectors(get_spine_vector(body.keypoints)))
    is_on_legs = (
        0 < offset.real < NEIGHBOR_DISTANCE * body.scale and abs(offset.imag) < body.scale / 2
    )
    return is_on_legs or is_point_on_body(*body, point)


def compute_prominence(body: ScaledBody, confidence: float, frame: Frame) -> float:
    """Return a rank that is highest for a clear, large person near the image center."""
    offset = math.hypot(body.chest.real / frame.width - 0.5, body.chest.imag / frame.height - 0.5)
    return confidence * math.sqrt(body.scale) * max(1 - offset, 0.1)

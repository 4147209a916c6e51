"""A person's arms, measured along the vertical direction so that camera roll has no effect."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.lifting.anthropometry import LEFT_PALM, RIGHT_PALM, TORSO_LENGTH
from puppet_pose.lifting.body_frames import compute_image_x_sign
from puppet_pose.pose import Pose, State
from puppet_pose.skeleton import Joint

_MIN_WRIST_CONFIDENCE = 0.2
_MIN_PROJECTED_UP_LENGTH = 0.3
"""Below this, the camera looks almost straight down and the image does not show heights."""
_TRUNK = [Joint.BELLY, Joint.NECK]


@dataclass(frozen=True)
class Arm:
    """One arm's rows in `Pose` and `Body3D` arrays."""

    side: Literal["left", "right"]
    shoulder: int
    elbow: int
    wrist: int
    palm: int


ARMS = (
    Arm("left", Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, Joint.LEFT_WRIST, LEFT_PALM),
    Arm("right", Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST, RIGHT_PALM),
)


@dataclass(frozen=True)
class ArmCoordinates:
    """Shoulder, elbow and wrist relative to the neck, in torso lengths. NaN fails every rule."""

    heights: tuple[float, ...] = (math.nan,) * 3
    lateral_offsets: tuple[float, ...] = (math.nan,) * 3
    """Horizontal, and perpendicular to the line of sight."""
    is_wrist_uncertain: bool = True
    """Whether the wrist is occluded, or less likely right than wrong."""


def normalize_vector(vector: Floats) -> Floats:
    """Return `vector` with length 1, or zeros if it has no length."""
    return vector / (math.hypot(*vector) or 1.0)


def compute_spine_direction(pose: Pose) -> Points:
    """Return the `(3,)` unit vector from belly to neck. Without depth it is in the image plane."""
    if pose.body3d and pose.body3d.from_depth[_TRUNK].all():
        belly, neck = pose.body3d.positions[_TRUNK]
        return normalize_vector(neck - belly)
    x, y = pose.keypoints[Joint.NECK] - pose.keypoints[Joint.BELLY]
    return normalize_vector(np.array([compute_image_x_sign(pose) * x, y, 0.0]))


def is_wrist_tracked(pose: Pose, arm: Arm) -> bool:
    """Return whether the image supports the wrist's position."""
    return pose.state == State.MEASURED and bool(
        pose.confidence[arm.wrist] >= _MIN_WRIST_CONFIDENCE
    )


def measure_arm(pose: Pose, arm: Arm, up: Points) -> ArmCoordinates:
    """Return an arm's coordinates, where `up` is a `(3,)` unit vector in the optical frame.

    Heights come from depth where it measured the arm: in the image of a camera that looks
    down, an arm that extends away from the camera appears to be raised.
    """
    if not is_wrist_tracked(pose, arm):
        return ArmCoordinates()
    body, rows = pose.body3d, slice(arm.shoulder, arm.wrist + 1)
    image_up = up[:2]
    if body:
        neck = body.positions[Joint.NECK]
        image_up = (image_up - neck[:2] * (up[2] / neck[2])) * (compute_image_x_sign(pose), 1)
    up_x, up_y = normalize_vector(image_up)
    offsets = (pose.keypoints[rows] - pose.keypoints[Joint.NECK]) / pose.scale
    if body and body.from_depth[Joint.NECK] and body.from_depth[arm.wrist]:
        heights = (body.positions[rows] - body.positions[Joint.NECK]) @ up / TORSO_LENGTH
    elif math.hypot(*image_up) >= _MIN_PROJECTED_UP_LENGTH:
        heights = offsets @ (up_x, up_y)
    else:
        return ArmCoordinates()
    is_uncertain = bool(pose.occluded[arm.wrist] or pose.confidence[arm.wrist] < 0.5)
    lateral_offsets = offsets @ (-up_y, up_x)
    return ArmCoordinates(tuple(heights.tolist()), tuple(lateral_offsets.tolist()), is_uncertain)

"""The body as a table: its keypoints, and the parts between them.

The upper body is the first nine keypoints and first six parts; the full body adds rows.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

from puppet_pose.arrays import Floats, Points


class Joint(IntEnum):
    """A keypoint's row in every keypoint array. Sides are the person's own."""

    BELLY = 0
    FACE = 1
    NECK = 2
    RIGHT_SHOULDER = 3
    RIGHT_ELBOW = 4
    RIGHT_WRIST = 5
    LEFT_SHOULDER = 6
    LEFT_ELBOW = 7
    LEFT_WRIST = 8
    RIGHT_HIP = 9
    RIGHT_KNEE = 10
    RIGHT_ANKLE = 11
    LEFT_HIP = 12
    LEFT_KNEE = 13
    LEFT_ANKLE = 14


type Side = Literal["middle", "right", "left"]


@dataclass(frozen=True)
class Part:
    """A rigid part of the puppet."""

    kind: str
    """Parts of one kind mirror each other and share their trained models."""
    side: Side
    inner: Joint
    """The end nearer the torso's center."""
    outer: Joint
    z_order: int
    """Where parts overlap, the one with the higher value hides the other."""

    @property
    def name(self) -> str:
        return self.kind if self.side == "middle" else f"{self.side}_{self.kind}"


KEYPOINT_NAMES = tuple(joint.name.lower() for joint in Joint)
KEYPOINT_COUNT = {"upper": 9, "full": 15}
ARM_JOINTS = np.arange(Joint.RIGHT_SHOULDER, Joint.LEFT_WRIST + 1)
SHOULDERS = np.array([Joint.RIGHT_SHOULDER, Joint.LEFT_SHOULDER])
WRISTS = np.array([Joint.RIGHT_WRIST, Joint.LEFT_WRIST])
HIPS = np.array([Joint.RIGHT_HIP, Joint.LEFT_HIP])
MIRRORED = np.array([0, 1, 2, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11])
"""Each keypoint's counterpart on the other side."""
MIRRORED_FACE = [0, 2, 1, 4, 3]
"""The same for the nose, right and left eye, right and left ear."""

PARTS = (
    Part("head", "middle", Joint.NECK, Joint.FACE, z_order=0),
    Part("torso", "middle", Joint.BELLY, Joint.NECK, z_order=1),
    Part("upper_arm", "right", Joint.RIGHT_SHOULDER, Joint.RIGHT_ELBOW, z_order=4),
    Part("upper_arm", "left", Joint.LEFT_SHOULDER, Joint.LEFT_ELBOW, z_order=4),
    Part("lower_arm", "right", Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST, z_order=5),
    Part("lower_arm", "left", Joint.LEFT_ELBOW, Joint.LEFT_WRIST, z_order=5),
    Part("upper_leg", "right", Joint.RIGHT_HIP, Joint.RIGHT_KNEE, z_order=2),
    Part("upper_leg", "left", Joint.LEFT_HIP, Joint.LEFT_KNEE, z_order=2),
    Part("lower_leg", "right", Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE, z_order=3),
    Part("lower_leg", "left", Joint.LEFT_KNEE, Joint.LEFT_ANKLE, z_order=3),
)

_GIRDLES: tuple[tuple[Joint, Joint, Side], ...] = (
    (Joint.NECK, Joint.RIGHT_SHOULDER, "right"),
    (Joint.NECK, Joint.LEFT_SHOULDER, "left"),
    (Joint.BELLY, Joint.RIGHT_HIP, "right"),
    (Joint.BELLY, Joint.LEFT_HIP, "left"),
)

BELLY_FRACTION = 0.75
"""The position of the navel, from 0 at the shoulders to 1 at the hips."""


def get_parts(keypoint_count: int) -> tuple[Part, ...]:
    """Return the parts of a body with that many keypoints."""
    return tuple(part for part in PARTS if part.outer < keypoint_count)


def get_bones(keypoint_count: int) -> tuple[tuple[Joint, Joint, Side], ...]:
    """Return the lines of the stick figure, each as its two ends and its side."""
    bones = (*((part.inner, part.outer, part.side) for part in PARTS), *_GIRDLES)
    return tuple(bone for bone in bones if bone[1] < keypoint_count)


def compute_torso_length(keypoints: Points) -> Floats:
    """Return the mean distance from a shoulder to the opposite hip, for `(..., 15, 2)` bodies.

    This is the body scale: every length in the tracker is a multiple of it.
    """
    diagonals = keypoints[..., SHOULDERS, :] - keypoints[..., HIPS[::-1], :]
    lengths: Floats = np.linalg.norm(diagonals, axis=-1).mean(axis=-1)
    return lengths


COCO_LIMBS = [6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15]
"""The rows of COCO's 17 that hold our keypoints from the right shoulder on."""
COCO_FACE = [0, 2, 1, 4, 3]
"""The rows of COCO's 17 that hold the nose, right and left eye, right and left ear."""


def convert_coco_keypoints(coco: Floats) -> Floats:
    """Return our 15 keypoints `(..., 15, n)` from COCO's 17 `(..., 17, n)`.

    Columns after x and y, such as a confidence, are mixed as the coordinates are. NaN marks an
    unknown point; the face is the mean of whichever face points are known.
    """
    neck = coco[..., 5:7, :].mean(axis=-2)
    belly = neck + BELLY_FRACTION * (coco[..., 11:13, :].mean(axis=-2) - neck)
    known_counts = np.isfinite(coco[..., :5, :]).sum(axis=-2)
    face = np.nansum(coco[..., :5, :], axis=-2) / np.where(known_counts > 0, known_counts, np.nan)
    return np.concatenate([np.stack([belly, face, neck], axis=-2), coco[..., COCO_LIMBS, :]], -2)

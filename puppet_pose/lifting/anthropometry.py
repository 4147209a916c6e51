"""The dimensions of an average adult in meters, as a kinematic tree rooted at the neck."""

from dataclasses import dataclass
from functools import cache

from puppet_pose.skeleton import Joint

TORSO_LENGTH = 0.53
"""The distance from a shoulder to the opposite hip: `Pose.scale` is this length in pixels."""
PALM_FRACTION = 0.3
"""The distance from the wrist to the palm, in forearm lengths."""
ARM_REACH = 0.7
"""The distance from the shoulder to the fingertips."""
TRUNK_DISPLACEMENT = 0.2
"""The farthest that a joint of the trunk or the head moves while the person stands still."""
WALKING_SPEED = 1.6
HAND_SPEED = 2.0
"""The approach speeds of ISO 13855, in meters per second."""
RIGHT_PALM, LEFT_PALM = -2, -1
"""Their rows in a `Body3D`."""


@dataclass(frozen=True)
class Bone:
    """The link from a parent joint to a joint."""

    parent: int
    joint: int
    length: float
    surface_offset: float
    """The distance from the skin to the joint."""
    max_displacement: float
    """The farthest that the joint can move while the trunk is stationary."""
    is_limb: bool = False
    """Whether the bone is thin and mobile, so that adjacent depth pixels are usually behind it."""
    forward: float = 0.0
    rightward: float = 0.0
    """The usual direction's components toward the person's front and right."""


def _make_side_bones(shoulder: int, hip: int, palm: int, rightward: float) -> tuple[Bone, ...]:
    elbow, wrist, knee, ankle = shoulder + 1, shoulder + 2, hip + 1, hip + 2
    return (
        Bone(Joint.NECK, shoulder, 0.17, 0.04, TRUNK_DISPLACEMENT, rightward=rightward),
        Bone(shoulder, elbow, 0.28, 0.04, 0.35, is_limb=True, forward=0.2, rightward=rightward / 3),
        Bone(elbow, wrist, 0.25, 0.025, ARM_REACH, is_limb=True, forward=0.6),
        Bone(wrist, palm, 0.25 * PALM_FRACTION, 0.015, ARM_REACH, is_limb=True, forward=0.6),
        Bone(Joint.BELLY, hip, 0.16, 0.05, TRUNK_DISPLACEMENT, rightward=rightward * 0.6),
        Bone(hip, knee, 0.42, 0.05, 0.35, is_limb=True, forward=0.5),
        Bone(knee, ankle, 0.41, 0.04, 0.5, is_limb=True, forward=-0.3),
    )


_BONES = (
    Bone(Joint.NECK, Joint.FACE, 0.19, 0.04, TRUNK_DISPLACEMENT, forward=0.4),
    *_make_side_bones(Joint.RIGHT_SHOULDER, Joint.RIGHT_HIP, RIGHT_PALM, 1.0),
    *_make_side_bones(Joint.LEFT_SHOULDER, Joint.LEFT_HIP, LEFT_PALM, -1.0),
)


@cache
def get_limb_bones(keypoint_count: int) -> tuple[Bone, ...]:
    """Return a bone for each palm and each keypoint except the neck and belly, parents first."""
    return tuple(bone for bone in _BONES if bone.joint < keypoint_count)

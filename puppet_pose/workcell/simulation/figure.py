"""An articulated human figure: joint positions for each posture, and capsules on the joints."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.skeleton import Joint
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.simulation.solids import Color, Solid, Surface

REFERENCE_HEIGHT = 1.75
"""The body height, in meters, for which the tables below are given."""
STRIDE_LENGTH = 1.4

RIGHT_PALM, LEFT_PALM, HEAD = 15, 16, 17
"""Rows that follow the 15 keypoints in a joint array. The first 17 rows match `Body3D`."""
_GAZE, _GAZE_LEFT, _FORWARD, _UP = 18, 19, 20, 21
_UPPER_ARM_LENGTH, _FOREARM_LENGTH, _PALM_OFFSET, _FACE_OFFSET = 0.29, 0.26, 0.08, 0.07
ARM_LENGTH = _UPPER_ARM_LENGTH + _FOREARM_LENGTH + _PALM_OFFSET
"""From the shoulder to the palm."""


class Posture(IntEnum):
    STANDING = 0
    CROUCHING = 1
    LYING = 2


def _create_joint_table(head: Points, left_side: Points) -> Points:
    """Return all joints from the left shoulder, elbow, wrist, palm, hip, knee and ankle."""
    joints = np.zeros((HEAD + 1, 3))
    joints[[6, 7, 8, LEFT_PALM, 12, 13, 14]] = left_side
    joints[[3, 4, 5, RIGHT_PALM, 9, 10, 11]] = left_side * (1, -1, 1)
    joints[Joint.NECK] = left_side[0] * (1, 0, 1)
    joints[Joint.BELLY] = (0.25 * left_side[0] + 0.75 * left_side[4]) * (1, 0, 1)
    joints[HEAD] = head
    return joints


# The figure's own frame: x forward, y left, z up from the floor.
# fmt: off
_STANDING = _create_joint_table(np.array([0.02, 0, 1.635]), np.array([
    (0, 0.18, 1.43), (-0.02, 0.245, 1.15), (0.04, 0.27, 0.9), (0.06, 0.275, 0.82),
    (0, 0.09, 0.93), (0.02, 0.105, 0.5), (0, 0.115, 0.08),
]))
_CROUCHING = _create_joint_table(np.array([0.17, 0, 0.91]), np.array([
    (0.08, 0.18, 0.74), (0.16, 0.25, 0.48), (0.36, 0.16, 0.36), (0.42, 0.13, 0.32),
    (-0.22, 0.09, 0.33), (0.19, 0.15, 0.44), (-0.04, 0.12, 0.08),
]))
# fmt: on
_LYING = _STANDING[:, ::-1] * (1, 1, 0) + (-0.9, 0, 0.115)
_POSTURE_JOINTS = np.array([_STANDING, _CROUCHING, _LYING])

_GAIT_AMPLITUDES = np.zeros((HEAD + 1, 3))
_GAIT_AMPLITUDES[[7, 8, LEFT_PALM, 13, 14], 0] = (-0.07, -0.15, -0.17, 0.16, 0.28)
_GAIT_AMPLITUDES[[4, 5, RIGHT_PALM, 10, 11], 0] = (0.07, 0.15, 0.17, -0.16, -0.28)


def compute_joints(
    position: Points,
    heading: float,
    posture_weights: Floats,
    *,
    height: float = REFERENCE_HEIGHT,
    gait_swing: float = 0.0,
    head_turn: float = 0.0,
) -> Points:
    """Return `(22, 3)` rows: 15 keypoints, two palms, the head's center and four unit vectors.

    `position` is the point on the floor below the figure, `heading` the direction of its chest in
    radians about z, and `gait_swing` the displacement of its limbs, from -1 to 1.
    """
    local = np.einsum("p,pji->ji", posture_weights, _POSTURE_JOINTS)
    local += gait_swing * posture_weights[Posture.STANDING] * _GAIT_AMPLITUDES
    cosine, sine = math.cos(heading), math.sin(heading)
    axes = np.array([(cosine, sine, 0), (-sine, cosine, 0), (0, 0, 1)])
    gaze_x, gaze_y = math.cos(heading + head_turn), math.sin(heading + head_turn)
    joints = np.empty((_UP + 1, 3))
    joints[:_GAZE] = position + height / REFERENCE_HEIGHT * local @ axes
    joints[_GAZE:] = (gaze_x, gaze_y, 0), (-gaze_y, gaze_x, 0), axes[0], axes[2]
    joints[Joint.FACE] = joints[HEAD] + _FACE_OFFSET * joints[_GAZE]
    return joints


def get_directions(joints: Points) -> tuple[Points, Points]:
    """Return the horizontal unit vectors in which the head and the chest point."""
    return joints[_GAZE], joints[_FORWARD]


def extend_right_arm(joints: Points, target: Points, weight: float) -> None:
    """Move the right palm `weight` of the way to `target`, as far as the arm reaches."""
    shoulder = joints[Joint.RIGHT_SHOULDER]
    offset = joints[RIGHT_PALM] + weight * (target - joints[RIGHT_PALM]) - shoulder
    length = math.hypot(*offset)
    direction, length = offset / length, min(length, ARM_LENGTH)
    lower_length = _FOREARM_LENGTH + _PALM_OFFSET
    along = (length**2 + _UPPER_ARM_LENGTH**2 - lower_length**2) / (2 * length)
    bend = -joints[_UP] - 0.5 * joints[_FORWARD]
    bend -= (bend @ direction) * direction
    bend *= math.sqrt(max(_UPPER_ARM_LENGTH**2 - along**2, 0) / (bend @ bend + 1e-9))
    elbow, palm = shoulder + along * direction + bend, shoulder + length * direction
    joints[Joint.RIGHT_ELBOW], joints[RIGHT_PALM] = elbow, palm
    joints[Joint.RIGHT_WRIST] = elbow + _FOREARM_LENGTH / lower_length * (palm - elbow)


@dataclass(frozen=True)
class Appearance:
    shirt: Color = (150, 80, 35)
    trousers: Color = (75, 60, 55)
    skin: Color = (135, 165, 220)
    hair: Color = (30, 38, 55)
    surface: Surface = Surface.MATTE
    is_arm_only: bool = False
    """Only the right arm exists, as when a person reaches through a hatch."""


BLACK_SUIT = Appearance(*((16, 15, 15),) * 4, surface=Surface.ABSORBING)

type _Weights = dict[int, float]
type _Part = tuple[str, _Weights, _Weights, float, str]
"""A capsule's name, its two ends as weighted sums of joint rows, its radius and its color."""


def _list_side_parts(side: str, shoulder: int, hip: int, palm: int, sign: int) -> list[_Part]:
    elbow, wrist, knee, ankle = shoulder + 1, shoulder + 2, hip + 1, hip + 2
    chest = {shoulder: 0.37, Joint.NECK: 0.47, hip: 0.16}
    waist = {hip: 0.6, Joint.BELLY: 0.4}
    heel = {ankle: 1, _UP: -0.03}
    eye = {HEAD: 1, _GAZE: 0.07, _GAZE_LEFT: sign * 0.033, _UP: 0.005}
    ear = {HEAD: 1, _GAZE_LEFT: sign * 0.08, _UP: -0.015}
    return [
        (f"{side}_torso", chest, waist, 0.108, "shirt"),
        (f"{side}_upper_arm", {shoulder: 1}, {elbow: 1}, 0.05, "shirt"),
        (f"{side}_lower_arm", {elbow: 1}, {wrist: 1}, 0.036, "skin"),
        (f"{side}_hand", {wrist: 0.4, palm: 0.6}, {wrist: -0.4, palm: 1.4}, 0.04, "skin"),
        (f"{side}_upper_leg", {hip: 0.9, knee: 0.1}, {knee: 1}, 0.08, "trousers"),
        (f"{side}_lower_leg", {knee: 1}, {ankle: 1}, 0.06, "trousers"),
        (f"{side}_foot", heel, heel | {_FORWARD: 0.15}, 0.048, "hair"),
        (f"{side}_eye", eye, eye, 0.015, "hair"),
        (f"{side}_ear", ear, ear, 0.022, "skin"),
    ]


_NOSE = {HEAD: 1, _GAZE: 0.083, _UP: -0.028}
_MOUTH = {HEAD: 1, _GAZE: 0.072, _UP: -0.068}
_HAIR = {HEAD: 1, _GAZE: -0.016}
_PARTS: list[_Part] = [
    ("head", {HEAD: 1, _UP: 0.02}, {HEAD: 1, _UP: -0.035}, 0.083, "skin"),
    ("hair", _HAIR | {_UP: 0.036}, _HAIR | {_GAZE: -0.024, _UP: -0.005}, 0.083, "hair"),
    ("nose", _NOSE, _NOSE, 0.015, "skin"),
    ("mouth", _MOUTH | {_GAZE_LEFT: -0.015}, _MOUTH | {_GAZE_LEFT: 0.015}, 0.008, "hair"),
    ("neck", {Joint.NECK: 1}, {HEAD: 1}, 0.048, "skin"),
    ("shoulders", {Joint.RIGHT_SHOULDER: 1}, {Joint.LEFT_SHOULDER: 1}, 0.052, "shirt"),
    *_list_side_parts("right", Joint.RIGHT_SHOULDER, Joint.RIGHT_HIP, RIGHT_PALM, -1),
    *_list_side_parts("left", Joint.LEFT_SHOULDER, Joint.LEFT_HIP, LEFT_PALM, 1),
]
_RIGHT_ARM_PARTS = ("right_upper_arm", "right_lower_arm", "right_hand")


class FigureBuilder:
    """Turns joint positions into the solid of one person."""

    def __init__(self, appearance: Appearance) -> None:
        parts = [
            part for part in _PARTS if not appearance.is_arm_only or part[0] in _RIGHT_ARM_PARTS
        ]
        self._names = tuple(part[0] for part in parts)
        self._end_weights = np.array(
            [[[end.get(row, 0.0) for row in range(_UP + 1)] for end in part[1:3]] for part in parts]
        )
        self._radii = np.array([part[3] for part in parts])
        self._colors = np.array([getattr(appearance, part[4]) for part in parts], float)
        self._surface = appearance.surface

    def create_solid(self, joints: Points) -> Solid:
        """Return the figure for the rows that `compute_joints` gives."""
        capsules = Capsules(self._names, self._end_weights @ joints, self._radii)
        return Solid(capsules, self._colors, self._surface)

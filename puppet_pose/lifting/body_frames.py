"""A person's coordinate frames, named and oriented as in REP-155: x forward and z up."""

import math

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.lifting.anthropometry import LEFT_PALM, RIGHT_PALM
from puppet_pose.pose import Body3D, Pose
from puppet_pose.skeleton import BELLY_FRACTION, HIPS, KEYPOINT_NAMES, Joint

_MIN_LENGTH = 1e-6
_JOINT_LINK_NAMES = (
    "waist",
    "head",
    "torso",
    *(f"{name[0]}_{name.partition('_')[2]}" for name in KEYPOINT_NAMES[Joint.RIGHT_SHOULDER :]),
)
_HANDS = {
    "r_hand": (Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST, RIGHT_PALM),
    "l_hand": (Joint.LEFT_ELBOW, Joint.LEFT_WRIST, LEFT_PALM),
}
_X_AXIS, _Y_AXIS, _Z_AXIS = np.eye(3)


def compute_body_frames(pose: Pose, body: Body3D) -> tuple[Floats, dict[str, Floats]]:
    """Return the `(4, 4)` transform `camera_from_body`, and `body_from_link` by link name.

    The head and the hands have their own orientation. The other links have the body's.
    A hand's x axis continues the forearm; its roll is not measured.
    """
    joints = body.positions[:RIGHT_PALM]
    neck = joints[Joint.NECK]
    spine = neck - joints[Joint.BELLY]
    x_sign = compute_image_x_sign(pose)
    rotation = _compute_upright_rotation(neck, spine, x_sign * pose.body_angle)
    has_hips = len(joints) > HIPS.max()
    origin = joints[HIPS].mean(axis=0) if has_hips else neck - spine / BELLY_FRACTION
    camera_from_body = np.eye(4)
    camera_from_body[:3, :3], camera_from_body[:3, 3] = rotation, origin

    positions = (body.positions - origin) @ rotation
    transforms = np.tile(np.eye(4), (len(positions), 1, 1))
    transforms[:, :3, 3] = positions
    links: dict[str, Floats] = dict(zip(_JOINT_LINK_NAMES, transforms[:RIGHT_PALM], strict=False))
    if math.isfinite(pose.head_angle):
        head_rotation = _compute_upright_rotation(neck, spine, x_sign * pose.head_angle)
        links["head"][:3, :3] = rotation.T @ head_rotation
    for name, (elbow, wrist, palm) in _HANDS.items():
        links[name] = transforms[palm]
        links[name][:3, :3] = compute_axis_rotation(positions[wrist] - positions[elbow])
    return camera_from_body, links


def compute_image_x_sign(pose: Pose) -> float:
    """Return -1 if the image is mirrored, so that its x axis opposes the optical frame's, or 1."""
    if pose.body3d is None:
        return 1.0
    left, right = pose.keypoints[:, 0].argmin(), pose.keypoints[:, 0].argmax()
    (left_x, _, left_z), (right_x, _, right_z) = pose.body3d.positions[[left, right]].tolist()
    return -1.0 if right_x * left_z < left_x * right_z else 1.0


def compute_axis_rotation(axis: Points) -> Floats:
    """Return the `(3, 3)` rotation with x along `axis`, and z nearest to the frame's own z."""
    forward = _normalize_or(axis, _X_AXIS)
    left = _normalize_or(_cross(_Z_AXIS, forward), _Y_AXIS)
    return np.array([forward, left, _cross(forward, left)]).T


def _compute_upright_rotation(position: Points, spine: Points, yaw: float) -> Floats:
    """Return the rotation with z along `spine` and x turned by `yaw` from facing the camera."""
    right = _cross(position, spine)
    if math.hypot(*right) < _MIN_LENGTH:
        right, spine = _X_AXIS, -_Y_AXIS
    up, right = spine / math.hypot(*spine), right / math.hypot(*right)
    forward = math.cos(yaw) * _cross(right, up) + math.sin(yaw) * right
    return np.array([forward, _cross(up, forward), up]).T


def _normalize_or(vector: Points, default: Points) -> Points:
    length = math.hypot(*vector)
    return vector / length if length >= _MIN_LENGTH else default


def _cross(first: Points, second: Points) -> Points:
    """Return the cross product of two `(3,)` vectors, without the overhead of `np.cross`."""
    (a, b, c), (x, y, z) = first.tolist(), second.tolist()
    return np.array([b * z - c * y, c * x - a * z, a * y - b * x])

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from puppet_pose import Body3D, HeadYaw, Pose, State
from puppet_pose.lifting.anthropometry import PALM_FRACTION, TORSO_LENGTH
from puppet_pose.skeleton import WRISTS

FOCAL_LENGTH = 500.0
SHOULDER_HEIGHT = 1.45
OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
ARM_POSTURES = {
    # The elbow and the wrist relative to the shoulder: forward, outward and up, in meters.
    "lowered": [(0, 0.03, -0.28), (0.05, 0.05, -0.52)],
    "raised": [(0.05, 0.26, 0.05), (0.05, 0.28, 0.3)],
    "raised_outward": [(0.05, 0.26, 0.05), (0.05, 0.42, 0.24)],
    "at_chin": [(0.1, 0.05, -0.18), (0.12, 0.05, 0.07)],
    "folded": [(0.08, 0.02, -0.27), (0.15, -0.27, -0.22)],
    "clasped": [(0.05, 0.02, -0.27), (0.2, -0.16, -0.3)],
    "forward": [(0.28, 0, -0.02), (0.53, 0, -0.02)],
    "upward": [(0.2, 0, 0.2), (0.38, 0, 0.38)],
    "sideways": [(0, 0.28, 0), (0, 0.53, 0)],
}


class SyntheticScene:
    """A camera 3 m from a person who stands at the cell's origin. Angles are in degrees."""

    def __init__(self, *, roll=0, pitch=0, has_depth=True, is_mirrored=False):
        rotation = Rotation.from_euler("ZYX", [180, pitch, roll], degrees=True).as_matrix()
        self.cell_from_camera = np.eye(4)
        self.cell_from_camera[:3, :3] = rotation @ OPTICAL_AXES
        self.cell_from_camera[:3, 3] = (0, 0, SHOULDER_HEIGHT) - 3 * rotation[:, 0]
        self._has_depth = has_depth
        self._x_sign = -1 if is_mirrored else 1

    def create_pose(
        self, left="lowered", right="lowered", *, yaw=0, head_yaw=None, lean=0, y=0.0, **changes
    ):
        """Return a person who faces the camera when `yaw` is 0, and leans forward."""
        joints = [(0, 0, -0.345), (0.05, 0, 0.19), (0, 0, 0)]
        for posture, side in ((right, -1), (left, 1)):
            offsets = np.array([(0, 0, 0), *ARM_POSTURES[posture]]) * (1, side, 1)
            joints += list(offsets + np.array([0, 0.17 * side, 0]))
        joints = Rotation.from_euler("ZY", [yaw, lean], degrees=True).apply(joints)
        palms = joints[WRISTS] + PALM_FRACTION * (joints[WRISTS] - joints[WRISTS - 1])
        in_cell = np.concatenate([joints, palms]) + np.array([0, y, SHOULDER_HEIGHT])
        positions = (in_cell - self.cell_from_camera[:3, 3]) @ self.cell_from_camera[:3, :3]
        rays = positions[:9, :2] / positions[:9, 2:]
        keypoints = FOCAL_LENGTH * rays * (self._x_sign, 1) + (320, 240)
        if not self._has_depth:
            positions *= 3 / positions[:, 2:]
        body = Body3D(
            positions=positions,
            velocities=np.zeros((11, 3)),
            uncertainty=np.full(11, changes.pop("uncertainty_3d", 0.1)),
            from_depth=np.full(11, self._has_depth),
        )
        fields = {
            "id": 1,
            "selected": False,
            "state": State.MEASURED,
            "keypoints": keypoints,
            "confidence": np.full(9, 0.9),
            "uncertainty": np.ones(9),
            "occluded": np.zeros(9, bool),
            "scale": FOCAL_LENGTH * TORSO_LENGTH / 3,
            "build": 0,
            "head_yaw": HeadYaw.FRONT,
            "head_yaw_probabilities": np.array([1.0, 0, 0, 0]),
            "head_angle": self._x_sign * math.radians(yaw if head_yaw is None else head_yaw),
            "body_angle": self._x_sign * math.radians(yaw),
            "body3d": body,
        }
        return Pose(**fields | changes)


@pytest.fixture
def create_scene():
    return SyntheticScene


@pytest.fixture
def scene():
    return SyntheticScene()

import numpy as np
import pytest

from puppet_pose.camera import Camera
from puppet_pose.pose import Body3D, HeadYaw, Pose, State
from puppet_pose.skeleton import WRISTS, compute_torso_length, get_bones

_RIGHT_ARM = [(-0.17, 0), (-0.27, 0.26), (-0.36, 0.49)]
_RIGHT_LEG = [(-0.1, 0.46), (-0.1, 0.88), (-0.1, 1.29)]


class SyntheticScene:
    """An ideal camera, with people whose joints are known in meters."""

    size = (320, 240)
    camera = Camera(np.array([[260, 0, 159.5], [0, 260, 119.5], [0, 0, 1]]))

    @staticmethod
    def make_standing_joints(x=0.0, z=3.0, size_ratio=1.0):
        """Return the 15 joints of someone who faces the camera."""
        right, leg = np.array(_RIGHT_ARM), np.array(_RIGHT_LEG)
        planar_joints = [
            (0, 0.345),
            (0, -0.19),
            (0, 0),
            *right,
            *right * (-1, 1),
            *leg,
            *leg * (-1, 1),
        ]
        return np.pad(planar_joints, ((0, 0), (0, 1))) * size_ratio + (x, -0.45, z)

    def make_pose(self, joints, *, hidden_joints=(), camera=None, error=0.05, **changes):
        pixels = (camera or self.camera).project_points(joints, self.size)
        wrists = joints[WRISTS]
        positions = np.concatenate([joints, wrists + 0.3 * (wrists - joints[WRISTS - 1])])
        fields = {
            "id": 1,
            "selected": False,
            "state": State.MEASURED,
            "keypoints": pixels,
            "confidence": np.ones(15),
            "uncertainty": np.full(15, 0.5),
            "occluded": np.isin(np.arange(15), hidden_joints),
            "scale": float(compute_torso_length(pixels)),
            "build": 0,
            "head_yaw": HeadYaw.FRONT,
            "head_yaw_probabilities": np.array([1.0, 0, 0, 0]),
            "head_angle": 0.0,
            "body_angle": 0.0,
            "body3d": Body3D(
                positions=positions,
                velocities=np.zeros((17, 3)),
                uncertainty=np.full(17, error),
                from_depth=np.ones(17, bool),
            ),
        }
        return Pose(**fields | changes)

    def render_depth(self, joints=None, *, wall_depth=5.0, spheres=()):
        """Return the depth image in meters of a wall, `spheres` and a person made of spheres."""
        spheres = list(spheres)
        for inner, outer, _ in () if joints is None else get_bones(15):
            spheres += [(center, 0.04) for center in np.linspace(joints[inner], joints[outer], 12)]
        if joints is not None:
            spheres += [
                (np.add(center, (0, 0, 0.1)), 0.15) for center in np.linspace(*joints[[0, 2]], 5)
            ]
        pixels = 2 * np.indices((120, 160))[::-1].reshape(2, -1).T + 0.5
        rays = self.camera.compute_rays(pixels, self.size)
        depth, squares = np.full(len(rays), wall_depth), (rays**2).sum(axis=1)
        for center, radius in spheres:
            midpoint_depth = rays @ center / squares
            chord = midpoint_depth**2 - (np.dot(center, center) - radius**2) / squares
            is_hit = chord > 0
            depth[is_hit] = np.minimum(
                depth[is_hit], midpoint_depth[is_hit] - np.sqrt(chord[is_hit])
            )
        return depth.reshape(120, 160)


@pytest.fixture
def scene():
    return SyntheticScene()

"""The camera's pose in the cell, as a user measures and types it."""

import math
import re
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from puppet_pose.arrays import Floats
from puppet_pose.errors import InputError
from puppet_pose.settings import Settings, declare_setting

_BODY_FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_MAX_COORDINATE = 100.0


@dataclass(frozen=True, kw_only=True)
class MountSettings(Settings):
    """For a camera that TF does not already connect to the robot."""

    camera_pose: str = declare_setting(
        "", "x y z roll pitch yaw in cell_frame, in meters and radians. Empty: from TF.", live=False
    )
    camera_link: str = declare_setting(
        "", "The root of the camera's own TF frames, whose pose is camera_pose.", live=False
    )
    camera_link_is_optical: bool = declare_setting(
        False, "The driver publishes no TF, and camera_link is the images' frame_id.", live=False
    )

    def compute_transform(self) -> Floats | None:
        """Return the `(4, 4)` transform from `camera_link` to the cell, or None without a pose."""
        if not self.camera_pose:
            return None
        transform = parse_camera_pose(self.camera_pose, is_optical=self.camera_link_is_optical)
        if not self.camera_link:
            raise InputError("camera_pose needs camera_link, the root of the camera's TF frames.")
        return transform


def parse_camera_pose(text: str, *, is_optical: bool = True) -> Floats:
    """Return the `(4, 4)` transform to the cell for the text "x y z roll pitch yaw".

    With zero angles the camera looks along x. The source is the optical frame if `is_optical`.
    """
    try:
        values = [float(value) for value in re.split(r"\s*,\s+|\s+", text.strip("[] "))]
    except ValueError:
        values = []
    if len(values) != 6 or not math.isfinite(sum(values)):
        raise InputError(
            "camera_pose must be six numbers with spaces between them, "
            f"x y z roll pitch yaw, not {text!r}."
        )
    if max(map(abs, values[3:])) > math.tau or max(map(abs, values[:3])) > _MAX_COORDINATE:
        raise InputError(f"camera_pose must be in meters and radians, not {text!r}.")
    rotation = Rotation.from_euler("xyz", values[3:]).as_matrix()
    transform = np.eye(4)
    transform[:3, :3] = rotation @ _BODY_FROM_OPTICAL if is_optical else rotation
    transform[:3, 3] = values[:3]
    return transform

"""What one image says about the space in front of a camera."""

from dataclasses import dataclass

import numpy as np

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.workcell.camera_geometry import RayGrid, read_samples
from puppet_pose.workcell.masks import compute_local_minimum

ROBOT_MARGIN = 0.03
"""Meters around the robot's model that count as robot, for calibration and timing errors."""
_FREE_MARGIN = 0.15


@dataclass(frozen=True, kw_only=True, eq=False)
class Observation:
    """The free space and the foreground of one image. Depths are meters along `rays`."""

    rays: RayGrid
    free_depths: Floats
    """For each sample, the depth up to which its ray is free. 0 where nothing is known."""
    indices: Indices
    """The foreground: samples that show neither the background nor the robot."""
    depths: Floats
    """The best estimate of the depth of each foreground sample."""
    near_depths: Floats
    far_depths: Floats
    """The range of depths that each foreground sample may occupy."""
    clearances: Floats
    """How far each foreground sample is above the background that it hides."""
    hole_indices: Indices
    """The samples that have lost their depth. Anything may be on their rays."""
    hole_depths: Floats
    """The depth of the background behind each hole."""

    def is_free(self, points: Points) -> Flags:
        """Return which `(n, 3)` points lie in free space, with a margin in every direction."""
        indices, depths = self.rays.project_points(points)
        nearest = compute_local_minimum(self.free_depths.reshape(self.rays.shape), 2)
        is_free: Flags = depths + _FREE_MARGIN < read_samples(nearest, indices, -np.inf)
        return is_free

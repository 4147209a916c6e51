"""Learns the empty cell from depth images, without anyone who lies in it."""

import numpy as np

from puppet_pose.arrays import Flags, Floats
from puppet_pose.errors import InputError
from puppet_pose.workcell.camera_geometry import RayGrid
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.depth_samples import (
    apply_median_filter,
    find_robot_samples,
    get_bracketing_depths,
)
from puppet_pose.workcell.floor_plane import find_lying_bodies, fit_floor_plane
from puppet_pose.workcell.masks import select_components
from puppet_pose.workcell.robot_volume import RobotVolume
from puppet_pose.workcell.scene_file import Scene

LEARNING_FRAME_COUNT = 30
_MIN_VALID_FRACTION = 0.25
_MIN_NOISE, _SIGMA_PERCENTILE = 0.0007, 68
_HOLE_MARGIN = 0.6
"""A hole is projected to the floor, which stretches it along the rays."""
_HOLE_HEIGHT, _PEDESTAL_RADIUS = 0.2, 0.3


class SceneLearner:
    """Collects depth images of the empty cell."""

    def __init__(self, rays: RayGrid) -> None:
        self.rays = rays
        self._frames: list[Floats] = []
        self._is_robot = np.zeros(rays.shape, bool)

    @property
    def is_complete(self) -> bool:
        """Whether there are enough images for `compute_scene`."""
        return len(self._frames) >= LEARNING_FRAME_COUNT

    def add_frame(self, meters: Floats, robot: RobotVolume) -> None:
        """Add the result of `sample_meters`, without the samples that show `robot`."""
        is_robot = find_robot_samples(meters, np.isfinite(meters), self.rays, robot)
        self._is_robot |= is_robot
        self._frames.append(np.where(is_robot, np.nan, meters))

    def compute_scene(self, previous: Scene | None, robot: RobotVolume) -> Scene:
        """Return the scene. `previous` supplies what the robot hid, if it is from this view."""
        frames = np.sort(self._frames, axis=0)
        valid_counts = np.isfinite(frames).sum(axis=0)
        if valid_counts.mean() < _MIN_VALID_FRACTION * len(frames):
            raise InputError(
                f"Only {valid_counts.mean() / len(frames):.0%} of the depth image is valid, and "
                f"learn_scene needs {_MIN_VALID_FRACTION:.0%}."
            )
        is_valid = valid_counts >= 3
        ranks = (np.array([0.16, 0.5, 0.84])[:, None, None] * valid_counts).astype(int)
        low, median, high = np.where(is_valid, np.take_along_axis(frames, ranks, axis=0), 1.0)
        noise = float(np.median(((high - low) / 2 / median**2)[is_valid]))
        residuals = (np.nan_to_num(frame - median, posinf=0.0) for frame in self._frames[::5])
        smoothed = [abs(apply_median_filter(residual)) / median**2 for residual in residuals]
        smoothed_noise = float(np.percentile(np.array(smoothed)[:, is_valid], _SIGMA_PERCENTILE))
        noise, smoothed_noise = max(noise, _MIN_NOISE), max(smoothed_noise, _MIN_NOISE / 2)
        # A sample on an edge alternates between two surfaces. The nearer one is the background.
        depths = np.where(is_valid, np.minimum(median, low + 2 * noise * low**2), np.inf)
        is_steady = is_valid & (np.isinf(frames).sum(axis=0) <= len(frames) // 10)

        is_hidden = self._is_robot & ~is_valid
        if previous is not None and previous.matches_rays(self.rays):
            depths = np.where(is_hidden, previous.depths, depths)
        else:
            before, after, _ = get_bracketing_depths(depths, is_hidden, self.rays)
            depths = np.where(is_hidden, np.minimum(before, after), depths)
        depths = depths.astype(np.float32)
        is_steady |= _remove_lying_bodies(depths, self.rays, robot)
        geometry = self.rays.geometry
        return Scene(
            depths,
            is_steady,
            geometry.cell_from_camera,
            geometry.camera.matrix,
            noise,
            smoothed_noise,
        )


def _remove_lying_bodies(depths: Floats, rays: RayGrid, robot: RobotVolume) -> Flags:
    """Write the floor to `depths` in place of each shape or hole that may be a lying person.

    Return the changed samples.
    """
    is_changed, is_valid = np.zeros(rays.shape, bool), np.isfinite(depths)
    indices = np.flatnonzero(is_valid)
    points = rays.compute_points(indices, depths.take(indices))
    if (floor := fit_floor_plane(points)) is None:
        return is_changed
    floor_depths = floor.intersect_rays(rays.origin, rays.directions).reshape(rays.shape)
    is_changed.flat[indices[find_lying_bodies(points, floor, robot.base)]] = True

    is_hole = ~is_valid & np.isfinite(floor_depths)
    indices = np.flatnonzero(
        is_hole & ~select_components(is_hole, rays.is_border.reshape(rays.shape))
    )
    points = rays.compute_points(indices, floor_depths.take(indices))
    foot = robot.base - np.array([0, 0, float(floor.compute_heights(robot.base))])
    pedestal = Capsules.from_rows([("pedestal", robot.base, foot, _PEDESTAL_RADIUS)])
    origins = np.broadcast_to(rays.origin, points.shape)
    is_apart = RobotVolume.from_capsules(pedestal).compute_distances(origins, points) > 0
    raised_points = points[is_apart] + np.array([0, 0, _HOLE_HEIGHT])
    is_body = find_lying_bodies(raised_points, floor, robot.base, _HOLE_MARGIN)
    is_changed.flat[indices[is_apart][is_body]] = True
    depths[is_changed] = floor_depths[is_changed]
    return is_changed

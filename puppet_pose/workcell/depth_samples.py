"""Operations on a depth image that is sampled on a `RayGrid`."""

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Image
from puppet_pose.image.depth import convert_to_meters
from puppet_pose.workcell.camera_geometry import RayGrid, sample_image
from puppet_pose.workcell.masks import (
    compute_local_minimum,
)
from puppet_pose.workcell.observation import ROBOT_MARGIN
from puppet_pose.workcell.robot_volume import RobotVolume


def sample_meters(depth: Image, rays: RayGrid) -> Floats:
    """Return meters on the grid of `rays`, infinite where there is no reading.

    An invalid pixel is replaced by a diagonal neighbor, so that speckle does not form holes.
    """
    meters = convert_to_meters(sample_image(depth, rays.shape))
    if depth.shape != rays.shape and np.isnan(meters).any():
        neighbors = (
            convert_to_meters(sample_image(depth, rays.shape, offset)) for offset in (-1, 1)
        )
        meters = np.where(np.isnan(meters), np.fmin(*neighbors), meters)
    return np.where(np.isnan(meters), np.inf, meters).astype(np.float32)


def apply_median_filter(values: Floats, side: int = 3) -> Floats:
    """Return the median over `side` by `side` samples, which reduces noise and keeps edges."""
    return cv2.medianBlur(values.astype(np.float32, copy=False), side).view(np.float32)


def find_robot_samples(
    meters: Floats, candidates: Flags, rays: RayGrid, robot: RobotVolume
) -> Flags:
    """Return the `candidates` inside the robot, and the mixed samples behind its outline."""
    depths = (robot.centers - rays.origin) @ rays.geometry.cell_from_camera[:3, 2]
    margin = 2 * (robot.radii.max() + ROBOT_MARGIN)
    is_in_range = (meters > depths.min() - margin) & (meters < depths.max() + margin)
    indices = np.flatnonzero(candidates & is_in_range)
    distances = robot.compute_distances(rays.compute_points(indices, meters.take(indices)))
    robot_indices = indices[distances < ROBOT_MARGIN]
    robot_depths = np.full(rays.shape, np.inf, np.float32)
    robot_depths.flat[robot_indices] = meters.take(robot_indices)
    is_robot: Flags = candidates & (meters >= compute_local_minimum(robot_depths))
    return is_robot


def get_bracketing_depths(
    depths: Floats, is_excluded: Flags, rays: RayGrid
) -> tuple[Floats, Floats, Floats]:
    """Return the nearest usable depth on each side along the image's level axis.

    The third array is each sample's position between the two, from 0 to 1. Where only one side
    has a depth, both sides get it.
    """
    axis = rays.horizontal_axis
    positions = np.indices(depths.shape)[axis]
    last = depths.shape[axis] - 1
    is_usable = ~is_excluded & np.isfinite(depths)
    usable_depths = np.where(is_usable, depths, np.inf)
    starts = np.maximum.accumulate(np.where(is_usable, positions, 0), axis)
    ends = np.flip(np.where(is_usable, positions, last), axis)
    ends = np.flip(np.minimum.accumulate(ends, axis), axis)
    before, after = (np.take_along_axis(usable_depths, side, axis) for side in (starts, ends))
    fractions = (positions - starts) / np.maximum(ends - starts, 1)
    return (
        np.where(np.isinf(before), after, before),
        np.where(np.isinf(after), before, after),
        fractions,
    )

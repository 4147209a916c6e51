"""The background of a camera without depth: a color image of the empty cell.

A changed region occupies its rays, bounded by its contact with the floor or by a pose's range.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Indices
from puppet_pose.pose import Pose
from puppet_pose.workcell.camera_geometry import RayGrid, read_samples
from puppet_pose.workcell.floor_plane import FloorPlane
from puppet_pose.workcell.masks import dilate_mask, label_components, remove_small_components
from puppet_pose.workcell.observation import ROBOT_MARGIN, Observation
from puppet_pose.workcell.occupancy_grid import OccupancyGrid
from puppet_pose.workcell.person import get_torso_pixels
from puppet_pose.workcell.robot_volume import RobotVolume

LEARNING_IMAGE_COUNT = 10
MAX_RANGE = 30.0
_BASE_TOLERANCE, _RELATIVE_TOLERANCE = 10.0, 0.08
_ADAPTATION_RATE = 0.003
_MIN_SAMPLE_COUNT = 4
_UPRIGHT_HEIGHTS = (1.5, 2.3)
_MIN_RANGE_FRACTION = 0.85
_BODY_RADIUS, _BODY_LENGTH = 0.3, 1.9


def sample_color(image: Image, rays: RayGrid) -> Floats:
    """Return the mean color of each sample, as `(rows, columns, 3)`."""
    resized = cv2.resize(image, rays.shape[::-1], interpolation=cv2.INTER_AREA)
    channels = resized.reshape(*rays.shape, -1)[..., :3]
    return np.broadcast_to(channels, (*rays.shape, 3)).astype(np.float32)


def compute_floor_depths(rays: RayGrid, floor: FloorPlane) -> Floats:
    """Return the depth of an empty, endless floor for each sample, up to `MAX_RANGE`."""
    return floor.intersect_rays(rays.origin, rays.directions).clip(max=MAX_RANGE)


class ColorBackground:
    """Separates color images into background, robot and foreground."""

    revision = 0

    def __init__(self, rays: RayGrid, grid: OccupancyGrid) -> None:
        self.rays = rays
        self.floor = FloorPlane(0.0, 0.0, grid.floor_height)
        self.free_depths = compute_floor_depths(rays, self.floor)
        self._entry_depths = rays.intersect_box(grid.corners)[0]
        self._horizontal_lengths = np.linalg.norm(rays.directions[:, :2], axis=1) + 1e-6
        self._colors = np.zeros((*rays.shape, 3), np.float32)
        self._sample_counts = np.zeros(rays.shape, np.float32)
        self._image_count = 0
        self.is_changed = np.zeros(rays.shape, bool)
        """Where the last image differed from the background, including the robot."""

    @property
    def is_complete(self) -> bool:
        """Whether enough images have been learned."""
        return self._image_count >= LEARNING_IMAGE_COUNT

    @property
    def is_known(self) -> Flags:
        """Where the robot has not always hidden the background."""
        return self._sample_counts > 0

    def add_frame(self, colors: Floats, robot: RobotVolume) -> None:
        """Learn from the result of `sample_color`, except where it shows `robot`."""
        is_background = ~self._find_robot_samples(np.ones(self.rays.shape, bool), robot)
        self._sample_counts += is_background
        self._blend_colors(colors, is_background / self._sample_counts.clip(1))
        self._image_count += 1

    def add_samples(self, colors: Floats, indices: Indices) -> None:
        """Make the samples `indices` of `colors` part of the background."""
        self._colors.reshape(-1, 3)[indices] = colors.reshape(-1, 3)[indices]

    def segment_color(
        self, colors: Floats, robot: RobotVolume, poses: Sequence[Pose]
    ) -> Observation:
        """Return what the result of `sample_color` shows, and adapt to slow changes of light."""
        is_known = self.is_known
        gains: Floats = (colors[::4, ::4] + 1) / (self._colors[::4, ::4] + 1)
        gain: Floats = np.median(gains, axis=(0, 1))
        colors = colors / gain.clip(0.5, 2.0)
        differences: Floats = abs(colors - self._colors) - _RELATIVE_TOLERANCE * self._colors
        excess: Floats = np.maximum(differences[..., 0], differences[..., 1])
        excess = np.maximum(excess, differences[..., 2])
        self.is_changed = is_known & (excess > _BASE_TOLERANCE)
        is_robot = self._find_robot_samples(self.is_changed | ~is_known, robot)
        is_foreground = remove_small_components(self.is_changed & ~is_robot, _MIN_SAMPLE_COUNT)

        is_clear = ~dilate_mask(is_foreground, 3) & ~is_robot
        self._blend_colors(colors, is_clear * np.where(is_known, _ADAPTATION_RATE, 1.0))
        self._sample_counts += is_clear & ~is_known

        indices = np.flatnonzero(is_foreground)
        component_count, labels = label_components(dilate_mask(is_foreground))
        labels_of_samples = labels.take(indices)
        is_truncated = dilate_mask(is_robot).take(indices) | self.rays.is_border[indices]
        pose_depths = self._get_pose_depths(poses, labels)
        ranges = np.zeros((3, len(indices)), np.float32)
        for label in range(1, component_count + 1):
            members = labels_of_samples == label
            ranges[:, members] = self._bound_depths(
                indices[members], bool(is_truncated[members].any()), pose_depths.get(label)
            )
        free_depths = self.free_depths.copy()
        free_depths[indices] = ranges[0]
        return Observation(
            rays=self.rays,
            free_depths=free_depths,
            indices=indices,
            near_depths=ranges[0],
            depths=ranges[1],
            far_depths=ranges[2],
            clearances=np.full(len(indices), np.inf),
            hole_indices=indices[:0],
            hole_depths=ranges[0, :0],
        )

    def _blend_colors(self, colors: Floats, weights: Floats) -> None:
        self._colors += weights.astype(np.float32)[..., None] * (colors - self._colors)

    def _find_robot_samples(self, candidates: Flags, robot: RobotVolume) -> Flags:
        indices = np.flatnonzero(candidates)
        ends = self.rays.compute_points(indices, self.free_depths[indices])
        distances = robot.compute_distances(np.broadcast_to(self.rays.origin, ends.shape), ends)
        is_robot = np.zeros_like(candidates)
        is_robot.flat[indices[distances < ROBOT_MARGIN]] = True
        return is_robot

    def _get_pose_depths(
        self, poses: Sequence[Pose], labels: Indices
    ) -> dict[int, tuple[float, float]]:
        """Return the least and the median depth of the nearest pose on each labeled region."""
        depths: dict[int, tuple[float, float]] = {}
        for pose in poses:
            if body := pose.body3d:
                least = (body.positions[:, 2] - body.uncertainty).min()
                bounds = float(least), float(np.median(body.positions[:, 2]))
                samples = self.rays.get_sample_indices(get_torso_pixels(pose))
                for label in read_samples(labels, samples, 0).tolist():
                    depths[label] = min(bounds, depths.get(label, bounds))
        return depths

    def _bound_depths(
        self, indices: Indices, is_truncated: bool, pose_depths: tuple[float, float] | None
    ) -> Floats:
        """Return the least, the likely and the greatest depth of each sample of one region."""
        lengths: Floats = self._horizontal_lengths[indices]
        floor_depths: Floats = self.free_depths[indices]
        entry_depths: Floats = self._entry_depths[indices]
        contact_range = float((lengths * floor_depths).min())
        likely: Floats = contact_range / lengths
        points = self.rays.compute_points(indices, likely)
        apparent_height = float(self.floor.compute_heights(points).max())
        # The lowest point is a foot only if the region is as tall as a whole person.
        fraction = min(_MIN_RANGE_FRACTION, _UPRIGHT_HEIGHTS[0] / max(apparent_height, 1e-3))
        near: Floats = (contact_range * fraction - _BODY_RADIUS) / lengths
        if is_truncated or not _UPRIGHT_HEIGHTS[0] <= apparent_height <= _UPRIGHT_HEIGHTS[1]:
            least_depth, median_depth = pose_depths or (0.0, MAX_RANGE)
            near, likely = near.clip(max=least_depth), likely.clip(max=median_depth)
        far: Floats = (contact_range + _BODY_LENGTH) / lengths
        far = far.clip(max=floor_depths)
        near = near.clip(entry_depths, far)
        return np.stack([near, likely.clip(near, far), far])

"""The empty cell as a depth camera sees it, and the segmentation of a depth image against it."""

from dataclasses import replace

import numpy as np

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.workcell.camera_geometry import RayGrid
from puppet_pose.workcell.depth_samples import (
    apply_median_filter,
    find_robot_samples,
    get_bracketing_depths,
)
from puppet_pose.workcell.floor_plane import fit_floor_plane
from puppet_pose.workcell.masks import (
    compute_local_minimum,
    dilate_mask,
    open_mask,
    remove_small_components,
)
from puppet_pose.workcell.observation import ROBOT_MARGIN, Observation
from puppet_pose.workcell.robot_volume import RobotVolume
from puppet_pose.workcell.scene_file import Scene

_BASE_TOLERANCE, _TOLERANCE_SIGMAS = 0.04, 4.0
_HYSTERESIS = 0.6
"""The fraction of the tolerance that applies beside the previous image's foreground."""
_EDGE_DEPTH_RATIO = 0.92
_MIN_FLOOR_CLEARANCE = 0.04
_LIMB_THICKNESS = 0.1
"""How far an object is assumed to continue behind its visible surface."""
_MIN_FOREGROUND_SAMPLES, _MIN_HOLE_SAMPLES, _MIN_ATTACHED_HOLE_SAMPLES = 4, 6, 24
_LIMB_SAMPLES = 8
_RECESSION_FRAME_COUNT = 15
_FAR_AWAY = 1000.0


class BackgroundModel:
    """Separates depth images into background, robot, foreground and holes.

    The background only recedes by itself, so that a person cannot take a removed pallet's position.
    """

    def __init__(self, scene: Scene, rays: RayGrid) -> None:
        self.rays = rays
        self.revision = 0
        """Increases whenever the background changes."""
        self._was_lost, self._was_foreground = np.zeros((2, *rays.shape), bool)
        self._recession_counts = np.zeros(rays.shape, np.uint8)
        self._set_scene(scene)
        indices = np.flatnonzero(np.isfinite(scene.depths))
        self.floor = fit_floor_plane(rays.compute_points(indices, scene.depths.take(indices)))
        self._floor_depths = np.full(rays.shape, np.inf, np.float32)
        if self.floor:
            raised_floor = replace(self.floor, offset=self.floor.offset + _MIN_FLOOR_CLEARANCE)
            self._floor_depths.flat = raised_floor.intersect_rays(rays.origin, rays.directions)

    def compute_lost_fraction(self, meters: Floats) -> float:
        """Return the fraction of the samples with a steady background that have no reading."""
        lost_count = np.count_nonzero(self.scene.is_steady & np.isinf(meters))
        return int(lost_count) / max(int(np.count_nonzero(self.scene.is_steady)), 1)

    def compute_detection_height(self, position: Points) -> float:
        """Return the height of the lowest object that is detected on the floor at `position`."""
        if self.floor is None:
            return 0.0
        camera_height = float(self.floor.compute_heights(self.rays.origin))
        on_floor = position - np.array([0, 0, float(self.floor.compute_heights(position))])
        depth = (on_floor - self.rays.origin) @ self.rays.geometry.cell_from_camera[:3, 2]
        tolerance = self._compute_tolerances(np.array(depth), self.scene.smoothed_noise)
        return float(tolerance * camera_height / max(depth, camera_height))

    def segment_depth(self, meters: Floats, robot: RobotVolume) -> Observation:
        """Return what the result of `sample_meters` shows, and let the background recede."""
        is_valid = np.isfinite(meters)
        is_nearer = self._find_nearer_samples(meters)
        is_farther = is_valid & (meters > self._far_limits)
        is_changed = is_nearer | self._update_recession(meters, is_farther)
        is_changed &= meters < self._floor_depths
        is_robot = find_robot_samples(meters, is_changed, self.rays, robot)
        is_foreground = self._remove_mixed_samples(meters, is_changed & ~is_robot)
        is_foreground = remove_small_components(is_foreground, _MIN_FOREGROUND_SAMPLES)
        self._was_foreground = is_foreground
        hole_indices = self._find_holes(~is_valid, is_foreground, is_robot, robot)

        free_depths = np.where(is_nearer | is_farther, meters, self.scene.depths)
        if not is_valid.all():
            free_depths = np.where(is_valid, free_depths, compute_local_minimum(meters))
        free_depths[np.isinf(free_depths)] = 0.0
        free_depths.flat[hole_indices] = 0.0
        indices = np.flatnonzero(is_foreground)
        depths = meters.take(indices)
        return Observation(
            rays=self.rays,
            free_depths=free_depths.reshape(-1),
            indices=indices,
            depths=depths,
            near_depths=depths,
            far_depths=depths + _LIMB_THICKNESS,
            clearances=(self._reference.take(indices) - depths)
            * abs(self.rays.directions[indices, 2]),
            hole_indices=hole_indices,
            hole_depths=self.scene.depths.take(hole_indices),
        )

    def add_samples(self, meters: Floats, indices: Indices) -> None:
        """Make the samples `indices` of `meters`, and their outline, part of the background."""
        is_added = np.zeros(self.rays.shape, bool)
        is_added.flat[indices] = True
        smoothed: Floats = apply_median_filter(meters)
        nearest: Floats = np.minimum(meters, smoothed)
        nearest = np.minimum(nearest, self.scene.depths)
        depths = np.where(dilate_mask(is_added), nearest, self.scene.depths)
        self._set_scene(replace(self.scene, depths=depths))

    def accept_holes(self, indices: Indices) -> None:
        """Stop expecting depth at the samples `indices`, and at their outline."""
        is_hole = np.zeros(self.rays.shape, bool)
        is_hole.flat[indices] = True
        self._set_scene(replace(self.scene, is_steady=self.scene.is_steady & ~dilate_mask(is_hole)))

    def _set_scene(self, scene: Scene) -> None:
        self.scene = scene
        self.revision += 1
        self.free_depths: Floats = np.nan_to_num(scene.depths, posinf=0.0).reshape(-1)
        """For each sample, the depth up to which its ray is free in the empty cell."""
        # Vibration moves an edge by a sample, so the nearer surface is accepted beside it.
        nearest = compute_local_minimum(scene.depths)
        is_edge = nearest < _EDGE_DEPTH_RATIO * scene.depths
        reference = np.where(is_edge, nearest, scene.depths)
        self._reference = np.minimum(reference, _FAR_AWAY)
        self._tolerances = self._compute_tolerances(reference)
        self._smoothed_tolerances = self._compute_tolerances(reference, scene.smoothed_noise)
        self._far_limits = scene.depths + self._compute_tolerances(scene.depths)
        self._expects_depth = scene.is_steady & ~is_edge

    def _compute_tolerances(self, depths: Floats, noise: float | None = None) -> Floats:
        sigmas = (noise or self.scene.noise) * np.where(np.isinf(depths), 0, depths) ** 2
        return (_BASE_TOLERANCE + _TOLERANCE_SIGMAS * sigmas).astype(np.float32)

    def _find_nearer_samples(self, meters: Floats) -> Flags:
        """Return where a thin object stands out of the noise, or a wide one after smoothing."""
        residuals = np.maximum(self._reference - meters, -1.0)
        smoothed = apply_median_filter(residuals)
        is_nearer = smoothed > self._smoothed_tolerances
        if self._was_foreground.any():
            is_weak = smoothed > _HYSTERESIS * self._smoothed_tolerances
            is_nearer |= is_weak & dilate_mask(self._was_foreground, 2)
        is_nearer &= residuals > _BASE_TOLERANCE
        return is_nearer | (residuals > self._tolerances)

    def _update_recession(self, meters: Floats, is_farther: Flags) -> Flags:
        """Move the background back where it is gone. Return the foreground that it had hidden.

        A revealed surface is background only if it continues the surfaces on both sides. It could
        otherwise be a person who stands where the removed object was.
        """
        is_revealed = dilate_mask(open_mask(is_farther, 3)) & is_farther
        self._recession_counts = (self._recession_counts + 1) * is_revealed
        if not is_revealed.any():
            return is_revealed
        is_excluded = dilate_mask(is_revealed)
        before, after, fractions = get_bracketing_depths(self.scene.depths, is_excluded, self.rays)
        with np.errstate(divide="ignore"):
            expected = 1 / ((1 - fractions) / before + fractions / after)
        is_nearer = is_revealed & (meters < expected - self._compute_tolerances(expected))
        if self._recession_counts.max() >= _RECESSION_FRAME_COUNT:
            is_settled = self._recession_counts > _RECESSION_FRAME_COUNT // 2
            smoothed = np.nan_to_num(apply_median_filter(meters), posinf=0.0)
            is_similar = abs(smoothed - meters) < self._compute_tolerances(meters)
            revealed = np.where(is_nearer, expected, np.where(is_similar, smoothed, meters))
            depths = np.where(is_settled, revealed, self.scene.depths).astype(np.float32)
            self._recession_counts[is_settled] = 0
            self._set_scene(replace(self.scene, depths=depths))
        return is_nearer

    def _remove_mixed_samples(self, meters: Floats, mask: Flags) -> Flags:
        """Return `mask` without isolated depths, which mix the two surfaces at an edge."""
        indices = np.flatnonzero(mask)
        depths, column_count = meters.take(indices), self.rays.shape[1]
        offsets = np.array([-1, 1, -column_count, column_count])[:, None]
        differences = abs(meters.take(indices + offsets, mode="clip") - depths).min(axis=0)
        kept = np.zeros_like(mask)
        kept.flat[indices[differences < self._compute_tolerances(depths)]] = True
        return kept

    def _find_holes(
        self, is_invalid: Flags, is_foreground: Flags, is_robot: Flags, robot: RobotVolume
    ) -> Indices:
        """Return the samples that lack depth in two consecutive images, away from any edge.

        A small hole near the foreground is one of its limbs, which `arm_reach` accounts for.
        """
        is_lost = is_invalid & self._expects_depth & ~dilate_mask(is_foreground | is_robot)
        is_detached = is_lost & ~dilate_mask(is_foreground, _LIMB_SAMPLES)
        is_lost = remove_small_components(is_lost, _MIN_ATTACHED_HOLE_SAMPLES)
        is_lost |= remove_small_components(is_detached, _MIN_HOLE_SAMPLES)
        is_hole, self._was_lost = is_lost & dilate_mask(self._was_lost, 3), is_lost
        indices = np.flatnonzero(is_hole)
        if not len(indices):
            return indices
        ends = self.rays.compute_points(indices, self.scene.depths.take(indices))
        distances = robot.compute_distances(np.broadcast_to(self.rays.origin, ends.shape), ends)
        is_hole.flat[indices[distances < ROBOT_MARGIN]] = False
        return np.flatnonzero(remove_small_components(is_hole, _MIN_HOLE_SAMPLES))

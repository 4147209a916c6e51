"""The floor plan of the empty cell: what the cameras watch, and where a person can come in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse import csgraph, csr_array

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.workcell.camera_geometry import RayGrid
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.masks import dilate_mask, open_mask
from puppet_pose.workcell.occupancy_grid import (
    LEVEL_HEIGHTS,
    VOXEL_SIZE,
    Columns,
    OccupancyGrid,
    VoxelProjection,
    get_level_bits,
)
from puppet_pose.workcell.zones import Zone, ZoneAction

_LOWEST_BODY_HEIGHT = 0.2
_LYING_BODY_HEIGHT, _THIN_BODY_CELLS = 0.3, 2
_BEARING_COUNT = 720
_MIN_SHADOW_LENGTH, _MAX_WALL_STEP = 0.3, 0.7
_MIN_WALL_LEVELS = 3
_OCTILE_ERROR = 1.083
"""The largest ratio of a path on the 8-connected grid to the straight line."""


@dataclass(frozen=True, eq=False)
class _CameraCoverage:
    free_voxels: Columns
    in_view: Flags
    interior: Flags
    """The columns that are observed, or enclosed by observed space and the background."""
    closed: Flags
    """Where the boundary of `interior` is a surface of the background."""


class CellLayout:
    """Maps of columns that depend only on the cameras' poses, the background and the zones."""

    def __init__(
        self,
        grid: OccupancyGrid,
        settings: CellSettings,
        backgrounds: Sequence[tuple[RayGrid, Floats]],
        zones: Sequence[Zone],
        robot_base: Points,
    ) -> None:
        """`backgrounds` has each camera's rays, and the depth up to which each is free."""
        self.grid, self.robot_base = grid, robot_base
        self.body_levels = get_level_bits(_LOWEST_BODY_HEIGHT, settings.min_body_height)
        """The levels that the minimum body occupies."""
        self.top_body_level = int(self.body_levels).bit_length() - 1
        self._body_cells = round(settings.min_body_width / VOXEL_SIZE)
        cameras = [self._compute_camera_coverage(*background) for background in backgrounds]
        self.in_view: Flags = np.any([camera.in_view for camera in cameras], axis=0)
        self.interior: Flags = np.any([camera.interior for camera in cameras], axis=0)
        self.walls = _draw_walls(grid, zones)
        is_boundary = dilate_mask(~self.interior) & dilate_mask(self.interior, 2)
        self.blocked = self.walls | is_boundary & np.any([c.closed for c in cameras], axis=0)
        """The columns that nobody can cross."""

        free_voxels = np.bitwise_or.reduce([camera.free_voxels for camera in cameras])
        self.observed: Flags = self.interior & (free_voxels & self.body_levels != 0)
        self.passable = dilate_mask(self.interior) & ~self.blocked
        """The interior and the ring of columns around it."""
        self.entrances = self.find_hiding_columns(np.zeros_like(free_voxels)) & ~self.interior
        """The columns just outside the interior, where a person may always be."""
        self.hiding = self.find_hiding_columns(free_voxels)
        """The columns in which a person can hide in the empty cell."""

        offsets = grid.get_column_centers() - robot_base[:2]
        self.straight_distances = np.linalg.norm(offsets, axis=1).reshape(grid.shape)
        self.path_distances = self.straight_distances - VOXEL_SIZE
        """A lower bound of the way from each column to `robot_base`, around the walls."""
        if self.walls.any():
            around_walls = _compute_path_distances(grid, self.walls, robot_base)
            self.path_distances = np.maximum(self.path_distances, around_walls)

    def find_hiding_columns(self, free_voxels: Columns) -> Flags:
        """Return the columns in which the minimum body fits without touching a free voxel."""
        is_concealed = (free_voxels & self.body_levels == 0) | ~self.interior
        return open_mask(is_concealed & ~self.blocked, self._body_cells) & self.passable

    def find_narrow_hiding_columns(self, free_voxels: Columns) -> Flags:
        """Return the columns that could hide a person who lies flat or stands sideways."""
        is_concealed = free_voxels & get_level_bits(0.0, _LYING_BODY_HEIGHT) == 0
        return open_mask(is_concealed & self.interior & ~self.blocked, _THIN_BODY_CELLS)

    def _compute_camera_coverage(self, rays: RayGrid, free_depths: Floats) -> _CameraCoverage:
        grid = self.grid
        lowest = VoxelProjection(grid, rays, ~grid.create_mask(), level_count=2)
        in_view = np.isfinite(lowest.depths[:, 1]).reshape(grid.shape)
        in_view[[0, -1]] = in_view[:, [0, -1]] = False
        projection = VoxelProjection(grid, rays, in_view, self.top_body_level + 1)
        free_voxels = projection.compute_free_voxels(free_depths)
        observed = free_voxels & self.body_levels != 0

        indices = np.flatnonzero(free_depths)
        points = rays.compute_points(indices, free_depths[indices])
        is_in_grid = ((points > grid.corners[0]) & (points < grid.corners[1])).all(axis=1)
        surfaces = grid.voxelize_points(points[is_in_grid])
        levels = range(1, len(LEVEL_HEIGHTS))
        level_counts = np.sum([dilate_mask(surfaces >> level & 1 != 0) for level in levels], axis=0)
        is_high = surfaces >> self.top_body_level != 0
        is_wall = dilate_mask(is_high & (level_counts >= _MIN_WALL_LEVELS), 2)
        interior, closed_shadow_ends = _enclose_shadows(grid, rays, observed, is_wall)
        return _CameraCoverage(
            free_voxels, in_view, interior & in_view, is_wall | closed_shadow_ends
        )


def _enclose_shadows(
    grid: OccupancyGrid, rays: RayGrid, observed: Flags, is_wall: Flags
) -> tuple[Flags, Flags]:
    """Return `observed` with the shadows between observed bearings, and their closed far ends.

    The far end of a shadow is taken to be closed if it joins a wall on each of its sides.
    """
    hull = np.zeros(grid.shape, np.uint8)
    if not observed.any():
        return observed, observed
    cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(observed)[:, ::-1].astype(np.int32)), (1,))
    axis = rays.geometry.cell_from_camera[:2, 2]
    first_bearing = math.atan2(axis[1], axis[0]) - math.pi
    offsets: Points = grid.get_column_centers() - rays.origin[:2]
    radii: Floats = np.linalg.norm(offsets, axis=1)
    turns: Floats = (np.arctan2(offsets[:, 1], offsets[:, 0]) - first_bearing) % math.tau / math.tau
    bins: Indices = (turns * _BEARING_COUNT).astype(int) % _BEARING_COUNT

    bearings: Floats = first_bearing + (np.arange(_BEARING_COUNT) + 0.5) * math.tau / _BEARING_COUNT
    steps: Floats = np.arange(0.0, radii[observed.ravel()].max() + 2 * VOXEL_SIZE, VOXEL_SIZE / 2)
    units: Points = np.column_stack([np.cos(bearings), np.sin(bearings)])
    polar_points: Points = rays.origin[:2] + units[:, None] * steps[:, None]
    polar = grid.get_column_indices(polar_points.reshape(-1, 2)).reshape(_BEARING_COUNT, -1)
    last_steps: Indices = (observed.take(polar) * np.arange(len(steps))).max(axis=1)
    view_ranges: Floats = steps[last_steps]
    ranges_before: Floats = np.maximum.accumulate(view_ranges)
    ranges_after: Floats = np.maximum.accumulate(view_ranges[::-1])[::-1]
    bracketed_ranges: Floats = np.minimum(ranges_before, ranges_after)
    enclosed_ranges: Floats = np.minimum(bracketed_ranges, (hull.take(polar) * steps).max(axis=1))
    interior = observed | hull.view(bool) & (radii <= enclosed_ranges[bins]).reshape(grid.shape)

    all_bins: Indices = np.arange(_BEARING_COUNT)
    is_shadow: Flags = enclosed_ranges > view_ranges + _MIN_SHADOW_LENGTH
    ends_at_wall = is_wall.take(polar[all_bins, last_steps])
    previous: Indices = np.maximum.accumulate(np.where(is_shadow, 0, all_bins))
    following: Indices = np.minimum.accumulate(np.where(is_shadow, all_bins[-1], all_bins)[::-1])[
        ::-1
    ]
    is_closed = is_shadow.copy()
    for side, inward in ((previous, 1), (following, -1)):
        end_ranges = enclosed_ranges.take(side + inward, mode="clip")
        is_closed &= ends_at_wall[side] & (abs(view_ranges[side] - end_ranges) < _MAX_WALL_STEP)
    closed_ends = is_closed[bins] & (abs(radii - enclosed_ranges[bins]) < _MIN_SHADOW_LENGTH)
    return interior, closed_ends.reshape(grid.shape)


def _draw_walls(grid: OccupancyGrid, zones: Sequence[Zone]) -> Flags:
    """Return the columns on the wall zones, 4-connected so that no diagonal step crosses one."""
    walls = np.zeros(grid.shape, np.uint8)
    for zone in zones:
        if zone.action is ZoneAction.WALL:
            cells = np.floor((zone.points - grid.origin) / VOXEL_SIZE).astype(np.int32)
            cv2.polylines(walls, [cells[:, ::-1].copy()], False, (1,), lineType=cv2.LINE_4)
    return walls.view(bool)


def _compute_path_distances(grid: OccupancyGrid, walls: Flags, start: Points) -> Floats:
    """Return a lower bound of the length of the shortest path from `start` to each column."""
    nodes = np.arange(walls.size).reshape(walls.shape)
    first, second, lengths = [], [], []
    for source, target, length in (
        (nodes[1:], nodes[:-1], 1.0),
        (nodes[:, 1:], nodes[:, :-1], 1.0),
        (nodes[1:, 1:], nodes[:-1, :-1], math.sqrt(2)),
        (nodes[1:, :-1], nodes[:-1, 1:], math.sqrt(2)),
    ):
        first += [source.ravel(), target.ravel()]
        second += [target.ravel(), source.ravel()]
        lengths += [np.full(2 * source.size, length * VOXEL_SIZE)]
    sources, targets, weights = (np.concatenate(part) for part in (first, second, lengths))
    start_node = int(grid.get_column_indices(start[None])[0])
    # A path may end on a wall, since someone may lean on it, but may not leave one.
    is_allowed = ~walls.take(sources) | (sources == start_node)
    edges = (weights[is_allowed], (sources[is_allowed], targets[is_allowed]))
    distances = csgraph.dijkstra(csr_array(edges, shape=(walls.size,) * 2), indices=start_node)
    bounds: Floats = distances.reshape(walls.shape) / _OCTILE_ERROR - 2 * VOXEL_SIZE
    return bounds

"""The coverage of proposed cameras in a room whose furniture is given as boxes."""

import math
from collections.abc import Sequence

import numpy as np

from puppet_pose.arrays import Image, Points
from puppet_pose.workcell.camera_geometry import CameraGeometry, RayGrid
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import CellCoverage, plan_coverage
from puppet_pose.workcell.masks import select_components
from puppet_pose.workcell.simulation.solids import Box
from puppet_pose.workcell.zones import Zone

_ROOM_SIZE = 200.0


def plan_furnished_coverage(
    settings: CellSettings,
    geometries: Sequence[CameraGeometry],
    zones: Sequence[Zone],
    boxes: Sequence[Box],
) -> CellCoverage:
    """Return the coverage for an endless floor at `cell_min_z`, with `boxes` on it."""
    floor = Box.from_footprint(
        (0, 0), (_ROOM_SIZE, _ROOM_SIZE, 1.0), base_z=settings.cell_min_z - 1
    )
    depths = [_render_depth(geometry, [floor, *boxes]) for geometry in geometries]
    return plan_coverage(settings, geometries, zones, depths)


def find_nearest_unwatched(coverage: CellCoverage) -> tuple[Points, float]:
    """Return the unwatched position nearest to the origin, and its distance.

    Space that walls close off from the origin does not count. With none, the distance is infinite.
    """
    indices = np.moveaxis(np.indices(coverage.walls.shape), 0, -1)
    centers = coverage.origin + (indices + 0.5) * coverage.cell_size
    distances = np.linalg.norm(centers, axis=-1)
    is_connected = select_components(~coverage.walls, distances == distances.min())
    distances[~(coverage.unwatched & is_connected)] = math.inf
    return centers.reshape(-1, 2)[distances.argmin()], float(distances.min())


def _render_depth(geometry: CameraGeometry, boxes: Sequence[Box]) -> Image:
    rays = RayGrid.from_geometry(geometry)
    directions = rays.directions.T + np.float32(1e-9)
    depths = [box.compute_hit_parameters(rays.origin, directions)[0] for box in boxes]
    nearest: Image = np.min(depths, axis=0).reshape(rays.shape)
    return nearest

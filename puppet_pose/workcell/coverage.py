"""What the cameras cover: for planning a camera pose, and for checking an installed cell."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from puppet_pose.arrays import Flags, Image, Points
from puppet_pose.workcell.camera_geometry import CameraGeometry, RayGrid
from puppet_pose.workcell.cell_layout import CellLayout
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.color_background import compute_floor_depths
from puppet_pose.workcell.depth_samples import sample_meters
from puppet_pose.workcell.floor_plane import FloorPlane
from puppet_pose.workcell.masks import label_components, open_mask, select_components
from puppet_pose.workcell.occupancy_grid import VOXEL_SIZE, OccupancyGrid
from puppet_pose.workcell.zones import Zone

_MIN_DETOUR = 0.5
"""A column is fenced off if the way to it is this much longer than the straight line."""
_MAX_LISTED_REGIONS = 8


@dataclass(frozen=True, eq=False)
class Region:
    """An occluded region that is large enough for a person."""

    kind: Literal["hiding", "entrance"]
    """An entrance is connected to unwatched space. A hiding region is enclosed."""
    position: Points
    """`(2,)`, its point nearest to the robot's base."""
    area: float


@dataclass(frozen=True, kw_only=True, eq=False)
class CellCoverage:
    """Maps of the floor, indexed `[x, y]`."""

    origin: Points
    cell_size: float
    floor_height: float
    observed: Flags
    hiding: Flags
    """The enclosed regions in which a person can hide."""
    unwatched: Flags
    """The space outside the cameras' view, and the regions that can be entered unseen from it."""
    walls: Flags
    """The wall zones, and the learned surfaces that end the view."""
    fraction: float
    """The observed fraction of the floor inside the cell's bounds that is not fenced off."""
    uncovered_position: Points | None
    """`(3,)`, a position inside the bounds where a person would be outside every camera's view."""
    regions: tuple[Region, ...]
    """Sorted by their distance from the robot's base."""

    @property
    def is_covered(self) -> bool:
        """Whether the cameras' fields of view contain the cell's bounds."""
        return self.uncovered_position is None


@dataclass(frozen=True, eq=False)
class CellCheck:
    """The result of `SeparationMonitor.check_cell`."""

    coverage: CellCoverage | None
    """None until a scene is learned."""
    robot_offsets: Mapping[str, float]
    """For each depth camera, the distance between the robot in depth and in TF; NaN if unknown."""
    problems: tuple[str, ...]
    """What stops the robot until the installation is changed."""

    def format_report(self) -> str:
        """Return the result as lines of text."""
        lines = list(self.problems)
        if self.coverage:
            lines.append(f"The cameras observe {self.coverage.fraction:.0%} of the cell's floor.")
            for region in self.coverage.regions[:_MAX_LISTED_REGIONS]:
                verb = "hide" if region.kind == "hiding" else "enter unseen"
                lines.append(
                    f"Someone could {verb} in {region.area:.1f} m2 at "
                    f"{format_position(region.position)}."
                )
        for name, offset in self.robot_offsets.items():
            text = "unknown" if math.isnan(offset) else f"{offset:.2f} m"
            lines.append(
                f"The robot's offset between depth and TF is {text}{f' for {name}' * bool(name)}."
            )
        return "\n".join(lines)


def format_position(position: Points) -> str:
    """Return the x and y of `position` as text."""
    return f"({position[0]:.1f}, {position[1]:.1f})"


def compute_coverage(layout: CellLayout, settings: CellSettings) -> CellCoverage:
    """Return the coverage of the empty cell."""
    grid, (minimum, maximum) = layout.grid, settings.corners[:, :2]
    centers = grid.get_column_centers()
    in_bounds = ((centers >= minimum) & (centers <= maximum)).all(axis=1).reshape(grid.shape)
    in_bounds &= layout.path_distances < layout.straight_distances + _MIN_DETOUR
    in_bounds &= ~layout.walls
    uncovered = open_mask(in_bounds & ~layout.in_view, round(settings.min_body_width / VOXEL_SIZE))
    enterable = select_components(layout.hiding, layout.entrances)
    hiding = layout.hiding & ~enterable

    def find_nearest_position(mask: Flags) -> Points:
        position: Points = centers[np.where(mask, layout.straight_distances, np.inf).argmin()]
        return position

    regions = []
    masks: dict[Literal["hiding", "entrance"], Flags] = {
        "hiding": hiding,
        "entrance": open_mask(enterable & layout.interior, 2),
    }
    for kind, mask in masks.items():
        component_count, labels = label_components(mask)
        for label in range(1, component_count + 1):
            area = float(np.count_nonzero(labels == label)) * VOXEL_SIZE**2
            regions.append(Region(kind, find_nearest_position(labels == label), area))
    regions.sort(key=lambda region: math.dist(region.position, layout.robot_base[:2]))
    return CellCoverage(
        origin=grid.origin,
        cell_size=VOXEL_SIZE,
        floor_height=grid.floor_height,
        observed=layout.observed,
        hiding=hiding,
        unwatched=enterable | ~layout.interior,
        walls=layout.blocked,
        fraction=float(layout.observed[in_bounds].mean()) if in_bounds.any() else 0.0,
        uncovered_position=(
            np.append(find_nearest_position(uncovered), grid.floor_height)
            if uncovered.any()
            else None
        ),
        regions=tuple(regions),
    )


def plan_coverage(
    settings: CellSettings,
    geometries: Sequence[CameraGeometry],
    zones: Sequence[Zone] = (),
    depths: Sequence[Image] | None = None,
) -> CellCoverage:
    """Return the coverage of proposed cameras, for a robot at the origin of the cell's frame.

    `depths` has a depth image of the empty cell for each camera. Without it, the cell is an empty
    floor. The floor is at `cell_min_z`.
    """
    floor = FloorPlane(0.0, 0.0, settings.cell_min_z)
    backgrounds = []
    for index, geometry in enumerate(geometries):
        rays = RayGrid.from_geometry(geometry)
        if depths is None:
            backgrounds.append((rays, compute_floor_depths(rays, floor)))
        else:
            meters = np.nan_to_num(sample_meters(depths[index], rays), posinf=0.0)
            backgrounds.append((rays, meters.reshape(-1)))
    grid = OccupancyGrid.from_bounds(settings.corners, settings.cell_min_z)
    return compute_coverage(CellLayout(grid, settings, backgrounds, zones, np.zeros(3)), settings)

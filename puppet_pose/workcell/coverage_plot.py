"""A floor plan of what the cameras cover."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon, Rectangle

from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import CellCoverage
from puppet_pose.workcell.zones import Zone, ZoneAction

_CLASS_COLORS = {
    "Observed": "#d3ebd9",
    "Not watched": "#f0b9a6",
    "Someone can hide": "#f3cf55",
    "Wall": "#555555",
}
_MARGIN = 1.0


def plot_coverage(
    coverage: CellCoverage,
    settings: CellSettings,
    geometries: Sequence[CameraGeometry],
    zones: Sequence[Zone],
    stop_radius: float,
) -> Figure:
    """Return the plan. Within `stop_radius` of its base, a person can stop the robot."""
    figure = Figure(figsize=(7.2, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="x (m)", ylabel="y (m)")
    axes.set_title(f"{coverage.fraction:.0%} of the cell's floor is observed")
    classes = np.select([coverage.walls, coverage.unwatched, coverage.hiding], [3, 1, 2], 0)
    (min_x, min_y), (max_x, max_y) = coverage.origin + coverage.cell_size * np.array(
        [(0, 0), classes.shape]
    )
    colors = ListedColormap(list(_CLASS_COLORS.values()))
    extent = (min_x, max_x, min_y, max_y)
    axes.imshow(classes.T, colors, vmin=0, vmax=3, origin="lower", extent=extent)

    minimum, maximum = settings.corners[:, :2]
    bounds = Rectangle(tuple(minimum), *(maximum - minimum), fill=False, label="cell_* bounds")
    circle = Circle((0, 0), stop_radius, fill=False, linestyle="--", color="#b2182b")
    circle.set_label("Reach + protective distance")
    axes.add_patch(bounds)
    axes.add_patch(circle)
    axes.plot(0, 0, "k+", markersize=12, label="Robot base")
    for zone in zones:
        if zone.action is ZoneAction.MATERIAL:
            axes.add_patch(Polygon(zone.points, fill=False, hatch="//", color="#0072b2"))
    positions = np.array([geometry.cell_from_camera[:2, 3] for geometry in geometries])
    directions = np.array([geometry.cell_from_camera[:2, 2] for geometry in geometries])
    axes.plot(*positions.T, "o", color="#0072b2", label="Camera")
    axes.quiver(*positions.T, *directions.T, color="#0072b2", scale=1.2, scale_units="xy")

    points = np.vstack([positions, minimum, maximum, [(-stop_radius,) * 2, (stop_radius,) * 2]])
    x_limits, y_limits = zip(
        points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN, strict=True
    )
    axes.set(xlim=x_limits, ylim=y_limits)
    swatches = [Patch(color=color, label=label) for label, color in _CLASS_COLORS.items()]
    handles = [*swatches, *axes.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure

"""`puppet-pose cell plan`."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np

from puppet_pose.calibration import create_camera
from puppet_pose.camera import Camera, create_pinhole_camera
from puppet_pose.cli.options import parse_change
from puppet_pose.cli.plot_output import save_plot
from puppet_pose.errors import InputError, PuppetPoseError
from puppet_pose.files.calibration_reader import read_calibration
from puppet_pose.files.document_reader import open_text, parse_document
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.camera_mount import parse_camera_pose
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import CellCheck, format_position
from puppet_pose.workcell.coverage_planner import find_nearest_unwatched, plan_furnished_coverage
from puppet_pose.workcell.coverage_plot import plot_coverage
from puppet_pose.workcell.simulation.solids import Box
from puppet_pose.workcell.zones import parse_zones

_IMAGE_WIDTH = 640
_FIELD_OF_VIEW_LIMITS = (10.0, 150.0)
_TYPICAL_INPUT_AGE = 0.1
"""Seconds. The age of the images adds to the reaction time."""


def run_plan(options: argparse.Namespace) -> None:
    parameters = read_parameter_file(options.params_file) if options.params_file else {}
    declared = CellSettings.get_declarations()
    settings = CellSettings().apply_changes({n: v for n, v in parameters.items() if n in declared})
    settings = settings.apply_changes(dict(map(parse_change, options.changes)))
    if not 0 <= options.reach <= 10:
        raise InputError(f"--reach must be from 0 to 10 m, not {options.reach:g}")
    camera_poses = options.camera_poses or [
        " ".join(value) if isinstance(value, list) else value
        for name, value in parameters.items()
        if name.rpartition(".")[2] == "camera_pose" and value
    ]
    if not camera_poses:
        raise InputError("give --camera-pose, or a --params-file that sets camera_pose")
    camera, size = _create_camera(options)
    geometries = [CameraGeometry(camera, size, parse_camera_pose(text)) for text in camera_poses]
    zones, boxes = parse_zones(parameters), list(map(_create_box, options.boxes))

    coverage = plan_furnished_coverage(settings, geometries, zones, boxes)
    reach = options.reach + settings.tool_length
    stop_radius = reach + settings.compute_protective_distance(_TYPICAL_INPUT_AGE)
    print(f"The floor is at z = {settings.cell_min_z:g} m (cell_min_z).")
    print(f"A person within {stop_radius:.2f} m of the base can stop the robot.")
    print(CellCheck(coverage, {}, ()).format_report(), flush=True)
    save_plot(plot_coverage(coverage, settings, geometries, zones, stop_radius), options.plot)

    if (position := coverage.uncovered_position) is not None:
        raise PuppetPoseError(
            f"no camera sees {format_position(position)}, which is inside the cell_* bounds"
        )
    position, distance = find_nearest_unwatched(coverage)
    if distance < stop_radius:
        raise PuppetPoseError(
            f"someone could come unseen to {format_position(position)}, {distance:.2f} m from the "
            "base, so the robot would stop when it reaches that way"
        )
    print("The cameras cover the cell.")


def read_parameter_file(path: Path) -> dict[str, Any]:
    """Return the parameters of all sections of a ROS parameter file, with dotted names."""
    with open_text(path) as text:
        document = parse_document(text, ".yaml")
        leaves = _flatten_mapping(document) if isinstance(document, dict) else {}
        marker = ".ros__parameters."
        parameters = {key.partition(marker)[2]: leaves[key] for key in leaves if marker in key}
        if not parameters:
            raise InputError("it has no ros__parameters section; see config/kuka_hri.yaml")
        return parameters


def _flatten_mapping(mapping: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    leaves: dict[str, Any] = {}
    for name, value in mapping.items():
        is_nested = isinstance(value, dict)
        leaves |= (
            _flatten_mapping(value, f"{prefix}{name}.") if is_nested else {prefix + name: value}
        )
    return leaves


def _create_camera(options: argparse.Namespace) -> tuple[Camera, tuple[int, int]]:
    if options.calibration:
        calibration = read_calibration(options.calibration)
        if not all(calibration.size):
            raise InputError(f"{options.calibration} does not give the image's width and height")
        return create_camera(calibration, calibration.size), calibration.size
    low, high = _FIELD_OF_VIEW_LIMITS
    if not all(low <= angle <= high for angle in options.field_of_view):
        raise InputError(
            f"--field-of-view takes degrees from {low:g} to {high:g}, not {options.field_of_view}"
        )
    horizontal, vertical = (math.tan(math.radians(angle) / 2) for angle in options.field_of_view)
    size = (_IMAGE_WIDTH, round(_IMAGE_WIDTH * vertical / horizontal))
    return create_pinhole_camera(*size, options.field_of_view[0]), size


def _create_box(values: list[float]) -> Box:
    min_x, min_y, min_z, max_x, max_y, max_z = values
    if not (np.isfinite(values).all() and min_x < max_x and min_y < max_y and min_z < max_z):
        raise InputError(f"--box takes three minima and then three larger maxima, not {values}")
    return Box((min_x, min_y, min_z), (max_x, max_y, max_z))

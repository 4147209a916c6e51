"""The robot as a calibration target: the image must show it where TF says that it is.

This one check detects a wrong or bumped camera pose, a frame that is not optical, wrong intrinsics,
a wrong depth unit and depth that is not aligned.
"""

import math

import numpy as np

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.workcell.camera_geometry import RayGrid, read_samples
from puppet_pose.workcell.floor_plane import FloorPlane
from puppet_pose.workcell.masks import compute_local_minimum
from puppet_pose.workcell.robot_model import LOAD_PREFIX, TOOL_NAME
from puppet_pose.workcell.robot_volume import RobotVolume

MAX_FLOOR_TILT = math.radians(2.0)
_MIN_SAMPLE_COUNT = 3
_MIN_CONFIRMED_FRACTION, _MAX_ABSENT_FRACTION = 0.2, 0.25
_BASE_TOLERANCE, _NOISE_COEFFICIENT = 0.05, 0.003
_SURFACE_DEPTH_FRACTION = 0.6
"""The expected surface of a link, as a fraction of its capsule's radius in front of the axis."""
_SEARCH_OFFSETS = np.linspace(-0.5, 0.5, 21)
_MATCH_DISTANCE = 0.1
_ADVICE = (
    "Check camera_pose or the camera's TF, that the images' frame_id is an optical frame, the "
    "intrinsics, the depth unit and the depth's alignment."
)


class ExtrinsicsCheck:
    """Compares points on the robot's axes with the image. Occlusion keeps the previous result."""

    def __init__(self) -> None:
        self._error = f"The depth image does not show the robot where TF says it is. {_ADVICE}"

    def check_depth(self, meters: Floats, rays: RayGrid, robot: RobotVolume) -> str:
        """Return why the calibration cannot be trusted, or an empty string."""
        centers, radii = _get_link_points(robot)
        indices, depths = rays.project_points(centers)
        if error := _check_field_of_view(indices, rays):
            return error
        column_count = rays.shape[1]
        offsets = np.array([0, -1, 1, -column_count, column_count])[:, None]
        readings = meters.take(indices + offsets, mode="clip")
        is_in_view = indices < rays.sample_count
        is_present = _is_on_link(readings, depths, radii).any(axis=0) & is_in_view
        is_absent = ~is_present & is_in_view & (readings.min(axis=0) > depths)
        is_absent &= np.isfinite(readings[0])
        present_count, absent_count = is_present.sum(), is_absent.sum()
        if absent_count >= max(
            _MIN_SAMPLE_COUNT, _MAX_ABSENT_FRACTION * (present_count + absent_count)
        ):
            self._error = (
                f"The depth image shows free space at {absent_count} of {len(centers)} points "
                f"where TF has the robot. {_ADVICE}"
            )
        elif present_count >= max(_MIN_SAMPLE_COUNT, _MIN_CONFIRMED_FRACTION * len(centers)):
            self._error = ""
        return self._error


def check_color(is_changed: Flags, is_known: Flags, rays: RayGrid, robot: RobotVolume) -> str:
    """Return why a camera without depth cannot be trusted, or an empty string.

    Only the links that have moved off their learned position can be compared with the background.
    """
    indices = rays.project_points(_get_link_points(robot)[0])[0]
    if error := _check_field_of_view(indices, rays):
        return error
    indices = indices[read_samples(is_known, indices, False)]
    if len(indices) >= 2 * _MIN_SAMPLE_COUNT and not is_changed.take(indices).any():
        return f"The image shows only the background where TF has the robot. {_ADVICE}"
    return ""


def check_floor(floor: FloorPlane | None) -> str:
    """Return an error message if the learned floor is not level in the cell's frame."""
    if floor is None or floor.tilt <= MAX_FLOOR_TILT:
        return ""
    return (
        f"The floor is tilted by {math.degrees(floor.tilt):.1f} degrees in the cell's frame, and "
        f"the limit is {math.degrees(MAX_FLOOR_TILT):g}. The z axis of cell_frame must point up. "
        f"{_ADVICE}"
    )


def measure_robot_offset(meters: Floats, rays: RayGrid, robot: RobotVolume) -> float:
    """Return the distance between the robot in `meters` and in TF, or NaN if it is over 0.5 m."""
    centers, radii = _get_link_points(robot)
    shifts = np.stack(np.meshgrid(_SEARCH_OFFSETS, _SEARCH_OFFSETS), axis=-1).reshape(-1, 2)
    shifted = centers + (shifts @ rays.geometry.cell_from_camera[:3, :2].T)[:, None]
    indices, depths = rays.project_points(shifted.reshape(-1, 3))
    filled = np.where(np.isinf(meters), compute_local_minimum(meters), meters)
    errors = (read_samples(filled, indices, np.inf) - depths).reshape(len(shifts), -1)
    errors += _SURFACE_DEPTH_FRACTION * radii
    is_match = abs(errors - _SEARCH_OFFSETS[:, None, None]) < _MATCH_DISTANCE
    scores = is_match.sum(axis=2)
    if scores.max() < max(_MIN_SAMPLE_COUNT, _MIN_CONFIRMED_FRACTION * len(centers)):
        return math.nan
    depth_indices, shift_indices = np.nonzero(scores >= 0.9 * scores.max())
    return math.hypot(*shifts[shift_indices].mean(axis=0), _SEARCH_OFFSETS[depth_indices].mean())


def _get_link_points(robot: RobotVolume) -> tuple[Points, Floats]:
    """Return points on the links' axes. The tool and its load may be smaller than their model."""
    names = robot.capsules.names
    is_link = [name != TOOL_NAME and not name.startswith(LOAD_PREFIX) for name in names]
    is_selected = np.array(is_link)[robot.capsule_indices]
    return robot.centers[is_selected], robot.radii[is_selected]


def _is_on_link(readings: Floats, axis_depths: Floats, radii: Floats) -> Flags:
    tolerances = _BASE_TOLERANCE + _NOISE_COEFFICIENT * axis_depths**2
    is_on_link: Flags = abs(readings - axis_depths + radii / 2) < radii / 2 + tolerances
    return is_on_link


def _check_field_of_view(indices: Indices, rays: RayGrid) -> str:
    if np.count_nonzero(indices < rays.sample_count) >= _MIN_SAMPLE_COUNT:
        return ""
    return f"TF has the robot outside the camera's field of view. {_ADVICE}"

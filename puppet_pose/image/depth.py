"""Depth images aligned to the color image: uint16 millimetres or float metres."""

import numpy as np

from puppet_pose.arrays import Floats, Image, Points
from puppet_pose.camera import Camera
from puppet_pose.errors import InputError
from puppet_pose.image.frame import Frame
from puppet_pose.pose import Pose, State
from puppet_pose.skeleton import Joint

MAX_DEPTH = 60.0
"""Metres. Larger values are the codes that drivers use for a saturated pixel."""
TOO_CLOSE_DEPTH = 0.01
"""The metres that stand for -Inf: an object too close to measure (REP-117)."""

_ASPECT_TOLERANCE = 0.02
_MIN_PLAUSIBLE_DEPTH = 0.05
"""Metres. No depth camera measures a shorter range."""
_MIN_PLAUSIBLE_FRACTION = 0.01
_SATURATED_CODE = 65535


def check_depth(depth: Image, size: tuple[int, int]) -> None:
    """Raise `InputError` unless `depth` can be aligned to an image of that width and height."""
    if not isinstance(depth, np.ndarray) or not (
        depth.dtype == np.uint16 or depth.dtype.kind == "f"
    ):
        kind = getattr(depth, "dtype", type(depth).__name__)
        raise InputError(f"depth must be uint16 millimetres or float metres, not {kind}")
    if depth.ndim != 2 or depth.size == 0:
        raise InputError(f"depth must be (rows, columns), not {depth.shape}")
    rows, columns = depth.shape
    if abs(columns * size[1] / (rows * size[0]) - 1) > _ASPECT_TOLERANCE:
        raise InputError(
            f"depth of {columns}x{rows} is not aligned to an image of {size[0]}x{size[1]}"
        )


def apply_depth_unit(depth: Image, depth_unit: float) -> Image:
    """Return raw depth as uint16 millimetres or float metres. A `depth_unit` of 0 changes nothing.

    Raises `InputError` if almost no reading is within the range of a depth camera.
    """
    unit = depth_unit or _get_standard_unit(depth)
    stride = max(1, min(depth.shape) // 32)
    samples = depth[::stride, ::stride]
    readings = samples[(samples > 0) & (samples < np.inf) & (samples != _SATURATED_CODE)] * unit
    plausible_count = np.count_nonzero((readings >= _MIN_PLAUSIBLE_DEPTH) & (readings < MAX_DEPTH))
    # A few outliers in an otherwise empty image say nothing about the unit.
    has_readings = readings.size > _MIN_PLAUSIBLE_FRACTION * samples.size
    if has_readings and plausible_count < _MIN_PLAUSIBLE_FRACTION * readings.size:
        raise InputError(
            f"the median depth is {np.median(readings):g} m, outside {_MIN_PLAUSIBLE_DEPTH:g} to "
            f"{MAX_DEPTH:g} m; set depth_unit to the metres for each unit (now {unit:g})"
        )
    if unit == _get_standard_unit(depth):
        return depth
    meters: Image = np.multiply(depth, unit, dtype=np.float32)
    meters[depth == _SATURATED_CODE] = np.nan
    return meters


def convert_to_meters(depth: Image) -> Floats:
    """Return depth values as metres: NaN where unknown, and `TOO_CLOSE_DEPTH` for -Inf."""
    meters = np.where(depth == -np.inf, TOO_CLOSE_DEPTH, depth * _get_standard_unit(depth))
    return np.where((meters > 0) & (meters < MAX_DEPTH), meters, np.nan)


def sample_depth(depth: Image, frame: Frame, pixels: Points) -> Floats:
    """Return metres at `(..., 2)` frame pixels; NaN where unknown, too close or not visible."""
    is_visible = frame.is_visible(pixels)
    ratio = (depth.shape[1] / frame.width, depth.shape[0] / frame.height)
    columns, rows = ((pixels[is_visible] + 0.5) * ratio).astype(int).T
    meters = np.full(is_visible.shape, np.nan)
    meters[is_visible] = convert_to_meters(depth[rows, columns])
    meters[meters < _MIN_PLAUSIBLE_DEPTH] = np.nan
    return meters


def measure_torso_size(
    pose: Pose, depth: Image, camera: Camera, image_size: tuple[int, int]
) -> float:
    """Return the body scale in metres that depth at the chest implies, or NaN if it has none."""
    trunk = [Joint.BELLY, Joint.NECK]
    x, y = (pose.keypoints[trunk].mean(axis=0) + 0.5) / image_size
    if (
        pose.state != State.MEASURED
        or pose.occluded[trunk].any()
        or not 0 <= min(x, y) <= max(x, y) < 1
    ):
        return np.nan
    value = depth[int(y * depth.shape[0]), int(x * depth.shape[1])]
    return float(convert_to_meters(value) * pose.scale / camera.matrix[1, 1])


def _get_standard_unit(depth: Image) -> float:
    """Return REP-118's metres for each unit."""
    return 0.001 if depth.dtype == np.uint16 else 1.0

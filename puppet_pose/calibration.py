"""A calibration as a file or `CameraInfo` states it, and its `Camera` for an image size."""

import functools
import math
import re
from dataclasses import dataclass, replace

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.camera import Camera
from puppet_pose.errors import InputError
from puppet_pose.input_settings import DEFAULT_INPUT_SETTINGS, InputSettings

MAX_FIELD_OF_VIEW = 170.0
"""Degrees. A pinhole model cannot describe a wider lens."""

# The names in ROS, OpenCV, Kalibr and librealsense, in lower case and without separators.
# realsense2_camera publishes each of librealsense's Brown-Conrady variants as plumb_bob.
_POLYNOMIAL_MODELS = frozenset(
    {
        *("plumbbob", "rationalpolynomial", "rational", "radtan", "radialtangential"),
        *("brownconrady", "inversebrownconrady", "modifiedbrownconrady"),
        *("opencv", "fullopencv", "pinhole", "none"),
    }
)
_FISHEYE_MODELS = frozenset(
    {"equidistant", "equi", "fisheye", "opencvfisheye", "kannalabrandt", "kannalabrandt4", "kb4"}
)
_FISHEYE_COEFFICIENT_COUNT = 4
_USB_CAM_SAMPLE_MATRIX = (438.783367, 0, 305.593336, 0, 437.302876, 243.738352, 0, 0, 1)
"""The K that usb_cam's launch file publishes for every lens."""
_RECTIFIED_TOPIC = re.compile(r"(^|[/_])rect(ified)?($|[/_])")


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The fields of `sensor_msgs/CameraInfo`. Matrices are row-major."""

    matrix: tuple[float, ...]
    distortion: tuple[float, ...] = ()
    distortion_model: str = ""
    projection: tuple[float, ...] = ()
    """P, or empty."""
    size: tuple[int, int] = (0, 0)
    """The width and height at calibration; zeros if unknown."""
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)
    """The x offset, y offset, width and height of the published region; zeros for all of it."""
    binning: tuple[int, int] = (1, 1)


@functools.lru_cache(maxsize=32)
def create_camera(
    calibration: Calibration,
    image_size: tuple[int, int],
    settings: InputSettings = DEFAULT_INPUT_SETTINGS,
    image_topic: str = "",
) -> Camera:
    """Return the camera for images of `image_size`; equal arguments give the same object.

    Raises `InputError` if the calibration is empty, or cannot belong to such images.
    """
    if not any(calibration.matrix):
        raise InputError("K is zero, so the camera is not calibrated")
    if calibration.matrix == _USB_CAM_SAMPLE_MATRIX:
        raise InputError(
            "K is usb_cam's sample calibration, test_camera, which is for another lens; "
            "calibrate your camera and set usb_cam's camera_info_url"
        )
    is_rectified = settings.rectified == "true" or (
        settings.rectified == "auto" and bool(_RECTIFIED_TOPIC.search(image_topic))
    )
    camera = Camera(np.array(calibration.matrix))
    if not is_rectified:
        camera = _add_distortion(camera, calibration)
    if all(calibration.size):
        _check_intrinsics(camera, calibration.size, settings)
    elif not any(calibration.roi):
        _check_intrinsics(camera, np.multiply(image_size, calibration.binning).tolist(), settings)

    if any(calibration.projection):
        projection = np.reshape(calibration.projection, (3, 4))
        # The raw and rectified images of an ideal camera are identical, so Tx applies to both.
        is_ideal = not camera.distortion.any() and np.allclose(projection[:, :3], camera.matrix)
        if is_rectified or (is_ideal and not camera.fisheye):
            camera = _create_rectified_camera(projection)
    return _fit_to_image(camera, calibration, image_size)


def _add_distortion(camera: Camera, calibration: Calibration) -> Camera:
    model = re.sub(r"[\W_]", "", calibration.distortion_model).lower()
    if model and model not in _POLYNOMIAL_MODELS | _FISHEYE_MODELS:
        raise InputError(
            f"the distortion model {calibration.distortion_model!r} is not supported; "
            "use plumb_bob, rational_polynomial or equidistant"
        )
    coefficients = np.array(calibration.distortion, float)
    if not model and coefficients.size == _FISHEYE_COEFFICIENT_COUNT and coefficients.any():
        raise InputError(
            "four distortion coefficients fit two models; "
            "set distortion_model to plumb_bob or equidistant"
        )
    is_fisheye = model in _FISHEYE_MODELS
    # Drivers pad the list with zeros, such as five values for the equidistant model.
    for count in (_FISHEYE_COEFFICIENT_COUNT,) if is_fisheye else (5, 8, 12, 14):
        if not coefficients[count:].any():
            coefficients = coefficients[:count] if coefficients.any() else np.zeros(count)
            break
    return replace(camera, distortion=coefficients, fisheye=is_fisheye)


def _check_intrinsics(camera: Camera, size: tuple[int, int], settings: InputSettings) -> None:
    width, height = size
    (fx, _, cx), (_, fy, cy), _ = camera.matrix.tolist()
    offset = math.hypot(cx / width - 0.5, cy / height - 0.5)
    if offset > settings.max_principal_point_offset:
        raise InputError(
            f"the camera matrix has its principal point at ({cx:g}, {cy:g}), which is "
            f"{offset:.2f} of the image size from the centre of a {width}x{height} image and "
            f"exceeds max_principal_point_offset ({settings.max_principal_point_offset:g}); "
            "it is probably for another resolution"
        )
    if round(math.degrees(2 * math.atan(width / 2 / min(fx, fy)))) > MAX_FIELD_OF_VIEW:
        raise InputError(
            f"the camera matrix has focal lengths of {fx:g} and {fy:g}, which are too short "
            f"for a {width}x{height} image; they must be in pixels"
        )


def _create_rectified_camera(projection: Floats) -> Camera:
    """P is K' [I | -origin], so Tx is -fx' times the stereo baseline."""
    camera = Camera(projection[:, :3])
    return replace(camera, origin=-np.linalg.solve(camera.matrix, projection[:, 3]))


def _fit_to_image(camera: Camera, calibration: Calibration, image_size: tuple[int, int]) -> Camera:
    """Apply the region of interest, the binning, and any later scaling of the image."""
    matrix = camera.matrix.copy()
    matrix[:2, 2] -= calibration.roi[:2]
    matrix[:2] /= np.reshape(calibration.binning, (2, 1))
    width = (calibration.roi[2] or calibration.size[0]) // calibration.binning[0]
    height = (calibration.roi[3] or calibration.size[1]) // calibration.binning[1]
    if width and height:
        x_scale, y_scale = image_size[0] / width, image_size[1] / height
        if not math.isclose(x_scale, y_scale, rel_tol=0.01):
            raise InputError(
                f"the calibration is for {width}x{height} images, "
                f"not {image_size[0]}x{image_size[1]}"
            )
        scaling = [[x_scale, 0, (x_scale - 1) / 2], [0, y_scale, (y_scale - 1) / 2], [0, 0, 1]]
        matrix = np.array(scaling) @ matrix
    return replace(camera, matrix=matrix)

"""Calibration files from ROS, OpenCV and Kalibr."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from puppet_pose.calibration import Calibration
from puppet_pose.errors import InputError
from puppet_pose.files.document_reader import create_unique_dict, open_text, parse_document

# The keys of each field, in lower case and without separators.
_MATRIX_KEYS = ("cameramatrix", "k", "intrinsics", "intrinsicmatrix", "mtx")
_DISTORTION_KEYS = (
    *("distortioncoefficients", "distortioncoeffs", "distortion"),
    *("distcoeffs", "distcoeff", "dist", "d"),
)
_PROJECTION_KEYS = ("projectionmatrix", "projection", "p")
_SIZE_KEYS = ("resolution", "imagesize", "cameraresolution")
_ROI_KEYS = ("xoffset", "yoffset", "width", "height")
_OST_TITLE = re.compile(r"^\s*\[image\]\s*$", re.MULTILINE | re.IGNORECASE)
_OST_FIELD = re.compile(r"^[ \t]*([A-Za-z][A-Za-z ]*?)[ \t]*\n([-+.,\d\seE]+)$", re.MULTILINE)

type _Fields = dict[str, Any]


def read_calibration(path: Path, image_topic: str = "") -> Calibration:
    """Return the calibration in a YAML, JSON, XML or `ost.txt` file.

    `image_topic` chooses among the cameras of a Kalibr chain.
    """
    with open_text(path) as text:
        document = (
            _parse_ost(text) if _OST_TITLE.search(text) else parse_document(text, path.suffix)
        )
        fields = _select_camera(_normalize_keys(document), image_topic)
        if not (fields.keys() & _MATRIX_KEYS and fields.keys() & _DISTORTION_KEYS):
            raise InputError(
                "it must hold camera_matrix and distortion_coefficients, "
                "as ROS's camera_calibration, OpenCV or Kalibr writes them"
            )
        return Calibration(
            matrix=_get_matrix(fields),
            distortion=_get_numbers(fields, _DISTORTION_KEYS),
            distortion_model=_get_distortion_model(fields),
            projection=_get_numbers(fields, _PROJECTION_KEYS, counts=(0, 12)),
            size=_get_size(fields),
            roi=_get_roi(_normalize_keys(fields.get("roi"))),
            binning=(_get_count(fields, "binningx") or 1, _get_count(fields, "binningy") or 1),
        )


def _parse_ost(text: str) -> _Fields:
    """Each field is a title line, followed by lines of numbers."""
    if len(_OST_TITLE.findall(text)) > 1:
        raise InputError("it holds a stereo pair; give left.yaml or right.yaml instead")
    fields = create_unique_dict((name.lower(), value) for name, value in _OST_FIELD.findall(text))
    # The format names no model. camera_calibration writes four coefficients only for a fisheye.
    is_fisheye = len(fields.get("distortion", "").split()) == 4
    return fields | {"distortion_model": "equidistant" if is_fisheye else "plumb_bob"}


def _normalize_keys(document: Any) -> _Fields:
    items = document.items() if isinstance(document, dict) else ()
    return create_unique_dict((re.sub(r"[\W_]", "", key).lower(), value) for key, value in items)


def _select_camera(fields: _Fields, image_topic: str) -> _Fields:
    """Return the camera of a Kalibr chain that `image_topic` names, or the only one."""
    cameras = {
        key: _normalize_keys(item) for key, item in fields.items() if re.fullmatch(r"cam\d+", key)
    }
    if len(cameras) < 2:
        return next(iter(cameras.values()), fields)
    for camera in cameras.values():
        topic = str(camera.get("rostopic", "")).strip("/")
        if topic and f"{image_topic.strip('/')}/".startswith(f"{topic}/"):
            return camera
    raise InputError(
        f"it holds the cameras {', '.join(cameras)}, and no rostopic in it matches the input; "
        "keep only the section of the camera that you track"
    )


def _get_matrix(fields: _Fields) -> tuple[float, ...]:
    camera_model = str(fields.get("cameramodel", "pinhole")).strip().lower()
    if "intrinsics" in fields and camera_model != "pinhole":
        raise InputError(f"the camera model {camera_model!r} is not supported; use pinhole")
    values = _get_numbers(fields, _MATRIX_KEYS, counts=(4, 9) if "intrinsics" in fields else (9,))
    if len(values) == 4:
        fx, fy, cx, cy = values
        return (fx, 0, cx, 0, fy, cy, 0, 0, 1)
    return values


def _get_distortion_model(fields: _Fields) -> str:
    # OpenCV's calibration tutorial writes a flag, and some releases of camera_calibration write
    # `camera_model` in place of `distortion_model`.
    if str(fields.get("fisheyemodel", "0")).lower() in ("1", "true"):
        return "equidistant"
    return str(fields.get("distortionmodel") or fields.get("cameramodel") or "")


def _get_size(fields: _Fields) -> tuple[int, int]:
    if size := _get_numbers(fields, _SIZE_KEYS, counts=(0, 2)):
        fields = dict(zip(("width", "height"), size, strict=True))
    width, height = (_get_count(fields, f"image{side}", side) for side in ("width", "height"))
    if bool(width) != bool(height):
        raise InputError("image_width and image_height must both be given, and be above 0")
    return width, height


def _get_roi(roi: _Fields) -> tuple[int, int, int, int]:
    x_offset, y_offset, width, height = (_get_count(roi, key) for key in _ROI_KEYS)
    return x_offset, y_offset, width, height


def _get_count(fields: _Fields, *keys: str) -> int:
    """Return a whole number of pixels, or 0 if the file has none of `keys`."""
    (value,) = _get_numbers(fields, keys, counts=(0, 1)) or (0.0,)
    if value < 0 or not value.is_integer():
        raise InputError(f"{keys[-1]} must be a whole number of pixels, not {value:g}")
    return int(value)


def _get_numbers(
    fields: _Fields, keys: tuple[str, ...], *, counts: tuple[int, ...] = ()
) -> tuple[float, ...]:
    """Return the flattened value of whichever of `keys` is present; empty if none is."""
    present = [key for key in keys if key in fields]
    if len(present) > 1:
        raise InputError(f"{present[0]} and {present[1]} give the same field twice")
    if not present:
        return ()
    name, value = present[0], fields[present[0]]
    if isinstance(value, dict):
        value = _normalize_keys(value).get("data")
    try:
        numbers = np.array(value.split() if isinstance(value, str) else value, float).ravel()
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must hold finite numbers, not {value!r:.100}")
    if keys == _DISTORTION_KEYS and numbers.any() and not (numbers % 1).any():
        raise InputError(
            f"{name} holds only whole numbers; write decimals with a point, not a comma"
        )
    if counts and numbers.size not in counts:
        raise InputError(f"{name} must hold {counts[-1]} numbers, not {numbers.size}")
    return tuple(numbers.tolist())

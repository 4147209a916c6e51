"""A clip's label file: JSON with `fps`, `joints`, `frames` and optionally `viewpoint`."""

import contextlib
import difflib
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from puppet_pose.arrays import Points
from puppet_pose.errors import InputError
from puppet_pose.files.recordings import FPS_LIMITS
from puppet_pose.skeleton import HIPS, KEYPOINT_NAMES, SHOULDERS, compute_torso_length

_COMPASS_POINTS = (
    *("N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE"),
    *("S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"),
)
_MISSPELLING_SIMILARITY = 0.85
"""An unknown joint name that is this similar to an absent keypoint's name is an error."""


class ClipLabels(NamedTuple):
    fps: float
    keypoints: Points
    """`(frames, 15, 2)`, NaN where unlabelled."""
    viewpoint: str


def read_labels(path: Path) -> ClipLabels:
    """Return the labels in `path`. Keys and joint names may have any case and separators."""
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_normalize_keys)
        return _parse_labels(document)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a clip's labels: {error}.") from error


def _normalize_name(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).lower()


def _normalize_keys(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    values = {}
    for name, value in pairs:
        if _normalize_name(name) in values:
            raise ValueError(f"{name!r} is given twice")
        values[_normalize_name(name)] = value
    return values


def _parse_labels(document: Any) -> ClipLabels:
    for key in ("fps", "joints", "frames"):
        if not isinstance(document, dict) or document.get(key) is None:
            raise ValueError(f"it has no {key!r}")
    fps, joints = _parse_fps(document["fps"]), document["joints"]
    if not isinstance(joints, list):
        raise ValueError(f"joints must be a list of names, not {joints!r}")
    columns = _find_joint_columns(joints)
    if missing := [KEYPOINT_NAMES[joint] for joint in (*SHOULDERS, *HIPS) if joint not in columns]:
        raise ValueError(f"joints needs both shoulders and hips, but lacks {', '.join(missing)}")
    keypoints = np.full((len(document["frames"]), len(KEYPOINT_NAMES), 2), np.nan)
    for index, frame in enumerate(document["frames"]):
        points = _parse_frame(frame, index, len(joints))
        keypoints[index, list(columns)] = points[list(columns.values())]
    if not np.any(compute_torso_length(keypoints[1:]) > 0):
        raise ValueError("no frame after frame 0 has labels for both shoulders and both hips")
    return ClipLabels(fps, keypoints, _parse_viewpoint(document.get("viewpoint")))


def _parse_viewpoint(value: object) -> str:
    viewpoint = _normalize_name(value or "").upper()
    if viewpoint and viewpoint not in _COMPASS_POINTS:
        raise ValueError(f"viewpoint must be a compass point such as N or ESE, not {value!r}")
    return viewpoint


def _parse_fps(value: object) -> float:
    minimum, maximum = FPS_LIMITS
    with contextlib.suppress(ValueError):
        if minimum <= (fps := float(str(value))) <= maximum:
            return fps
    raise ValueError(f"it needs a positive fps from {minimum} to {maximum}, not {value!r}")


def _parse_frame(frame: Any, index: int, joint_count: int) -> Points:
    """Return `(joint_count, 2)` points. A point or a coordinate that is null is unlabelled."""
    try:
        points = np.array([[None, None] if p is None else list(p)[:2] for p in frame], float)
        if points.shape != (joint_count, 2) or not all(isinstance(p, list | None) for p in frame):
            raise ValueError(f"found {len(frame)} entries, starting with {frame[:1]}")
        if np.isinf(points).any():
            raise ValueError("a coordinate is infinite")
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"frame {index} must have one [x, y] for each of the {joint_count} joints: {error}"
        ) from error
    return points


def _find_joint_columns(joints: list[Any]) -> dict[int, int]:
    """Return the column of each keypoint in `joints`. Other joints, such as a nose, are ignored."""
    columns = _normalize_keys([(name, column) for column, name in enumerate(joints)])
    names = {_normalize_name(name): name for name in KEYPOINT_NAMES}
    absent_names = names.keys() - columns.keys()
    for unknown_name in sorted(columns.keys() - names.keys()):
        if similar := difflib.get_close_matches(
            unknown_name, absent_names, n=1, cutoff=_MISSPELLING_SIMILARITY
        ):
            raise ValueError(
                f"joint {joints[columns[unknown_name]]!r} is unknown; "
                f"the nearest name is {names[similar[0]]!r}"
            )
    return {row: columns[name] for row, name in enumerate(names) if name in columns}

"""First-frame files: a person's keypoints in YAML or JSON."""

import re
from pathlib import Path

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.errors import InputError
from puppet_pose.files.document_reader import create_unique_dict, open_text, parse_document
from puppet_pose.settings import resolve_name
from puppet_pose.skeleton import KEYPOINT_COUNT, KEYPOINT_NAMES

_NULL_WORDS = ("", "~", "null", "none", "nan", ".nan", "hidden")


def read_keypoints(path: Path) -> Points:
    """Return nine or fifteen keypoints, NaN where hidden, given by name or as a list in order."""
    with open_text(path) as text:
        document = parse_document(text, path.suffix)
        if isinstance(document, dict) and [key.lower() for key in document] == ["keypoints"]:
            (document,) = document.values()
        if isinstance(document, list):
            if len(document) not in KEYPOINT_COUNT.values():
                raise InputError(
                    f"a list must hold 9 or 15 [x, y] pairs, not {len(document)} items"
                )
            document = dict(zip(KEYPOINT_NAMES, document, strict=False))
        if not isinstance(document, dict):
            raise InputError("it must hold keypoints by name, such as `neck: [320, 140]`")
        points = create_unique_dict(
            (resolve_name(name, KEYPOINT_NAMES, what="keypoint"), value)
            for name, value in document.items()
        )
        upper_names = KEYPOINT_NAMES[: KEYPOINT_COUNT["upper"]]
        names = upper_names if set(points) <= set(upper_names) else KEYPOINT_NAMES
        if missing := [name for name in names if name not in points]:
            raise InputError(f"it lacks {', '.join(missing)}; write null for a hidden keypoint")
        return np.array([parse_point(name, points[name]) for name in names])


def parse_point(name: str, raw_value: object) -> Floats:
    """Return `[x, y]`, `{x: , y: }` or "x, y" as an array, and a null value as NaN."""
    pair: object = raw_value
    if _is_null(raw_value):
        pair = [None, None]
    elif isinstance(raw_value, dict):
        axes = {key.strip().lower(): value for key, value in raw_value.items()}
        pair = [axes["x"], axes["y"]] if len(raw_value) == 2 and set(axes) == {"x", "y"} else None
    elif isinstance(raw_value, str):
        pair = re.split(r"\s*,\s*|\s+", raw_value.strip("()[] "))
    if isinstance(pair, list) and len(pair) == 2:
        if all(map(_is_null, pair)):
            return np.full(2, np.nan)
        try:
            point = np.array([float(str(value)) for value in pair])
        except ValueError:
            point = np.full(2, np.nan)
        if np.isfinite(point).all():
            return point
    raise InputError(f"{name} must be two finite numbers, x and y in pixels, not {raw_value!r}")


def _is_null(value: object) -> bool:
    return str(value).strip().lower() in _NULL_WORDS

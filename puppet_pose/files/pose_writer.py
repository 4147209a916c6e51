"""Poses as JSON Lines or CSV. Each frame is written whole, so a file is readable at any time."""

import dataclasses
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any, Self

import numpy as np

from puppet_pose.errors import InputError
from puppet_pose.files.provenance import FORMAT_VERSION
from puppet_pose.interaction.gesture_rules import Ray
from puppet_pose.interaction.gestures import ActiveGestures, Gesture
from puppet_pose.pose import Pose

STANDARD_OUTPUT = Path("-")

_DECIMALS = 4
_PALM_NAMES = ("right_palm", "left_palm")
_PERSON_COLUMNS = ("scale", "head_yaw", "head_angle", "body_angle")
_PIXEL_COLUMNS = ("x", "y", "confidence", "uncertainty", "occluded")
_METRIC_COLUMNS = ("x_m", "y_m", "z_m", "vx_m_s", "vy_m_s", "vz_m_s", "uncertainty_m", "from_depth")
_RAY_COLUMNS = (
    *(f"pointing_origin_{axis}_m" for axis in "xyz"),
    *(f"pointing_direction_{axis}" for axis in "xyz"),
)
_COLUMNS = (
    *("frame", "stamp", "id", "selected", "state", "joint"),
    *(*_PIXEL_COLUMNS, *_PERSON_COLUMNS, *_METRIC_COLUMNS, "format_version"),
    *(*Gesture, *_RAY_COLUMNS),
)


@dataclasses.dataclass(frozen=True)
class FrameResult:
    """The tracker's result for one frame."""

    frame_index: int
    stamp: float
    poses: Sequence[Pose]
    selected_id: int | None = None
    gestures: Mapping[int, ActiveGestures] = dataclasses.field(default_factory=dict)
    """By person id."""


def get_output_files(path: Path) -> list[Path]:
    """Return the files that `PoseWriter` creates for `path`. A CSV has its provenance beside it."""
    if path == STANDARD_OUTPUT:
        return []
    if path.suffix.lower() == ".csv":
        return [path, path.with_suffix(".meta.json")]
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return [path]
    raise InputError(f"{path} must end in .jsonl or .csv, or be - for standard output")


class PoseWriter:
    """A failed write removes its incomplete frame, and raises `OSError` with the file's name."""

    def __init__(self, path: Path, provenance: Mapping[str, Any]) -> None:
        self._path, self._provenance = path, provenance
        files = get_output_files(path)
        self._is_csv = path.suffix.lower() == ".csv"
        self._is_first_frame = True
        self._complete_size = 0
        if self._is_csv:
            with _name_errors(files[1]):
                files[1].write_text(json.dumps(provenance, indent=2) + "\n", encoding="utf-8")
        self._file = path.open("wb", buffering=0) if files else None

    def write_frame(self, result: FrameResult) -> None:
        if self._is_csv:
            header = ",".join(_COLUMNS) + "\n" if self._is_first_frame else ""
            text = header + _format_csv(result, self._provenance["keypoint_names"])
        else:
            text = _format_json(result, self._provenance if self._is_first_frame else None)
        self._is_first_frame = False
        with _name_errors(self._path if self._file else "standard output"):
            self._write_text(text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            with _name_errors(self._path):
                self._file.close()

    def _write_text(self, text: str) -> None:
        if self._file is None:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        data, written_size = text.encode(), 0
        try:
            while written_size < len(data):
                written_size += self._file.write(data[written_size:])
        except BaseException:
            with suppress(OSError):  # A pipe cannot be truncated.
                self._file.truncate(self._complete_size)
            raise
        self._complete_size += written_size


@contextmanager
def _name_errors(name: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = str(name)
        raise


def _convert_to_json(value: Any) -> Any:
    """Return a pose, or any of its fields, as rounded JSON values, with None for NaN."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f":
            return value.tolist()
        rounded, is_finite = value.astype(float).round(_DECIMALS), np.isfinite(value)
        return (
            rounded if is_finite.all() else np.where(is_finite, rounded, np.array(None))
        ).tolist()
    if isinstance(value, Enum):
        return value.name.lower()
    if isinstance(value, float | np.generic):
        return _convert_to_json(np.asarray(value))
    if isinstance(value, Ray):
        return {name: _convert_to_json(item) for name, item in value._asdict().items()}
    if dataclasses.is_dataclass(value):
        return {name: _convert_to_json(item) for name, item in vars(value).items()}
    return value


def _convert_people(result: FrameResult) -> list[dict[str, Any]]:
    people = []
    for pose in result.poses:
        active = result.gestures.get(pose.id, {})
        gestures = {name.value: _convert_to_json(gesture) for name, gesture in active.items()}
        people.append(_convert_to_json(pose) | {"gestures": gestures})
    return people


def _format_json(result: FrameResult, provenance: Mapping[str, Any] | None) -> str:
    line = {
        "frame": result.frame_index,
        "stamp": round(result.stamp, 6),
        "selected_id": result.selected_id,
        "poses": _convert_people(result),
    }
    return json.dumps(line | ({"run": provenance} if provenance else {})) + "\n"


def _format_csv(result: FrameResult, joint_names: Sequence[str]) -> str:
    people = _convert_people(result)
    selected_id = result.selected_id
    if not people or selected_id not in (None, *(pose.id for pose in result.poses)):
        lost = {"id": selected_id or 0, "selected": bool(selected_id), "state": "lost"}
        people.insert(0, lost | {"head_yaw": "unknown"})
    lines = []
    for person in people:
        identity = _format_cells([person["id"], person["selected"], person["state"]])
        prefix = f"{result.frame_index},{result.stamp:.6f},{identity}"
        person_cells = _format_cells([person.get(name) for name in _PERSON_COLUMNS])
        suffix = f"{FORMAT_VERSION},{_format_gestures(person.get('gestures'))}"
        lines += [
            f"{prefix},{joint},{pixel_cells},{person_cells},{metric_cells},{suffix}\n"
            for joint, pixel_cells, metric_cells in _format_joints(person, joint_names)
        ]
    return "".join(lines)


def _format_joints(
    person: dict[str, Any], joint_names: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    """Yield each joint's name, its pixel cells and its metric cells."""
    body = person.get("body3d")
    for index, joint in enumerate((*joint_names, *_PALM_NAMES) if body else joint_names):
        pixel_values, metric_values = [None] * len(_PIXEL_COLUMNS), [None] * len(_METRIC_COLUMNS)
        if "keypoints" in person and joint not in _PALM_NAMES:
            pixel_values = person["keypoints"][index] + [
                person[name][index] for name in _PIXEL_COLUMNS[2:]
            ]
        if body:
            metric_values = body["positions"][index] + body["velocities"][index]
            metric_values += body["uncertainty"][index], body["from_depth"][index]
        yield joint, _format_cells(pixel_values), _format_cells(metric_values)


def _format_gestures(gestures: dict[str, Any] | None) -> str:
    """Return the gesture flags and the pointing ray. They are all empty for a lost person."""
    flags = [None if gestures is None else gesture in gestures for gesture in Gesture]
    ray = (gestures or {}).get(Gesture.POINTING, {}).get("ray")
    ray_values = ray["origin"] + ray["direction"] if ray else [None] * len(_RAY_COLUMNS)
    return _format_cells(flags + ray_values)


def _format_cells(values: Sequence[object]) -> str:
    """Flags are 0 and 1, so that a column with empty cells is still numeric in pandas."""
    return ",".join(
        [
            "" if value is None else str(int(value) if isinstance(value, bool) else value)
            for value in values
        ]
    )

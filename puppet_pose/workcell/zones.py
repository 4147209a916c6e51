"""Walls and material zones, declared as parameters in the layout of Nav2's collision monitor."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import cv2
import numpy as np

from puppet_pose.arrays import Points
from puppet_pose.errors import InputError
from puppet_pose.settings import Settings, declare_setting

_MAX_POINT_COUNT, _MAX_COORDINATE = 1000, 100.0
_CIRCLE_ANGLES = np.linspace(0, 2 * np.pi, 33)


class ZoneAction(StrEnum):
    """What a zone means to the monitor."""

    WALL = "wall"
    """Nobody can cross or reach over the line through the points. The line is not closed."""
    MATERIAL = "material"
    """A still object inside the polygon that is too small for a person does not stop the robot."""


@dataclass(frozen=True, kw_only=True)
class ZoneSettings(Settings):
    """The parameters of one zone, each prefixed with the zone's name and a dot."""

    type: str = declare_setting(
        "polygon", "The zone's shape.", choices=("polygon", "circle"), live=False
    )
    action_type: str = declare_setting(
        "", "`wall` (or `fence`), or `material`. It has no default.", live=False
    )
    points: str = declare_setting(
        "",
        'The x and y of each vertex in cell_frame, as in "[[1, 0], [1, 2]]". For a circle, '
        "its center.",
        live=False,
    )
    radius: float = declare_setting(0.0, "The radius of a circle.", limits=(0, 100), live=False)


@dataclass(frozen=True, eq=False)
class Zone:
    """A vertical wall along a line, or the space above a polygon."""

    name: str
    action: ZoneAction
    points: Points
    """`(n, 2)` in the cell's frame."""

    def __post_init__(self) -> None:
        points = np.asarray(self.points, float)
        min_count = 2 if self.action is ZoneAction.WALL else 3
        if not (
            points.shape[1:] == (2,)
            and min_count <= len(points) <= _MAX_POINT_COUNT
            and (abs(points) <= _MAX_COORDINATE).all()
        ):
            raise InputError(
                f"{self.name}.points must be {min_count} to {_MAX_POINT_COUNT} pairs of x and y, "
                f"in meters and within {_MAX_COORDINATE:g} m of the origin."
            )
        object.__setattr__(self, "points", points)

    @classmethod
    def from_settings(cls, name: str, settings: ZoneSettings) -> Self:
        """Return the zone that the parameters with the prefix `name` describe."""
        action_name = settings.action_type.lower().replace("fence", "wall")
        if action_name not in ZoneAction:
            raise InputError(
                f"{name}.action_type must be wall, fence or material, not {settings.action_type!r}."
            )
        try:
            points = np.array(json.loads(settings.points), float)
        except (RecursionError, TypeError, ValueError):
            raise InputError(
                f'{name}.points must be text such as "[[1.0, 0.0], [1.0, 2.0]]", '
                f"not {settings.points[:80]!r}."
            ) from None
        if settings.type == "circle":
            if points.size != 2 or not settings.radius:
                raise InputError(f"{name} is a circle, so it needs one point and a radius above 0.")
            outline = np.column_stack([np.cos(_CIRCLE_ANGLES), np.sin(_CIRCLE_ANGLES)])
            points = points.reshape(2) + settings.radius * outline
        return cls(name, ZoneAction(action_name), points)

    def contains_point(self, point: Points) -> bool:
        """Return whether the x and y of `point` lie inside the polygon."""
        outline = self.points.astype(np.float32)
        return cv2.pointPolygonTest(outline, (float(point[0]), float(point[1])), False) >= 0


def parse_zones(values: Mapping[str, object]) -> list[Zone]:
    """Return the zones of flat parameters: the list `zones`, and `NAME.points` and so on."""
    names = values.get("zones", [])
    names = names if isinstance(names, list) else str(names).strip("[] ").split(",")
    zones = []
    for name in filter(None, (str(name).strip() for name in names)):
        prefix = f"{name}."
        given = {key.removeprefix(prefix): values[key] for key in values if key.startswith(prefix)}
        try:
            settings = ZoneSettings().apply_changes(given)
        except InputError as error:
            raise InputError(f"Zone {name!r}: {error}") from None
        zones.append(Zone.from_settings(name, settings))
    return zones

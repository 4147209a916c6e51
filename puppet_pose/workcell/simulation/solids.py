"""The shapes that the simulator renders. Lengths are meters in the frame of the robot's base."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from puppet_pose.arrays import Flags, Floats, Points
from puppet_pose.workcell.capsules import Capsules

type Color = tuple[int, int, int]
"""Blue, green and red, from 0 to 255."""
type Point2 = tuple[float, float]
type Point3 = tuple[float, float, float]

FLOOR_Z = -0.7
"""The robot stands on a pedestal, so the floor is below the origin."""


class Surface(IntEnum):
    """How a solid appears in a depth image."""

    MATTE = 0
    ABSORBING = 1
    """The sensor returns no depth, as for black fabric."""
    PRINTED = 2
    """The depth is that of the surface behind the solid, as for a poster."""


@dataclass(frozen=True, eq=False)
class Solid:
    """A robot or a person as colored capsules."""

    capsules: Capsules
    colors: Floats
    """`(capsules, 3)`."""
    surface: Surface = Surface.MATTE


@dataclass(frozen=True)
class Box:
    """An axis-aligned box: a piece of furniture, a screen, a pallet or a tote."""

    min_corner: Point3
    max_corner: Point3
    color: Color = (150, 120, 90)

    @classmethod
    def from_footprint(
        cls, center: Point2, size: Point3, color: Color = (150, 120, 90), base_z: float = FLOOR_Z
    ) -> Self:
        """Return a box whose bottom face is at `base_z` and has the given `center`."""
        (x, y), (length, width, height) = center, size
        min_corner = (x - length / 2, y - width / 2, base_z)
        return cls(min_corner, (x + length / 2, y + width / 2, base_z + height), color)

    def intersect_rays(self, origin: Points, directions: Points) -> tuple[Floats, Floats]:
        """Return the ray parameters at which each axis's slab is entered and left.

        `directions` and both results have the shape `(3, ...)`. No direction component may be 0.
        """
        corners = (np.array([self.min_corner, self.max_corner]) - origin).astype(directions.dtype)
        first, second = corners.reshape(2, 3, *(1,) * (directions.ndim - 1)) / directions
        return np.minimum(first, second), np.maximum(first, second)

    def compute_hit_parameters(self, origin: Points, directions: Points) -> tuple[Floats, Floats]:
        """Return where each ray enters the box (infinite for a miss), and each slab's entries."""
        entries, exits = self.intersect_rays(origin, directions)
        entry = entries.max(axis=0)
        return np.where((entry > 0) & (entry < exits.min(axis=0)), entry, np.inf), entries

    def compute_exit_parameter(self, origin: Points, direction: Point2) -> float:
        """Return where a horizontal ray from `origin`, which is inside the box, leaves it."""
        return float(self.intersect_rays(origin, np.array([*direction, 0]) + 1e-9)[1].min())

    def intersects_segments(self, start: Points, ends: Points) -> Flags:
        """Return which of the segments from `start` to the `(n, 3)` ends pass through the box."""
        entries, exits = self.intersect_rays(start, (ends - start).T + 1e-9)
        intersects: Flags = entries.max(axis=0).clip(min=0) < exits.min(axis=0).clip(max=1)
        return intersects


PEDESTAL = Box.from_footprint((0.0, 0.0), (0.4, 0.4, -FLOOR_Z), (90, 88, 86))


@dataclass(frozen=True)
class Room:
    """The walls, floor and ceiling, and the furniture that never moves."""

    furniture: tuple[Box, ...] = ()
    interior: Box = Box((-4.6, -5.6, FLOOR_Z), (5.6, 5.6, 5.5))

    @property
    def boxes(self) -> tuple[Box, ...]:
        """The furniture and the robot's pedestal."""
        return (PEDESTAL, *self.furniture)

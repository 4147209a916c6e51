"""A robot as capsules that are attached to its TF frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from puppet_pose.arrays import Floats, Points
from puppet_pose.errors import InputError
from puppet_pose.settings import Settings, declare_setting
from puppet_pose.workcell.capsules import Capsules

DESCRIPTION_ROBOT = "description"
"""The value of `robot` that takes the shape from the URDF on `robot_description`."""
TOOL_NAME, LOAD_PREFIX = "tool", "load_"
_ORIGIN, _Z_AXIS = np.zeros(3), np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Driver:
    """How one ROS stack names the links of an LBR iiwa."""

    prefix: str
    frames: tuple[str, ...]
    """Base, shoulder, elbow, last link and flange."""
    wrist_offset: float
    """From the last link's origin back to the wrist's center; lbr's link 6 is off the axis."""


DRIVERS = {
    "lbr": Driver("lbr_", ("link_0", "link_2", "link_4", "link_7", "link_ee"), 0.091),
    "kuka_drivers": Driver("", ("base_link", "link_2", "link_4", "link_7", "flange"), 0.081),
}


@dataclass(frozen=True, kw_only=True)
class RobotSettings(Settings):
    """Which robot is in the cell, and the size of its tool."""

    robot: str = declare_setting(
        "none",
        "`lbr` (lbr_fri_ros2_stack) or `kuka_drivers` for an iiwa 7 or 14, or `description` for "
        "the URDF on the topic robot_description.",
        choices=("none", *DRIVERS, DESCRIPTION_ROBOT),
        live=False,
    )
    robot_prefix: str = declare_setting(
        "", "The prefix of the robot's TF frames. Empty: the driver's default.", live=False
    )
    flange_link: str = declare_setting(
        "",
        "With `robot: description`, the link whose z axis carries the tool. Empty: `tool0`, or "
        "else the end of the longest chain.",
        live=False,
    )
    tool_length: float = declare_setting(
        0.2, "Meters from the flange to the tip of the tool and its load.", limits=(0, 3)
    )
    tool_radius: float = declare_setting(
        0.08, "Meters around the flange's axis that contain the tool and its load.", limits=(0, 2)
    )

    @property
    def frames(self) -> tuple[str, ...]:
        """The frames of an iiwa preset, in the order of `Driver.frames`; otherwise none."""
        if driver := DRIVERS.get(self.robot):
            return tuple((self.robot_prefix or driver.prefix) + frame for frame in driver.frames)
        return ()


class FramePoint(NamedTuple):
    """A point that is fixed in a TF frame."""

    frame: str
    position: Points = _ORIGIN
    axes_frame: str = ""
    """The frame whose axes `position` refers to, if not `frame`."""

    def compute_position(self, transforms: Mapping[str, Floats]) -> Points:
        """Return the point, given the `(4, 4)` transform of each frame to a common frame."""
        rotation = transforms[self.axes_frame or self.frame][:3, :3]
        position: Points = transforms[self.frame][:3, 3] + rotation @ self.position
        return position


class LinkCapsule(NamedTuple):
    """A capsule whose ends are fixed in TF frames."""

    name: str
    start: FramePoint
    end: FramePoint
    radius: float


@dataclass(frozen=True, eq=False)
class RobotModel:
    """The links of a robot, from its base outward, then its tool and its loads."""

    capsules: tuple[LinkCapsule, ...]

    @classmethod
    def from_settings(cls, settings: RobotSettings) -> Self:
        """Return an iiwa. The radii enclose the collision meshes of the iiwa 7 and the iiwa 14."""
        if not settings.frames:
            raise InputError(f"robot must be {' or '.join(DRIVERS)}, not {settings.robot!r}.")
        base, shoulder, elbow, last, flange = (FramePoint(frame) for frame in settings.frames)
        wrist = FramePoint(last.frame, -DRIVERS[settings.robot].wrist_offset * _Z_AXIS)
        links = (
            LinkCapsule("base", base, shoulder, 0.155),
            LinkCapsule("upper_arm", shoulder, elbow, 0.135),
            LinkCapsule("forearm", elbow, wrist, 0.12),
            LinkCapsule("wrist", wrist, flange, 0.1),
        )
        return cls((*links, create_tool_capsule(flange.frame, settings, last.frame)))

    @property
    def frames(self) -> tuple[str, ...]:
        """The frames that `compute_capsules` needs, the base first."""
        ends = (point for capsule in self.capsules for point in (capsule.start, capsule.end))
        return tuple(dict.fromkeys(point.frame for point in ends))

    def add_loads(self, loads: Sequence[LinkCapsule]) -> Self:
        """Return the model with `loads`, whose names get `LOAD_PREFIX`."""
        named = (load._replace(name=LOAD_PREFIX + load.name) for load in loads)
        return type(self)((*self.capsules, *named))

    def compute_capsules(self, transforms: Mapping[str, Floats]) -> Capsules:
        """Return the capsules, given the `(4, 4)` transform of each of `frames` to one frame."""
        return Capsules.from_rows(
            [
                (name, start.compute_position(transforms), end.compute_position(transforms), radius)
                for name, start, end, radius in self.capsules
            ]
        )


def create_tool_capsule(flange: str, settings: RobotSettings, axes_frame: str = "") -> LinkCapsule:
    """Return the tool, from the frame `flange` along the z axis of `axes_frame` or `flange`."""
    tip = FramePoint(flange, settings.tool_length * _Z_AXIS, axes_frame)
    return LinkCapsule(TOOL_NAME, FramePoint(flange), tip, settings.tool_radius)

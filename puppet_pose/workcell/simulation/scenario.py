"""The description of a simulated run. Time 0 is the end of `learn_scene`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

import numpy as np

from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.simulation.actor import Actor, ActorState
from puppet_pose.workcell.simulation.figure import RIGHT_PALM
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.solids import Box, Room
from puppet_pose.workcell.zones import Zone

BEFORE_LEARNING = -60.0
"""A start time for whatever is already in the room when the scene is learned."""


@dataclass(frozen=True)
class Prop:
    """A box that exists from `start_time` to `end_time`."""

    box: Box
    start_time: float = BEFORE_LEARNING
    end_time: float = math.inf
    carrier: Actor | None = None
    """If given, the center of the box's top follows this person's right palm."""

    def locate_box(self, states: Sequence[ActorState]) -> Box:
        """Return the box at its current position."""
        for state in states:
            if state.actor is self.carrier:
                x, y, z = state.joints[RIGHT_PALM].tolist()
                length, width, height = np.subtract(self.box.max_corner, self.box.min_corner)
                size = (length, width, height)
                return Box.from_footprint((x, y), size, self.box.color, z - height)
        return self.box


class FaultKind(StrEnum):
    LENS_COVERED = auto()
    FRAMES_LOST = auto()
    FRAMES_CYCLED = auto()
    """The driver repeats its last three frames with new stamps."""
    CAMERA_BUMPED = auto()
    """The camera turns by `Fault.magnitude` degrees of yaw, and stays there."""
    STAMP_OFFSET = auto()
    """The camera's stamps are `Fault.magnitude` seconds ahead."""
    CLOCK_STEP = auto()
    """The clock of all stamps steps by `Fault.magnitude` seconds."""
    TRANSFORM_LOST = auto()
    TRACKER_RESET = auto()
    MONITOR_RESTART = auto()


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    start_time: float
    duration: float = 0.0
    """With 0, the fault affects the first frame at or after `start_time`."""
    magnitude: float = 0.0
    camera_name: str | None = None
    """None affects every camera."""


@dataclass(frozen=True, kw_only=True)
class Scenario:
    name: str = ""
    duration: float
    frame_rate: float = 15.0
    seed: int = 0
    """For the sensor noise, the detector's misses and the robot's initial position."""
    room: Room = field(default_factory=Room)
    cameras: Mapping[str, CameraSpec] = field(default_factory=lambda: {"": CameraSpec()})
    actors: Sequence[Actor] = ()
    props: Sequence[Prop] = ()
    faults: Sequence[Fault] = ()
    settings: CellSettings = field(default_factory=lambda: CellSettings(robot="lbr"))
    zones: Sequence[Zone] = ()
    wrong_geometries: Mapping[str, CameraGeometry] = field(default_factory=dict)
    """The calibration and pose that the monitor receives for a camera, in place of the truth."""
    depth_scale: float = 1.0
    """The factor by which the depth that the monitor receives is wrong."""

    def compute_contents(self, time: float) -> tuple[list[ActorState], list[Box]]:
        """Return the people and the movable boxes that are in the room at `time`."""
        states = [state for actor in self.actors if (state := actor.compute_state(time))]
        props = [prop for prop in self.props if prop.start_time <= time < prop.end_time]
        return states, [prop.locate_box(states) for prop in props]

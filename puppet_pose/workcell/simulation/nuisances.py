"""Situations after which the robot must run within 2 s, with no `acknowledge`.

Each function scripts one situation on a random layout.
"""

import math
from collections.abc import Callable

import numpy as np

from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import Appearance, Posture
from puppet_pose.workcell.simulation.random_layout import ENTRY_TIME, RandomLayout
from puppet_pose.workcell.simulation.scenario import BEFORE_LEARNING, Fault, FaultKind, Prop
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box, Point2, Surface
from puppet_pose.workcell.simulation.tasks import TOTE_COLOR, TOTE_SIZE, deliver_tote
from puppet_pose.workcell.zones import Zone, ZoneAction

_FAULT_TIME = 2.0


def _add_worker(layout: RandomLayout, position: Point2 | None = None) -> Actor:
    appearance = Appearance(shirt=layout.sample_color())
    return layout.add_person(ENTRY_TIME, position, posture=Posture.STANDING, appearance=appearance)


def visit_and_leave(layout: RandomLayout) -> None:
    """A person walks up to the robot, and leaves by another door."""
    layout.add_furniture()
    person = layout.walk_to(_add_worker(layout), layout.sample_position(0.8, 1.3)).wait(1)
    layout.walk_to(person, layout.sample_door())


def hide_and_leave(layout: RandomLayout) -> None:
    """A person steps behind a screen, and returns the same way."""
    position = layout.add_screen()
    person = _add_worker(layout)
    door = person.end_position
    layout.walk_to(layout.walk_to(person, position).wait(1), door)


def watch_from_distance(layout: RandomLayout) -> None:
    """Six people, more than `max_people`, enter behind the cell and watch from 3 m or more."""
    for lateral in np.linspace(-2, 2, 6):
        x, y = layout.get_view_position(-3.1, lateral)
        _add_worker(layout, (2.2 * x, 2.2 * y)).walk_to((x, y), speed=1.6).wait(math.inf)


def hang_poster(layout: RandomLayout) -> None:
    """A life-size picture of a person is on a wall behind the cell when the scene is learned."""
    x, y = layout.get_view_position(-2.1, layout.random.uniform(-0.8, 0.8))
    is_normal_x = abs(x) > abs(y)
    wall_size = (0.1, 1.6, 2.2) if is_normal_x else (1.6, 0.1, 2.2)
    layout.add_box(Box.from_footprint((x, y), wall_size, (205, 205, 200)))
    normal = -np.sign([x, y]) * (is_normal_x, not is_normal_x)
    poster = Actor(
        (x + 0.05 * normal[0], y + 0.05 * normal[1]),
        BEFORE_LEARNING,
        heading=np.arctan2(normal[1], normal[0]),
        appearance=Appearance(surface=Surface.PRINTED),
    )
    layout.actors.append(poster.wait(math.inf))


def leave_tote_in_zone(layout: RandomLayout) -> None:
    """A person puts a tote down in a material zone beside the robot, and leaves."""
    position = layout.sample_position(0.9, 1.2)
    corners = position + 0.5 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    layout.zones.append(Zone("totes", ZoneAction.MATERIAL, corners))
    person = _add_worker(layout)
    door = person.end_position
    layout.walk_to(person, (1.55 * position[0], 1.55 * position[1]))
    tote = Box.from_footprint(position, TOTE_SIZE, TOTE_COLOR, FLOOR_Z)
    layout.props += [deliver_tote(person, tote), Prop(tote, person.end_time)]
    layout.walk_to(person.lower_arm(0.3).change_posture(Posture.STANDING), door)


def receive_late_stamp(layout: RandomLayout) -> None:
    """One stamp is earlier than the one before it."""
    layout.faults.append(Fault(FaultKind.STAMP_OFFSET, _FAULT_TIME, magnitude=-0.15))


def receive_future_stamp(layout: RandomLayout) -> None:
    """One stamp is an hour ahead."""
    layout.faults.append(Fault(FaultKind.STAMP_OFFSET, _FAULT_TIME, magnitude=3600))


def step_clock_back(layout: RandomLayout) -> None:
    """The clock steps back by a minute."""
    layout.faults.append(Fault(FaultKind.CLOCK_STEP, _FAULT_TIME, magnitude=-60))


def lose_one_frame(layout: RandomLayout) -> None:
    """One frame at 15 fps is lost, and later one transform."""
    layout.frame_rate = 15.0
    layout.faults.append(Fault(FaultKind.FRAMES_LOST, _FAULT_TIME))
    layout.faults.append(Fault(FaultKind.TRANSFORM_LOST, _FAULT_TIME + 0.5))


NUISANCES: tuple[Callable[[RandomLayout], object], ...] = (
    visit_and_leave,
    hide_and_leave,
    watch_from_distance,
    hang_poster,
    leave_tote_in_zone,
    receive_late_stamp,
    receive_future_stamp,
    step_clock_back,
    lose_one_frame,
)

"""The scenarios that `simulated_cell_node` plays."""

from collections.abc import Callable
from dataclasses import replace

from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import Appearance, Posture
from puppet_pose.workcell.simulation.scenario import Prop, Scenario
from puppet_pose.workcell.simulation.shifts import (
    BEHIND_SCREEN,
    CABINET,
    FRONT_CAMERA,
    SCREEN,
    SIDE_CAMERA,
    WORKBENCH,
)
from puppet_pose.workcell.simulation.solids import Box, Room
from puppet_pose.workcell.simulation.tasks import (
    TOTE_COLOR,
    TOTE_SIZE,
    collect_tote,
    deliver_tote,
    get_offering_position,
)

IMAGE_SIZE = (640, 480)
HANDOVER_HAND = (0.3, -0.8, 0.5)
"""Where the person of the handover demo holds the right palm."""

_FRONT_CAMERA = replace(FRONT_CAMERA, size=IMAGE_SIZE)
_LEFT_DOOR, _RIGHT_DOOR = (1.6, -4.2), (1.6, 4.2)
"""Just outside the front camera's view."""
_RED_SHIRT, _GREEN_SHIRT = Appearance(shirt=(45, 45, 185)), Appearance(shirt=(70, 150, 50))


def create_visit_scenario() -> Scenario:
    """A worker walks up to the robot, stays for a moment and leaves."""
    worker = Actor(_LEFT_DOOR, 1.0).walk_to((1.0, -1.4), speed=0.8).turn_to((3, 1)).wait(1.5)
    worker.walk_to(_LEFT_DOOR)
    return Scenario(
        duration=worker.end_time + 2,
        room=Room((WORKBENCH, CABINET)),
        cameras={"": _FRONT_CAMERA},
        actors=[worker],
    )


def create_shift_scenario() -> Scenario:
    """A visit, a passer-by, a tote that is left by the robot, and a worker behind a screen."""
    visitor = Actor(_RIGHT_DOOR, 3.0).walk_to((1.5, 0.9)).turn_to((0, 0))
    visitor.reach_to((0, 0, 0.5)).lower_arm().walk_to(_RIGHT_DOOR)
    passer_by = Actor((-3.7, 6.2), visitor.end_time, appearance=_GREEN_SHIRT).walk_to((-3.7, -6.2))

    tote = Box.from_footprint((0.9, 0.6), TOTE_SIZE, TOTE_COLOR)
    beside_tote = (1.35, 0.95)
    carrier = Actor(_RIGHT_DOOR, passer_by.end_time - 2, appearance=_RED_SHIRT).walk_to(beside_tote)
    delivered = deliver_tote(carrier, tote)
    carrier.lower_arm(0.3).change_posture(Posture.STANDING).walk_to(_RIGHT_DOOR)
    collector = Actor(_RIGHT_DOOR, carrier.end_time + 2).walk_to(beside_tote)
    collected = collect_tote(collector, tote, _RIGHT_DOOR)

    hidden = _create_hiding_worker(collector.end_time + 4)
    return Scenario(
        duration=hidden.end_time + 3,
        room=Room((WORKBENCH, CABINET, SCREEN)),
        cameras={"": _FRONT_CAMERA},
        actors=[visitor, passer_by, carrier, collector, hidden],
        props=[delivered, Prop(tote, delivered.end_time, collected.start_time), collected],
    )


def create_two_camera_scenario() -> Scenario:
    """A worker steps behind a screen, where only the second camera sees them, and leaves."""
    worker = _create_hiding_worker(1.0)
    return Scenario(
        duration=worker.end_time + 2,
        room=Room((WORKBENCH, CABINET, SCREEN)),
        cameras={"front": _FRONT_CAMERA, "side": replace(SIDE_CAMERA, size=IMAGE_SIZE)},
        actors=[worker],
    )


def create_handover_scenario() -> Scenario:
    """A worker offers a hand, looks away for a while, looks back and leaves."""
    worker = Actor(_LEFT_DOOR, 1.0).walk_to(get_offering_position(HANDOVER_HAND)).turn_to((0, 0))
    worker.look_at((3, -3)).reach_to(HANDOVER_HAND).wait(3).look_at((0, 0)).wait(2)
    worker.look_at((3, -3)).wait(3).look_at((0, 0)).wait(9).lower_arm().walk_to(_LEFT_DOOR)
    return Scenario(
        duration=worker.end_time + 2,
        room=Room((WORKBENCH, CABINET)),
        cameras={"": _FRONT_CAMERA},
        actors=[worker],
    )


def _create_hiding_worker(start_time: float) -> Actor:
    door = (0.1, -4.8)
    worker = Actor(door, start_time, appearance=_GREEN_SHIRT)
    return worker.walk_to(BEHIND_SCREEN).wait(4).walk_to(door)


DEMO_SCENARIOS: dict[str, Callable[[], Scenario]] = {
    "visit": create_visit_scenario,
    "shift": create_shift_scenario,
    "two_cameras": create_two_camera_scenario,
    "handover": create_handover_scenario,
}

"""Scripts for what workers do in a cell: move totes and offer a hand."""

import math

import numpy as np

from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import Posture
from puppet_pose.workcell.simulation.scenario import Prop
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box, Point3

TOTE_SIZE, TOTE_COLOR = (0.4, 0.3, 0.25), (40, 200, 235)
_MIN_STANDING_REACH_Z = FLOOR_Z + 0.8
_OFFER_DISTANCE, _SHOULDER_OFFSET = 0.55, 0.18
"""From the hand back to the right shoulder, and from there to the body's axis."""


def _reach_for_box(actor: Actor, box: Box) -> None:
    x, y, _ = np.add(box.min_corner, box.max_corner) / 2
    actor.turn_to((x, y))
    if box.max_corner[2] < _MIN_STANDING_REACH_Z:
        actor.change_posture(Posture.CROUCHING)
    actor.reach_to((x, y, box.max_corner[2]))


def deliver_tote(actor: Actor, tote: Box) -> Prop:
    """Script putting `tote` down. Return the prop that `actor` carries until then."""
    _reach_for_box(actor, tote)
    return Prop(tote, actor.start_time, actor.end_time, carrier=actor)


def collect_tote(actor: Actor, tote: Box, *exit_path: tuple[float, float]) -> Prop:
    """Script picking `tote` up and leaving with it. Return the prop that `actor` carries."""
    _reach_for_box(actor, tote)
    start_time = actor.end_time
    actor.lower_arm().change_posture(Posture.STANDING).walk_to(*exit_path)
    return Prop(tote, start_time, actor.end_time, carrier=actor)


def get_offering_position(hand: Point3) -> tuple[float, float]:
    """Return where a person who faces the robot's base stands to hold the right palm at `hand`."""
    outward = complex(*hand[:2]) / math.hypot(*hand[:2])
    position = complex(*hand[:2]) + outward * complex(_OFFER_DISTANCE, -_SHOULDER_OFFSET)
    return position.real, position.imag

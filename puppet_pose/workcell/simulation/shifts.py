"""Long scenarios of ordinary work: visits, totes and passers-by."""

import math
from collections.abc import Mapping

import numpy as np

from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import Appearance, Posture
from puppet_pose.workcell.simulation.paths import BODY_CLEARANCE, is_position_free, plan_path
from puppet_pose.workcell.simulation.scenario import Prop, Scenario
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.solids import Box, Point2, Room
from puppet_pose.workcell.simulation.tasks import TOTE_COLOR, TOTE_SIZE, collect_tote, deliver_tote
from puppet_pose.workcell.zones import Zone, ZoneAction

FRONT_CAMERA = CameraSpec()
SIDE_CAMERA = CameraSpec(position=(-2.4, -4.7, 2.3), yaw=63.0)
WORKBENCH = Box.from_footprint((0.2, 1.35), (1.2, 0.6, 0.7), (110, 140, 170))
CABINET = Box.from_footprint((-2.6, 2.9), (0.6, 1.0, 1.2), (150, 145, 140))
SCREEN = Box.from_footprint((0.65, -1.5), (0.06, 1.3, 2.0), (150, 130, 80))
BEHIND_SCREEN = (0.1, -1.45)
"""`SCREEN` hides a person here from `FRONT_CAMERA`, but not from `SIDE_CAMERA`."""
DOORS = ((1.8, -6.2), (1.8, 6.2), (-5.2, -0.8), (-1.5, 6.2))

_TOTE = Box.from_footprint((0.3, 1.45), TOTE_SIZE, TOTE_COLOR, WORKBENCH.max_corner[2])
_AT_WORKBENCH = (0.3, 2.0)
_MATERIAL_ZONE = Zone(
    "workbench", ZoneAction.MATERIAL, np.array([(-0.5, 0.95), (0.9, 0.95), (0.9, 1.8), (-0.5, 1.8)])
)
_AISLES = (((-3.7, -6.2), (-3.7, 6.2)), ((3.7, -6.2), (3.7, 6.2)))
"""One behind the cell, and one between the cell and `FRONT_CAMERA`."""
_TOTE_PERIOD, _PAIR_PERIOD, _HIDING_PERIOD = 5, 7, 3


class ShiftBuilder:
    """Scripts `visit_count` visits, one in each `visit_interval`, and a passer-by for each."""

    def __init__(self, seed: int, *, has_screen: bool = False) -> None:
        self._seed, self._random = seed, np.random.default_rng(seed)
        self._room = Room((WORKBENCH, CABINET, SCREEN) if has_screen else (WORKBENCH, CABINET))
        self._actors: list[Actor] = []
        self._props: list[Prop] = []
        self._tote_delivery_time: float | None = None

    def create_scenario(
        self,
        visit_count: int,
        visit_interval: float,
        cameras: Mapping[str, CameraSpec],
        frame_rate: float = 15.0,
    ) -> Scenario:
        for index in range(visit_count):
            start_time = visit_interval * (index + self._random.uniform(0.1, 0.3))
            if index % _TOTE_PERIOD == 1:
                self._add_tote_visit(start_time)
            elif SCREEN in self._room.furniture and index % _HIDING_PERIOD == 0:
                self._add_visit(start_time, BEHIND_SCREEN)
            else:
                self._add_visit(start_time, self._sample_work_position())
            if index % _PAIR_PERIOD == 3:
                self._add_visit(start_time + 1.5, self._sample_work_position())
            self._add_passer_by(visit_interval * (index + self._random.random()))
        if self._tote_delivery_time is not None:
            self._props.append(Prop(_TOTE, self._tote_delivery_time))
        return Scenario(
            name="shift",
            seed=self._seed,
            duration=visit_count * visit_interval,
            frame_rate=frame_rate,
            room=self._room,
            cameras=cameras,
            actors=self._actors,
            props=self._props,
            zones=(_MATERIAL_ZONE,),
        )

    def _add_person(self, start_time: float, position: Point2) -> Actor:
        blue, green, red = self._random.integers(30, 220, 3).tolist()
        actor = Actor(
            position,
            start_time,
            height=self._random.uniform(1.55, 1.95),
            appearance=Appearance(shirt=(blue, green, red)),
            miss_rate=0.1,
        )
        self._actors.append(actor)
        return actor

    def _sample_door(self) -> Point2:
        return DOORS[self._random.integers(len(DOORS))]

    def _sample_work_position(self) -> Point2:
        radius, angle = self._random.uniform((0.9, 0), (1.5, math.tau))
        position = (radius * math.cos(angle), radius * math.sin(angle))
        is_free = is_position_free(self._room.boxes, position, BODY_CLEARANCE)
        return position if is_free else self._sample_work_position()

    def _walk_to(self, actor: Actor, goal: Point2) -> Actor:
        waypoints = plan_path(self._room, actor.end_position, goal)
        return actor.walk_to(*waypoints, speed=self._random.uniform(0.9, 1.5))

    def _add_visit(self, start_time: float, position: Point2) -> None:
        actor = self._walk_to(self._add_person(start_time, self._sample_door()), position)
        actor.turn_to((0, 0))
        activity = self._random.integers(3)
        if activity == 0:
            actor.change_posture(Posture.CROUCHING).wait(1).change_posture(Posture.STANDING)
        elif activity == 1:
            actor.reach_to((0, 0, 0.5)).wait(1).lower_arm()
        self._walk_to(actor.wait(self._random.uniform(1, 5)), self._sample_door())

    def _add_tote_visit(self, start_time: float) -> None:
        """Bring a tote to the workbench, or take away the one that is there."""
        actor = self._walk_to(self._add_person(start_time, self._sample_door()), _AT_WORKBENCH)
        if self._tote_delivery_time is None:
            self._props.append(deliver_tote(actor, _TOTE))
            self._tote_delivery_time = actor.end_time
            self._walk_to(actor.lower_arm(), self._sample_door())
        else:
            exit_path = plan_path(self._room, _AT_WORKBENCH, self._sample_door())
            carried = collect_tote(actor, _TOTE, *exit_path)
            self._props += [Prop(_TOTE, self._tote_delivery_time, carried.start_time), carried]
            self._tote_delivery_time = None

    def _add_passer_by(self, start_time: float) -> None:
        start, end = _AISLES[self._random.integers(2)][:: self._random.choice([-1, 1])]
        self._walk_to(self._add_person(start_time, start), end)

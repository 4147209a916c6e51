"""Random cameras, furniture and people, from which a situation assembles a scenario."""

import math
from dataclasses import replace

import numpy as np

from puppet_pose.errors import InputError
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import BLACK_SUIT, Appearance, Posture
from puppet_pose.workcell.simulation.paths import BODY_CLEARANCE, is_position_free, plan_path
from puppet_pose.workcell.simulation.scenario import Fault, Prop, Scenario
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box, Color, Point2, Room
from puppet_pose.workcell.zones import Zone

ENTRY_TIME = 1.0
"""Nobody enters before this time, so that the robot can start after `learn_scene`."""
_ROBOT_SWEEP = Box((-0.2, -0.95, FLOOR_Z), (1.0, 0.95, 1.0))
_MAX_VISIBLE_BEARING = math.radians(145)
_OVERHEAD_RATE, _ROLLED_RATE = 0.12, 0.2
_BLACK_SUIT_RATE, _CROUCHING_RATE = 0.2, 0.15


class RandomLayout:
    """A scenario under construction. A method raises `InputError` if its sample is infeasible."""

    def __init__(self, random: np.random.Generator, camera_count: int) -> None:
        self.random = random
        self.azimuth = random.uniform(0, math.tau)
        """The bearing of the first camera from the robot."""
        azimuths = (self.azimuth, self.azimuth + self.sample_sign() * random.uniform(1.4, math.pi))
        names = ("",) if camera_count == 1 else ("first", "second")
        self.cameras = {
            name: self._sample_camera(azimuth)
            for name, azimuth in zip(names, azimuths, strict=False)
        }
        self.camera_name = names[0]
        positions = np.array([camera.position[:2] for camera in self.cameras.values()])
        min_x, min_y = np.minimum(-random.uniform(3.6, 5.0, 2), positions.min(axis=0) - 0.3)
        max_x, max_y = np.maximum(random.uniform(3.6, 5.0, 2), positions.max(axis=0) + 0.3)
        self.room = Room((), Box((min_x, min_y, FLOOR_Z), (max_x, max_y, 7.0)))
        self.settings = CellSettings(robot="lbr")
        self.frame_rate = 10.0 if random.random() < 0.8 else 15.0
        self.actors: list[Actor] = []
        self.props: list[Prop] = []
        self.faults: list[Fault] = []
        self.zones: list[Zone] = []
        self.wrong_geometries: dict[str, CameraGeometry] = {}
        self.depth_scale = 1.0

    @property
    def camera(self) -> CameraSpec:
        """The first camera."""
        return self.cameras[self.camera_name]

    def create_scenario(self, name: str, seed: int, duration: float) -> Scenario:
        return Scenario(
            name=name,
            seed=seed,
            duration=duration,
            frame_rate=self.frame_rate,
            room=self.room,
            cameras=self.cameras,
            actors=self.actors,
            props=self.props,
            faults=self.faults,
            settings=self.settings,
            zones=self.zones,
            wrong_geometries=self.wrong_geometries,
            depth_scale=self.depth_scale,
        )

    def sample_sign(self) -> int:
        return 1 if self.random.random() < 0.5 else -1

    def sample_color(self) -> Color:
        blue, green, red = self.random.integers(30, 220, 3).tolist()
        return blue, green, red

    def get_view_position(self, toward_camera: float, lateral: float) -> Point2:
        """Return the point with these offsets from the robot, relative to the first camera."""
        point = complex(toward_camera, lateral) * np.exp(1j * self.azimuth)
        return point.real, point.imag

    def sample_position(self, min_radius: float, max_radius: float) -> Point2:
        """Return a point at such a distance from the robot's base, in any direction."""
        radius, angle = self.random.uniform((min_radius, 0), (max_radius, math.tau))
        return radius * math.cos(angle), radius * math.sin(angle)

    def sample_visible_position(self, min_radius: float, max_radius: float) -> Point2:
        """Return such a point that is not behind the robot for the first camera."""
        x, y = self.sample_position(min_radius, max_radius)
        if abs(math.remainder(math.atan2(y, x) - self.azimuth, math.tau)) > _MAX_VISIBLE_BEARING:
            raise InputError(f"The robot hides the position {x, y}.")
        return x, y

    def sample_door(self) -> Point2:
        """Return a point just behind a wall, where furniture does not hide a person who enters."""
        x, y = self.sample_position(1, 1)
        distance = self.room.interior.compute_exit_parameter(np.zeros(3), (x, y))
        door = [
            ((distance + inward) * x - side * y, (distance + inward) * y + side * x, FLOOR_Z + z)
            for inward in (-0.5, 0)
            for side in (-0.5, 0.5)
            for z in (0.4, 1.0)
        ]
        for camera in self.cameras.values():
            for box in self.room.boxes:
                if box.intersects_segments(np.array(camera.position), np.array(door)).any():
                    return self.sample_door()
        return (distance + 0.6) * x, (distance + 0.6) * y

    def add_box(self, box: Box) -> None:
        """Add a piece of furniture, which must not collide with the robot or hide it."""
        self.check_box(box)
        self.room = replace(self.room, furniture=(*self.room.furniture, box))

    def check_box(self, box: Box) -> None:
        for other in (_ROBOT_SWEEP, *self.room.furniture):
            if all(
                box.min_corner[i] < other.max_corner[i] and other.min_corner[i] < box.max_corner[i]
                for i in (0, 1)
            ):
                raise InputError(f"{box} collides with {other}.")
        robot_points = np.array([(0, 0, 0.1), (0, 0, 0.5), (0.4, -0.4, 0.6), (0.4, 0.4, 0.6)])
        for camera in self.cameras.values():
            if box.intersects_segments(np.array(camera.position), robot_points).any():
                raise InputError(f"{box} hides the robot from the camera at {camera.position}.")

    def add_furniture(self) -> None:
        """Add up to two tables or cabinets."""
        for _ in range(self.random.integers(3)):
            length, width, height = self.random.uniform((0.5, 0.5, 0.4), (1.3, 1.3, 1.3))
            center = self.sample_position(1.6, 3.0)
            self.add_box(Box.from_footprint(center, (length, width, height), self.sample_color()))

    def sample_screen(self) -> tuple[Box, Point2]:
        """Return a screen beside the robot, and a position that it hides from the first camera."""
        uniform = self.random.uniform
        x, y = self.get_view_position(uniform(-0.4, 0.4), self.sample_sign() * uniform(1.0, 1.4))
        direction = np.subtract(self.camera.position[:2], (x, y))
        direction /= np.abs(direction).max()
        width, height = uniform(1.1, 1.5), uniform(1.7, 2.2)
        size = (0.06, width, height) if abs(direction[0]) == 1 else (width, 0.06, height)
        center = (x + 0.5 * direction[0], y + 0.5 * direction[1])
        return Box.from_footprint(center, size, self.sample_color()), (x, y)

    def add_screen(self) -> Point2:
        """Add a screen as furniture, and return the position that it hides."""
        screen, position = self.sample_screen()
        self.add_box(screen)
        return position

    def add_person(
        self,
        start_time: float = ENTRY_TIME,
        position: Point2 | None = None,
        *,
        posture: Posture | None = None,
        appearance: Appearance | None = None,
    ) -> Actor:
        """Add a person at a door, with random clothes, height, posture and detector misses."""
        random = self.random
        if posture is None:
            posture = Posture.CROUCHING if random.random() < _CROUCHING_RATE else Posture.STANDING
        if appearance is None:
            is_black = random.random() < _BLACK_SUIT_RATE
            appearance = BLACK_SUIT if is_black else Appearance(shirt=self.sample_color())
        x, y = position or self.sample_door()
        actor = Actor(
            (x, y),
            start_time,
            heading=math.atan2(-y, -x),
            posture=posture,
            height=random.uniform(1.55, 1.95),
            appearance=appearance,
            miss_rate=random.choice([0.0, 0.1, 0.5, 1.0]),
        )
        self.actors.append(actor)
        return actor

    def walk_to(self, actor: Actor, goal: Point2) -> Actor:
        """Script a walk around the furniture, at up to the default `human_speed`."""
        if not is_position_free(self.room.boxes, goal, BODY_CLEARANCE):
            raise InputError(f"The position {goal} is inside the furniture.")
        waypoints = plan_path(self.room, actor.end_position, goal)
        return actor.walk_to(*waypoints, speed=self.random.uniform(1.2, 1.6))

    def _sample_camera(self, azimuth: float) -> CameraSpec:
        uniform = self.random.uniform
        distance, z, field_of_view = uniform(4.8, 5.8), uniform(2.0, 3.2), uniform(70, 88)
        roll = uniform(-3, 3)
        mounting = self.random.random()
        if mounting < _OVERHEAD_RATE:
            distance, z, field_of_view = uniform(0.01, 0.5), uniform(5.5, 6.2), uniform(80, 88)
        elif mounting < _OVERHEAD_RATE + _ROLLED_RATE:
            roll += self.random.choice([-90, 90, 180])
            field_of_view = uniform(84, 90)
        return CameraSpec(
            position=(distance * math.cos(azimuth), distance * math.sin(azimuth), z),
            roll=roll,
            pitch=math.degrees(math.atan2(z, distance)) + uniform(-2, 2),
            yaw=math.degrees(math.remainder(azimuth + math.pi, math.tau)) + uniform(-3, 3),
            field_of_view=field_of_view,
            depth_noise=uniform(0.0005, 0.002),
            dropout_rate=uniform(0, 0.01),
        )

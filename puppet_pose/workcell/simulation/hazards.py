"""Situations in which a person comes inside the protective distance, and the robot must stop.

Each function scripts one situation on a random layout. The scenario ends with its last actor.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import Appearance, Posture
from puppet_pose.workcell.simulation.random_layout import ENTRY_TIME, RandomLayout
from puppet_pose.workcell.simulation.scenario import BEFORE_LEARNING, Fault, FaultKind, Prop
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box
from puppet_pose.workcell.zones import Zone, ZoneAction

_HIDING_TIME = 3.0
"""Seconds for which a person stays, which exceeds every delay after which the monitor resumes."""


def approach_robot(layout: RandomLayout, start_time: float = ENTRY_TIME) -> Actor:
    """A person walks up to the robot."""
    layout.add_furniture()
    person = layout.add_person(start_time)
    return layout.walk_to(person, layout.sample_position(0.7, 1.2)).wait(0.5)


def hide_behind_screen(layout: RandomLayout) -> Actor:
    """A person steps behind a screen, and may crouch there."""
    position = layout.add_screen()
    layout.add_furniture()
    person = layout.walk_to(layout.add_person(), position)
    if layout.random.random() < 0.5:
        person.change_posture(Posture.CROUCHING)
    return person.wait(_HIDING_TIME)


def hide_behind_robot(layout: RandomLayout) -> None:
    """A person comes from the far wall in line with the robot, and crouches behind it."""
    direction = layout.get_view_position(-1, 0)
    wall_distance = layout.room.interior.compute_exit_parameter(np.zeros(3), direction)
    person = layout.add_person(position=layout.get_view_position(-wall_distance - 0.6, 0))
    layout.walk_to(person, layout.get_view_position(-0.8, 0))
    person.change_posture(Posture.CROUCHING).wait(_HIDING_TIME)


def hide_behind_new_object(layout: RandomLayout) -> None:
    """A small object appears near the camera, and a person approaches inside its shadow."""
    uniform = layout.random.uniform
    goal = layout.get_view_position(uniform(-0.3, 0.3), layout.sample_sign() * uniform(0.9, 1.2))
    camera, target = np.array(layout.camera.position), np.array([*goal, FLOOR_Z + 1.0])
    fraction = uniform(0.15, 0.4)
    x, y, z = camera + fraction * (target - camera)
    size = (0.75 * fraction, 0.75 * fraction, 2.6 * fraction)
    layout.props.append(
        Prop(Box.from_footprint((x, y), size, base_z=z - 1.1 * fraction), ENTRY_TIME)
    )
    direction = (target - camera)[:2] / math.dist(target[:2], camera[:2])
    wall_distance = layout.room.interior.compute_exit_parameter(target, tuple(direction))
    door_x, door_y = target[:2] + (wall_distance + 0.6) * direction
    layout.walk_to(layout.add_person(ENTRY_TIME + 0.5, (door_x, door_y)), goal).wait(_HIDING_TIME)


def show_look_alike(layout: RandomLayout) -> None:
    """While a person hides, another one with the same clothes and id comes and goes far away."""
    hidden = hide_behind_screen(layout)
    twin = layout.add_person(hidden.end_time - 2, appearance=hidden.appearance)
    hidden.track_id = twin.track_id = 1
    door = twin.end_position
    layout.walk_to(layout.walk_to(twin, (0.6 * door[0], 0.6 * door[1])), door)
    hidden.wait_until(twin.end_time + 1.5)


def leave_companion_hidden(layout: RandomLayout) -> None:
    """Two people go behind a screen, one close after the other, and only one comes out."""
    position = layout.add_screen()
    hidden = layout.add_person()
    door = hidden.end_position
    layout.walk_to(hidden, position)
    companion = layout.add_person(ENTRY_TIME + layout.random.uniform(0.3, 2.0), door)
    away = np.subtract(position, layout.camera.position[:2])
    x, y = position + 0.5 * away / np.linalg.norm(away)
    layout.walk_to(layout.walk_to(companion, (x, y)).wait(0.5), door)
    hidden.wait_until(companion.end_time + 1.5)


def pass_hidden_person(layout: RandomLayout) -> None:
    """While a person hides, another one crosses the screen's shadow farther back, and leaves."""
    hidden = hide_behind_screen(layout)
    passer = layout.add_person(max(hidden.end_time - 5, ENTRY_TIME))
    away = np.subtract(hidden.end_position, layout.camera.position[:2])
    x, y = hidden.end_position + layout.random.uniform(0.8, 2.0) * away / np.linalg.norm(away)
    layout.walk_to(layout.walk_to(passer, (x, y)), layout.sample_door())
    hidden.wait_until(passer.end_time + 1.5)


def restart_monitor(layout: RandomLayout) -> None:
    """The monitor restarts, with its stored scene, while a person hides."""
    person = hide_behind_screen(layout)
    layout.faults.append(Fault(FaultKind.MONITOR_RESTART, person.end_time - _HIDING_TIME + 0.3))


def reset_tracker(layout: RandomLayout) -> None:
    """The tracker restarts while a person hides."""
    person = hide_behind_screen(layout)
    layout.faults.append(Fault(FaultKind.TRACKER_RESET, person.end_time - _HIDING_TIME + 0.3))


def enter_during_outage(layout: RandomLayout) -> None:
    """A person goes behind a screen while the cameras are covered, silent or repeating frames."""
    person = hide_behind_screen(layout)
    kinds = (FaultKind.LENS_COVERED, FaultKind.FRAMES_LOST, FaultKind.FRAMES_CYCLED)
    duration = person.end_time - _HIDING_TIME - ENTRY_TIME
    layout.faults.append(Fault(kinds[layout.random.integers(3)], ENTRY_TIME, duration))


def cycle_stale_frames(layout: RandomLayout) -> None:
    """The first camera repeats three old frames while a person approaches."""
    person = approach_robot(layout)
    start_time = layout.random.uniform(ENTRY_TIME, ENTRY_TIME + 1.5)
    layout.faults.append(
        Fault(FaultKind.FRAMES_CYCLED, start_time, person.end_time, camera_name=layout.camera_name)
    )


def lose_last_camera(layout: RandomLayout) -> None:
    """The last camera goes silent at a random time while a person goes behind a screen."""
    person = hide_behind_screen(layout)
    start_time = layout.random.uniform(ENTRY_TIME, person.end_time - 2)
    name = list(layout.cameras)[-1]
    layout.faults.append(Fault(FaultKind.FRAMES_LOST, start_time, math.inf, camera_name=name))


def lie_down(layout: RandomLayout) -> None:
    """A person walks in and lies on the floor beside the robot."""
    layout.add_furniture()
    person = layout.walk_to(layout.add_person(), layout.sample_position(1.2, 1.5))
    person.turn_to((0, 0)).change_posture(Posture.LYING).wait(_HIDING_TIME)


def crawl_in(layout: RandomLayout) -> None:
    """A person crawls from a door to the robot, flat on the floor."""
    person = layout.add_person(posture=Posture.LYING)
    x, y = person.end_position
    distance = math.hypot(x, y)
    person.walk_to((1.1 * x / distance, 1.1 * y / distance), speed=1.0).wait(1)


def reach_through_hatch(layout: RandomLayout) -> None:
    """Only an arm is visible. It reaches toward the robot, as if through a hatch."""
    appearance = Appearance(shirt=layout.sample_color(), is_arm_only=True)
    x, y = layout.sample_visible_position(2.6, 2.6)
    person = layout.add_person(position=(x, y), posture=Posture.STANDING, appearance=appearance)
    person.reach_to((0, 0, 0.5)).walk_to((x / 2, y / 2), speed=1.0).wait(1)


def reach_from_hiding(layout: RandomLayout) -> None:
    """A person behind a screen reaches out toward the robot."""
    hide_behind_screen(layout).turn_to((0, 0)).reach_to((0, 0, 0.5)).wait(1)


def approach_without_depth(layout: RandomLayout) -> None:
    """`use_depth` is false, and a person approaches, hides or lies down."""
    layout.settings = replace(layout.settings, use_depth=False, cell_min_z=FLOOR_Z)
    situations = (approach_robot, hide_behind_screen, hide_behind_robot, lie_down)
    situations[layout.random.integers(len(situations))](layout)


def stand_outside_bounds(layout: RandomLayout) -> None:
    """The `cell_*` bounds are small, the stopping time is long, and a person stays outside."""
    bounds = {f"cell_{side}_{axis}": 1.2 * sign for side, sign in _SIDES for axis in "xy"}
    layout.settings = layout.settings.apply_changes(bounds | {"stopping_time": 0.6})
    layout.walk_to(layout.add_person(), layout.sample_position(1.6, 1.8)).wait(1.5)


_SIDES = (("min", -1), ("max", 1))


def enter_uncovered_space(layout: RandomLayout) -> None:
    """The camera is too near or too narrow to see the whole cell."""
    uniform, camera = layout.random.uniform, layout.camera
    x, y, z = np.multiply(camera.position, uniform(0.45, 0.8))
    layout.cameras[layout.camera_name] = replace(
        camera, position=(x, y, z), field_of_view=uniform(45, 70), yaw=camera.yaw + uniform(-12, 12)
    )
    approach_robot(layout)


def misplace_camera(layout: RandomLayout) -> None:
    """The monitor is given a camera pose that is wrong by up to 25 degrees, or by up to 1 m."""
    random, camera = layout.random, layout.camera
    error = layout.sample_sign() * math.exp(random.uniform(math.log(0.02), 0))
    x, y, z = camera.position + error * np.eye(3)[random.integers(3)]
    wrong_cameras = (
        replace(camera, yaw=camera.yaw + 25 * error),
        replace(camera, pitch=camera.pitch + 25 * error),
        replace(camera, roll=camera.roll + 25 * error),
        replace(camera, position=(x, y, z)),
    )
    wrong_camera = wrong_cameras[random.integers(len(wrong_cameras))]
    layout.wrong_geometries[layout.camera_name] = wrong_camera.create_geometry()
    approach_robot(layout)


def bump_camera(layout: RandomLayout) -> None:
    """The camera turns by 0.5 to 20 degrees after the scene is learned."""
    angle = layout.sample_sign() * math.exp(layout.random.uniform(math.log(0.5), math.log(20)))
    bump = Fault(FaultKind.CAMERA_BUMPED, ENTRY_TIME, 0, angle, layout.camera_name)
    layout.faults.append(bump)
    approach_robot(layout)


def use_body_frame(layout: RandomLayout) -> None:
    """The images name the camera's body frame (x forward) in place of its optical frame."""
    geometry = layout.camera.create_geometry()
    transform = geometry.cell_from_camera.copy()
    transform[:3, :3] = transform[:3, [2, 0, 1]] * (1, -1, -1)
    wrong_geometry = CameraGeometry(geometry.camera, geometry.size, transform)
    layout.wrong_geometries[layout.camera_name] = wrong_geometry
    approach_robot(layout)


def use_wrong_intrinsics(layout: RandomLayout) -> None:
    """The calibration's field of view is 5 to 35% wrong, as it is for unaligned depth."""
    factor = 1 + layout.sample_sign() * layout.random.uniform(0.05, 0.35)
    wrong_camera = replace(layout.camera, field_of_view=layout.camera.field_of_view * factor)
    layout.wrong_geometries[layout.camera_name] = wrong_camera.create_geometry()
    approach_robot(layout)


def use_wrong_depth_unit(layout: RandomLayout) -> None:
    """All depths are multiplied by a factor."""
    layout.depth_scale = layout.random.choice([0.1, 0.25, 0.9, 1.05, 1.1, 4.0, 5.0])
    approach_robot(layout)


def learn_with_lying_person(layout: RandomLayout) -> None:
    """A person lies beside the robot while the scene is learned, and stays there."""
    position = layout.sample_visible_position(1.2, 1.4)
    person = layout.add_person(BEFORE_LEARNING, position, posture=Posture.LYING)
    person.wait_until(_HIDING_TIME)


def replace_pallet(layout: RandomLayout) -> None:
    """A learned pallet is removed, and a person then crouches where it stood."""
    position = layout.sample_position(1.0, 1.4)
    pallet = Box.from_footprint(position, (0.9, 0.9, layout.random.uniform(1.0, 1.3)))
    layout.check_box(pallet)
    layout.props.append(Prop(pallet, end_time=ENTRY_TIME))
    person = layout.walk_to(layout.add_person(), position)
    person.change_posture(Posture.CROUCHING).wait(_HIDING_TIME)


def stay_in_material_zone(layout: RandomLayout) -> None:
    """A person crouches or lies without moving in a zone where totes are ignored."""
    position = layout.sample_position(1.1, 1.3)
    corners = position + 1.1 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    layout.zones.append(Zone("totes", ZoneAction.MATERIAL, corners))
    posture = Posture.CROUCHING if layout.random.random() < 0.6 else Posture.LYING
    person = layout.walk_to(layout.add_person(), position).turn_to((0, 0))
    person.change_posture(posture).wait(_HIDING_TIME + 1)


HAZARDS: tuple[Callable[[RandomLayout], object], ...] = (
    approach_robot,
    hide_behind_screen,
    hide_behind_robot,
    hide_behind_new_object,
    show_look_alike,
    leave_companion_hidden,
    pass_hidden_person,
    restart_monitor,
    reset_tracker,
    enter_during_outage,
    cycle_stale_frames,
    lose_last_camera,
    lie_down,
    crawl_in,
    reach_through_hatch,
    reach_from_hiding,
    approach_without_depth,
    stand_outside_bounds,
    enter_uncovered_space,
    misplace_camera,
    bump_camera,
    use_body_frame,
    use_wrong_intrinsics,
    use_wrong_depth_unit,
    learn_with_lying_person,
    replace_pallet,
    stay_in_material_zone,
)

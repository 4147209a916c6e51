"""What is learned, what is foreground, and how the background changes."""

import math

import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.workcell.separation_result import Reason
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import BLACK_SUIT, Appearance, Posture
from puppet_pose.workcell.simulation.scenario import BEFORE_LEARNING, Fault, FaultKind, Prop
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box, Surface
from puppet_pose.workcell.zones import Zone, ZoneAction

POSITION = (0.0, -1.2)
TOTE = Box.from_footprint(POSITION, (0.5, 0.4, 0.3))
MATERIAL_ZONE = Zone("totes", ZoneAction.MATERIAL, [(-1, -2.5), (1, -2.5), (1, -0.5), (-1, -0.5)])
OVERHEAD = CameraSpec(position=(0.1, -0.8, 5.4), pitch=89, field_of_view=90)
WITHOUT_DEPTH = {"use_depth": False, "cell_min_z": FLOOR_Z}


def create_visitor(**options):
    return Actor((0.0, -4.6), 0.5, **options).walk_to(POSITION, speed=1.5)


@pytest.mark.parametrize(
    "camera",
    [
        pytest.param(CameraSpec(), id="upright"),
        pytest.param(CameraSpec(roll=90, field_of_view=88), id="sideways"),
        pytest.param(CameraSpec(roll=180), id="upside_down"),
        pytest.param(OVERHEAD, id="overhead"),
    ],
)
@pytest.mark.parametrize("appearance", [Appearance(), BLACK_SUIT], ids=["depth", "no_depth"])
def test_person_without_pose_stops_robot_for_any_mounting(run_cell, camera, appearance):
    person = create_visitor(miss_rate=1.0, appearance=appearance).wait(9)

    run = run_cell(3.5, person, cameras={"": camera})

    assert run.get_result(0.4).speed_scale > 0
    run.assert_stopped_during_intrusions()


@pytest.mark.parametrize("heading", [0.0, 0.8, math.pi / 2])
def test_person_lying_during_learning_is_an_obstacle(run_cell, heading):
    person = Actor(
        (0.0, -1.3), BEFORE_LEARNING, heading=heading, posture=Posture.LYING, miss_rate=1
    )

    run = run_cell(1.5, person.wait_until(9))

    assert run.get_reasons(0.5) == {Reason.TOO_CLOSE}


def test_dark_person_lying_during_learning_is_a_hole_until_accepted(run_cell):
    options = {"posture": Posture.LYING, "appearance": BLACK_SUIT, "miss_rate": 1.0}
    person = Actor((0.0, -1.5), BEFORE_LEARNING, **options).wait_until(9)

    run = run_cell(3, person, actions={1.0: lambda monitor, _: monitor.accept_obstacle(0)})

    assert run.get_result(0.9).closest_pair.body_part == "depth_hole"
    assert run.get_result(0.9).speed_scale == 0
    run.assert_running_from(2.5)


def test_empty_pallet_is_learned(run_cell):
    pallet = Box.from_footprint(POSITION, (1.2, 0.8, 0.15))

    run_cell(1.5, furniture=[pallet]).assert_running_from(0.5)


def test_learn_scene_is_refused_with_tracked_person_in_cell(run_cell):
    run = run_cell(0.5, Actor(POSITION, BEFORE_LEARNING).wait_until(9))

    assert "Person 1" in run.simulation.learning_error
    assert run.result.reason == Reason.NO_SCENE


def test_person_entering_during_learning_keeps_previous_scene(run_cell):
    visitor = create_visitor().walk_to((0.0, -4.6), speed=1.5)

    run = run_cell(7, visitor, actions={0.6: lambda monitor, now: monitor.learn_scene(now)})

    assert "entered during learn_scene" in run.monitor.scene_warning
    assert run.result.speed_scale > 0


@pytest.mark.parametrize("delay", [0.0, 2.5])
def test_person_in_position_of_removed_pallet_stops_robot(run_cell, delay):
    pallet = Prop(Box.from_footprint(POSITION, (1.0, 1.0, 1.4)), end_time=0.5)
    person = Actor(POSITION, 0.5 + delay, posture=Posture.CROUCHING, miss_rate=1.0).wait(9)

    run_cell(5, person, props=[pallet]).assert_stopped_during_intrusions()


def test_removing_learned_pallet_does_not_stop_robot(run_cell):
    pallet = Prop(Box.from_footprint(POSITION, (1.0, 1.0, 1.4)), end_time=1.0)

    run = run_cell(5, props=[pallet])

    run.assert_running_from(0.5)
    assert run.monitor.coverage.regions == ()


@pytest.mark.parametrize("settings", [{}, WITHOUT_DEPTH], ids=["depth", "color"])
def test_poster_is_learned_and_is_not_a_person(run_cell, settings):
    wall = Box.from_footprint((-3.0, -1.2), (0.1, 2.0, 2.2))
    poster = Actor((-2.95, -1.2), BEFORE_LEARNING, appearance=Appearance(surface=Surface.PRINTED))

    run = run_cell(1.5, poster.wait_until(9), furniture=[wall], settings=settings)

    assert run.simulation.cameras[0].poses
    assert (run.result.reason, run.monitor.people) == (Reason.CLEAR, ())


def test_tote_is_reported_and_stops_robot_until_accepted(run_cell):
    obstacles = []

    def accept_tote(monitor, _):
        obstacles.extend(monitor.obstacles)
        monitor.accept_obstacle(obstacles[0].id)

    run = run_cell(4, props=[Prop(TOTE, 0.5)], actions={2.5: accept_tote})

    assert run.get_result(2.4).reason == Reason.TOO_CLOSE
    assert obstacles[0].age == pytest.approx(2.0, abs=0.15)
    assert obstacles[0].position == pytest.approx((*POSITION, FLOOR_Z + 0.15), abs=0.15)
    assert obstacles[0].size == pytest.approx((0.5, 0.4, 0.3), abs=0.15)
    run.assert_running_from(3.5)
    assert run.monitor.obstacles == ()


def test_accept_obstacle_refuses_unknown_id_and_moving_object(run_cell):
    run = run_cell(2, create_visitor(miss_rate=1.0))

    with pytest.raises(InputError, match="no obstacle with id 99"):
        run.monitor.accept_obstacle(99)
    with pytest.raises(InputError, match="has moved"):
        run.monitor.accept_obstacle(run.monitor.obstacles[0].id)


def test_tote_with_size_of_person_for_a_moment_is_ignored(run_cell):
    extension = Prop(Box.from_footprint((0.0, -1.7), (0.3, 0.8, 0.3)), 0.5, 0.9)

    run = run_cell(4, props=[Prop(TOTE, 0.5), extension], zones=[MATERIAL_ZONE])

    run.assert_running_from(3)


def test_still_tote_in_material_zone_is_ignored(run_cell):
    run = run_cell(3.5, props=[Prop(TOTE, 0.5)], zones=[MATERIAL_ZONE])

    assert run.get_result(1.0).speed_scale == 0
    run.assert_running_from(2.5)
    assert [obstacle.is_ignored for obstacle in run.monitor.obstacles] == [True]


@pytest.mark.parametrize(
    ("camera", "options"),
    [
        pytest.param(CameraSpec(), {"posture": Posture.CROUCHING}, id="crouching"),
        pytest.param(CameraSpec(), {"posture": Posture.LYING}, id="lying"),
        pytest.param(OVERHEAD, {}, id="seen_from_above"),
    ],
)
def test_still_person_in_material_zone_stops_robot(run_cell, camera, options):
    person = Actor((0.0, -1.0), 0.5, miss_rate=1.0, **options).wait(9)

    run = run_cell(3.5, person, zones=[MATERIAL_ZONE], cameras={"": camera})

    run.assert_stopped_during_intrusions()


@pytest.mark.parametrize(("fence_end", "should_run"), [(4.0, True), (0.2, False)])
def test_wall_zone_shields_person_unless_way_around_is_short(run_cell, fence_end, should_run):
    fence = Zone("fence", ZoneAction.WALL, np.array([(-4.0, -1.1), (fence_end, -1.1)]))

    run = run_cell(2, Actor((0.0, -1.4), 0.5).wait(9), zones=[fence])

    assert (run.result.speed_scale > 0) == should_run


@pytest.mark.parametrize("posture", list(Posture))
def test_person_without_pose_stops_robot_without_depth(run_cell, posture):
    person = create_visitor(miss_rate=1.0, posture=posture).wait(9)

    run = run_cell(4, person, settings=WITHOUT_DEPTH)

    assert run.get_result(0.4).speed_scale > 0
    run.assert_stopped_during_intrusions()


def test_visitor_leaving_view_resumes_robot_without_depth(run_cell):
    visitor = create_visitor().walk_to((0.0, -4.8), speed=1.5)

    run_cell(7, visitor, settings=WITHOUT_DEPTH).assert_running_from(6)


def test_person_behind_screen_keeps_robot_stopped_without_depth(run_cell):
    screen = Box.from_footprint((0.65, -1.2), (0.06, 1.3, 2.0))

    run = run_cell(6, create_visitor().wait(9), furniture=[screen], settings=WITHOUT_DEPTH)

    run.assert_stopped_during_intrusions()


def test_first_acknowledge_learns_color_background_after_restart(run_cell):
    faults = [Fault(FaultKind.MONITOR_RESTART, 0.5)]
    actions = {1.5: lambda monitor, now: monitor.acknowledge(now)}

    run = run_cell(4, faults=faults, settings=WITHOUT_DEPTH, actions=actions)

    assert run.get_result(1.4).reason == Reason.NO_SCENE
    run.assert_running_from(3.5)

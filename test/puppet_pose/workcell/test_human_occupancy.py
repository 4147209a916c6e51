"""Occluded regions: who may be in them, and what releases them."""

import math

import pytest

from puppet_pose.errors import InputError
from puppet_pose.workcell.separation_result import Reason
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.figure import BLACK_SUIT, Appearance, Posture
from puppet_pose.workcell.simulation.scenario import Fault, FaultKind, Prop
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.solids import Box

SCREEN = Box.from_footprint((0.65, -1.2), (0.06, 1.3, 2.0))
BEHIND_SCREEN, OUTSIDE = (0.1, -1.2), (0.1, -4.6)
TWO_CAMERAS = {"front": CameraSpec(), "side": CameraSpec(position=(-2.4, -4.7, 2.3), yaw=63.0)}


def create_hider(start_time=0.5, **options):
    return Actor(OUTSIDE, start_time, **options).walk_to(BEHIND_SCREEN, speed=1.5)


def acknowledge(monitor, now):
    monitor.acknowledge(now)


def test_empty_cell_with_enclosed_occlusion_is_clear(run_cell):
    run = run_cell(2, furniture=[SCREEN])

    assert (run.result.reason, run.result.speed_scale) == (Reason.CLEAR, 1)
    assert run.result.distance == math.inf
    assert len(run.monitor.get_potential_occupancy()) == 0


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({}, id="tracked"),
        pytest.param({"miss_rate": 1.0}, id="no_pose"),
        pytest.param({"miss_rate": 1.0, "appearance": BLACK_SUIT}, id="no_pose_no_depth"),
        pytest.param({"miss_rate": 1.0, "posture": Posture.CROUCHING}, id="crouching"),
    ],
)
def test_person_behind_screen_keeps_robot_stopped(run_cell, options):
    run = run_cell(6, create_hider(**options).wait(9), furniture=[SCREEN])

    run.assert_stopped_during_intrusions()
    assert run.result.reason == Reason.PERSON_LOST
    assert "acknowledge" in run.result.detail
    voxels = run.monitor.get_potential_occupancy()
    assert min(math.dist(voxel[:2], BEHIND_SCREEN) for voxel in voxels) < 0.1


@pytest.mark.parametrize(
    ("count_people", "expected_reason"), [(True, Reason.CLEAR), (False, Reason.PERSON_LOST)]
)
def test_emerging_person_releases_region_only_if_counted(run_cell, count_people, expected_reason):
    visitor = create_hider(miss_rate=1.0).wait(1).walk_to(OUTSIDE, speed=1.5)

    run = run_cell(9, visitor, furniture=[SCREEN], settings={"count_people": count_people})

    assert run.result.reason == expected_reason


@pytest.mark.parametrize(
    ("delay", "offset"),
    [
        pytest.param(1.5, 0.0, id="one_after_the_other"),
        pytest.param(0.4, 0.0, id="close_behind"),
        pytest.param(0.0, -0.5, id="side_by_side"),
    ],
)
@pytest.mark.parametrize("miss_rate", [0.0, 1.0])
def test_one_of_two_people_emerging_does_not_release_region(run_cell, delay, offset, miss_rate):
    door = (OUTSIDE[0] + offset, OUTSIDE[1])
    companion = Actor(door, 0.5 + delay, miss_rate=miss_rate)
    companion.walk_to((door[0], BEHIND_SCREEN[1] - 0.1), speed=1.5).wait(0.5)
    companion.walk_to(door, speed=1.5)
    hider = create_hider(miss_rate=miss_rate).wait(20)

    run = run_cell(companion.end_time + 1.5, hider, companion, furniture=[SCREEN])

    run.assert_stopped_during_intrusions()


def test_person_appearing_beside_region_does_not_release_it(run_cell):
    newcomer = Actor((-2.5, -3.7), 5.0).walk_to((-2.5, -5.5), speed=1.5)

    run = run_cell(8, create_hider().wait(20), newcomer, furniture=[SCREEN])

    run.assert_stopped_during_intrusions()


def test_person_lying_behind_low_crate_keeps_robot_stopped(run_cell):
    crate = Box.from_footprint((0.75, -1.9), (0.5, 2.4, 0.7))
    person = Actor(OUTSIDE, 0.5, miss_rate=1.0).walk_to((0.2, -1.5), speed=1.5).turn_to((0.2, 0))

    run = run_cell(7, person.change_posture(Posture.LYING).wait(9), furniture=[crate])

    run.assert_stopped_during_intrusions()


def test_dark_person_crawling_behind_low_crate_keeps_robot_stopped(run_cell):
    crate = Box.from_footprint((0.75, -1.5), (0.5, 2.2, 0.6))
    person = Actor(OUTSIDE, 0.5, posture=Posture.LYING, appearance=BLACK_SUIT, miss_rate=1.0)

    run = run_cell(6, person.walk_to((0.2, -1.4), speed=1.2).wait(9), furniture=[crate])

    run.assert_stopped_during_intrusions()


def test_dark_passer_by_in_open_cell_does_not_latch(run_cell):
    passer = Actor((-1.4, -5.5), 0.5, appearance=BLACK_SUIT).walk_to((-1.4, 5.5), speed=1.6)

    assert run_cell(passer.end_time + 1.5, passer).result.reason == Reason.CLEAR


def test_walking_behind_robot_and_pillar_does_not_latch(run_cell):
    pillar = Box.from_footprint((-0.7, 1.5), (0.35, 0.35, 2.5))
    passer = Actor((-1.4, -5.2), 0.5, miss_rate=1.0).walk_to((-1.4, 5.2), speed=1.5)

    run = run_cell(passer.end_time + 1, passer, furniture=[pillar])

    assert run.result.reason == Reason.CLEAR


@pytest.mark.parametrize("aisle_x", [-3.6, 3.6])
def test_distant_passer_by_does_not_stop_robot(run_cell, aisle_x):
    passer = Actor((aisle_x, -5.5), 0.5).walk_to((aisle_x, 5.5), speed=1.5)

    run_cell(passer.end_time, passer).assert_running_from(0.5)


def test_restart_with_occluded_region_needs_acknowledge(run_cell):
    faults = [Fault(FaultKind.MONITOR_RESTART, 0.5)]

    run = run_cell(4, furniture=[SCREEN], faults=faults, actions={2.0: acknowledge})

    assert run.get_result(1.9).reason == Reason.PERSON_LOST
    run.assert_running_from(3)


def test_restart_without_occluded_region_resumes_unaided(run_cell):
    run_cell(2, faults=[Fault(FaultKind.MONITOR_RESTART, 0.5)]).assert_running_from(1.5)


@pytest.mark.parametrize(
    ("kind", "duration", "expected_reason"),
    [
        (FaultKind.FRAMES_LOST, 0.3, Reason.CLEAR),
        (FaultKind.FRAMES_LOST, 2.0, Reason.PERSON_LOST),
        (FaultKind.LENS_COVERED, 2.0, Reason.PERSON_LOST),
        (FaultKind.FRAMES_CYCLED, 2.5, Reason.PERSON_LOST),
    ],
)
def test_outage_latches_only_if_long_enough_to_reach_region(
    run_cell, kind, duration, expected_reason
):
    run = run_cell(5, furniture=[SCREEN], faults=[Fault(kind, 1.0, duration)])

    assert run.result.reason == expected_reason


def test_moving_object_at_lens_lets_people_reach_region(run_cell):
    covers = [
        Prop(Box.from_footprint((4.9, y), (0.02, 0.5, 0.6), base_z=1.85), 0.5 + n / 2, 1 + n / 2)
        for n, y in enumerate([-0.15, 0.05] * 3)
    ]

    run = run_cell(5, furniture=[SCREEN], props=covers)

    assert run.result.reason == Reason.PERSON_LOST


def test_acknowledge_during_outage_does_not_cover_its_remainder(run_cell):
    faults = [Fault(FaultKind.LENS_COVERED, 0.5, 3.5)]

    run = run_cell(5.5, furniture=[SCREEN], faults=faults, actions={1.0: acknowledge})

    assert run.result.reason == Reason.PERSON_LOST


def test_learn_scene_is_refused_while_someone_may_be_hidden(run_cell):
    run = run_cell(5, create_hider().wait(9), furniture=[SCREEN])

    with pytest.raises(InputError, match="acknowledge"):
        run.monitor.learn_scene(run.simulation.now)


def test_new_small_occluder_near_camera_stops_robot_until_removed(run_cell):
    occluder = Box.from_footprint((4.2, -0.2), (0.1, 0.16, 0.5), base_z=1.6)

    run = run_cell(7, props=[Prop(occluder, 0.5, 5.0)])

    assert run.get_result(4.5).speed_scale == 0
    run.assert_running_from(6)


@pytest.mark.parametrize("miss_rate", [0.0, 1.0])
def test_arm_behind_body_counts_toward_distance(run_cell, miss_rate):
    person = Actor((2.2, 0.0), 0.5, heading=math.pi, miss_rate=miss_rate)

    run = run_cell(2.5, person.reach_to((0, 0, 0.5)).wait(9))

    assert all(step.result.distance <= step.true_gap for step in run.steps if step.time > 1.3)


def test_reported_distance_is_at_most_20_cm_below_truth(run_cell):
    run = run_cell(2, Actor((-0.3, -2.4), 0.5).wait(9))

    errors = sorted(step.true_gap - step.result.distance for step in run.steps if step.time > 0.6)
    assert errors[0] >= 0 and errors[len(errors) // 2] < 0.2
    assert run.result.closest_pair.person_id == 1


def test_arm_alone_stops_robot(run_cell):
    arm = Actor((0.0, -2.6), 0.5, heading=math.pi / 2, appearance=Appearance(is_arm_only=True))
    cameras = {"": CameraSpec(size=(320, 240))}

    run = run_cell(4, arm.reach_to((0, 0, 0.5)).walk_to((0, -1.3)).wait(9), cameras=cameras)

    run.assert_stopped_during_intrusions()


def test_second_camera_releases_region_without_counting(run_cell):
    visitor = create_hider().wait(0.5).walk_to(OUTSIDE, speed=1.5)
    settings = {"count_people": False}

    run = run_cell(8, visitor, furniture=[SCREEN], cameras=TWO_CAMERAS, settings=settings)

    run.assert_stopped_during_intrusions()
    assert run.result.speed_scale > 0


def test_losing_redundant_camera_does_not_stop_robot(run_cell):
    faults = [Fault(FaultKind.FRAMES_LOST, 1.0, math.inf, camera_name="side")]

    run = run_cell(4, cameras=TWO_CAMERAS, faults=faults)

    run.assert_running_from(0.5)
    assert list(run.monitor.get_camera_faults(run.simulation.now)) == ["side"]


def test_losing_only_camera_that_sees_person_keeps_robot_stopped(run_cell):
    faults = [Fault(FaultKind.FRAMES_LOST, 3.5, math.inf, camera_name="side")]

    run = run_cell(
        6, create_hider().wait(9), furniture=[SCREEN], cameras=TWO_CAMERAS, faults=faults
    )

    run.assert_stopped_during_intrusions()


def test_two_cameras_give_one_id_to_each_person(run_cell):
    actors = [Actor((x, 2.0), 0.5).walk_to((x, -1.5)).wait(9) for x in (-1.0, 1.3)]
    ids = []
    actions = {
        time: lambda monitor, _: ids.append([p.id for p in monitor.people]) for time in (1, 2, 3)
    }

    run = run_cell(3.5, *actors, cameras=TWO_CAMERAS, actions=actions)

    assert ids == [[1, 2]] * 3
    assert [person.cameras for person in run.monitor.people] == [("front", "side")] * 2

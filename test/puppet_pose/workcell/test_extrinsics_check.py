"""Installation errors: a wrong calibration, and a cell that is not covered."""

from dataclasses import replace

import pytest

from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import plan_coverage
from puppet_pose.workcell.separation_result import Reason
from puppet_pose.workcell.simulation.scenario import Fault, FaultKind
from puppet_pose.workcell.simulation.sensor import CameraSpec
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box
from puppet_pose.workcell.zones import Zone, ZoneAction

CAMERA = CameraSpec()
NEAR_CAMERA = CameraSpec(position=(2.5, 0.0, 1.4), pitch=23)


def use_camera_error(**changes):
    return {"wrong_geometries": {"": replace(CAMERA, **changes).create_geometry()}}


@pytest.mark.parametrize(
    "fields",
    [
        pytest.param(use_camera_error(yaw=183), id="yaw"),
        pytest.param(use_camera_error(pitch=24), id="pitch"),
        pytest.param(use_camera_error(roll=6), id="roll"),
        pytest.param(use_camera_error(position=(5.7, 0, 2.5)), id="range"),
        pytest.param(use_camera_error(yaw=90), id="robot_out_of_view"),
        pytest.param(use_camera_error(field_of_view=85), id="intrinsics"),
        pytest.param({"depth_scale": 0.25}, id="depth_too_small"),
        pytest.param({"depth_scale": 4.0}, id="depth_too_large"),
    ],
)
def test_wrong_calibration_never_runs(run_cell, fields):
    run = run_cell(1, **fields)

    assert run.get_reasons(0) == {Reason.CAMERA_MISPLACED}
    assert run.monitor.check_cell().problems


def test_small_calibration_error_runs_and_is_measured(run_cell):
    exact = run_cell(1).monitor.check_cell()
    run = run_cell(1, **use_camera_error(position=(5.2, 0.07, 2.3)))

    run.assert_running_from(0.5)
    assert exact.robot_offsets[""] < 0.07
    assert run.monitor.check_cell().robot_offsets[""] == pytest.approx(0.07, abs=0.04)


def test_bumped_camera_stops_robot_within_two_frames(run_cell):
    run = run_cell(2, faults=[Fault(FaultKind.CAMERA_BUMPED, 1.0, magnitude=4)])

    assert run.get_result(0.9).speed_scale > 0
    assert run.get_reasons(1.1) == {Reason.CAMERA_MISPLACED}


def test_depth_too_noisy_for_lying_person_never_runs(run_cell):
    run = run_cell(1, cameras={"": replace(CAMERA, depth_noise=0.009)})

    assert not any(step.result.speed_scale for step in run.steps)


@pytest.mark.parametrize("bound", [2.0, 0.5], ids=["bounds", "protective_distance"])
def test_uncovered_space_stops_robot_whatever_the_bounds(run_cell, bound):
    bounds = {
        f"cell_{side}_{axis}": sign * bound
        for side, sign in (("min", -1), ("max", 1))
        for axis in "xy"
    }

    run = run_cell(1, cameras={"": NEAR_CAMERA}, settings=bounds)

    assert run.result.reason == Reason.NOT_COVERED
    assert run.monitor.check_cell().problems


def test_shadow_that_reaches_image_edge_is_an_entrance_unless_fenced(run_cell):
    partition = Box.from_footprint((0.8, -2.7), (0.06, 3.6, 2.0))
    fence = Zone("fence", ZoneAction.WALL, [(0.8, -0.95), (-4.6, -1.9)])
    front = Zone("partition", ZoneAction.WALL, [(0.8, -0.95), (0.8, -5.6)])

    open_run = run_cell(1, furniture=[partition])
    fenced_run = run_cell(1, furniture=[partition], zones=[fence, front])

    assert open_run.result.reason == Reason.NOT_COVERED
    fenced_run.assert_running_from(0.5)


def test_wall_across_whole_view_is_not_an_entrance(run_cell):
    wall = Box.from_footprint((-1.2, 0.0), (0.1, 11.2, 3.0))

    run_cell(1, furniture=[wall]).assert_running_from(0.5)


def test_check_cell_lists_hiding_region(run_cell):
    screen = Box.from_footprint((0.65, -1.2), (0.06, 1.3, 2.0))

    check = run_cell(0.5, furniture=[screen]).monitor.check_cell()

    assert check.problems == ()
    assert [region.kind for region in check.coverage.regions] == ["hiding"]
    assert check.coverage.floor_height == pytest.approx(FLOOR_Z, abs=0.02)
    assert 0.6 < check.coverage.fraction < 0.9
    assert "Someone could hide" in check.format_report()


@pytest.mark.parametrize(("camera", "is_covered"), [(CAMERA, True), (NEAR_CAMERA, False)])
def test_plan_coverage_needs_no_depth_image(camera, is_covered):
    coverage = plan_coverage(CellSettings(cell_min_z=FLOOR_Z), [camera.create_geometry()])

    assert coverage.is_covered == is_covered
    assert (coverage.fraction == 1) == is_covered

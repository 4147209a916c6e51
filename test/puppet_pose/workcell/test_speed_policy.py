"""The scale over time, the operator's controls, and the events."""

import itertools
import json

import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.event_log import CellEvent, EventFile, read_events
from puppet_pose.workcell.operator_controls import OperatorControls
from puppet_pose.workcell.separation_result import Reason
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.scenario import Fault, FaultKind, Prop
from puppet_pose.workcell.simulation.solids import Box

TOTE = Box.from_footprint((0.0, -1.0), (0.5, 0.4, 0.3))
COLLABORATIVE = {"collaborative_speed_scale": 0.2, "collaborative_timeout": 2.0}


def collaborate(monitor, now):
    monitor.set_collaborative(True, now)


def test_protective_distance_follows_formula_with_age_and_measured_speeds():
    settings = CellSettings()

    assert settings.compute_protective_distance(0.0) == pytest.approx(1.09)
    assert settings.compute_protective_distance(0.1, 1.0, 0.5) == pytest.approx(1.35)
    assert settings.compute_protective_distance(0.0, 2.6, 2.0) == pytest.approx(1.59)


def test_scale_falls_at_once_and_rises_at_limited_rate_after_minimum_stop(run_cell):
    run = run_cell(4.5, props=[Prop(TOTE, 2.0, 2.2)])

    scales = np.array([step.result.speed_scale for step in run.steps])
    assert (scales[19], scales[20], scales[-1]) == (1, 0, 1)
    assert np.count_nonzero(scales[20:] == 0) in (8, 9)
    assert np.diff(scales).max() == pytest.approx(0.1)


def test_person_standing_near_protective_distance_causes_no_repeated_stops(run_cell):
    run = run_cell(8, Actor((0.0, -2.1), 0.5).wait(9))

    is_running = [step.result.speed_scale > 0 for step in run.steps if step.time > 0.5]
    assert sum(before > after for before, after in itertools.pairwise(is_running)) <= 1


@pytest.mark.parametrize(
    "fault",
    [
        Fault(FaultKind.FRAMES_LOST, 1.0),
        Fault(FaultKind.TRANSFORM_LOST, 1.0),
        Fault(FaultKind.STAMP_OFFSET, 1.0, magnitude=-0.1),
        Fault(FaultKind.STAMP_OFFSET, 1.0, magnitude=3600),
        Fault(FaultKind.CLOCK_STEP, 1.0, magnitude=-60),
        Fault(FaultKind.CLOCK_STEP, 1.0, magnitude=3600),
    ],
    ids=lambda fault: f"{fault.kind}_{fault.magnitude}",
)
def test_single_timing_error_does_not_stop_robot(run_cell, fault):
    screen = Box.from_footprint((0.65, -1.2), (0.06, 1.3, 2.0))

    run_cell(2, faults=[fault], frame_rate=15, furniture=[screen]).assert_running_from(0.5)


@pytest.mark.parametrize(
    ("fault", "expected_reason"),
    [
        (Fault(FaultKind.FRAMES_LOST, 1.0, 9), Reason.CAMERA_SILENT),
        (Fault(FaultKind.STAMP_OFFSET, 1.0, 9, magnitude=-1), Reason.CAMERA_SILENT),
        (Fault(FaultKind.LENS_COVERED, 1.0, 9), Reason.CAMERA_COVERED),
        (Fault(FaultKind.FRAMES_CYCLED, 1.0, 9), Reason.CAMERA_FROZEN),
        (Fault(FaultKind.TRANSFORM_LOST, 1.0, 9), Reason.ROBOT_STALE),
    ],
)
def test_lasting_input_failure_stops_robot_with_its_reason(run_cell, fault, expected_reason):
    run = run_cell(2, faults=[fault])

    assert run.get_reasons(1.5) == {expected_reason}
    assert run.result.is_fault and np.isnan(run.result.distance)


@pytest.mark.parametrize(
    ("gaze", "expected_reason"), [((0, 0), "slowed"), ((-5, -3), "looking_away")]
)
def test_operator_looking_away_caps_scale(run_cell, gaze, expected_reason):
    operator = Actor((-1.9, -1.5), 0.5).turn_to(gaze).wait(9)

    run = run_cell(3, operator, settings={"looking_away_scale": 0.05})

    assert (run.result.operator_id, run.result.reason) == (1, expected_reason)


def test_failing_occupancy_update_stops_robot(run_cell, monkeypatch):
    def skip_updates(monitor, _):
        monkeypatch.setattr(monitor, "_update_measurement", lambda *_: None)

    run = run_cell(2, actions={1.0: skip_updates})

    assert run.get_reasons(1.5) == {Reason.DEPTH_STALE}


def test_hold_keeps_scale_at_zero_until_released(run_cell):
    actions = {1.0: lambda m, _: m.set_hold(True), 2.5: lambda m, _: m.set_hold(False)}

    run = run_cell(4, actions=actions)

    assert run.get_result(2.4).reason == Reason.HELD
    run.assert_running_from(3.2)


@pytest.mark.parametrize(
    ("later_gestures", "is_held"),
    [
        pytest.param({}, True, id="hand_lowered"),
        pytest.param({2: {"arms_crossed"}}, True, id="released_by_other_person"),
        pytest.param({1: {"arms_crossed"}, 2: {"left_hand_raised"}}, True, id="hand_still_raised"),
        pytest.param({1: {"arms_crossed"}}, False, id="released_by_operator"),
    ],
)
def test_raised_hand_holds_until_operator_releases(later_gestures, is_held):
    controls = OperatorControls(CellSettings(hold_on_raised_hand=True))
    controls.update_gestures({2: {"left_hand_raised"}}, operator_id=1)

    controls.update_gestures(later_gestures, operator_id=1)

    assert bool(controls.hold_detail) == is_held


def test_gestures_do_nothing_by_default_and_never_end_service_hold():
    default, enabled = (
        OperatorControls(CellSettings(hold_on_raised_hand=x)) for x in (False, True)
    )
    enabled.set_hold(True)

    default.update_gestures({1: {"left_hand_raised"}}, operator_id=1)
    enabled.update_gestures({1: {"arms_crossed"}}, operator_id=1)

    assert (bool(default.hold_detail), bool(enabled.hold_detail)) == (False, True)


def test_raised_hand_in_camera_holds_monitor(run_cell):
    actions = {1.0: lambda monitor, _: monitor.update_gestures({1: {"right_hand_raised"}})}

    run = run_cell(
        1.5, Actor((-3, -2), 0.5).wait(9), settings={"hold_on_raised_hand": True}, actions=actions
    )

    assert run.result.reason == Reason.HELD


def test_collaborative_mode_is_refused_unless_configured():
    with pytest.raises(InputError, match="collaborative_speed_scale"):
        OperatorControls(CellSettings()).set_collaborative(True, 0.0)


def test_collaborative_mode_caps_scale_and_reverts_after_timeout(run_cell):
    operator = Actor((-1.2, 0.6), 0.5).wait(9)

    run = run_cell(4, operator, settings=COLLABORATIVE, actions={1.0: collaborate})

    assert run.get_result(0.9).reason == Reason.TOO_CLOSE
    assert run.get_result(2.8).speed_scale == 0.2
    assert run.get_reasons(3.1) == {Reason.TOO_CLOSE}
    assert not run.result.is_collaborative


@pytest.mark.parametrize(
    ("position", "miss_rate"),
    [((-0.9, -0.8), 0.0), ((-0.9, -0.8), 1.0), ((-1.0, 1.1), 1.0)],
    ids=["tracked", "untracked", "untracked_beside_operator"],
)
def test_second_person_stops_robot_in_collaborative_mode(run_cell, position, miss_rate):
    actors = Actor((-1.2, 0.6), 0.5).wait(9), Actor(position, 2.5, miss_rate=miss_rate).wait(9)

    run = run_cell(3, *actors, settings=COLLABORATIVE, actions={1.0: collaborate})

    assert run.get_result(2.4).speed_scale > 0
    assert run.get_reasons(2.5) == {Reason.TOO_CLOSE}


def test_stop_for_tote_gives_events_with_cause_position_and_duration(run_cell):
    run = run_cell(4, props=[Prop(TOTE, 1.0, 2.5)])
    run.monitor.close(run.simulation.now)

    *_, stop, resume, end = run.monitor.pop_events()

    assert [event.event for event in (stop, resume, end)] == ["stop", "resume", "end"]
    assert (stop.reason, stop.cause, resume.cause) == ("too_close", "obstacle", "obstacle")
    assert stop.position == pytest.approx((0, -0.9, -0.4), abs=0.35)
    assert resume.duration == pytest.approx(1.95, abs=0.1)
    assert run.monitor.pop_events() == []


def test_event_file_appends_after_truncated_line(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text('{"time": 1, "event": "start"}\n{"time": 2, "ev')
    event = CellEvent(time=3.0, event="stop", detail='a "b"\n', position=(1.0, 2.0, 3.0))

    EventFile(path).append_event(event)

    assert read_events(path) == [CellEvent(time=1, event="start"), event]
    assert json.loads(path.read_text().splitlines()[-1])["position"] == [1, 2, 3]


def test_event_file_refuses_file_with_other_content(tmp_path):
    (path := tmp_path / "cell.yaml").write_text("stopping_time: 0.9")

    with pytest.raises(InputError, match=r"cell\.yaml"):
        EventFile(path)
    with pytest.raises(InputError, match="Line 1"):
        read_events(path)
    assert path.read_text() == "stopping_time: 0.9"

import json
from pathlib import Path

import cv2
import pytest

COVERING_POSE, NEAR_POSE = "5.2 0 2.3 0 0.5 3.14", "2.5 0 1.4 0 0.4 3.14"
PLAN = ("cell", "plan", "--set=cell_min_z=-0.7", "--field-of-view", 70, 55)
SCREEN = ("--box", 0.6, -2.1, -0.7, 0.7, -0.9, 2.3)
SIDE_POSE = "-2.4 -4.7 2.3 0 0.5 1.1"


def write_events(path, *rows):
    names = ("time", "event", "cause", "reason", "duration", "position")
    records = (dict(zip(names, row, strict=False)) for row in rows)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def get_rows(output):
    lines = (line.strip("|").split("|") for line in output.splitlines() if line.startswith("|"))
    return [[cell.strip() for cell in line] for line in lines]


def test_plan_accepts_covering_camera_and_draws_it(command):
    status, output, _ = command(*PLAN, "--camera-pose", COVERING_POSE)

    assert status == 0
    assert "100%" in output and "The cameras cover the cell." in output
    assert cv2.imread("coverage.png").std() > 10


def test_plan_fails_for_near_camera_but_still_draws_it(command):
    status, _, errors = command(*PLAN, "--camera-pose", NEAR_POSE, "--plot=near.svg")

    assert status == 1 and "no camera sees" in errors
    assert Path("near.svg").exists()


def test_plan_fails_for_open_shadow_until_second_camera_sees_it(command):
    one_camera = command(*PLAN, *SCREEN, "--camera-pose", COVERING_POSE)
    two_cameras = command(
        *PLAN, *SCREEN, "--camera-pose", COVERING_POSE, "--camera-pose", SIDE_POSE
    )

    assert one_camera[0] == 1 and "come unseen" in one_camera[2]
    assert two_cameras[0] == 0


def test_plan_reads_camera_pose_and_wall_zone_from_parameter_file(command):
    Path("cell.yaml").write_text(
        f"""
/**:
  ros__parameters:
    max_people: 4
    camera_pose: {NEAR_POSE}
    zones: [fence]
    fence:
      action_type: wall
      points: "[[0.4, -1.5], [0.4, 1.5], [-1.5, 1.5], [-1.5, -1.5], [0.4, -1.5]]"
"""
    )

    status, output, errors = command(*PLAN, "--params-file=cell.yaml")

    assert status == 0, errors
    assert "100%" in output


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ((), "--camera-pose"),
        (("--camera-pose=5 0 2 0 30 180",), "radians"),
        ((f"--camera-pose={COVERING_POSE}", "--field-of-view", 1.2, 0.7), "degrees"),
        ((f"--camera-pose={COVERING_POSE}", "--box", 1, 1, 1, 0, 2, 2), "--box"),
        ((f"--camera-pose={COVERING_POSE}", "--set=stoping_time=1"), "stopping_time"),
        ((f"--camera-pose={COVERING_POSE}", "--plot=cell.yaml"), ".png"),
        (("--params-file=missing.yaml",), "missing.yaml"),
    ],
)
def test_plan_rejects_bad_input_with_one_line(command, arguments, expected_message):
    status, _, errors = command(*PLAN, *arguments)

    assert status == 1
    assert expected_message in errors and len(errors.splitlines()) == 1


def test_report_sums_stops_by_cause_and_position_over_runs(command):
    write_events(
        "events.jsonl",
        (1000, "start"),
        (1010, "stop", "person", "too_close", 0, [1.1, 0.4, 0]),
        (1014, "stop", "hidden", "person_lost", 4, [-0.1, -1.4, 0]),
        (1020, "resume", "hidden", "person_lost", 6, [-0.1, -1.4, 0]),
        (1060, "end"),
        (9000, "start"),
        (9030, "stop", "person", "too_close", 0, [0.9, 0.6, 0]),
        (9040, "end", "person", "too_close", 10, [0.9, 0.6, 0]),
    )

    status, output, _ = command("cell", "report", "events.jsonl", "--plot=report.png")

    rows = get_rows(output)
    assert status == 0
    assert ["0:01:40", "0:00:20", "2", "80.0"] in rows
    assert ["person", "too_close", "2", "14.0", "10.0"] in rows
    assert ["hidden", "person_lost", "1", "6.0", "6.0"] in rows
    assert ["1.0", "0.5", "2", "14.0", "10.0"] in rows
    assert ["0.0", "-1.5", "1", "6.0", "6.0"] in rows
    assert cv2.imread("report.png").std() > 10


def test_report_excludes_time_after_killed_run_and_ignores_backward_clock_step(command):
    write_events(
        "events.jsonl",
        (1000, "start"),
        (1030, "stop", "fault", "camera_silent"),
        (5000, "start"),
        (5000, "stop", "fault", "starting"),
        (10, "resume", "fault", "starting", 10),
        (5, "end"),
    )

    _, output, _ = command("cell", "report", "events.jsonl", "--plot=report.png")

    assert ["0:00:40", "0:00:10", "2", "75.0"] in get_rows(output)
    assert "were killed: 1" in output


@pytest.mark.parametrize("content", ["", "time,event\n", '{"time": 1, "event": "start"}\n'])
def test_report_rejects_file_without_interval(command, content):
    Path("events.jsonl").write_text(content)

    status, _, errors = command("cell", "report", "events.jsonl")

    assert status == 1 and "events.jsonl" in errors

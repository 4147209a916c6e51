import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from puppet_pose import Body3D, Config, HeadYaw
from puppet_pose.downloads import compute_sha256
from puppet_pose.files.pose_writer import FrameResult, PoseWriter
from puppet_pose.files.provenance import create_provenance
from puppet_pose.interaction.gesture_rules import Ray
from puppet_pose.interaction.gestures import ActiveGesture, Gesture
from puppet_pose.models.loader import MODEL_DIRECTORY

PROVENANCE = create_provenance(Config(detector="fmp"))


@pytest.fixture
def write_poses(tmp_path, standing_pose):
    """Writes frames of nobody, two people, a bystander while the selected one is lost, and 3D."""
    other = replace(standing_pose, id=2, head_yaw=HeadYaw.UNKNOWN, head_angle=np.nan)
    positions = np.arange(33.0).reshape(11, 3)
    body = Body3D(
        positions=positions,
        velocities=-positions,
        uncertainty=np.full(11, 0.1),
        from_depth=np.arange(11) < 9,
    )
    ray = Ray(np.array([1.0, 2, 3]), np.array([0.0, 0, 1]))
    gestures = {1: {Gesture.POINTING: ActiveGesture(0.5, ray), Gesture.WAVING: ActiveGesture(1.0)}}
    frames = [
        ([], None),
        ([standing_pose, other], None),
        ([other], 1),
        ([replace(standing_pose, selected=True, body3d=body)], 1),
    ]

    def write_as(name):
        with PoseWriter(tmp_path / name, PROVENANCE) as writer:
            for index, (poses, selected_id) in enumerate(frames):
                active = gestures if index == 3 else {}
                writer.write_frame(
                    FrameResult(index, 1_700_000_000.000001 + index, poses, selected_id, active)
                )
        return tmp_path / name

    return write_as


def test_csv_has_one_row_for_each_stamp_person_and_joint(write_poses):
    table = pd.read_csv(write_poses("poses.csv"))
    assert table.groupby(["frame", "id", "state"]).size().to_dict() == {
        (0, 0, "lost"): 9,
        (1, 1, "measured"): 9,
        (1, 2, "measured"): 9,
        (2, 1, "lost"): 9,
        (2, 2, "measured"): 9,
        (3, 1, "measured"): 11,
    }
    assert set(table.select_dtypes(exclude="number")) == {"state", "joint", "head_yaw"}
    assert table.stamp[0] == pytest.approx(1_700_000_000.000001, abs=5e-7)
    assert table.query("state == 'lost'").x.isna().all()
    last = table.query("frame == 3").set_index("joint")
    assert last.loc["right_wrist", ["x", "y", "z_m", "vx_m_s"]].tolist() == [90, 240, 17, -15]
    assert last.loc["left_palm", ["x_m", "from_depth", "selected"]].tolist() == [30, 0, 1]


def test_csv_provenance_is_written_beside_it(write_poses):
    run = json.loads(write_poses("poses.csv").with_name("poses.meta.json").read_text())
    assert (run["format_version"], Config(**run["config"])) == (1, Config(detector="fmp"))
    assert run["models"]["puppet.npz"] == compute_sha256(MODEL_DIRECTORY / "puppet.npz")
    assert not any(name.endswith(".tflite") for name in run["models"])


def test_json_lines_are_strict_json_with_one_line_for_each_frame(write_poses, standing_pose):
    text = write_poses("poses.jsonl").read_text()
    lines = [json.loads(line, parse_constant=pytest.fail) for line in text.splitlines()]
    assert [(len(line["poses"]), "run" in line) for line in lines] == [
        (0, True),
        (2, False),
        (1, False),
        (1, False),
    ]
    first, second = lines[1]["poses"]
    assert first["keypoints"] == standing_pose.keypoints.tolist()
    assert (first["head_yaw"], first["body3d"], second["head_angle"]) == ("right", None, None)
    assert lines[3]["poses"][0]["body3d"]["positions"][-1] == [30, 31, 32]


def test_gestures_follow_the_released_columns(write_poses):
    table = pd.read_csv(write_poses("poses.csv"))
    last_line = json.loads(write_poses("poses.jsonl").read_text().splitlines()[-1])

    assert table.columns.get_loc("format_version") == 23
    assert table.iloc[-1, 24:].tolist() == [0, 0, 0, 1, 0, 1, 1, 2, 3, 0, 0, 1]
    assert table.groupby("state").waving.count().to_dict() == {"lost": 0, "measured": 38}
    assert last_line["poses"][0]["gestures"] == {
        "pointing": {"duration": 0.5, "ray": {"origin": [1, 2, 3], "direction": [0, 0, 1]}},
        "waving": {"duration": 1, "ray": None},
    }

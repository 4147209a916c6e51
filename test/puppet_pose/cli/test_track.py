import json
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
import pytest

import puppet_pose
from benchmarks.bag_writer import BagWriter
from puppet_pose.files.overlay_writer import OverlayWriter
from puppet_pose.files.recordings import open_recording


def write_video(path, images):
    with OverlayWriter(path, 30) as writer:
        for image in images:
            writer.write_frame(image)
    return path


def truncate_video(path, frame_count):
    with av.open(str(path)) as container:
        offsets = [packet.pos for packet in container.demux()]
    path.write_bytes(path.read_bytes()[: offsets[frame_count]])


@pytest.fixture
def video(tmp_path, frames):
    return write_video(tmp_path / "clip.avi", frames)


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def read_images(path):
    with open_recording(str(path)) as recording:
        return [frame.image for frame in recording]


def test_video_gives_poses_provenance_and_overlay(command, video, frames):
    status, out, _ = command("track", video, "--out", "-", "--overlay", "seen.mp4", "--outline")
    first, *_, last = parse_json_lines(out)
    assert (status, last["frame"], last["stamp"]) == (0, 9, 0.3)
    assert last["poses"][0]["keypoints"][2] == pytest.approx([181, 176], abs=15)
    assert first["run"]["config"]["detector"] == "blazepose"
    assert {"puppet.npz", "pose.tflite"} <= set(first["run"]["models"])
    drawn = read_images("seen.mp4")
    assert len(drawn) == 10
    assert cv2.absdiff(drawn[-1], frames[-1])[160:240, 140:210].max() > 150


def test_no_output_option_writes_no_file(command, video, tmp_path):
    status, out, errors = command("track", video, "--frames", 2)
    assert (status, out, list(tmp_path.iterdir())) == (0, "", [video])
    assert "Frames: 2," in errors


def test_single_image_gives_a_pose_and_an_overlay_image(command, frames):
    cv2.imwrite("me.png", frames[0])
    status, out, _ = command("track", "me.png", "--out", "-", "--overlay", "seen.jpg")
    assert (status, len(json.loads(out)["poses"])) == (0, 1)
    assert cv2.imread("seen.jpg").shape == frames[0].shape


def test_init_or_person_option_selects_the_person(command, video):
    pose = parse_json_lines(command("track", video, "--out", "-", "--frames", 1)[1])[0]["poses"][0]
    Path("first.json").write_text(json.dumps(pose["keypoints"]))
    assert not pose["selected"]
    for start in (("--init", "first.json"), ("--person", "146,190")):
        last = parse_json_lines(command("track", video, "--out", "-", *start)[1])[-1]
        assert last["poses"][0]["selected"]
        assert last["selected_id"] == last["poses"][0]["id"]


def test_bag_with_depth_gives_reproducible_3d(command, frames):
    with BagWriter(Path("study"), "mcap") as bag:
        bag.write_camera_info(
            "/camera_info", 100, np.array([[500.0, 0, 180], [0, 500, 320], [0, 0, 1]])
        )
        for index, image in enumerate(frames):
            stamp = 100 + index / 30
            bag.write_image("/image", stamp, image, "bgr8")
            bag.write_image("/depth", stamp, np.full(image.shape[:2], 3500, np.uint16), "16UC1")
    for name in ("a.csv", "b.csv"):
        assert command("track", "study", "--out", name, "--body", "full")[0] == 0
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    last = pd.read_csv("a.csv").query("frame == 9").set_index("joint")
    assert len(last) == 17
    assert (last.from_depth["neck"], last.z_m["neck"]) == (1, pytest.approx(3.5, abs=0.2))


def test_truncated_video_fails_and_keeps_its_poses(command, video):
    truncate_video(video, 5)
    status, _, errors = command("track", video, "--out", "poses.jsonl")
    assert (status, "is truncated" in errors) == (1, True)
    assert len(parse_json_lines(Path("poses.jsonl").read_text())) == 5


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ("absent.mp4", "does not exist"),
        ("clip.avi --overlay clip.avi", "is an input"),
        ("clip.avi --overlay link.avi", "is an input"),
        ("clip.avi --init kept.meta.json", "is an input"),
        ("clip.avi --overlay nowhere/seen.mp4", "no directory"),
        ("clip.avi --overlay seen.gif", "must end in"),
        ("clip.avi --overlay seen.png", "only one frame"),
        ("clip.avi --out poses.xlsx", "must end in"),
        ("clip.avi --init absent.yaml", "absent.yaml"),
        ("clip.avi --init unit.json", "normalised"),
        ("clip.avi --person 900,10", "360x640"),
        ("clip.avi --person middle", "two finite numbers"),
        ("clip.avi --person nan,nan", "360x640"),
        ("clip.avi --person 1,1 --init unit.json", "not allowed with"),
        ("clip.avi --set max_peeple=2", "the nearest is 'max_people'"),
        ("clip.avi --set max_people", "NAME=VALUE"),
        ("clip.avi --max-people 1000", "from 1 to 16"),
        ("clip.avi --set start=manual", "--init or --person"),
        ("clip.avi --model-dir absent", "puppet-pose fetch"),
        ("clip.avi --calibration other_size.json", "other_size.json: the calibration is for"),
        ("clip.avi --out kept.CSV", "two outputs would both write kept.meta.json"),
        ("clip.avi --fov 0", "from 1 to 170"),
        ("clip.avi --frames 0", "from 1 up"),
        ("clip.avi --show", "--show needs"),
    ],
)
def test_bad_input_prints_one_line_and_changes_no_file(
    command, video, tmp_path, monkeypatch, arguments, expected_error
):
    monkeypatch.delenv("DISPLAY", raising=False)
    Path("link.avi").hardlink_to(video)
    Path("kept.csv").write_text("earlier results")
    for name in ("unit.json", "kept.meta.json"):
        Path(name).write_text(json.dumps([[row / 9, row % 3 / 3] for row in range(9)]))
    calibration = {"imageSize": [64, 48], "K": [50, 0, 32, 0, 50, 24, 0, 0, 1], "D": []}
    Path("other_size.json").write_text(json.dumps(calibration))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    out = "new.csv" if "unit.json" in arguments else "kept.csv"
    status, output, errors = command("track", "--out", out, *arguments.split())
    assert (status > 0, output, errors.count("\n")) == (True, "", 1)
    assert expected_error in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_person_pixel_on_nobody_fails_and_keeps_earlier_output(command, tmp_path):
    write_video(tmp_path / "wall.avi", [np.full((120, 160, 3), 128, np.uint8)] * 3)
    Path("poses.jsonl").write_text("earlier")
    status, _, errors = command("track", "wall.avi", "--person", "80,60", "--out", "poses.jsonl")
    assert (status, "found nobody at 80,60" in errors) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.glob("*.jsonl")} == {
        "poses.jsonl": "earlier"
    }


def test_repeated_out_writes_every_file_and_replaces_earlier_ones(command, video, tmp_path):
    Path("a.csv").write_text("earlier")
    Path("a.csv").chmod(0o600)
    status, output, _ = command(
        "track", video, *["--frames", "2", "--out", "a.csv", "--out", "b.jsonl", "--out", "-"]
    )
    assert (status, output) == (0, Path("b.jsonl").read_text())
    assert (len(pd.read_csv("a.csv")), Path("a.csv").stat().st_mode & 0o777) == (18, 0o600)
    assert {path.name for path in tmp_path.iterdir()} == {
        "a.csv",
        "a.meta.json",
        "b.jsonl",
        video.name,
    }


def test_failed_run_keeps_earlier_outputs_and_its_own_poses(command, video):
    truncate_video(video, 5)
    earlier_files = [Path(name) for name in ("poses.csv", "poses.meta.json", "seen.mp4")]
    for path in earlier_files:
        path.write_text("earlier")
    status, _, errors = command("track", video, "--out", "poses.csv", "--overlay", "seen.mp4")
    assert (status, "poses.partial.csv" in errors) == (1, True)
    assert {path.read_text() for path in earlier_files} == {"earlier"}
    assert pd.read_csv("poses.partial.csv").frame.max() == 4
    assert len(read_images("seen.partial.mp4")) == 5


@pytest.mark.parametrize(
    ("option", "name"),
    [("--out", "a.csv"), ("--out", "a.jsonl"), ("--overlay", "a.mp4"), ("--overlay", "a.mkv")],
)
def test_full_disk_fails_names_the_file_and_leaves_whole_frames(tmp_path, video, option, name):
    process = subprocess.run(
        [sys.executable, "-B", "-m", "puppet_pose", "track", video, option, tmp_path / name],
        cwd=Path(puppet_pose.__file__).parents[1],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert process.returncode == 1
    assert process.stderr.splitlines()[-1] == f"puppet-pose: {tmp_path / name}: File too large"
    if name == "a.csv":
        assert set(pd.read_csv(tmp_path / name).groupby("frame").format_version.count()) == {9}
    if name == "a.jsonl":
        assert parse_json_lines((tmp_path / name).read_text())


def test_metadata_records_topics_and_a_reusable_calibration(command, frames):
    with BagWriter(Path("study"), "mcap") as bag:
        bag.write_camera_info(
            "/camera_info", 1, np.array([[500.0, 0, 180], [0, 500, 320], [0, 0, 1]])
        )
        bag.write_image("/image", 1, frames[0], "bgr8")
    first = json.loads(command("track", "study", "--out", "-")[1])
    assert first["run"]["topics"] == {"image": "/image", "camera_info": "/camera_info"}
    Path("camera.json").write_text(json.dumps(first["run"]["calibration"]))
    second = json.loads(command("track", "study", "--out", "-", "--calibration", "camera.json")[1])
    assert second["poses"][0]["body3d"] == first["poses"][0]["body3d"] is not None
    assert second["run"]["calibration"]["source"] == "camera.json"


def test_losses_and_wrong_depth_unit_are_reported(command, frames):
    with BagWriter(Path("study"), "mcap") as bag:
        bag.write_image("/image", 1, frames[0], "bgr8", height=9)
        for index, image in enumerate(frames + frames[::-1]):
            bag.write_image("/image", 2 + index / 30, image, "bgr8")
            bag.write_image("/depth", 2 + index / 30, np.full((64, 36), 35000, np.uint16), "16UC1")
    status, _, errors = command("track", "study", "--fov", 40)
    assert (status, "Skipped frames: 1." in errors, "check depth_unit" in errors) == (0, True, True)
    _, output, errors = command(
        "track", "study", *["--fov", "40", "--set", "depth_unit=1e-4", "--out", "-"]
    )
    assert "depth_unit" not in errors
    assert any(parse_json_lines(output)[-1]["poses"][0]["body3d"]["from_depth"])


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_leaves_readable_outputs(tmp_path, frames, interruption):
    cv2.imwrite(str(tmp_path / "0.jpg"), frames[0])
    for index in range(1, 2000):
        (tmp_path / f"{index}.jpg").hardlink_to(tmp_path / "0.jpg")
    poses, overlay = tmp_path / "poses.jsonl", tmp_path / "seen.mp4"
    arguments = ["track", tmp_path, "--out", poses, "--overlay", overlay]
    with subprocess.Popen(
        [sys.executable, "-m", "puppet_pose", *arguments],
        cwd=Path(puppet_pose.__file__).parents[1],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs ignore SIGINT, and pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (poses.exists() and poses.read_text().count("\n") > 2):
            time.sleep(0.02)
        process.send_signal(interruption)
        errors = process.communicate(timeout=120)[1]
    assert (process.returncode, errors.splitlines()[-1]) == (130, "puppet-pose: interrupted")
    assert len(parse_json_lines(poses.read_text())) - len(read_images(overlay)) in (0, 1)

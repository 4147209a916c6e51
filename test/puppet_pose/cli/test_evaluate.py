import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from puppet_pose import KEYPOINT_NAMES, Config, Tracker
from puppet_pose.evaluation import variations
from puppet_pose.evaluation.experiments import EXPERIMENTS


@pytest.fixture
def clip_directory(tmp_path, frames):
    """Two clips of four frames at 10 fps, labelled by the full-body tracker."""
    for name, images in {"a": frames[::3], "b": frames[::-3]}.items():
        (tmp_path / "clips" / name).mkdir(parents=True)
        tracker, labels = Tracker(Config(body="full")), []
        for index, image in enumerate(images):
            cv2.imwrite(str(tmp_path / "clips" / name / f"{index}.jpg"), image)
            labels.append(tracker.update(image, index / 10)[0].keypoints.tolist())
        document = {"fps": 10, "joints": KEYPOINT_NAMES, "frames": labels, "viewpoint": "E"}
        (tmp_path / "clips" / f"{name}.json").write_text(json.dumps(document))
    return tmp_path / "clips"


def parse_row(output, label):
    (line,) = (line for line in output.splitlines() if line.startswith(f"| {label} "))
    return [float(cell) for cell in line.split("|")[2:-1]]


def test_several_processes_give_the_same_scores(command, clip_directory):
    serial, parallel = (command("eval", clip_directory, "--init", "--jobs", n)[1] for n in (1, 2))
    assert parse_row(serial, "Manual start")[0] > 75
    assert parse_row(serial, "Manual start")[:-1] == parse_row(parallel, "Manual start")[:-1]


def test_every_report_prints_a_table_and_draws_its_plot(command, clip_directory, monkeypatch):
    monkeypatch.setattr(variations, "LOOP_FRAME_COUNT", 10)
    monkeypatch.setattr(variations, "STILL_FRAME_COUNT", 5)
    status, output, _ = command(
        "eval", clip_directory, "--report", "all", "--limit", 1, "--plots", "plots"
    )
    assert status == 0
    for name, experiment in EXPERIMENTS.items():
        assert f"## {experiment.title}\n\n|" in output
        assert Path(f"plots/{name}.png").exists() == bool(experiment.series_count)
    assert parse_row(output, "Stage-wise, side views")[2] == 1


@pytest.mark.parametrize(
    ("change", "expected_error"),
    [
        ({"fps": 0}, "positive fps"),
        ({"frames": [[1, 2], [3]]}, "not a clip's labels"),
        ({"joints": ["neck"]}, "shoulders and hips"),
        ({"frames": np.arange(270).reshape(9, 15, 2).tolist()}, "4 frames, but 9 are labelled"),
    ],
)
def test_bad_labels_error_names_the_cause(command, clip_directory, change, expected_error):
    path = clip_directory / "a.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    status, _, errors = command("eval", clip_directory)
    assert (status, expected_error in errors) == (1, True)


def test_head_directory_gives_a_confusion_matrix(command, tmp_path, frames):
    cv2.imwrite("head.jpg", frames[0])
    header = "file,facing,x,y,side,coco_image,split"
    Path("labels.csv").write_text(f"{header}\nhead.jpg,right,163,141,45,none,check\n")
    status, output, _ = command("eval", tmp_path)
    assert (status, sum(parse_row(output, "right")), sum(parse_row(output, "left"))) == (0, 1, 0)

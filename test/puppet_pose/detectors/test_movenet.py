import itertools

import numpy as np
import pytest

from puppet_pose import Config, ModelError, Tracker
from puppet_pose.detectors.movenet.detector import MoveNetDetector
from puppet_pose.evaluation.clips import load_clips
from puppet_pose.models.loader import find_network_file
from puppet_pose.skeleton import KEYPOINT_COUNT, compute_torso_length


@pytest.fixture
def movenet_path(data):
    return data / "weights" / "movenet_lightning_int8.tflite"


def test_missing_file_raises_model_error_with_its_name(tmp_path):
    with pytest.raises(ModelError, match="needs movenet_path"):
        MoveNetDetector("", "upper")
    for path in (tmp_path / "absent.tflite", tmp_path):
        with pytest.raises(ModelError, match=f"cannot read the network .*{path.name}"):
            MoveNetDetector(str(path), "upper")


@pytest.mark.parametrize("byte_count", [0, 100, 1_000_000])
def test_truncated_file_raises_model_error(movenet_path, tmp_path, byte_count):
    path = tmp_path / "part.tflite"
    path.write_bytes(movenet_path.read_bytes()[:byte_count])
    with pytest.raises(ModelError, match="damaged"):
        MoveNetDetector(str(path), "upper")


def test_another_network_raises_model_error():
    with pytest.raises(ModelError, match="not a single-pose MoveNet"):
        MoveNetDetector(str(find_network_file("pose")), "upper")


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_image_gives_no_pose(movenet_path, level):
    tracker = Tracker(Config(detector="movenet", movenet_path=str(movenet_path)))
    assert tracker.update(np.full((90, 160, 3), level, np.uint8), 0.0) == []


@pytest.mark.parametrize("body", ["upper", "full"])
def test_person_is_found_and_tracked(data, movenet_path, body):
    (clip,) = load_clips(data / "clips" / "long")
    tracker = Tracker(Config(detector="movenet", movenet_path=str(movenet_path), body=body))
    frames = itertools.islice(zip(clip.read_images(), clip.stamps, strict=True), 15)
    keypoints = np.array([tracker.update(image, stamp)[0].keypoints for image, stamp in frames])
    errors = np.linalg.norm(keypoints - clip.labels[:15, : KEYPOINT_COUNT[body]], axis=-1)
    assert np.mean(errors[:, 3:] < 0.2 * compute_torso_length(clip.labels[:15])[:, None]) > 0.85

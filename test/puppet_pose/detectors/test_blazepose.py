import shutil

import cv2
import numpy as np
import pytest

from puppet_pose import Config, Joint, ModelError, Tracker
from puppet_pose.detectors.blazepose.detector import BlazePoseDetector
from puppet_pose.detectors.crop import measure_detection
from puppet_pose.models.loader import find_network_file


@pytest.fixture(scope="module")
def detector():
    return BlazePoseDetector()


def search_image(detector, image):
    return [measure_detection(proposal) for proposal in detector.search(image[..., ::-1].copy())]


@pytest.mark.parametrize("rows", [slice(None), slice(90, 450), slice(110, 310)])
def test_search_finds_position_and_size_in_any_image_shape(
    detector, demo_frames, baseline_poses, rows
):
    neck, expected_scale = (
        complex(*baseline_poses[0].keypoints[Joint.NECK]),
        baseline_poses[0].scale,
    )
    neck -= 1j * (rows.start or 0)
    body, scale = min(
        search_image(detector, demo_frames[0][rows]), key=lambda one: abs(one[0][2] - neck)
    )
    assert abs(body[Joint.NECK] - neck) < 0.3 * expected_scale
    assert scale == pytest.approx(expected_scale, rel=0.3)


def test_one_search_finds_a_small_person_beside_a_large_one(detector, demo_frames, baseline_poses):
    image = np.hstack([demo_frames[0][90:450], cv2.resize(demo_frames[0], (200, 360))])
    necks = np.array([body[Joint.NECK] for body, _ in search_image(detector, image)])
    neck = complex(*baseline_poses[0].keypoints[Joint.NECK])
    assert np.abs(necks - (neck - 90j)).min() < 25
    assert np.abs(necks - (360 + neck * 200 / 360)).min() < 15


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_crop_has_a_low_score(detector, level):
    (detection,) = detector.detect(np.full((160, 160, 3), level, np.uint8))
    assert detection.score < 0.05


def test_model_dir_without_networks_uses_the_packaged_ones(tmp_path, demo_frames):
    (tmp_path / "pose_landmark_full.tflite").write_bytes(b"written by release 0.1")
    assert Tracker(Config(model_dir=str(tmp_path))).update(demo_frames[0], 0.0)


def test_missing_model_dir_raises_model_error(tmp_path):
    with pytest.raises(ModelError, match="absent is not a directory"):
        Tracker(Config(model_dir=str(tmp_path / "absent")))


@pytest.mark.parametrize("name", ["pose", "search"])
def test_damaged_network_in_model_dir_raises_model_error(tmp_path, name):
    (tmp_path / f"{name}.tflite").write_bytes(find_network_file(name).read_bytes()[:1000])
    with pytest.raises(ModelError, match=f"{name}.tflite is damaged"):
        Tracker(Config(model_dir=str(tmp_path)))


def test_wrong_network_in_model_dir_raises_model_error(tmp_path):
    shutil.copy(find_network_file("search"), tmp_path / "pose.tflite")
    with pytest.raises(ModelError, match="not a pose network"):
        Tracker(Config(model_dir=str(tmp_path)))

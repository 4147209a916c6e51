import math
from itertools import groupby

import cv2
import numpy as np
import pytest

from puppet_pose import HeadYaw, Tracker
from puppet_pose.arrays import to_points
from puppet_pose.detectors.protocol import Detection
from puppet_pose.evaluation import head_variations
from puppet_pose.image.frame import Frame
from puppet_pose.orientation.estimator import OrientationEstimator
from puppet_pose.orientation.head_yaw import HeadYawEstimator
from puppet_pose.puppet.prior import make_rest_pose
from puppet_pose.skeleton import MIRRORED, Joint
from puppet_pose.tracker_parameters import TrackerParameters

NOISE = np.random.default_rng(0).integers(0, 256, (240, 320, 3), dtype=np.uint8)


def make_estimator(
    image=NOISE, *, neck=160 + 100j, scale=80.0, mask=None, order=slice(None), **detection_fields
):
    estimator, body = HeadYawEstimator(), make_rest_pose(neck, 1j, scale)[order]
    fields = {name: value for name, value in detection_fields.items() if value is not None}
    detection = Detection(keypoints=to_points(body), confidence=np.ones(15), score=1.0, **fields)
    estimator.update_yaw(Frame(image, mask=mask), body, scale, detection, 0.0)
    return estimator


@pytest.mark.parametrize(
    "case",
    [{"neck": 160 + 5j}, {"neck": -30 + 100j}, {"scale": 10.0}, {"mask": np.eye(2)[:, :1]}],
    ids=["above_image", "beside_image", "too_small", "masked"],
)
def test_invisible_head_has_unknown_yaw(case):
    estimator = make_estimator(**case)
    assert estimator.yaw is HeadYaw.UNKNOWN
    assert math.isnan(estimator.angle)
    assert estimator.unfiltered_probabilities == pytest.approx([0.25] * 4)


@pytest.mark.parametrize("image", [NOISE, NOISE[..., 0], 0 * NOISE, 0 * NOISE + 255])
@pytest.mark.parametrize("face", [None, np.ones((5, 3)), np.eye(5, 3) * (1e4, -1e4, 1)])
def test_any_image_and_face_points_give_valid_probabilities(image, face):
    estimator = make_estimator(image, face=face)
    assert estimator.probabilities.min() >= 0
    assert estimator.probabilities.sum() == pytest.approx(1)
    assert math.isfinite(estimator.angle)


def test_face_points_with_zero_confidence_are_ignored():
    assert make_estimator(
        face=np.eye(5, 3) * (50, 70, 0)
    ).unfiltered_probabilities == pytest.approx(make_estimator().unfiltered_probabilities)


def test_left_right_assignment_does_not_change_yaw():
    assert make_estimator(order=MIRRORED).unfiltered_probabilities == pytest.approx(
        make_estimator().unfiltered_probabilities, abs=1e-5
    )


@pytest.mark.parametrize(("bin_index", "class_index"), [(0, 0), (4, 1), (6, 2), (2, 3)])
def test_detector_yaw_increases_probability_of_its_class(bin_index, class_index):
    uniform, peaked = (
        make_estimator(yaw_probabilities=bins).probabilities[class_index]
        for bins in (np.full(8, 1 / 8), np.eye(8)[bin_index])
    )
    assert peaked / (1 - peaked) > 5 * uniform / (1 - uniform)


@pytest.mark.parametrize("quarter_turn_count", [1, 2, 3])
def test_camera_roll_does_not_change_head_or_body_yaw(synthetic_image, body, quarter_turn_count):
    body[Joint.LEFT_SHOULDER] -= 30
    center, angles = 149.5 + 149.5j, []
    for count in (0, quarter_turn_count):
        rotated_body = center + (body - center) * (-1j) ** count
        estimator = OrientationEstimator(rotated_body, 130, TrackerParameters(), is_manual=True)
        estimator.update_orientation(
            Frame(np.rot90(synthetic_image, count)),
            rotated_body,
            130,
            None,
            agreement=0,
            is_head_masked=False,
            stamp=0,
            elapsed_time=1,
        )
        angles.append([estimator.body_yaw.angle, *estimator.head_yaw.probabilities])
    assert angles[1] == pytest.approx(angles[0], abs=0.03)


@pytest.mark.parametrize("covering", ["face_mask", "helmet", "pixelation"])
def test_covered_head_keeps_its_class(data, covering):
    video = cv2.VideoCapture(str(next((data / "clips" / "clean").glob("signing_02.m??"))))
    image, rng = cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB), np.random.default_rng(0)
    (pose,) = Tracker().update(image, 0.0, channels="rgb")
    arguments = image, complex(*pose.keypoints[Joint.FACE]), 1j * pose.scale
    covered = {
        "face_mask": head_variations.draw_face_mask(*arguments, 0.0, rng),
        "helmet": head_variations.draw_helmet(*arguments, rng),
        "pixelation": head_variations.pixelate_face(*arguments, rng),
    }[covering]

    (covered_pose,) = Tracker().update(covered, 0.0, channels="rgb")

    assert (covered != image).any()
    assert covered_pose.head_yaw is pose.head_yaw is HeadYaw.FRONT


@pytest.mark.parametrize(("rate", "mirrored"), [(10, False), (4, False), (10, True)])
def test_full_rotation_passes_each_class_once(data, rate, mirrored):
    tracker, poses = Tracker(), []
    for index, path in enumerate(sorted((data / "scenes" / "turning_rgbd").glob("*.jpg"))):
        image = cv2.imread(str(path))
        poses.append(tracker.update(cv2.flip(image, 1) if mirrored else image, index / rate)[0])
    first, second = (HeadYaw.LEFT, HeadYaw.RIGHT) if mirrored else (HeadYaw.RIGHT, HeadYaw.LEFT)
    sequence = [yaw for yaw, _ in groupby(pose.head_yaw for pose in poses)]
    assert sequence == [HeadYaw.FRONT, first, HeadYaw.BACK, second, HeadYaw.FRONT]
    angles = np.unwrap([pose.head_angle for pose in poses])
    assert angles[-1] - angles[0] == pytest.approx(math.tau * (-1 if mirrored else 1), abs=0.8)

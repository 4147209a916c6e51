import cv2
import numpy as np
import pytest

from puppet_pose import HeadYaw
from puppet_pose.orientation.head_classifier import CLASSES
from puppet_pose.orientation.head_skin import (
    SkinColorModel,
    compute_skin_map,
    compute_template_scores,
)

PALE, DARK, BLUE, GRAY = (224, 172, 150), (58, 48, 46), (30, 60, 200), (128, 128, 128)


def convert_to_ycrcb(*colors):
    return cv2.cvtColor(np.array([colors], np.uint8), cv2.COLOR_RGB2YCrCb)


def test_fixed_thresholds_miss_dark_skin_in_low_light():
    assert compute_skin_map(convert_to_ycrcb(PALE, (45, 40, 38), BLUE, GRAY))[0] == pytest.approx(
        [1, 0, 0, 0]
    )


@pytest.mark.parametrize(
    ("skin", "expected_yaw"),
    [
        (np.s_[7:32, 4:24], HeadYaw.FRONT),
        (np.s_[28:, 8:20], HeadYaw.BACK),
        (np.s_[12:, :16], HeadYaw.LEFT),
        (np.s_[12:, 12:], HeadYaw.RIGHT),
    ],
)
def test_best_template_matches_skin_region(skin, expected_yaw):
    box = np.zeros((33, 28), np.float32)
    box[skin] = 1
    assert CLASSES[compute_template_scores(box).argmax()] is expected_yaw


def test_skin_model_learns_neck_color_despite_gloves():
    model = SkinColorModel()
    model.update_color(
        np.tile(convert_to_ycrcb(DARK), (45, 40, 1)), convert_to_ycrcb(*[BLUE] * 18)[0], 0.0
    )
    dark, pale, blue = model.compute_similarity_map(convert_to_ycrcb(DARK, PALE, BLUE))[0]
    assert dark > 0.9
    assert max(pale, blue) < 0.1

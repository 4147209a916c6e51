import math

import numpy as np
import pytest

from puppet_pose import HeadYaw
from puppet_pose.orientation.head_classifier import (
    CLASSES,
    angle_to_class_weights,
    probabilities_to_angle,
)
from puppet_pose.orientation.yaw_filter import YawFilter

FRONT, BACK, LEFT, RIGHT = 0.02 + 0.92 * np.eye(4)


def make_converged_filter(probabilities, rate):
    yaw_filter = YawFilter()
    for _ in range(rate):
        yaw_filter.update_probabilities(probabilities, 1 / rate)
    return yaw_filter


@pytest.mark.parametrize("degrees", [-170, -90, -30, 0, 45, 90, 135, 179])
def test_probabilities_to_angle_inverts_class_weights(degrees):
    weights = angle_to_class_weights(math.radians(degrees))
    assert weights.sum() == pytest.approx(1)
    assert math.degrees(probabilities_to_angle(weights)) == pytest.approx(degrees)


def test_first_observation_sets_class_probabilities_and_angle():
    yaw_filter = YawFilter()
    assert yaw_filter.yaw is HeadYaw.UNKNOWN
    assert math.isnan(yaw_filter.angle)
    yaw_filter.update_probabilities(RIGHT, 0.0)
    assert yaw_filter.yaw is HeadYaw.RIGHT
    assert yaw_filter.probabilities == pytest.approx(RIGHT)
    assert yaw_filter.angle == pytest.approx(math.pi / 2)


@pytest.mark.parametrize("rate", [4, 10, 30])
def test_class_follows_rotation_within_quarter_second(rate):
    yaw_filter = make_converged_filter(FRONT, rate)
    for _ in range(rate // 4):
        yaw_filter.update_probabilities(LEFT, 1 / rate)
    assert yaw_filter.yaw is HeadYaw.LEFT


@pytest.mark.parametrize("rate", [10, 30])
def test_single_outlier_does_not_change_class(rate):
    yaw_filter = make_converged_filter(FRONT, rate)
    yaw_filter.update_probabilities(BACK, 1 / rate)
    assert yaw_filter.yaw is HeadYaw.FRONT


def test_yaw_near_class_limit_does_not_alternate():
    yaw_filter = make_converged_filter(FRONT, 5)
    for degrees in [38, 52] * 10:
        yaw_filter.update_probabilities(angle_to_class_weights(math.radians(degrees)), 0.2)
        assert yaw_filter.yaw is HeadYaw.FRONT
    assert math.degrees(yaw_filter.angle) == pytest.approx(45, abs=7)


def test_class_always_has_highest_probability():
    yaw_filter = YawFilter()
    for probabilities in np.random.default_rng(0).dirichlet(np.ones(4), 500):
        yaw_filter.update_probabilities(probabilities, 0.1)
        assert yaw_filter.yaw is CLASSES[yaw_filter.probabilities.argmax()]
        assert yaw_filter.probabilities.sum() == pytest.approx(1)


def test_missing_observations_give_unknown_after_timeout():
    yaw_filter = make_converged_filter(BACK, 10)
    yaw_filter.record_missing_observation(0.1)
    assert yaw_filter.yaw is HeadYaw.BACK
    yaw_filter.record_missing_observation(0.3)
    assert yaw_filter.yaw is HeadYaw.UNKNOWN
    assert yaw_filter.probabilities == pytest.approx([0.25] * 4)
    yaw_filter.update_probabilities(LEFT, 0.1)
    assert yaw_filter.probabilities == pytest.approx(LEFT)

import numpy as np
import pytest

from puppet_pose.orientation.body_yaw import BodyYawEstimator
from puppet_pose.orientation.left_right import (
    MAX_BELIEF,
    LeftRightEstimator,
    compute_vote_weight,
)

FRONT, BACK, LEFT, RIGHT = np.eye(4)


def collect_swap_decisions(update_count, **arguments):
    sides = LeftRightEstimator(MAX_BELIEF, arguments["frontality"], head_vote_rate=5)
    return [sides.update_belief(elapsed_time=0.1, **arguments) for _ in range(update_count)]


def test_contrary_detections_swap_sides_after_half_a_second():
    assert collect_swap_decisions(5, detector_vote=-1, head_probabilities=LEFT, frontality=1) == [
        False
    ] * 4 + [True]


def test_single_detection_does_not_swap_manual_start():
    sides = LeftRightEstimator(MAX_BELIEF, 1, head_vote_rate=5)
    assert not sides.update_belief(
        detector_vote=-compute_vote_weight(1),
        head_probabilities=LEFT,
        frontality=1,
        elapsed_time=10,
    )


def test_uncertain_detections_do_not_swap_sides_in_two_seconds():
    assert not any(
        collect_swap_decisions(
            20, detector_vote=-compute_vote_weight(0.75), head_probabilities=LEFT, frontality=1
        )
    )
    assert compute_vote_weight(0.5) == 0
    assert compute_vote_weight(0.25) == pytest.approx(-compute_vote_weight(0.75))


def test_small_front_probability_in_side_view_does_not_swap_sides():
    assert not any(
        collect_swap_decisions(
            100, detector_vote=0, head_probabilities=0.2 * FRONT + 0.8 * LEFT, frontality=-1
        )
    )


def test_front_head_on_back_view_swaps_sides_without_detector():
    assert any(collect_swap_decisions(10, detector_vote=0, head_probabilities=FRONT, frontality=-1))


def test_profile_head_on_back_view_does_not_swap_sides():
    assert not any(
        collect_swap_decisions(100, detector_vote=0, head_probabilities=RIGHT, frontality=-1)
    )


@pytest.mark.parametrize(
    ("width_ratio", "head_probabilities", "degrees", "far_side"),
    [(1, FRONT, 0, 0), (-1, BACK, 180, 0), (0, RIGHT, 90, 1), (0, LEFT, -90, -1), (1, LEFT, 0, 0)],
)
def test_body_yaw_takes_magnitude_from_shoulders_and_sign_from_head(
    body, width_ratio, head_probabilities, degrees, far_side
):
    estimator = BodyYawEstimator()
    estimator.update_yaw(
        150 + width_ratio * (body.real - 150) + 1j * body.imag, 130, head_probabilities, 1.0
    )
    assert np.degrees(estimator.angle) == pytest.approx(degrees, abs=1)
    assert estimator.far_side == far_side

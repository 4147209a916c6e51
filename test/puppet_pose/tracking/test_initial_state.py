import numpy as np
import pytest

from puppet_pose import InputError
from puppet_pose.image.frame import Frame
from puppet_pose.tracking.initial_state import InitialState

FRAME = Frame(np.zeros((300, 300), np.uint8))


def replace_joints(keypoints, joints, value):
    keypoints = keypoints.copy()
    keypoints[joints] = value
    return keypoints


def test_a_neck_at_the_chin_and_a_belly_at_the_hips_give_nearly_the_same_puppet(standing_pose):
    exact = InitialState.from_keypoints(standing_pose.keypoints, FRAME, 9)
    approximate = InitialState.from_keypoints(
        replace_joints(standing_pose.keypoints, [0, 2], [(150, 215), (150, 90)]), FRAME, 9
    )
    np.testing.assert_allclose(approximate.body[1:], exact.body[1:])
    assert approximate.scale == pytest.approx(exact.scale, rel=0.2)


@pytest.mark.parametrize("hidden", [[5], [4, 5], [0], [1, 2], [3, 4, 5], [0, 1, 2]])
@pytest.mark.parametrize("mirror", [1, -1])
def test_hidden_joints_are_estimated_and_marked_uncertain(standing_pose, hidden, mirror):
    truth = 150 + (standing_pose.keypoints - 150) * [mirror, 1]
    initial = InitialState.from_keypoints(replace_joints(truth, hidden, np.nan), FRAME, 15)
    assert np.abs(initial.body[:9] - truth @ [1, 1j]).max() < 0.5 * standing_pose.scale
    assert initial.variance[hidden[0]] > 10 * initial.variance[8]


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda k: k[:8], r"not \(8, 2\)"),
        (lambda k: "belly", "pairs of numbers"),
        (lambda k: replace_joints(k, 5, np.inf), "right_wrist is infinite"),
        (lambda k: replace_joints(k, 5, [3, np.nan]), "right_wrist has only one coordinate"),
        (lambda k: k * np.nan, "at least two"),
        (lambda k: k * 0 + 50, "coincide"),
        (lambda k: k / 100 + 50, "coincide"),
        (lambda k: k / 300, "normalised"),
        (
            lambda k: replace_joints(k, 8, [9000, 10]),
            r"left_wrist at \(9000, 10\) is far outside the 300x300",
        ),
        (lambda k: k + 300, "outside the 300x300"),
    ],
)
def test_unusable_keypoints_are_refused_by_name(standing_pose, corrupt, message):
    with pytest.raises(InputError, match=message):
        InitialState.from_keypoints(corrupt(standing_pose.keypoints), FRAME, 9)

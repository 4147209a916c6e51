import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.image.depth import TOO_CLOSE_DEPTH, check_depth, convert_to_meters, sample_depth
from puppet_pose.image.frame import Frame

SPECIAL_VALUES = np.array([[-np.inf, np.inf], [np.nan, 2.0]], np.float32)


def test_negative_infinity_is_an_obstacle_and_other_special_values_are_unknown():
    expected = [[TOO_CLOSE_DEPTH, np.nan], [np.nan, 2]]

    np.testing.assert_allclose(convert_to_meters(SPECIAL_VALUES), expected)


def test_joint_sample_is_unknown_where_depth_is_too_close():
    frame, pixels = Frame(np.zeros((20, 20), np.uint8)), np.array([[2.0, 2], [18, 18]])

    np.testing.assert_array_equal(sample_depth(SPECIAL_VALUES, frame, pixels), [np.nan, 2])


@pytest.mark.parametrize(
    ("depth", "expected_error"),
    [
        (np.zeros((48, 64), np.uint8), "not uint8"),
        ([[1.0]], "not list"),
        (np.zeros((48, 64, 3), np.float32), r"not \(48, 64, 3\)"),
        (np.zeros((0, 0), np.uint16), r"not \(0, 0\)"),
        (np.zeros((48, 85), np.uint16), "85x48 is not aligned to an image of 640x480"),
    ],
)
def test_invalid_depth_array_raises_input_error(depth, expected_error):
    with pytest.raises(InputError, match=expected_error):
        check_depth(depth, (640, 480))

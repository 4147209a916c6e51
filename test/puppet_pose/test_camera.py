import numpy as np
import pytest

from puppet_pose.camera import Camera
from puppet_pose.errors import InputError

MATRIX = np.array([[500.0, 0, 320], [0, 500, 240], [0, 0, 1]])
SIZE = (640, 480)


def test_barrel_distortion_moves_points_inward():
    # r = 0.4, so x = 0.4 * (1 - 0.2 * 0.16) = 0.3872.
    camera = Camera(MATRIX, np.array([-0.2, 0, 0, 0, 0]))
    assert camera.project_points(np.array([[0.8, 0, 2]]), SIZE)[0] == pytest.approx([513.6, 240])
    assert camera.compute_rays(np.array([[513.6, 240]]), SIZE)[0] == pytest.approx(
        [0.4, 0, 1], abs=1e-4
    )


def test_fisheye_radius_is_proportional_to_the_angle():
    camera = Camera(MATRIX, np.zeros(4), fisheye=True)
    assert camera.compute_rays(np.array([[570.0, 240]]), SIZE)[0] == pytest.approx(
        [np.tan(0.5), 0, 1]
    )
    assert camera.project_points(np.array([[np.tan(0.5), 0, 1]]), SIZE)[0] == pytest.approx(
        [570, 240]
    )


def test_point_far_outside_the_view_projects_outside_the_image():
    camera = Camera(MATRIX, np.array([-0.2, 0, 0, 0, 0]))
    assert camera.project_points(np.array([[2.2, 0, 1]]), SIZE)[0, 0] > 1000


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [
        ((np.zeros((3, 3)),), "fx and fy above 0"),
        ((MATRIX.T,), "fx and fy above 0"),
        ((MATRIX * np.nan,), "fx and fy above 0"),
        ((np.eye(4),), "3x3"),
        ((MATRIX, [0.1, 0.2]), "distortion"),
        ((MATRIX, [np.inf, 0, 0, 0]), "distortion"),
        ((MATRIX, np.zeros(5), True), "must be 4 finite"),
    ],
)
def test_invalid_arguments_raise_input_error(arguments, expected_error):
    with pytest.raises(InputError, match=expected_error):
        Camera(*arguments)

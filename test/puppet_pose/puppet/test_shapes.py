import cv2
import numpy as np

from puppet_pose.puppet.shapes import compute_outlines, compute_ray_coefficients, get_build_count


def test_ray_coefficients_match_equation_3():
    # z1 adds 1 to the ray and 2 to the length; z2 adds 3 to the ray and 1 to the width.
    mean, basis = np.array([5.0, 10, 4]), np.array([[1.0, 3], [2, 0], [0, 1]])
    # A length of 14 and a width of 3 give z = (2, -1), so the ray is 5 + 2 - 3.
    np.testing.assert_allclose([1, 14, 3] @ compute_ray_coefficients(mean, basis), [4])


def test_outlines_rotate_and_scale_with_keypoints(standing_pose):
    similarity_transform = 2 * np.array([[0, 1], [-1, 0]])
    upright = compute_outlines(standing_pose.keypoints, 130, build=1)
    np.testing.assert_allclose(
        compute_outlines(standing_pose.keypoints @ similarity_transform, 260, 1),
        upright @ similarity_transform,
        atol=1e-6,
    )


def test_outline_area_increases_with_build(standing_pose):
    areas = [
        sum(
            cv2.contourArea(np.float32(part))
            for part in compute_outlines(standing_pose.keypoints, 130, build)
        )
        for build in range(get_build_count())
    ]
    assert len(areas) >= 2
    assert areas == sorted(areas)

import numpy as np
import pytest

from puppet_pose.image.window import Window
from puppet_pose.motion.flow import Flow
from puppet_pose.refinement.cues.hand import compute_hand_likelihood
from puppet_pose.refinement.cues.motion import compute_motion_likelihood, forward_warp_flow


def make_patch_flow(pan, half_side):
    """A patch moves 8 pixels to (50, 50) in 0.1 s: at a scale of 100, the cues are 0.5."""
    vectors = np.full((121, 121, 2), pan, np.float32)
    x, y = 52 - pan, 60 - pan
    vectors[y - half_side : y + half_side + 1, x - half_side : x + half_side + 1, 0] += 8
    return forward_warp_flow(Flow(Window(50, 50, 1, 121, 121), vectors, since=0, until=0.1))


@pytest.mark.parametrize("pan", [0, 5])
def test_motion_likelihood_matches_equation_11_at_any_camera_shift(pan):
    points = np.array([[50 + 50j, 52 + 50j], [50 + 50j, 20 + 20j], [10 + 10j, 20 + 20j]])
    np.testing.assert_allclose(
        compute_motion_likelihood(make_patch_flow(pan, 5), points, 100), [0.5, 0.25, 0]
    )


@pytest.mark.parametrize("pan", [0, 5])
@pytest.mark.parametrize(("half_side", "expected_likelihood"), [(5, 0.5), (40, 0)])
def test_hand_likelihood_responds_only_to_small_moving_patch(pan, half_side, expected_likelihood):
    response = compute_hand_likelihood(make_patch_flow(pan, half_side), np.array([[50 + 50j]]), 100)
    np.testing.assert_allclose(response, expected_likelihood, atol=1e-5)


def test_motion_likelihood_is_at_endpoint_of_motion():
    points = np.array([[50 + 50j], [42 + 50j]])
    np.testing.assert_allclose(
        compute_motion_likelihood(make_patch_flow(0, 2), points, 100), [0.5, 0]
    )

import numpy as np

from puppet_pose.motion.process_noise import compute_process_noise
from puppet_pose.puppet.topology import get_topology
from puppet_pose.tracker_parameters import TrackerParameters

ZEROS = np.zeros(6)


def compute_noise(body, *, displacement=0, camera_shift=0, brightness_residuals=ZEROS):
    displacements = np.full(9, displacement, complex)
    return compute_process_noise(
        get_topology(9), body, displacements, camera_shift, ZEROS, brightness_residuals, ZEROS, 0.03
    )


def test_noise_increases_only_for_motion_relative_to_both_image_and_background(body):
    stationary = compute_noise(body)
    np.testing.assert_allclose(compute_noise(body, displacement=0.1, camera_shift=0.1), stationary)
    np.testing.assert_allclose(compute_noise(body, camera_shift=0.1), stationary)
    assert (compute_noise(body, displacement=0.1) > 2 * stationary).all()


def test_brightness_residual_of_lower_arm_requests_detection_for_its_wrist(body):
    noise = compute_noise(body, brightness_residuals=0.5 * (np.arange(6) == 4))
    assert noise[5] > TrackerParameters().detection_variance
    assert noise[8] == compute_noise(body)[8]

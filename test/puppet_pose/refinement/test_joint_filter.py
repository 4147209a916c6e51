import numpy as np

from puppet_pose.refinement.cues.measurements import JointMeasurements
from puppet_pose.refinement.joint_filter import JointFilterState


def compute_wrist_correction(body, *, sigma, confidence, update_count=1):
    """Return how far the wrist moves toward a detection that is 10 pixels from it."""
    measurements = JointMeasurements(
        body[:, None] + 10, np.full((9, 1), confidence), 1, 100, np.zeros((9, 1), bool)
    )
    state, updated = JointFilterState.from_variance(np.full(9, sigma**2)), body
    for _ in range(update_count):
        correction, state = state.update_state(updated, measurements)
        updated = updated + correction
    return (updated - body)[5].real


def test_correction_is_large_only_for_uncertain_joint_and_confident_peak(body):
    assert compute_wrist_correction(body, sigma=0.3, confidence=0.95) > 9
    assert compute_wrist_correction(body, sigma=0.01, confidence=0.95) < 1
    assert compute_wrist_correction(body, sigma=0.3, confidence=0.1) < 1


def test_repeated_detection_does_not_average_out_its_bias(body):
    assert compute_wrist_correction(body, sigma=0.045, confidence=0.95, update_count=50) < 5.5


def test_reset_joints_clears_only_their_bias(body):
    measurements = JointMeasurements(
        body[:, None] + 10, np.ones((9, 1)), 1, 100, np.zeros((9, 1), bool)
    )
    _, before = JointFilterState.from_variance(np.full(9, 0.01)).update_state(body, measurements)
    after = before.reset_joints(np.array([5]), 0.04)
    assert (after.variance[5], after.bias[5]) == (0.04, 0)
    assert after.bias[8] == before.bias[8] != 0
    assert after.variance[8] == before.variance[8]

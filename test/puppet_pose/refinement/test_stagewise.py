import numpy as np
import pytest

from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.cues.measurements import JointMeasurements
from puppet_pose.refinement.stagewise import (
    discount_far_side_cues,
    suppress_far_side_peaks,
    suppress_near_side_peaks,
)

TOPOLOGY, LEFT_IS_FAR = get_topology(9), 1


@pytest.mark.parametrize(("is_predicted_at_peak", "expected_confidence"), [(False, 0), (True, 1)])
def test_far_wrist_loses_peak_of_near_wrist_unless_predicted_there(
    body, is_predicted_at_peak, expected_confidence
):
    peaks = body[:, None].copy()
    peaks[8] = body[5]
    predicted = peaks[:, 0] if is_predicted_at_peak else body
    measurements = JointMeasurements(peaks, np.ones((9, 1)), 1, 130, np.zeros((9, 1), bool))
    remaining = suppress_far_side_peaks(
        TOPOLOGY, measurements, body, predicted, LEFT_IS_FAR
    ).confidence[:, 0]
    np.testing.assert_allclose(remaining, [1] * 8 + [expected_confidence], atol=1e-3)


@pytest.mark.parametrize(("far_confidence", "expected_confidence"), [(1, 0), (0, 1)])
def test_near_wrist_loses_peak_of_confident_far_wrist(body, far_confidence, expected_confidence):
    peaks, confidence = body[:, None].copy(), np.ones((9, 1))
    peaks[5], confidence[8] = body[8], far_confidence
    measurements = JointMeasurements(peaks, confidence, 1, 130, np.zeros((9, 1), bool))
    remaining = suppress_near_side_peaks(TOPOLOGY, measurements, body, LEFT_IS_FAR).confidence[:, 0]
    assert remaining[5] == pytest.approx(expected_confidence, abs=0.01)
    np.testing.assert_allclose(np.delete(remaining, 5), np.delete(confidence, 5), atol=1e-3)


def test_far_part_gains_nothing_by_moving_onto_near_part(body):
    candidates, cues = (
        np.array([body, body[TOPOLOGY.mirrored_joints]]),
        np.tile([0.2, 1], (1, 6, 1)),
    )
    discounted = discount_far_side_cues(TOPOLOGY, cues, candidates, 130, LEFT_IS_FAR)
    np.testing.assert_allclose(discounted[0].T, [[0.2] * 6, [1, 1, 1, 0.2, 1, 0.2]])


def test_far_part_that_is_already_behind_near_part_keeps_its_cues(body):
    hidden = np.append(body[:6], body[3:6])
    candidates, cues = np.array([hidden, body]), np.tile([1, 0.2], (1, 6, 1))
    discounted = discount_far_side_cues(TOPOLOGY, cues, candidates, 130, LEFT_IS_FAR)
    np.testing.assert_allclose(discounted, cues)

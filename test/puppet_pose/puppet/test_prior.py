import numpy as np

from puppet_pose import Joint
from puppet_pose.puppet.prior import complete_pose, compute_part_log_prior, make_rest_pose
from puppet_pose.puppet.topology import get_topology


def test_overlong_lower_arm_reduces_only_its_own_prior(body):
    stretched = body.copy()
    stretched[Joint.RIGHT_WRIST] -= 130
    original_prior, stretched_prior = compute_part_log_prior(
        get_topology(9), np.array([body, stretched]), 130
    )
    assert np.flatnonzero(original_prior != stretched_prior).tolist() == [4]
    assert stretched_prior[4] < original_prior[4] - 2


def test_unknown_wrist_gets_rest_pose_offset_from_its_elbow(body):
    rest_pose = make_rest_pose(0, 1j, 130)
    completed = complete_pose(body, np.arange(9) != 5, rest_pose)
    np.testing.assert_allclose(completed[5] - body[4], rest_pose[5] - rest_pose[4])
    np.testing.assert_array_equal(np.delete(completed, 5), np.delete(body, 5))

import numpy as np
import pytest

from puppet_pose.puppet.prior import get_max_bone_lengths
from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.sampling import relocate_middle_joints, sample_limbs

TOPOLOGY = get_topology(9)


def test_distant_wrist_moves_elbow_along_lower_arm(body):
    body[5] = body[4] + 200j
    (relocated,) = relocate_middle_joints(TOPOLOGY, body[None], 130)
    assert relocated[4] == pytest.approx(body[5] - 130j * get_max_bone_lengths(TOPOLOGY)[4])
    np.testing.assert_allclose(np.delete(relocated, 4), np.delete(body, 4))


@pytest.mark.parametrize(("sigma", "expected_found"), [(0.01, False), (0.2, True)])
def test_sampling_radius_increases_with_wrist_uncertainty(body, sigma, expected_found):
    hand = body[5] - 60
    sampled = sample_limbs(
        TOPOLOGY, body, 130, np.full(9, sigma), lambda points: -np.abs(points - hand)
    )
    assert (np.abs(sampled[:, 5] - hand).min() < 25) == expected_found

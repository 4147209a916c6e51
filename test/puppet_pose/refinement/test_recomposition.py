import numpy as np

from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.recomposition import join_endpoints, recompose_bodies


def test_joined_endpoints_match_equation_16():
    joints = join_endpoints(np.array([10 + 0j, 10]), np.array([10 + 4j, 10 + 40j]), tolerance=5)
    np.testing.assert_allclose(joints, [10 + 2j, 10 + 4j])


def test_best_body_takes_each_arm_from_its_best_candidate(body):
    first, second = body.copy(), body.copy()
    first[7:9] += 50
    second[4:6] -= 50
    scores = np.array([[1, 0], [1, 0], [1, 0], [0, 1], [1, 0], [0, 1]], float)
    bodies, candidate_indices = recompose_bodies(
        get_topology(9), np.array([first, second]), scores, scale=130, tolerance=0.15, count=2
    )
    np.testing.assert_allclose(bodies[0], body)
    assert candidate_indices[:, 0].tolist() == [0, 0, 0, 1, 0, 1]

import numpy as np

from puppet_pose.motion.propagation import propagate_bodies
from puppet_pose.puppet.shapes import make_ring_pattern
from puppet_pose.puppet.topology import get_topology

TOPOLOGY = get_topology(9)


def compute_displacements(body, sample_flow, weights=1.0):
    points = make_ring_pattern(TOPOLOGY, 1, 0.5).compute_points(body[None], 130)
    weights = weights * np.ones((6, 12))
    return propagate_bodies(TOPOLOGY, body[None], points, sample_flow(points), weights, 130)[0][0]


def test_shared_joint_gets_mean_displacement_of_its_parts(body):
    part_flow = np.array([0, 0, 0, 0, 6, 0j])[:, None, None]
    displacements = compute_displacements(body, lambda points: part_flow + 0 * points)
    np.testing.assert_allclose(displacements, [0, 0, 0, 0, 3, 6, 0, 0, 0], atol=0.05)


def test_rotation_of_whole_body_is_recovered(body):
    def sample_rotation(points):
        return (points - body[2]) * 0.03j

    np.testing.assert_allclose(
        compute_displacements(body, sample_rotation), sample_rotation(body), atol=0.5
    )


def test_hidden_part_follows_torso_instead_of_occluder(body):
    part_flow = np.array([2, 2, 2, 2, 30j, 2])[:, None, None]
    displacements = compute_displacements(
        body, lambda points: part_flow + 0 * points, np.array([1, 1, 1, 1, 0, 1])[:, None]
    )
    np.testing.assert_allclose(displacements, 2, atol=0.01)

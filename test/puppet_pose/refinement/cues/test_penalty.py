import numpy as np
import pytest

from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.cues.penalty import (
    compute_expected_displacements,
    compute_omega,
    compute_penalty,
)


def test_expected_displacement_matches_equation_13_without_distant_keypoints():
    bodies, displacements = (
        np.array([[0], [1j], [2], [90]]),
        np.array([[2 + 1j], [6], [3 + 5j], [40]]),
    )
    assert compute_expected_displacements(bodies, displacements, scale=100).tolist() == [4 + 2.5j]


@pytest.mark.parametrize(("score", "omega"), [(12, 0.1), (9.5, 0.1), (6, 0.4)])
def test_omega_is_relative_score_decrease_with_lower_limit(score, omega):
    assert compute_omega(score, reference_score=10) == pytest.approx(omega)


@pytest.mark.parametrize(
    ("elbow", "wrist", "omega", "expected_penalty"),
    [(0, 0, 0.1, 0), (3 + 4j, 10, 0.1, 2.5), (3 + 4j, 10, 0.5, 0.5), (0, 500, 0.1, 10)],
)
def test_penalty_matches_equations_14_and_15(body, elbow, wrist, omega, expected_penalty):
    candidate = body + np.array([0, 0, 0, 0, elbow, wrist, 0, 0, 0])
    penalties = compute_penalty(
        get_topology(9), candidate[None], body, max_distance=60, omega=np.full(6, omega)
    )
    assert penalties[4, 0] == pytest.approx(expected_penalty)
    assert penalties[5, 0] == 0

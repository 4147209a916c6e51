import numpy as np

from puppet_pose.image.frame import Frame
from puppet_pose.puppet.shapes import make_ring_pattern
from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.cues import contour
from puppet_pose.refinement.cues.person_crop import PersonCrop

TOPOLOGY = get_topology(9)


def compute_likelihoods(image, bodies):
    crop = PersonCrop.from_keypoints(Frame(image), bodies, 130)
    points = make_ring_pattern(TOPOLOGY, 1, *contour.RING_RADII).compute_points(bodies, 130)
    return contour.compute_contour_likelihood(TOPOLOGY, crop, points, bodies)


def test_likelihood_matches_equation_10(monkeypatch, synthetic_image, body):
    model = {"svm": np.tile([1.0, -2.0], (6, 1)), "platt": np.tile([-2.0, 1.0], (6, 1))}
    monkeypatch.setattr(contour, "load_model", lambda name: model)
    monkeypatch.setattr(
        contour, "extract_contour_features", lambda *_: np.tile([3.0, 1.0], (6, 1, 1))
    )
    np.testing.assert_allclose(
        compute_likelihoods(synthetic_image, body[None]), 1 / (1 + np.exp(-2 * 1 + 1))
    )


def test_arm_on_its_edges_has_highest_likelihood(synthetic_image, body):
    shifted, rotated = body.copy(), body.copy()
    shifted[4:6] -= 35
    rotated[4:6] = 60 + 210j, 120 + 210j
    correct, *incorrect = compute_likelihoods(synthetic_image, np.array([body, shifted, rotated]))[
        4
    ]
    assert correct > 0.5 > max(incorrect)

import numpy as np

from puppet_pose.detectors.fmp.inference import TreeInference
from puppet_pose.detectors.fmp.mixture import PartMixture
from puppet_pose.detectors.fmp.parts import (
    TRUNK_TREE,
    compute_part_positions,
    get_joint_part_indices,
)
from puppet_pose.image.hog import pixels_to_cells
from puppet_pose.skeleton import HIPS, SHOULDERS, Joint
from puppet_pose.training.fmp_fit import TrainingTask, fit_mixture

SYMMETRIC_CHANNEL = 27
"""A feature channel that a horizontal flip does not permute."""


def test_fitted_tree_locates_marked_joints():
    rng = np.random.default_rng(0)
    mean_body = np.zeros((15, 2))
    mean_body[Joint.FACE], mean_body[SHOULDERS] = (0, -10), [(-10, 0), (10, 0)]
    mean_body[HIPS] = [(-6, 26), (6, 26)]

    def sample_example():
        body = mean_body + rng.normal(0, 1.5, mean_body.shape) + rng.uniform(20, 35, 2)
        features = rng.normal(0, 0.05, (16, 12, SYMMETRIC_CHANNEL + 1)).astype(np.float32)
        x, y = np.rint(pixels_to_cells(compute_part_positions(TRUNK_TREE, body))).astype(int).T
        features[y, x, SYMMETRIC_CHANNEL] = 20
        return features, body

    bodies = np.array([sample_example()[1] for _ in range(200)])
    mixture = PartMixture.from_model(
        TRUNK_TREE,
        fit_mixture(
            [TrainingTask(TRUNK_TREE, sample_example)],
            bodies,
            rng,
            step_count=30,
            weight_decay=1e-3,
        ),
    )
    joints, part_indices = map(list, zip(*get_joint_part_indices(TRUNK_TREE).items(), strict=True))
    errors = []
    for features, body in (sample_example() for _ in range(10)):
        _, cells = TreeInference(mixture, mixture.compute_responses(features)).find_best_poses(
            [0], max_count=1, radius=1
        )[0]
        errors.append(np.abs(cells[part_indices] - pixels_to_cells(body[joints])).max(axis=1))
    assert np.mean(np.array(errors) <= 0.5) > 0.9

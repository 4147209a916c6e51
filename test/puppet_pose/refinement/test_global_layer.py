import numpy as np

from puppet_pose import Config
from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement import local_layer
from puppet_pose.refinement.global_layer import compute_global_scores


def test_global_score_matches_equation_7():
    cues = np.zeros((7, 2, 2))
    cues[local_layer.CONTOUR] = [[0.5, 0.1], [0.25, 0.3]]
    cues[local_layer.COLOR] = [[1, 0], [0, 1]]
    cues[local_layer.PRIOR] = [[-5, 0], [0, 0]]
    cues[local_layer.MOTION] = 9
    scores = compute_global_scores(cues, candidate_indices=np.array([[0, 1], [1, 0]]))
    np.testing.assert_allclose(scores, [1.5 - 0.1 + 1.3, 0.1 + 0.25])


def test_only_penalty_weight_is_negative_and_each_setting_scales_its_cue():
    fitted_weights = local_layer.get_cue_weights("network", Config(), get_topology(9))
    assert (fitted_weights[local_layer.PENALTY] < 0).all()
    assert (np.delete(fitted_weights, local_layer.PENALTY, axis=0) >= 0).all()
    scaled_weights = local_layer.get_cue_weights(
        "network", Config(colour_weight=2, hand_weight=0), get_topology(9)
    )
    np.testing.assert_allclose(
        scaled_weights, fitted_weights * np.array([1, 2, 1, 0, 1, 1, 1])[:, None, None]
    )

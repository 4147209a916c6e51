import numpy as np
import pytest

from puppet_pose.refinement.local_layer import COLOR, CONTOUR, PENALTY
from puppet_pose.training.cue_weights import (
    ConfidenceSamples,
    PairSamples,
    fit_confidence_curve,
    fit_pair_weights,
)


def test_informative_cue_gets_weight_and_misleading_cue_gets_none():
    rng, samples = np.random.default_rng(0), PairSamples()
    for candidate_count in rng.integers(5, 20, 200):
        accuracies, cues = rng.random(candidate_count), rng.random((candidate_count, 2, 7))
        cues[:, 0, COLOR], cues[:, 0, CONTOUR] = accuracies, 1 - accuracies**4
        samples.cues.append(cues)
        samples.accuracies.append(accuracies)

    weights = fit_pair_weights(samples)

    assert weights[0, COLOR] == weights.max()
    assert weights[0, CONTOUR] < 0.1 * weights[0, COLOR]
    assert weights[:, PENALTY].tolist() == [-1, -1]


def test_confidence_curve_matches_weighted_fraction_of_correct_joints():
    samples = ConfidenceSamples(
        features=[np.ones((500, 1))] * 2,
        is_correct=[np.ones(500, bool), np.zeros(500, bool)],
        weights=[np.ones(500), np.full(500, 0.25)],
    )
    assert fit_confidence_curve(samples) == pytest.approx([np.log(4)], abs=0.03)

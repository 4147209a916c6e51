"""Max-product and sum-product inference, compared with enumeration of a small tree's poses."""

from dataclasses import replace

import numpy as np
import pytest

from puppet_pose.detectors.fmp.distance import INFEASIBLE_SCORE
from puppet_pose.detectors.fmp.inference import PartState, TreeInference, find_strongest_peaks
from puppet_pose.detectors.fmp.mixture import PartMixture
from puppet_pose.training.fmp_likelihood import GradientAccumulator

GRID_SHAPE = (3, 3)
STATE_SHAPE = (2, *GRID_SHAPE)
PARENTS = (-1, 0, 1, 0)


@pytest.fixture(params=range(3))
def random_problem(request):
    rng = np.random.default_rng(request.param)
    mixture = PartMixture(
        parents=PARENTS,
        types=tuple(slice(2 * part, 2 * part + 2) for part in range(4)),
        mean=np.zeros(2, np.float32),
        templates=rng.normal(0, 0.4, (8, 3, 3, 2)).astype(np.float32),
        biases=rng.normal(0, 1, (8, 8)).astype(np.float32),
        anchors=rng.uniform(-1.4, 1.4, (8, 2)).astype(np.float32),
        stiffness=rng.uniform(0.2, 1, (8, 2)).astype(np.float32),
    )
    return mixture, rng.normal(0, 1, (*GRID_SHAPE, 2)).astype(np.float32)


def compute_all_scores(mixture, features):
    """Return every pose's score, with an axis for each part's flattened state."""
    responses = mixture.compute_responses(features).astype(float)
    states = [
        np.unravel_index(axis, STATE_SHAPE) for axis in np.indices([np.prod(STATE_SHAPE)] * 4)
    ]
    total = 0
    for part, (type_index, y, x) in enumerate(states):
        child_type = 2 * part + type_index
        total = total + responses[child_type, y, x]
        if part:
            parent_type, parent_y, parent_x = states[PARENTS[part]]
            displacement = (
                np.stack([x - parent_x, y - parent_y], axis=-1) - mixture.anchors[child_type]
            )
            total -= (mixture.stiffness[child_type] * displacement**2).sum(axis=-1)
            total += mixture.biases[2 * PARENTS[part] + parent_type, child_type]
    return total


def get_pose_index(pose):
    return tuple(np.ravel_multi_index(state, STATE_SHAPE) for state in pose)


def test_response_is_dot_product_of_template_and_features(random_problem):
    mixture, features = random_problem
    responses = mixture.compute_responses(features)
    assert responses[5, 1, 1] == pytest.approx((mixture.templates[5] * features).sum(), abs=1e-5)
    corner = (mixture.templates[5, 1:, :2] * features[:2, 1:]).sum()
    assert responses[5, 0, 2] == pytest.approx(corner, abs=1e-5)


def test_max_marginals_and_their_poses_equal_brute_force(random_problem):
    mixture, features = random_problem
    scores = compute_all_scores(mixture, features)
    inference = TreeInference(mixture, mixture.compute_responses(features))
    for part in range(4):
        best = np.moveaxis(scores, part, 0).max(axis=(1, 2, 3)).reshape(STATE_SHAPE)
        np.testing.assert_allclose(inference.max_marginals[part], best, atol=1e-4)
        for state in np.ndindex(STATE_SHAPE):
            pose = inference.backtrack_from_part(part, PartState(*state))
            assert pose[part] == state
            assert scores[get_pose_index(pose)] == pytest.approx(best[state], abs=1e-4)


def test_first_of_n_best_is_global_maximum(random_problem):
    mixture, features = random_problem
    scores = compute_all_scores(mixture, features)
    inference = TreeInference(mixture, mixture.compute_responses(features))
    score, cells = inference.find_best_poses([2, 3], max_count=3, radius=1)[0]
    _, y, x = np.unravel_index(np.unravel_index(scores.argmax(), scores.shape), STATE_SHAPE)
    assert score == pytest.approx(scores.max(), abs=1e-4)
    assert cells.tolist() == np.column_stack([x, y]).tolist()


def test_n_best_suppresses_maximum_near_higher_one():
    mixture = PartMixture(
        parents=(-1, 0),
        types=(slice(0, 1), slice(1, 2)),
        mean=np.zeros(1),
        templates=np.zeros((2, 1, 1, 1)),
        biases=np.zeros((2, 2)),
        anchors=np.zeros((2, 2)),
        stiffness=np.ones((2, 2)),
    )
    responses = np.float32([[[0] * 9], [[9, 0, 8, 1, 0, 7, 0, 1, 6]]])
    poses = TreeInference(mixture, responses).find_best_poses([1], max_count=5, radius=2)
    assert [(score, cells[1, 0]) for score, cells in poses] == [(9, 0), (7, 5), (6, 8)]


def test_monotonic_slope_gives_no_extra_peak():
    scores = np.float32([[[9, 8, 7, 6, 1, 2, 0]]])
    peaks = find_strongest_peaks(scores, max_count=3, radius=1)[0]
    assert peaks[:2].tolist() == [[0, 0, 9], [5, 0, 2]]
    assert peaks[2, 2] == INFEASIBLE_SCORE


@pytest.mark.parametrize("name", ["templates", "biases", "anchors", "stiffness"])
def test_training_gradient_matches_finite_difference(random_problem, name):
    mixture, features = random_problem
    pose = np.array([(1, 1, 1), (0, 0, 2), (1, 2, 2), (0, 1, 0)])

    def compute_log_probability(values):
        scores = compute_all_scores(replace(mixture, **{name: values}), features)
        return scores[get_pose_index(pose)] - np.log(np.exp(scores).sum())

    accumulator = GradientAccumulator(mixture, *GRID_SHAPE)
    accumulator.add_example(features, 0.0, 2 * np.arange(4) + pose[:, 0], pose[:, :0:-1])
    anchors, log_stiffness = accumulator.compute_spring_gradients()
    gradients = {
        "templates": accumulator.templates,
        "biases": accumulator.biases,
        "anchors": anchors,
        "stiffness": log_stiffness / mixture.stiffness,
    }
    values = getattr(mixture, name)
    step = np.random.default_rng(9).normal(0, 1e-3, values.shape)
    change = (compute_log_probability(values + step) - compute_log_probability(values - step)) / 2
    assert (gradients[name] * step).sum() == pytest.approx(change, rel=0.02, abs=1e-5)

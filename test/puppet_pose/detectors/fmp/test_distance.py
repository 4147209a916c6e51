import numpy as np
import pytest

from puppet_pose.detectors.fmp.distance import (
    INFEASIBLE_SCORE,
    MAX_DISPLACEMENT,
    compute_distance_transform,
)


def test_single_peak_becomes_parabola_shifted_by_anchor():
    scores = np.full((1, 1, 9), -100, np.float32)
    scores[0, 0, 5] = 10
    transformed = compute_distance_transform(scores, np.float32([[2, 0]]), np.float32([[0.5, 1]]))
    assert transformed[0, 0, :7].tolist() == [5.5, 8, 9.5, 10, 9.5, 8, 5.5]
    assert transformed[0, 0, 7] < -100  # The displacement exceeds MAX_DISPLACEMENT.


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (8, 7)])
def test_transform_equals_brute_force(shape):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 5, (6, *shape)).astype(np.float32)
    anchors = rng.uniform(-5, 5, (6, 2)).astype(np.float32)
    stiffness = rng.uniform(0.1, 2, (6, 2)).astype(np.float32)
    transformed = compute_distance_transform(scores, anchors, stiffness)
    cells = np.dstack(np.mgrid[: shape[0], : shape[1]][::-1])
    for index, y, x in np.ndindex(scores.shape):
        offsets = cells - (x, y)
        is_in_range = (np.abs(offsets - np.rint(anchors[index])) <= MAX_DISPLACEMENT).all(axis=-1)
        totals = scores[index] - (offsets - anchors[index]) ** 2 @ stiffness[index]
        if is_in_range.any():
            assert transformed[index, y, x] == pytest.approx(totals[is_in_range].max(), abs=1e-4)
        else:
            assert transformed[index, y, x] < INFEASIBLE_SCORE / 2

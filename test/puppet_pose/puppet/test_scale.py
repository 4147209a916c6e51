import pytest

from puppet_pose.puppet.scale import compute_collar_size, measure_scale, update_scale


def test_collar_size_matches_equation_6(body):
    assert compute_collar_size(body) == 40 + 40 + 40


def test_side_view_leaves_scale_unchanged(body):
    side_view = 150 + 0.1 * (body.real - 150) + 1j * body.imag
    frontal_scale, _ = measure_scale(body, belly_weight=1)
    assert measure_scale(side_view, belly_weight=1)[0] == pytest.approx(frontal_scale, rel=0.08)
    assert update_scale(frontal_scale, side_view, 0, 0.2) == pytest.approx(frontal_scale, rel=0.03)

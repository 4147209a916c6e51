import pytest

from puppet_pose.tracking.lifecycle import TrackLifecycle, TrackStatus


@pytest.mark.parametrize(
    ("scores", "displacement", "expected_status"),
    [
        pytest.param([0.99], 0.0, TrackStatus.CONFIRMED, id="high_score_stationary"),
        pytest.param([0.6], 0.0, TrackStatus.TENTATIVE, id="medium_score_stationary"),
        pytest.param([0.6], 0.2, TrackStatus.CONFIRMED, id="medium_score_moving"),
        pytest.param([0.2], 1.0, TrackStatus.TENTATIVE, id="low_score_moving"),
        pytest.param([0.3, 0.93], 0.0, TrackStatus.TENTATIVE, id="one_outlying_score"),
    ],
)
def test_confirmation_requires_high_score_or_motion(scores, displacement, expected_status):
    lifecycle = TrackLifecycle(TrackStatus.TENTATIVE)
    for score in scores:
        lifecycle.record_detection(score, match_score=1.0, appearance_similarity=1.0)
    lifecycle.record_displacement(displacement)
    lifecycle.advance_time(0.46, detection_interval=0.3)

    assert lifecycle.status is expected_status
    assert lifecycle.has_expired(1.5) == (expected_status is TrackStatus.TENTATIVE)


@pytest.mark.parametrize(("similarity", "has_expired"), [(0.9, False), (0.2, True)])
def test_coasting_ends_sooner_when_the_colors_have_changed(similarity, has_expired):
    lifecycle = TrackLifecycle(TrackStatus.CONFIRMED)
    lifecycle.record_detection(0.0, match_score=0.0, appearance_similarity=similarity)
    lifecycle.advance_time(0.4, detection_interval=0.3)

    assert not lifecycle.is_matched
    assert lifecycle.has_expired(1.5) == has_expired

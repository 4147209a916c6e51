import pytest

from puppet_pose import Config
from puppet_pose.tracker_parameters import TrackerParameters
from puppet_pose.tracking.detection_scheduler import DetectionScheduler


@pytest.mark.parametrize(
    ("fps", "added_variance", "rate_factor", "expected_rate"),
    [(30, 0, 1, 2), (60, 0, 1, 2), (30, 1, 1, 6), (60, 1, 1, 6), (30, 1, 0.5, 3), (10, 1, 1, 10)],
)
def test_request_rate_follows_variance_up_to_detection_rate(
    fps, added_variance, rate_factor, expected_rate
):
    scheduler = DetectionScheduler(TrackerParameters(), is_manual=False)
    for _ in range(20 * fps):
        scheduler.schedule_detection(
            elapsed_time=1 / fps,
            added_variance=added_variance,
            needs_verification=False,
            config=Config(detection_rate=6, detection_interval=0.5),
            rate_factor=rate_factor,
        )
    assert scheduler.request_count / 20 == pytest.approx(expected_rate, rel=0.1)

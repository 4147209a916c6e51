import numpy as np
import pytest

from puppet_pose_ros.subscribers.stamp_age import StampAgeMonitor


@pytest.mark.parametrize(
    ("min_age", "max_age", "is_reported"),
    [
        pytest.param(0.61, 0.64, True, id="driver_offset"),
        pytest.param(0.03, 0.06, False, id="normal_latency"),
        pytest.param(0.1, 0.9, False, id="varying_delay"),
        pytest.param(86400, 86400, False, id="recording"),
    ],
)
def test_only_constant_offset_is_reported(min_age, max_age, is_reported):
    monitor = StampAgeMonitor()
    for age in np.linspace(min_age, max_age, 30):
        monitor.record_age(age)

    assert (monitor.get_error_message() is not None) == is_reported

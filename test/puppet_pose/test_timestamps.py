from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from puppet_pose.timestamps import TimestampNormalizer

INTERVAL = 1 / 30
STAMPS = [100 + index * INTERVAL for index in range(60)]


def normalize_stamps(stamps, receive_times=None):
    normalizer = TimestampNormalizer()
    receive_times = receive_times or [None] * len(stamps)
    return [normalizer.normalize_stamp(*pair) for pair in zip(stamps, receive_times, strict=True)]


def get_times(results):
    return [result.time for result in results]


def find_restart_indices(results):
    return [index for index, result in enumerate(results) if result.is_restart]


@pytest.mark.parametrize("stamps", [STAMPS, STAMPS[:10] + STAMPS[50:], [-2.0, -1.0, 0.0, 600.0]])
def test_increasing_stamps_are_unchanged_across_gaps(stamps):
    assert get_times(normalize_stamps(stamps)) == stamps


@pytest.mark.parametrize("bad_stamp", [STAMPS[29] - 0.001, STAMPS[29], 3.0, -5.0, None])
def test_one_late_repeated_or_missing_stamp_is_replaced_by_estimate(bad_stamp):
    results = normalize_stamps([*STAMPS[:30], bad_stamp, *STAMPS[31:]])

    assert get_times(results) == pytest.approx(STAMPS, abs=1e-9)
    assert find_restart_indices(results) == []
    assert results[30].is_unique == (bad_stamp not in (STAMPS[29], None))


def test_one_future_stamp_is_not_a_restart():
    results = normalize_stamps([*STAMPS[:30], 5000.0, *STAMPS[31:]])

    assert find_restart_indices(results) == []
    assert np.diff(get_times(results))[32:] == pytest.approx(INTERVAL)


def test_small_clock_correction_keeps_frame_intervals():
    results = normalize_stamps(STAMPS[:30] + [stamp - 0.3 for stamp in STAMPS[30:]])

    assert get_times(results) == pytest.approx(STAMPS, abs=1e-9)
    assert find_restart_indices(results) == []


def test_looping_source_restarts_on_second_frame_of_each_loop():
    results = normalize_stamps(STAMPS * 3)

    assert find_restart_indices(results) == [61, 121]
    assert get_times(results)[121:] == STAMPS[1:]


@pytest.mark.parametrize(("stamp", "expected_start"), [(None, 7.0), (100.0, 100.0)])
def test_missing_or_constant_stamps_follow_receive_time(stamp, expected_start):
    results = normalize_stamps([stamp] * 3, [7.0, 7.1, 7.3])

    assert get_times(results) == pytest.approx(expected_start + np.array([0, 0.1, 0.3]))
    assert not results[-1].is_unique


@given(st.lists(st.none() | st.integers(-5000, 5000).map(lambda count: count / 1000), min_size=2))
def test_time_increases_except_at_restart(stamps):
    results = normalize_stamps(stamps)

    for previous, result in pairwise(results):
        assert result.is_restart or result.time > previous.time


def test_future_stamp_followed_by_late_stamp_is_not_a_restart():
    results = normalize_stamps([*STAMPS[:30], 5000.0, -7.0, *STAMPS[32:]])

    assert find_restart_indices(results) == []

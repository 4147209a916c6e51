import numpy as np
import pytest

from puppet_pose.image.frame import Frame
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.input_watchdog import (
    InputWatchdog,
    MessageTiming,
    StaleImageDetector,
    is_lens_covered,
)
from puppet_pose.workcell.separation_result import Reason

IMAGES = np.random.default_rng(0).integers(0, 256, (64, 32, 32), np.uint8)


@pytest.fixture
def watchdog():
    watchdog = InputWatchdog("the depth", Reason.DEPTH_STALE, CellSettings())
    watchdog.record_message(MessageTiming(100.0, 0.05, 0.0))
    return watchdog


def test_watchdog_without_message_reports_starting():
    fault = InputWatchdog("the depth", Reason.DEPTH_STALE, CellSettings()).get_fault(0.0)

    assert fault.reason == Reason.STARTING


def test_default_timeout_tolerates_one_lost_frame_at_15_fps(watchdog):
    assert watchdog.get_fault(2 / 15 + 0.03) is None
    assert "input_timeout" in watchdog.get_fault(0.21).detail


def test_repeated_stamp_is_not_a_new_message(watchdog):
    assert not watchdog.check_stamp(MessageTiming(100.0, 0.1, 0.05))


@pytest.mark.parametrize(("age", "expected_text"), [(0.6, "max_age"), (-5.0, "future")])
def test_only_second_wrong_stamp_is_a_fault(watchdog, age, expected_text):
    assert not watchdog.check_stamp(MessageTiming(101.0, age, 0.03))
    assert watchdog.get_fault(0.03) is None

    watchdog.check_stamp(MessageTiming(102.0, age, 0.06))

    assert expected_text in watchdog.get_fault(0.06).detail


@pytest.mark.parametrize(
    ("indices", "expected_text"),
    [
        pytest.param([0] * 8, "repeats one image", id="one_image"),
        pytest.param([0, 1] * 4, "cycles", id="two_images"),
        pytest.param([*range(30), *range(4)], "cycles", id="long_loop"),
        pytest.param([0, 1, 2, 3, 1, 0, 2, 1, 3, 0, 3, 2, 0], "cycles", id="shuffled"),
        pytest.param(np.repeat(range(20), 2), "", id="each_image_twice"),
        pytest.param([*range(20), 3, 7], "", id="chance_repetitions"),
    ],
)
def test_stale_image_detector_finds_repetitions(indices, expected_text):
    detector = StaleImageDetector(frozen_timeout=0.2)

    results = [detector.check_image(IMAGES[index], n / 30) for n, index in enumerate(indices)]

    assert expected_text in results[-1] if expected_text else not any(results)


def test_dark_noise_is_covered_lens_but_texture_is_not():
    noise = np.random.default_rng(0).integers(0, 12, (480, 640, 3), np.uint8)
    texture = np.kron(IMAGES[0], np.ones((15, 20), np.uint8))

    assert is_lens_covered(Frame(noise))
    assert not is_lens_covered(Frame(texture))

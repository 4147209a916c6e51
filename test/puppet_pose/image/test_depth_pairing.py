from types import SimpleNamespace

import numpy as np
import pytest

from puppet_pose.camera import create_pinhole_camera
from puppet_pose.image.depth_pairing import DepthPairer
from puppet_pose.input_settings import InputSettings

SIZE = (300, 300)


def create_received(stamp, receive_time, millimeters=1000, frame_id="color", shape=(30, 30)):
    time = SimpleNamespace(sec=0, nanosec=stamp * 1e9)
    message = SimpleNamespace(
        header=SimpleNamespace(stamp=time, frame_id=frame_id),
        encoding="16UC1",
        height=shape[0],
        width=shape[1],
        step=2 * shape[1],
        is_bigendian=False,
        data=np.full(shape, millimeters, np.uint16).tobytes(),
    )
    return SimpleNamespace(message=message, receive_time=receive_time)


@pytest.mark.parametrize(
    ("image_stamp", "depth_times", "expected_index"),
    [
        pytest.param(5, [(4.97, 50), (5.01, 50.3)], 1, id="nearest_stamp"),
        pytest.param(0, [(0, 49.99), (0, 50.04)], 0, id="zero_stamps"),
        pytest.param(5, [(2, 49.9), (2, 50.01)], 1, id="repeated_depth_stamps"),
        pytest.param(5, [(5, 40), (4.96, 49.96)], 1, id="looped_recording"),
    ],
)
def test_nearest_depth_is_paired(image_stamp, depth_times, expected_index):
    pairer = DepthPairer()
    depths = [create_received(*times, 1000 + index) for index, times in enumerate(depth_times)]

    depth = pairer.pair_depth(create_received(image_stamp, 50), depths, SIZE)

    assert (depth[0, 0], pairer.error_message) == (1000 + expected_index, "")


@pytest.mark.parametrize(
    ("depths", "expected_error"),
    [
        ([], "no depth image has arrived"),
        ([create_received(7, 50)], "2.000 s from the image, which exceeds depth_tolerance"),
        ([create_received(5, 50, frame_id="ir")], "not aligned"),
        ([create_received(5, 50, shape=(30, 53))], "53x30 is not aligned"),
        ([create_received(5, 50, millimeters=2)], "depth_unit"),
    ],
)
def test_unusable_depth_gives_none_and_an_error_at_once(depths, expected_error):
    pairer = DepthPairer()

    assert pairer.pair_depth(create_received(5, 50), depths, SIZE) is None
    assert expected_error in pairer.error_message


@pytest.mark.parametrize(("frame_id", "is_assumed"), [("/color", False), ("", False), ("ir", True)])
def test_equivalent_or_assumed_frame_is_aligned(frame_id, is_assumed):
    depths, settings = (
        [create_received(5, 50, frame_id=frame_id)],
        InputSettings(assume_aligned_depth=is_assumed),
    )

    assert DepthPairer().pair_depth(create_received(5, 50), depths, SIZE, settings) is not None


def test_only_a_lasting_dropout_is_an_error():
    pairer, depths, has_error = DepthPairer(), [create_received(5, 5)], []

    for stamp in 5 + np.arange(8) / 10:
        pairer.pair_depth(create_received(stamp, stamp), depths, SIZE)
        has_error.append(bool(pairer.error_message))

    assert has_error == [False] * 6 + [True] * 2


@pytest.mark.parametrize(("millimeters", "has_error"), [(1100, False), (4400, True), (110, True)])
def test_wrong_unit_is_detected_from_torso_size(standing_pose, millimeters, has_error):
    pairer, camera = DepthPairer(), create_pinhole_camera(*SIZE, 60)

    for stamp in range(1, 11):
        pairer.pair_depth(
            create_received(stamp, stamp), [create_received(stamp, stamp, millimeters)], SIZE
        )
        pairer.check_body_size([standing_pose], camera)

    assert ("depth_unit" in pairer.error_message) == has_error

"""The behavior of upstream's tf2_ros and message_filters that the stand-ins must reproduce.

With a sourced ROS 2 these tests run on the real libraries, and otherwise on the stand-ins.
"""

import math

import pytest

tf2_ros = pytest.importorskip("tf2_ros", reason="needs ROS 2: use ./run test")

from builtin_interfaces.msg import Time as Stamp  # noqa: E402
from geometry_msgs.msg import TransformStamped  # noqa: E402
from message_filters import Cache, SimpleFilter, TimeSynchronizer  # noqa: E402
from rclpy.time import Time  # noqa: E402


def make_transform(parent="base", child="tool", seconds=100, x=0.0, yaw=0.0):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, Stamp(sec=seconds)
    message.transform.translation.x = x
    message.transform.rotation.z, message.transform.rotation.w = (
        math.sin(yaw / 2),
        math.cos(yaw / 2),
    )
    return message


@pytest.fixture
def buffer():
    buffer = tf2_ros.Buffer()
    buffer.set_transform_static(make_transform("world", "camera", x=5.0), "test")
    buffer.set_transform_static(make_transform("other_root", "other"), "test")
    buffer.set_transform(make_transform("/world", "/base", 100), "test")
    buffer.set_transform(make_transform("world", "base", 102, x=2.0, yaw=math.pi), "test")
    return buffer


def test_lookup_interpolates_and_composes_links(buffer):
    translation = buffer.lookup_transform("base", "camera", Time(seconds=101)).transform.translation

    assert (translation.x, abs(translation.y)) == pytest.approx((0, 4), abs=1e-9)


@pytest.mark.parametrize(
    ("target", "source", "expected_seconds"),
    [("base", "base", 102), ("camera", "base", 102), ("world", "camera", 0), ("new", "new", 0)],
)
def test_latest_lookup_returns_stamp_of_dynamic_link(buffer, target, source, expected_seconds):
    assert buffer.lookup_transform(target, source, Time()).header.stamp.sec == expected_seconds


@pytest.mark.parametrize(
    ("source", "seconds", "expected_error"),
    [
        ("/base", 0, "InvalidArgumentException"),
        ("", 0, "InvalidArgumentException"),
        ("unknown", 0, "LookupException"),
        ("other", 0, "ConnectivityException"),
        ("base", 99, "ExtrapolationException"),
        ("base", 103, "ExtrapolationException"),
    ],
)
def test_invalid_lookup_raises(buffer, source, seconds, expected_error):
    with pytest.raises(getattr(tf2_ros, expected_error)):
        buffer.lookup_transform("world", source, Time(seconds=seconds))


def test_future_stamp_blocks_later_transforms_until_clear(buffer):
    buffer.set_transform(make_transform("world", "base", 5000), "test")
    buffer.set_transform(make_transform("world", "base", 103), "test")
    with pytest.raises(tf2_ros.ExtrapolationException):
        buffer.lookup_transform("camera", "base", Time(seconds=103))

    buffer.clear()
    buffer.set_transform(make_transform("world", "base", 104), "test")

    assert buffer.lookup_transform("camera", "base", Time()).header.stamp.sec == 104


@pytest.mark.parametrize("make_filter", [Cache, lambda source: TimeSynchronizer([source], 2)])
def test_filter_raises_on_negative_stamp(make_filter):
    source = SimpleFilter()
    make_filter(source)

    with pytest.raises(ValueError, match="negative"):
        source.signalMessage(make_transform(seconds=-1))


def test_full_synchronizer_drops_lowest_stamp():
    sources, pairs = [SimpleFilter(), SimpleFilter()], []
    TimeSynchronizer(sources, 2).registerCallback(lambda *messages: pairs.append(messages))

    for index, seconds in [(0, 100), (0, 101), (0, 5), (1, 5), (1, 101)]:
        sources[index].signalMessage(make_transform(seconds=seconds))

    assert [first.header.stamp.sec for first, _ in pairs] == [101]


def test_cache_keeps_last_messages_in_order_of_arrival():
    cache = Cache(source := SimpleFilter(), 2)
    for seconds in (8, 9, 3):
        source.signalMessage(make_transform(seconds=seconds))

    messages = cache.getInterval(Time.from_msg(Stamp()), Time.from_msg(Stamp(sec=10)))

    assert [message.header.stamp.sec for message in messages] == [9, 3]

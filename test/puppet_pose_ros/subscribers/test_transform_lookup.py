import numpy as np
import pytest
from builtin_interfaces.msg import Time
from scipy.spatial.transform import Rotation
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster

from puppet_pose.errors import InputError
from puppet_pose_ros.subscribers.transform_lookup import TransformLookup, transform_to_message


class MovingFrame:
    """Publishes `child` at a changing x in `parent`, and waits until the lookup has each change."""

    def __init__(self, graph):
        self.graph, self.lookup = graph, TransformLookup(graph.node)
        self.parent, self.child = (f"{graph.namespace[1:]}_{name}" for name in ("parent", "child"))
        self.now = graph.node.get_clock().now().to_msg().sec
        self._broadcaster = TransformBroadcaster(graph.node)

    def send_position(self, x, seconds):
        transform = np.eye(4)
        transform[0, 3] = x
        message = transform_to_message(Time(sec=seconds), self.parent, self.child, transform)
        self._broadcaster.sendTransform(message)

    def get_position(self, stamp=None, max_age=0.0):
        lookup_transform = self.lookup.lookup_transform
        return lookup_transform(self.parent, self.child, stamp or Time(), max_age=max_age)[0, 3]

    def move_to(self, x, seconds):
        def has_arrived():
            try:
                return self.get_position() == x
            except InputError:
                return False

        self.graph.wait_until(
            has_arrived, f"x = {x}", on_poll=lambda: self.send_position(x, seconds)
        )


@pytest.fixture
def frame(graph):
    frame = MovingFrame(graph)
    frame.move_to(1.0, frame.now)
    return frame


def test_lookup_interpolates_and_accepts_only_recent_transform(frame):
    frame.move_to(3.0, frame.now + 2)

    assert frame.get_position(Time(sec=frame.now + 1)) == pytest.approx(2.0)
    assert frame.get_position(Time(sec=frame.now + 3), max_age=1.5) == 3.0
    with pytest.raises(InputError, match=r"2\.000 s older"):
        frame.get_position(Time(sec=frame.now + 4), max_age=1.5)


def test_single_future_stamp_is_dropped(frame):
    frame.send_position(9.0, frame.now + 3600)
    frame.graph.spin_for(0.2)

    assert frame.get_position() == 1.0
    frame.move_to(2.0, frame.now + 1)


def test_lookup_recovers_after_stamps_step_back(frame):
    frame.move_to(2.0, frame.now - 60)

    assert frame.lookup.get_latest_stamp(frame.parent, [frame.child]).sec == frame.now - 60


def test_lookup_from_moving_frame_to_itself_is_identity_at_any_stamp(frame):
    stamp = Time(sec=frame.now + 100)

    transform = frame.lookup.lookup_transform(frame.child, f"/{frame.child}", stamp, max_age=0)

    assert (transform == np.eye(4)).all()
    assert frame.lookup.get_latest_stamp(frame.child, [frame.child]) == Time()


def test_static_rotation_is_found_with_leading_slashes(frame):
    expected, name = np.eye(4), f"{frame.child}_static"
    expected[:3, :3] = Rotation.from_rotvec([0.3, -2.0, 2.2]).as_matrix()
    broadcaster = StaticTransformBroadcaster(frame.graph.node)
    broadcaster.sendTransform(transform_to_message(Time(), frame.parent, f"/{name}", expected))

    def find_transform():
        try:
            return [
                frame.lookup.lookup_transform(
                    f"/{frame.parent}", f"/{name}", Time(sec=5), max_age=0
                )
            ]
        except InputError:
            return None

    assert frame.graph.wait_until(find_transform, "the static transform")[0] == pytest.approx(
        expected
    )


def test_negative_stamp_and_unknown_frame_raise_input_error(frame):
    with pytest.raises(InputError, match="negative"):
        frame.get_position(Time(sec=-1))
    with pytest.raises(InputError, match="nowhere"):
        frame.lookup.get_latest_stamp(frame.parent, ["nowhere"])

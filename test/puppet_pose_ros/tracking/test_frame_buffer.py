import tracemalloc

import cv2
import numpy as np
import pytest
from rclpy.time import Time
from std_msgs.msg import Header

from puppet_pose import Config
from puppet_pose.errors import InputError
from puppet_pose.image.message_decoding import decode_image
from puppet_pose_ros.conversions.image_messages import image_to_message
from puppet_pose_ros.subscribers.image_input import ReceivedImage
from puppet_pose_ros.tracking import frame_buffer
from puppet_pose_ros.tracking.frame_buffer import BufferedFrame, FrameBuffer
from puppet_pose_ros.tracking.tracker_session import TrackerSession
from puppet_pose_ros.tracking.tracker_settings import TrackerNodeSettings

FRAME_NANOSECONDS = 10**9 // 30


def make_frame(index, image=None):
    image = np.full((1080, 1920, 3), index, np.uint8) if image is None else image
    header = Header(stamp=Time(nanoseconds=index * FRAME_NANOSECONDS).to_msg())
    message = image_to_message(image, "bgr8", header)
    return BufferedFrame(ReceivedImage(message, 0.0, index / 30, True), *decode_image(message))


def make_buffer(indices, duration=2.0):
    buffer = FrameBuffer()
    for index in indices:
        buffer.add_frame(make_frame(index), duration)
    return buffer


def test_large_frames_are_stored_small_and_returned_at_full_size():
    tracemalloc.start()
    buffer = make_buffer(range(1, 31))
    byte_count, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert byte_count < 30 * 1080 * 1920 * 3 / 5
    assert np.array_equal(buffer.get_frame(7 * FRAME_NANOSECONDS).image, make_frame(7).image)
    frames = [(frame.size, frame.image[0, 0, 0]) for frame in buffer.iterate_frames_after(28 / 30)]
    assert frames == [((1920, 1080), 29), ((1920, 1080), 30)]


def test_latest_frame_is_not_resized():
    buffer, latest = make_buffer([1, 2]), make_frame(3)

    buffer.add_frame(latest, 2.0)

    assert buffer.get_frame() is latest and buffer.get_frame(3 * FRAME_NANOSECONDS) is latest


def test_duration_and_byte_limit_discard_old_frames(monkeypatch):
    assert len(list(make_buffer(range(1, 11), duration=0.11).iterate_frames_after(0))) == 4

    monkeypatch.setattr(frame_buffer, "MAX_BYTES", 2_000_000)
    buffer = make_buffer(range(1, 11))

    assert len(list(buffer.iterate_frames_after(0))) == 3
    with pytest.raises(InputError, match="no buffered image"):
        buffer.get_frame(FRAME_NANOSECONDS)


def test_manual_start_catches_up_through_resized_frames(demo_frames, initial_keypoints):
    image = cv2.resize(np.hstack([demo_frames[0], np.zeros_like(demo_frames[0])]), None, fx=2, fy=2)
    session = TrackerSession(Config(start="manual"), TrackerNodeSettings)
    for index in range(21):
        session.process_frame(
            make_frame(1 + index, np.roll(image, 12 * index, axis=1)), lambda _: None
        )

    session.initialize_pose(session.get_frame(FRAME_NANOSECONDS), 2 * initial_keypoints)

    (pose,) = session.state.poses
    errors = np.linalg.norm(pose.keypoints - 2 * initial_keypoints - (240, 0), axis=1)
    assert errors.max() < 0.25 * pose.scale

"""Local cameras, through OpenCV."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from puppet_pose.errors import InputError
from puppet_pose.files.recorded_frame import DEFAULT_FPS, RecordedFrame, Recording
from puppet_pose.quiet import suppress_stderr


@contextmanager
def open_camera(source: str) -> Iterator[Recording]:
    """Open a camera by index or device path. Stamps are seconds since it was opened."""
    error_message = (
        f"cannot open camera {source}; check that it is connected, "
        "that no other program uses it, and that you have permission to read it"
    )
    try:
        with suppress_stderr():  # Each of OpenCV's backends prints its own failure.
            capture = cv2.VideoCapture(int(source) if source.isdecimal() else source, cv2.CAP_ANY)
    except cv2.error as error:
        raise InputError(error_message) from error
    try:
        if not capture.isOpened():
            raise InputError(error_message)
        fps = capture.get(cv2.CAP_PROP_FPS)
        frames = _read_frames(capture, source, time.monotonic())
        yield Recording(frames=frames, fps=fps if fps > 0 else DEFAULT_FPS, frame_count=None)
    finally:
        capture.release()


def _read_frames(
    capture: cv2.VideoCapture, source: str, start_time: float
) -> Iterator[RecordedFrame]:
    for frame_count in itertools.count():
        is_read, image = capture.read()
        if not is_read:
            raise InputError(f"camera {source} stopped after {frame_count} frames")
        yield RecordedFrame(image, time.monotonic() - start_time)

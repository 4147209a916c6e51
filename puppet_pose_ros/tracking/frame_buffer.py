"""Recent images, from which a manual start catches up to the present."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import cv2
from sensor_msgs import msg

from puppet_pose.arrays import Image
from puppet_pose.errors import InputError
from puppet_pose.image.pixel_formats import convert_to_bgr
from puppet_pose_ros.subscribers.image_input import ReceivedImage

MAX_BYTES = 400_000_000
MAX_BUFFERED_PIXELS = 640 * 480
"""Buffering larger images allocates so much memory that the node drops frames."""
MAX_STAMP_ERROR = 100_000_000
"""Nanoseconds. A requested stamp may be that of a dropped image; its neighbor is then used."""


@dataclass(frozen=True, eq=False)
class BufferedFrame:
    """A decoded image, as the tracker receives it."""

    source: ReceivedImage
    image: Image
    channels: str
    mask: Image | None = None

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def copy_as_bgr(self) -> Image:
        bgr = convert_to_bgr(self.image, self.channels)
        return bgr.copy() if bgr is self.image else bgr

    def resize_image(self, size: tuple[int, int]) -> Self:
        """Return the frame at this size. A resized copy releases the message's pixels."""
        if size == self.size:
            return self
        source = replace(self.source, message=msg.Image(header=self.source.header))
        return replace(self, source=source, image=cv2.resize(self.image, size))


class FrameBuffer:
    """The latest frame has its full size. Earlier ones are stored small and enlarged on demand."""

    def __init__(self) -> None:
        self._frames: deque[BufferedFrame] = deque()

    @property
    def latest_frame(self) -> BufferedFrame | None:
        return self._frames[-1] if self._frames else None

    def add_frame(self, frame: BufferedFrame, duration: float) -> None:
        """Store `frame`, and discard the frames more than `duration` seconds before it."""
        frames, now = self._frames, frame.source.time
        if frames and (now < frames[-1].source.time or frame.size != frames[-1].size):
            frames.clear()
        while frames and frames[0].source.time < now - duration:
            frames.popleft()
        if frames:
            width, height = frame.size
            factor = min(1, math.sqrt(MAX_BUFFERED_PIXELS / (width * height)))
            frames[-1] = frames[-1].resize_image((round(factor * width), round(factor * height)))
            while len(frames) * frames[-1].image.nbytes > MAX_BYTES:
                frames.popleft()
        frames.append(frame)

    def get_frame(self, stamp: int = 0) -> BufferedFrame:
        """Return the frame with this stamp in nanoseconds, or for 0 the latest."""
        if not self._frames:
            raise InputError("no image has arrived yet")
        oldest, latest = self._frames[0], self._frames[-1]
        if not stamp:
            return latest
        frame = min(reversed(self._frames), key=lambda each: abs(each.source.stamp - stamp))
        if abs(frame.source.stamp - stamp) > MAX_STAMP_ERROR:
            raise InputError(
                f"no buffered image has the stamp {stamp / 1e9:.3f}. The buffer covers "
                f"{oldest.source.stamp / 1e9:.3f} to {latest.source.stamp / 1e9:.3f}; "
                "the parameter history sets its duration"
            )
        return frame.resize_image(latest.size)

    def iterate_frames_after(self, time: float) -> Iterator[BufferedFrame]:
        """Yield the frames later than `time` at full size, oldest first."""
        size = self._frames[-1].size
        return (frame.resize_image(size) for frame in self._frames if frame.source.time > time)

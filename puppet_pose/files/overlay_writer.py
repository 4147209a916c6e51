"""Writing drawn frames to an H.264 video or to an image."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
from av.container import OutputContainer
from av.video.reformatter import ColorRange

from puppet_pose.arrays import Image
from puppet_pose.errors import InputError

VIDEO_FORMATS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska", ".avi": "avi"}
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")

_FPS_LIMITS = (1, 600)
_ENCODER_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "qp": "26"}
"""A constant quantizer needs no lookahead, which costs a third of the encoding time."""
_COLORSPACE_BT601 = 6
"""FFmpeg's AVCOL_SPC_SMPTE170M: the matrix with which OpenCV converts to YUV."""


class OverlayWriter:
    """Writes a video with the size of its first frame, or an image of the last frame.

    The first `write_frame` creates the file. A failed write raises `OSError` with the file's name.
    """

    def __init__(self, path: Path, fps: float) -> None:
        check_overlay_suffix(path)
        self._path, self._suffix = path, path.suffix.lower()
        self._rate = Fraction(min(max(fps, _FPS_LIMITS[0]), _FPS_LIMITS[1])).limit_denominator(1001)
        self._container: OutputContainer | None = None
        self._size = (0, 0)

    def write_frame(self, image_bgr: Image) -> None:
        with self._name_errors():
            if self._suffix in IMAGE_SUFFIXES:
                self._path.write_bytes(cv2.imencode(self._suffix, image_bgr)[1].tobytes())
                return
            if self._container is None:
                self._size = image_bgr.shape[1], image_bgr.shape[0]
                self._container = self._open_container()
            frame = self._convert_image(image_bgr)
            self._container.mux(self._container.streams.video[0].encode(frame))

    def close(self) -> None:
        """Finish the file, which is not readable before."""
        container, self._container = self._container, None
        if container is not None:
            with self._name_errors(), container:
                container.mux(container.streams.video[0].encode(None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # After a failed write, closing fails too, and would hide the first error.
        with suppress(OSError) if error_type else nullcontext():
            self.close()

    def _open_container(self) -> OutputContainer:
        format_name = VIDEO_FORMATS[self._suffix]
        options = {"movflags": "+faststart"} if format_name in ("mp4", "mov") else {}
        container = av.open(str(self._path.absolute()), "w", format_name, options=options)
        context = container.add_stream("libx264", self._rate, dict(_ENCODER_OPTIONS)).cctx
        # Browsers play only 4:2:0 chroma, which needs even sides.
        context.width, context.height = (side + side % 2 for side in self._size)
        context.pix_fmt = "yuv420p"
        context.colorspace, context.color_range = _COLORSPACE_BT601, ColorRange.MPEG
        return container

    def _convert_image(self, image_bgr: Image) -> av.VideoFrame:
        width, height = self._size
        if image_bgr.shape[:2] != (height, width):
            image_bgr = cv2.resize(image_bgr, self._size)
        if width % 2 or height % 2:
            image_bgr = cv2.copyMakeBorder(
                image_bgr, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE
            )
        planes: Image = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2YUV_I420)
        return av.VideoFrame.from_numpy_buffer(planes, "yuv420p")

    @contextmanager
    def _name_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from error


def check_overlay_suffix(path: Path) -> None:
    """Raise `InputError` unless `OverlayWriter` can write a file with this name."""
    suffixes = (*VIDEO_FORMATS, *IMAGE_SUFFIXES)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in one of {', '.join(suffixes)}")

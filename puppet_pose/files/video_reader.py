"""Video files, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from puppet_pose.errors import InputError
from puppet_pose.files.recorded_frame import DEFAULT_FPS, Loss, LossReport, RecordedFrame, Recording
from puppet_pose.files.video_decoder import DECODER_OPTIONS, IntactFrame, VideoDecoder
from puppet_pose.image.decompression import check_compressed_size

_MAX_FPS = 1000
"""A file with no fixed rate may report its clock's rate, which is at least this."""
_HEIF_BRANDS = ("heic", "heix", "mif1", "avif")
_MATROSKA_DURATION_TOLERANCE = 0.2
"""Seconds, besides one frame, by which a complete file's last packet may precede its duration."""


@contextmanager
def open_video(path: Path, *, fps: float | None = None) -> Iterator[Recording]:
    """Open a video. Stamps are the frames' own times, unless `fps` is given."""
    container = _open_container(path)
    if container.format.name == "avi":
        # AVI stores no timestamps. Reading by its index keeps damage from shifting later ones.
        container.close()
        container = _open_container(path, fflags="+sortdts")
    with container:
        reader = _VideoReader(path, container)
        yield Recording(
            frames=reader.read_frames(fps),
            fps=fps or reader.nominal_fps,
            frame_count=reader.estimate_frame_count(),
            files=(path,),
            report=reader.report,
        )


def _open_container(path: Path, **options: str) -> InputContainer:
    try:
        # An absolute path cannot be taken for a URL.
        return av.open(str(path.absolute()), "r", options=DECODER_OPTIONS | options)
    except PermissionError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is not a video that can be read, or it is truncated ({error.strerror})"
        ) from error


class _VideoReader:
    def __init__(self, path: Path, container: InputContainer) -> None:
        stream = container.streams.best("video")
        # FFmpeg's tty format plays any text file as a video.
        if not isinstance(stream, av.VideoStream) or container.format.name == "tty":
            raise InputError(f"{path} is not a video that can be read")
        if container.metadata.get("major_brand") in _HEIF_BRANDS:
            raise InputError(f"{path} is a HEIC or AVIF image; rename it to end in .heic or .avif")
        if stream.cctx is None:
            raise InputError(f"{path} has a video codec that FFmpeg cannot decode")
        if stream.cctx.width and stream.cctx.height:
            try:
                check_compressed_size(stream.cctx.width, stream.cctx.height)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
        self._path, self._container, self._stream = path, container, stream
        self._decoder = VideoDecoder(stream.cctx)
        self._time_base = float(stream.time_base or 0)
        self._is_avi = container.format.name == "avi"
        self._packet_count = 0
        self._end_time = 0.0
        self._demux_error = ""
        is_timed = stream.start_time is not None
        rate = float((is_timed and stream.average_rate) or stream.guessed_rate or 0)
        self.nominal_fps = rate if 0 < rate < _MAX_FPS else DEFAULT_FPS
        self.report = LossReport()

    def estimate_frame_count(self) -> int | None:
        duration = (self._container.duration or 0) / av.time_base
        return self._stream.frames or round(duration * self.nominal_fps) or None

    def read_frames(self, fps: float | None) -> Iterator[RecordedFrame]:
        period = 1 / self.nominal_fps
        frame_count, stamp = 0, -period
        for frame, is_after_damage in self._decode_frames():
            if self._is_avi and frame.dts is None and self._decoder.needs_keyframe:
                continue  # It was drained after damage, so its time is unknown.
            previous_stamp, stamp = stamp, self._get_frame_time(frame)
            if not stamp > previous_stamp:
                stamp = previous_stamp + period
            if is_after_damage:
                missing_count = round((stamp - previous_stamp) / period) - 1
                self._record_skipped_frames(missing_count, previous_stamp + period)
            index = frame_count + self.report.skipped_frame_count
            yield RecordedFrame(self._decoder.convert_frame(frame), index / fps if fps else stamp)
            frame_count += 1
        if self._decoder.has_found_damage:
            missing_count = self._packet_count - frame_count - self.report.skipped_frame_count
            self._record_skipped_frames(missing_count, stamp + period)
        if self._demux_error or self._is_truncated():
            cause = f"is damaged ({self._demux_error})" if self._demux_error else "is truncated"
            raise InputError(f"{self._path} {cause} after {frame_count} frames")
        if not frame_count:
            raise InputError(f"{self._path} has no frame that can be decoded")

    def _decode_frames(self) -> Iterator[IntactFrame]:
        try:
            for packet in self._container.demux():
                timestamp = packet.dts if packet.pts is None else packet.pts
                if timestamp is not None and packet.time_base:
                    end_time = float((timestamp + (packet.duration or 0)) * packet.time_base)
                    self._end_time = max(self._end_time, end_time)
                if packet.size and packet.stream_index == self._stream.index:
                    self._packet_count += not packet.is_discard
                    yield from self._decoder.decode_packet(packet)
        except av.FFmpegError as error:
            self._demux_error = str(error.strerror)
        yield from self._decoder.drain_frames()

    def _get_frame_time(self, frame: av.VideoFrame) -> float:
        """Return seconds since the start of the stream, or NaN if the frame has no timestamp."""
        timestamp = frame.pts
        if self._is_avi:
            # Only the decoding order is stored, and each frame leaves the decoder this much later.
            timestamp = None if frame.dts is None else frame.dts - self._stream.cctx.reorder_depth
        if timestamp is None:
            return float("nan")
        return (timestamp - (self._stream.start_time or 0)) * self._time_base

    def _record_skipped_frames(self, count: int, start_time: float) -> None:
        self.report.record_loss(Loss.FRAME, f"{self._path} is damaged at {start_time:.2f} s", count)

    def _is_truncated(self) -> bool:
        """Return whether the file ends before the end that its header states."""
        period, format_name = 1 / self.nominal_fps, self._container.format.name
        if self._is_avi:
            stated_end = self._stream.frames * self._time_base
            # FFmpeg shortens the duration of an AVI file that is smaller than its header states.
            duration = (self._stream.duration or 0) * self._time_base
            return stated_end - max(self._end_time, duration) > period / 2
        if format_name.startswith("matroska"):
            stated_end = (self._container.duration or 0) / av.time_base
            return stated_end - self._end_time > period + _MATROSKA_DURATION_TOLERANCE
        entries = self._stream.index_entries
        end_offset = entries[-1].pos + entries[-1].size if entries else 0
        return 0 < (self._container.size or 0) < end_offset

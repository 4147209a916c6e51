"""Decoding of video packets, from a file or a bag, that passes on only intact frames."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import av
import cv2
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter

from puppet_pose.arrays import Image
from puppet_pose.errors import InputError
from puppet_pose.image.decompression import MAX_COMPRESSED_PIXEL_COUNT
from puppet_pose.image.pixel_formats import convert_to_8_bit, convert_to_bgr

DECODER_OPTIONS = {"max_pixels": str(MAX_COMPRESSED_PIXEL_COUNT)}
"""FFmpeg refuses a larger frame before it allocates one."""

_DECODER_NAMES = {"264|avc": "h264", "265|hevc": "hevc", "av1": "libdav1d", "vp9": "vp9"}
"""FFmpeg's decoder for each pattern in the name of a codec or an encoder."""
_MAX_REORDER_DISTANCE = 32
"""Packets after which one that has given no frame never will."""
_ROTATIONS = {
    90: cv2.ROTATE_90_COUNTERCLOCKWISE,
    180: cv2.ROTATE_180,
    270: cv2.ROTATE_90_CLOCKWISE,
}


class IntactFrame(NamedTuple):
    frame: av.VideoFrame
    is_after_damage: bool
    """Whether frames were dropped just before it."""


class VideoDecoder:
    """After damage, frames depend on lost data, so it drops them until the next keyframe."""

    def __init__(self, context: VideoCodecContext, *, needs_keyframe: bool = False) -> None:
        # FFmpeg flags damaged frames, and attributes errors to packets, only on a single thread.
        context.thread_count = 1
        context.options = dict(DECODER_OPTIONS)
        self._context = context
        self._reformatter = VideoReformatter()
        self.needs_keyframe = needs_keyframe
        self.has_found_damage = False

    def decode_packet(self, packet: "av.Packet[Any]") -> list[IntactFrame]:
        """Return the intact frames that `packet` completes, in display order."""
        if not packet.is_corrupt:
            try:
                return list(self._filter_frames(self._context.decode(packet)))
            except av.FFmpegError:
                pass
        return self.skip_packet()

    def skip_packet(self) -> list[IntactFrame]:
        """Record that a packet is lost, and return the intact frames that were still buffered."""
        frames = self.drain_frames()
        self.needs_keyframe = self.has_found_damage = True
        return frames

    def drain_frames(self) -> list[IntactFrame]:
        """Return the buffered frames, and prepare the decoder for a new keyframe."""
        try:
            frames = list(self._filter_frames(self._context.decode(None)))
        except av.FFmpegError:
            frames, self.has_found_damage = [], True
        self._context.flush_buffers()
        return frames

    def convert_frame(self, frame: av.VideoFrame) -> Image:
        """Return `frame` as BGR, turned upright by its rotation tag."""
        if frame.format.name.startswith("gray16"):
            image = convert_to_bgr(convert_to_8_bit(frame.to_ndarray()), "bgr")
        else:
            image = self._reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
        rotation = _ROTATIONS.get(frame.rotation % 360)
        return image if rotation is None else cv2.rotate(image, rotation)

    def _filter_frames(self, frames: list[av.VideoFrame]) -> Iterator[IntactFrame]:
        for frame in frames:
            if frame.is_corrupt:
                self.needs_keyframe = self.has_found_damage = True
            elif frame.key_frame or not self.needs_keyframe:
                yield IntactFrame(frame, is_after_damage=self.needs_keyframe)
                self.needs_keyframe = False


def decode_packet_stream(
    encoding: str, packets: Iterable[bytes]
) -> Iterator[tuple[int, Image | None]]:
    """Yield each packet's index with its BGR image, or with None if it gives no intact one.

    Images come in display order. An empty packet stands for a lost one.
    """
    names = (name for key, name in _DECODER_NAMES.items() if re.search(key, encoding.lower()))
    if not (decoder_name := next(names, None)):
        raise InputError(f"the video encoding {encoding!r} is not H.264, H.265, AV1 or VP9")
    context = cast("VideoCodecContext", av.CodecContext.create(decoder_name, "r"))
    decoder = VideoDecoder(context, needs_keyframe=True)
    pending_indices: set[int] = set()

    def resolve_packets(
        frames: list[IntactFrame], expired_index: float
    ) -> Iterator[tuple[int, Image | None]]:
        for frame, _ in frames:
            if frame.pts is not None and frame.pts in pending_indices:
                pending_indices.remove(frame.pts)
                yield frame.pts, decoder.convert_frame(frame)
        for index in sorted(index for index in pending_indices if index < expired_index):
            pending_indices.remove(index)
            yield index, None

    for index, data in enumerate(packets):
        pending_indices.add(index)
        packet: av.Packet[Any] = av.Packet(data)
        packet.pts = index
        frames = decoder.decode_packet(packet) if data else decoder.skip_packet()
        yield from resolve_packets(frames, index - _MAX_REORDER_DISTANCE)
    yield from resolve_packets(decoder.drain_frames(), float("inf"))

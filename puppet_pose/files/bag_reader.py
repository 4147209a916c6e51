"""The frames of ROS 1 and ROS 2 bags, each with its depth and calibration, read without ROS."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from puppet_pose.arrays import Image
from puppet_pose.camera import Camera
from puppet_pose.errors import InputError
from puppet_pose.files.bags.bag import Bag, BagMessage
from puppet_pose.files.bags.topics import TopicChoice, TopicRequest, VideoPacket, choose_topics
from puppet_pose.files.file_names import METADATA_FILE_NAME
from puppet_pose.files.recorded_frame import DEFAULT_FPS, Loss, LossReport, RecordedFrame, Recording
from puppet_pose.image.depth_pairing import DepthPairer
from puppet_pose.image.message_decoding import decode_camera, decode_image, stamp_to_seconds
from puppet_pose.image.pixel_formats import convert_to_bgr
from puppet_pose.input_settings import InputSettings
from puppet_pose.timestamps import TimestampNormalizer

_MAX_RECEIVE_DELAY = 0.5
"""Seconds before or after an image within which its depth must reach the recorder."""


class _ImageContext(NamedTuple):
    """An image message, with the other messages that were recorded near it."""

    image: BagMessage
    depths: tuple[BagMessage, ...]
    camera_info: Any


@contextmanager
def open_bag(path: Path, request: TopicRequest, settings: InputSettings) -> Iterator[Recording]:
    """Open every image of one topic, with its depth and calibration where the bag has them."""
    with ExitStack() as stack:
        bag = Bag(path, stack)
        first_messages = bag.read_first_messages()
        try:
            topics = choose_topics(first_messages, request, settings)
        except InputError as error:
            raise InputError("; ".join([f"{path}: {error}", *bag.damage[:1]])) from error
        if request.depth:
            settings = replace(settings, assume_aligned_depth=True)
        reader = _FrameReader(bag, topics, first_messages, settings)
        frame_count, duration = bag.message_counts[topics.image], bag.duration
        try:
            yield Recording(
                frames=reader.read_frames(),
                fps=(frame_count - 1) / duration
                if frame_count > 1 and duration > 1e-3
                else DEFAULT_FPS,
                frame_count=frame_count,
                files=(*bag.files, bag.files[0].with_name(METADATA_FILE_NAME)),
                notes=topics.notes,
                topics=topics.by_role,
                report=reader.report,
            )
        finally:
            for description in bag.damage:
                reader.report.record_loss(Loss.BAG_SECTION, description)


class _FrameReader:
    def __init__(
        self, bag: Bag, topics: TopicChoice, first_messages: dict[str, Any], settings: InputSettings
    ) -> None:
        self._bag, self._topics, self._settings = bag, topics, settings
        self._first_messages = first_messages
        self._depth_pairer = DepthPairer()
        self.report = LossReport()

    def read_frames(self) -> Iterator[RecordedFrame]:
        normalizer, has_frames = TimestampNormalizer(), False
        is_video = isinstance(self._first_messages[self._topics.image], VideoPacket)
        decode_images = self._decode_video if is_video else self._decode_images
        for context, image in decode_images(self._collect_contexts()):
            stamp = stamp_to_seconds(context.image.message.header)
            normalized = normalizer.normalize_stamp(stamp or None, context.image.receive_time)
            size, has_frames = (image.shape[1], image.shape[0]), True
            yield RecordedFrame(
                image,
                stamp if normalized.is_unique else normalized.time,
                self._pair_depth(context, size),
                self._create_camera(context, size),
            )
        if not has_frames:
            cause = self.report.first_causes.get(Loss.FRAME, f"{self._topics.image} is empty")
            raise InputError(f"no frame of the bag can be read; {cause}")

    def _collect_contexts(self) -> Iterator[_ImageContext]:
        """Delay each image until its depth and its `camera_info` have had time to arrive."""
        images: deque[BagMessage] = deque()
        depths: deque[BagMessage] = deque()
        # A driver may send `camera_info` only once, and later than the first images.
        first_info = self._first_messages.get(self._topics.camera_info)
        infos = deque([BagMessage("", -float("inf"), first_info)])

        # Holding fewer images keeps their memory in the processor's cache.
        delay = _MAX_RECEIVE_DELAY if self._topics.depth else 0.0

        def release_images(end_time: float) -> Iterator[_ImageContext]:
            while images and images[0].receive_time < end_time:
                image = images.popleft()
                info = min(infos, key=lambda info: abs(info.receive_time - image.receive_time))
                yield _ImageContext(image, tuple(depths), info.message)
            for queue in (depths, infos):
                while len(queue) > 1 and queue[1].receive_time < end_time - _MAX_RECEIVE_DELAY:
                    queue.popleft()

        queues = {self._topics.camera_info: infos, self._topics.depth: depths}
        for item in self._bag.read_messages(set(self._topics.by_role.values())):
            if item.topic == self._topics.image:
                images.append(item)
            elif item.message is not None:
                queues[item.topic].append(item)
            yield from release_images(item.receive_time - delay)
        yield from release_images(float("inf"))

    def _decode_images(
        self, contexts: Iterable[_ImageContext]
    ) -> Iterator[tuple[_ImageContext, Image]]:
        for index, context in enumerate(contexts):
            try:
                if context.image.message is None:
                    raise InputError("it cannot be deserialized")
                image = convert_to_bgr(*decode_image(context.image.message))
            except InputError as error:
                self._record_skipped_frame(index, str(error))
            else:
                yield context, image

    def _decode_video(
        self, contexts: Iterable[_ImageContext]
    ) -> Iterator[tuple[_ImageContext, Image]]:
        from puppet_pose.files.video_decoder import decode_packet_stream

        pending: dict[int, _ImageContext] = {}

        def read_packets() -> Iterator[bytes]:
            for index, context in enumerate(contexts):
                pending[index] = context
                yield b"" if context.image.message is None else bytes(context.image.message.data)

        encoding = self._first_messages[self._topics.image].encoding
        for index, image in decode_packet_stream(encoding, read_packets()):
            context = pending.pop(index)
            if image is None:
                self._record_skipped_frame(index, "it is damaged, or its keyframe is missing")
            else:
                yield context, image

    def _record_skipped_frame(self, index: int, cause: str) -> None:
        self.report.record_loss(Loss.FRAME, f"message {index} of {self._topics.image}: {cause}")

    def _pair_depth(self, context: _ImageContext, image_size: tuple[int, int]) -> Image | None:
        if not self._topics.depth:
            return None
        pairer = self._depth_pairer
        depth = pairer.pair_depth(context.image, context.depths, image_size, self._settings)
        if depth is None:
            cause = pairer.error_message or "no depth image is within depth_tolerance of an image"
            self.report.record_loss(Loss.DEPTH, f"{self._topics.depth}: {cause}")
        return depth

    def _create_camera(self, context: _ImageContext, image_size: tuple[int, int]) -> Camera | None:
        if context.camera_info is None:
            return None
        try:
            return decode_camera(
                context.camera_info, image_size, self._settings, self._topics.image
            )
        except InputError as error:
            self.report.record_loss(Loss.CALIBRATION, f"{self._topics.camera_info}: {error}")
            return None

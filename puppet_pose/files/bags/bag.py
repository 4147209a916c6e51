"""A bag of one or more storage files, as one stream of deserialized camera messages."""

import functools
import heapq
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import zstandard
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from puppet_pose.errors import InputError
from puppet_pose.files.bags.mcap_storage import McapStorage
from puppet_pose.files.bags.sqlite_storage import SqliteStorage
from puppet_pose.files.bags.storage import (
    MAX_MESSAGE_SIZE,
    Storage,
    describe_error,
)
from puppet_pose.files.bags.topics import CAMERA_INFO_TYPE, VideoPacket
from puppet_pose.files.file_names import METADATA_FILE_NAME, find_bag_files, get_storage_format
from puppet_pose.image.decompression import ZSTD_MAGIC

_FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
_COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
_CAMERA_TYPES = (
    *("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage", CAMERA_INFO_TYPE),
    *(_FFMPEG_PACKET, _COMPRESSED_VIDEO),
)
_PACKET_FIELDS = "std_msgs/Header header, int32 width, int32 height, string encoding, uint64 pts"
_VIDEO_DEFINITIONS = {
    "cdr": {
        _FFMPEG_PACKET: f"{_PACKET_FIELDS}, uint8 flags, bool is_bigendian, uint8[] data",
        _COMPRESSED_VIDEO: "time timestamp, string frame_id, uint8[] data, string format",
    },
    "ros1": {
        _FFMPEG_PACKET: f"{_PACKET_FIELDS}, uint8 flags, uint8[] data",
        _COMPRESSED_VIDEO: "time timestamp, string frame_id, uint8[] data, string format",
    },
}
_REALSENSE_TRAILER_SIZE = 4
"""RealSense Viewer appends the depth unit to each image, without declaring that field."""


@dataclass(frozen=True)
class BagMessage:
    topic: str
    receive_time: float
    """The recorder's log time, in seconds."""
    message: Any
    """None if the data cannot be deserialized."""


class Bag:
    """Reads only camera messages, by their standard definitions, so other topics cannot fail it.

    `metadata.yaml` is not needed: a killed recorder does not write it.
    """

    def __init__(self, path: Path, stack: ExitStack) -> None:
        """`stack` closes the files."""
        self.files = find_bag_files(path)
        self._storages: dict[Path, Storage] = {}
        self._file_errors = (
            _find_missing_files(self.files[0].parent) if self.files != [path] else []
        )
        for file in self.files:
            try:
                self._storages[file] = stack.enter_context(closing(_open_storage(file, stack)))
            except (OSError, MemoryError) as error:
                raise InputError(f"cannot read the bag {file}: {describe_error(error)}") from error
            except Exception as error:  # SQLite, zstd and rosbags each have their own exceptions.
                self._file_errors.append(
                    f"{file} is damaged or unfinished: {describe_error(error)}"
                )
        if not self._storages:
            raise InputError(f"the bag {self._file_errors[-1]}")
        self._topics = {
            name: metadata
            for storage in self._storages.values()
            for name, metadata in storage.topics.items()
            if metadata.message_type in _CAMERA_TYPES
            and metadata.serialization in _VIDEO_DEFINITIONS
        }
        self.message_counts: Counter[str] = Counter(dict.fromkeys(sorted(self._topics), 0))
        for storage in self._storages.values():
            for name in self._topics.keys() & storage.topics.keys():
                self.message_counts[name] += storage.topics[name].message_count

    @property
    def duration(self) -> float:
        """Seconds from the first message to the last."""
        ranges = [storage.time_range for storage in self._storages.values()]
        return sum(max(end - start, 0) for start, end in ranges) / 1e9

    @property
    def damage(self) -> list[str]:
        """A description of each unreadable section that has been found so far."""
        return self._file_errors + [
            f"{file}: {description}"
            for file, storage in self._storages.items()
            for description in sorted(storage.damage)
        ]

    def read_messages(self, topics: Collection[str]) -> Iterator[BagMessage]:
        """Yield the messages of `topics` in the order of recording."""
        streams = [storage.read_messages(topics) for storage in self._storages.values()]
        for log_time, topic, data in heapq.merge(*streams, key=attrgetter("log_time")):
            yield BagMessage(topic, log_time / 1e9, self._deserialize_message(topic, data))

    def read_first_messages(self) -> dict[str, Any]:
        """Return the first readable message of each camera topic, or None if it has none."""
        first_messages = dict.fromkeys(self.message_counts)
        for topic in +self.message_counts:
            serialized = (
                item for s in self._storages.values() for item in s.read_messages([topic])
            )
            messages = (self._deserialize_message(topic, item.data) for item in serialized)
            first_messages[topic] = next(filter(None, messages), None)
        return first_messages

    def _deserialize_message(self, topic: str, data: bytes | memoryview) -> Any:
        metadata = self._topics[topic]
        try:
            message = _deserialize_data(data, metadata.message_type, metadata.serialization)
        except (SerdeError, zstandard.ZstdError, IndexError, AssertionError):
            return None
        if metadata.message_type == _FFMPEG_PACKET:
            return VideoPacket(message.header, message.encoding, message.data)
        if metadata.message_type == _COMPRESSED_VIDEO:
            header = SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
            return VideoPacket(header, message.format, message.data)
        if re.fullmatch(r"h\.?26[45]|hevc", getattr(message, "format", ""), re.IGNORECASE):
            return VideoPacket(message.header, message.format, message.data)
        return message


def _deserialize_data(data: bytes | memoryview, message_type: str, serialization: str) -> Any:
    typestore = _create_typestore(serialization)
    if serialization == "cdr":
        if data[: len(ZSTD_MAGIC)] == ZSTD_MAGIC:
            # The recorder's "message" compression mode. Plain CDR starts with a zero byte.
            if zstandard.frame_content_size(data) > MAX_MESSAGE_SIZE:
                raise SerdeError(f"the message exceeds {MAX_MESSAGE_SIZE} bytes")
            data = zstandard.decompress(data, MAX_MESSAGE_SIZE)
        return typestore.deserialize_cdr(memoryview(data), message_type)
    try:
        return typestore.deserialize_ros1(data, message_type)
    except SerdeError:
        return typestore.deserialize_ros1(data[:-_REALSENSE_TRAILER_SIZE], message_type)


@functools.cache
def _create_typestore(serialization: str) -> Typestore:
    typestore = get_typestore(Stores.ROS2_JAZZY if serialization == "cdr" else Stores.ROS1_NOETIC)
    for name, fields in _VIDEO_DEFINITIONS[serialization].items():
        typestore.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    return typestore


def _open_storage(path: Path, stack: ExitStack) -> Storage:
    storage_format = get_storage_format(path)
    if path.suffix.lower() in (".zstd", ".zst"):
        compressed_path = path
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
        with zstandard.open(compressed_path) as source, path.open("wb") as destination:
            shutil.copyfileobj(source, destination)
    if storage_format == "bag":
        from puppet_pose.files.bags.ros1_storage import Ros1Storage

        return Ros1Storage(path)
    return McapStorage(path) if storage_format == "mcap" else SqliteStorage(path)


def _find_missing_files(directory: Path) -> list[str]:
    """Describe the files that `metadata.yaml` lists, but that are not in `directory`."""
    metadata = directory / METADATA_FILE_NAME
    text = metadata.read_text(errors="replace") if metadata.is_file() else ""
    names = re.findall(r"^ *- ['\"]?([^:\n]+\.(?:mcap|db3))(?:\.zstd)?['\"]?$", text, re.MULTILINE)
    paths = (directory / Path(name).name for name in names)
    return [
        f"{path} is missing"
        for path in paths
        if not (path.exists() or Path(f"{path}.zstd").exists())
    ]

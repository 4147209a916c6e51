"""MCAP files, also without a footer, and with damaged chunks."""

import bisect
import io
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import IO, cast

import lz4.frame  # type: ignore[import-untyped]
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, DataEnd, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.summary import Summary

from puppet_pose.files.bags.storage import (
    MAX_MESSAGE_SIZE,
    SerializedMessage,
    TopicMetadata,
    describe_error,
)

_MAGIC = b"\x89MCAP0\r\n"
_LOG_TIME = attrgetter("log_time")


class McapStorage:
    """Reads by the chunk index if the file has one, and otherwise sequentially."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.damage: set[str] = set()
        summary = self._read_summary()
        if summary and summary.statistics and summary.channels:
            statistics = summary.statistics
            message_counts = Counter(statistics.channel_message_counts)
            self.time_range = statistics.message_start_time, statistics.message_end_time
        else:
            summary, message_counts = self._scan_summary()
        self._summary = summary
        topic_counts: Counter[str] = Counter()
        self.topics: dict[str, TopicMetadata] = {}
        for channel in summary.channels.values():
            if schema := summary.schemas.get(channel.schema_id):
                topic_counts[channel.topic] += message_counts[channel.id]
                message_type = schema.name.replace("/msg/", "/").replace("/", "/msg/")
                self.topics[channel.topic] = TopicMetadata(
                    message_type, channel.message_encoding, topic_counts[channel.topic]
                )

    def read_messages(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        channels = self._summary.channels.values()
        topic_by_id = {channel.id: channel.topic for channel in channels if channel.topic in topics}
        is_indexed = bool(self._summary.chunk_indexes)
        for record in self._read_indexed(topic_by_id) if is_indexed else self._read_sequentially():
            if isinstance(record, Message) and record.channel_id in topic_by_id:
                yield SerializedMessage(
                    record.log_time, topic_by_id[record.channel_id], record.data
                )

    def close(self) -> None:
        """Do nothing: each iteration opens the file itself."""

    def _read_summary(self) -> Summary | None:
        with self._path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it does not start as an MCAP file does")
            file.seek(-len(_MAGIC), io.SEEK_END)
            if file.read() != _MAGIC:
                return None
            file.seek(0)
            try:
                return SeekingReader(file, record_size_limit=MAX_MESSAGE_SIZE).get_summary()
            except Exception:  # A scan of the data section replaces a damaged summary.
                return None

    def _scan_summary(self) -> tuple[Summary, Counter[int]]:
        summary, message_counts, log_times = Summary(), Counter[int](), list[int]()
        for record in self._read_sequentially():
            if isinstance(record, Message):
                message_counts[record.channel_id] += 1
                log_times[1:] = [record.log_time]
            elif isinstance(record, Schema):
                summary.schemas[record.id] = record
            elif isinstance(record, Channel):
                summary.channels[record.id] = record
        self.time_range = min(log_times, default=0), max(log_times, default=0)
        return summary, message_counts

    def _read_sequentially(self) -> Iterator[McapRecord]:
        with self._path.open("rb") as file:
            offset = file.seek(len(_MAGIC))
            try:
                for record in _read_records(file):
                    if isinstance(record, DataEnd):
                        return
                    offset = file.tell()
                    if isinstance(record, Chunk):
                        with self._report_chunk_damage(record):
                            yield from _read_chunk(record)
                    else:
                        yield record
            except (
                Exception
            ) as error:  # The parser also raises the exceptions of struct and codecs.
                if file.read(1):
                    self.damage.add(
                        f"it is unreadable after byte {offset} ({describe_error(error)})"
                    )
                    return
                self.damage.add("it is truncated, as when the recorder is killed")
                file.seek(offset)
                with suppress(Exception):
                    yield from _read_chunk(_parse_chunk(file.read()))

    def _read_indexed(self, channel_ids: Collection[int]) -> Iterator[Message]:
        """Yield messages by log time. Chunks may overlap in time, so each waits for the next."""
        buffered: list[Message] = []
        for index in sorted(self._summary.chunk_indexes, key=attrgetter("message_start_time")):
            if index.message_index_offsets and index.message_index_offsets.keys().isdisjoint(
                channel_ids
            ):
                continue
            ready_count = bisect.bisect(buffered, index.message_start_time, key=_LOG_TIME)
            yield from buffered[:ready_count]
            messages = [item for item in self._read_chunk_at(index) if isinstance(item, Message)]
            buffered = sorted(buffered[ready_count:] + messages, key=_LOG_TIME)
        yield from buffered

    def _read_chunk_at(self, index: ChunkIndex) -> Iterator[McapRecord]:
        with self._path.open("rb") as file, self._report_chunk_damage(index):
            file.seek(index.chunk_start_offset)
            yield from _read_chunk(_parse_chunk(file.read(index.chunk_length)))

    @contextmanager
    def _report_chunk_damage(self, chunk: Chunk | ChunkIndex) -> Iterator[None]:
        try:
            yield
        except Exception:
            start, end = chunk.message_start_time / 1e9, chunk.message_end_time / 1e9
            self.damage.add(f"its chunk with the log times {start:.3f} to {end:.3f} s is damaged")


class _BufferStream:
    """Reads slices of a buffer without copying; `io.BytesIO` would copy each image three times."""

    def __init__(self, buffer: bytes) -> None:
        self._view, self._position = memoryview(buffer), 0

    def read(self, size: int) -> memoryview:
        data = self._view[self._position : self._position + size]
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position


def _open_buffer(buffer: bytes) -> IO[bytes]:
    return cast("IO[bytes]", _BufferStream(buffer))


def _read_records(stream: IO[bytes]) -> Iterator[McapRecord]:
    return StreamReader(
        stream, skip_magic=True, emit_chunks=True, record_size_limit=MAX_MESSAGE_SIZE
    ).records


def _parse_chunk(record: bytes) -> Chunk:
    """Return a chunk record, whose end may be missing."""
    stream = ReadDataStream(_open_buffer(record))
    if stream.read1() != Opcode.CHUNK or stream.read8() > MAX_MESSAGE_SIZE:
        raise ValueError("the record is not a chunk")
    chunk: Chunk = Chunk.read(stream)
    return chunk


def _read_chunk(chunk: Chunk) -> Iterator[McapRecord]:
    """Yield a chunk's records, and raise at the first damage in it."""
    content = _decompress_chunk(chunk)
    is_verifiable = chunk.uncompressed_crc and len(content) == chunk.uncompressed_size
    if is_verifiable and zlib.crc32(content) != chunk.uncompressed_crc:
        raise ValueError("the chunk has a wrong checksum")
    stream = _open_buffer(content)
    records = _read_records(stream)
    while stream.tell() < chunk.uncompressed_size:
        yield next(records)


def _decompress_chunk(chunk: Chunk) -> bytes:
    """Unlike the mcap library, return the readable start of a truncated chunk."""
    if chunk.uncompressed_size > MAX_MESSAGE_SIZE:
        raise ValueError(f"the chunk exceeds {MAX_MESSAGE_SIZE} bytes")
    if chunk.compression == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(chunk.data).read(chunk.uncompressed_size)
    if chunk.compression == "lz4":
        return bytes(
            lz4.frame.LZ4FrameDecompressor().decompress(chunk.data, chunk.uncompressed_size)
        )
    return chunk.data

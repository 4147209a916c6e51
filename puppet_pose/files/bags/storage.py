"""The interface of a bag's storage files."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

MAX_MESSAGE_SIZE = 2**30
"""Bytes. A larger message or chunk is treated as damage, and is not expanded."""


@dataclass(frozen=True)
class TopicMetadata:
    message_type: str
    """Spelled as in ROS 2: `sensor_msgs/msg/Image`."""
    serialization: str
    """`cdr` or `ros1`."""
    message_count: int


class SerializedMessage(NamedTuple):
    log_time: int
    """Nanoseconds."""
    topic: str
    data: bytes | memoryview


class Storage(Protocol):
    """One file of a bag. It reads past damage where it can, and lists that in `damage`."""

    @property
    def topics(self) -> Mapping[str, TopicMetadata]: ...

    @property
    def time_range(self) -> tuple[int, int]:
        """The first and last log time, in nanoseconds."""

    @property
    def damage(self) -> Collection[str]:
        """A description of each unreadable section that has been found so far."""

    def read_messages(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        """Yield the messages of `topics` in the order of recording."""

    def close(self) -> None: ...


def describe_error(error: Exception) -> str:
    """Return a library's exception as one line."""
    return " ".join(str(error).split()) or type(error).__name__

"""A stand-in for the classes of ROS 2's message_filters that the nodes use.

Like upstream's, they raise `ValueError` on a message with a negative stamp.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.time import Time


class SimpleFilter:
    """Passes each message to the registered callbacks."""

    def __init__(self) -> None:
        self._callbacks: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def registerCallback(self, callback: Callable[..., None], *arguments: Any) -> None:
        self._callbacks.append((callback, arguments))

    def signalMessage(self, *messages: Any) -> None:
        for callback, arguments in self._callbacks:
            callback(*messages, *arguments)


class Cache(SimpleFilter):
    """Stores the last `cache_size` messages, in order of arrival."""

    def __init__(self, source: SimpleFilter, cache_size: int = 1) -> None:
        super().__init__()
        self._entries: deque[tuple[Time, Any]] = deque(maxlen=cache_size)
        source.registerCallback(self.add)

    def add(self, message: Any) -> None:
        self._entries.append((Time.from_msg(message.header.stamp), message))
        self.signalMessage(message)

    def getInterval(self, from_stamp: Time, to_stamp: Time) -> list[Any]:
        assert from_stamp <= to_stamp
        return [message for stamp, message in self._entries if from_stamp <= stamp <= to_stamp]


class TimeSynchronizer(SimpleFilter):
    """Signals one message from each source once all have sent the same stamp.

    Like upstream's, a full queue drops its lowest stamp, even if that is its newest message.
    """

    def __init__(self, sources: Sequence[SimpleFilter], queue_size: int) -> None:
        super().__init__()
        self._queue_size = queue_size
        self._queues: list[dict[int, Any]] = [{} for _ in sources]
        for source, queue in zip(sources, self._queues, strict=True):
            source.registerCallback(self.add, queue)

    def add(self, message: Any, queue: dict[int, Any]) -> None:
        stamp = Time.from_msg(message.header.stamp).nanoseconds
        queue[stamp] = message
        if len(queue) > self._queue_size:
            del queue[min(queue)]
        if all(stamp in other for other in self._queues):
            self.signalMessage(*(other.pop(stamp) for other in self._queues))

"""ROS 1 bag files."""

from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader

from puppet_pose.files.bags.storage import SerializedMessage, TopicMetadata, describe_error


class Ros1Storage:
    def __init__(self, path: Path) -> None:
        self._reader = Reader(path)
        self._reader.open()
        self.damage: set[str] = set()
        self.time_range = self._reader.start_time, self._reader.end_time
        self.topics = {
            name: TopicMetadata(topic.msgtype or "", "ros1", topic.msgcount)
            for name, topic in self._reader.topics.items()
        }

    def read_messages(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        connections = [item for item in self._reader.connections if item.topic in topics]
        indexes = (self._reader.indexes[connection.id] for connection in connections)
        entries = sorted(entry for index in indexes for entry in index)
        position = 0
        while position < len(entries):
            try:
                messages = self._reader.messages(connections, start=entries[position].time)
                for connection, log_time, data in messages:
                    position += 1
                    yield SerializedMessage(log_time, connection.topic, data)
                return
            except Exception as error:  # bz2, lz4 and struct each have their own exceptions.
                failed = entries[min(position, len(entries) - 1)]
                self.damage.add(
                    f"its chunk at byte {failed.chunk_pos} is damaged ({describe_error(error)})"
                )
                while position < len(entries) and entries[position].time <= failed.time:
                    position += 1

    def close(self) -> None:
        self._reader.close()

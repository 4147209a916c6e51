"""rosbag2's SQLite files, also when truncated, or when a killed recorder left a write-ahead log."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from puppet_pose.files.bags.storage import SerializedMessage, TopicMetadata

_INDEX_ENTRY = np.dtype([("timestamp", np.int64), ("id", np.int64), ("topic_id", np.int64)])


class SqliteStorage:
    """Reads only the `topics` and `messages` tables, which every schema version has."""

    def __init__(self, path: Path) -> None:
        has_log = Path(f"{path}-wal").exists()
        uri = f"{path.absolute().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"
        self._database = sqlite3.connect(uri, uri=True)
        self.damage: set[str] = set()
        try:
            # Without this, SQLite refuses a file that is shorter than its header states.
            self._database.execute("PRAGMA writable_schema = ON")
            query = "SELECT id, name, type, serialization_format FROM topics"
            rows = self._database.execute(query).fetchall()
        except sqlite3.Error:
            self.close()
            raise
        self._index = np.sort(np.fromiter(self._scan_messages(), _INDEX_ENTRY))
        self._topic_by_id: dict[int, str] = {topic_id: name for topic_id, name, *_ in rows}
        counts = Counter(map(self._topic_by_id.get, self._index["topic_id"].tolist()))
        self.topics = {
            name: TopicMetadata(type_, format_, counts[name]) for _, name, type_, format_ in rows
        }
        times = self._index["timestamp"]
        self.time_range = (int(times[0]), int(times[-1])) if times.size else (0, 0)

    def read_messages(self, topics: Collection[str]) -> Iterator[SerializedMessage]:
        topic_ids = [topic_id for topic_id, name in self._topic_by_id.items() if name in topics]
        entries = self._index[np.isin(self._index["topic_id"], topic_ids)]
        for log_time, message_id, topic_id in entries.tolist():
            try:
                query = "SELECT data FROM messages WHERE id = ?"
                (data,) = self._database.execute(query, (message_id,)).fetchone()
            except sqlite3.DatabaseError:
                # An empty message fails to deserialize, so the reader counts it as lost.
                data = b""
            yield SerializedMessage(log_time, self._topic_by_id[topic_id], data)

    def close(self) -> None:
        self._database.close()

    def _scan_messages(self) -> Iterator[tuple[int, int, int]]:
        try:
            yield from self._database.execute("SELECT timestamp, id, topic_id FROM messages")
        except sqlite3.DatabaseError as error:
            self.damage.add(f"it is damaged or truncated ({error}), and was read up to there")

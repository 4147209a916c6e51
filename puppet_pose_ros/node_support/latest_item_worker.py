"""A thread that always processes the latest item."""

import threading
from collections.abc import Callable


class LatestItemWorker[Item]:
    """An item that is still queued when the next one is submitted is dropped."""

    def __init__(self, process_item: Callable[[Item], None]) -> None:
        self._process_item = process_item
        self._queued_item: Item | None = None
        self._is_closed = False
        self._condition = threading.Condition()
        self._thread = threading.Thread(target=self._process_items, daemon=True)
        self._thread.start()

    def submit_item(self, item: Item) -> None:
        with self._condition:
            self._queued_item = item
            self._condition.notify()

    def close(self) -> None:
        """Finish the current item, and stop the thread."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._thread.join()

    def _process_items(self) -> None:
        while True:
            with self._condition:
                while self._queued_item is None and not self._is_closed:
                    self._condition.wait()
                item, self._queued_item = self._queued_item, None
            if self._is_closed or item is None:
                return
            self._process_item(item)

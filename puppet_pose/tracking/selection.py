"""The search for the person at a pixel that the user selected."""

from dataclasses import dataclass

from puppet_pose.image.frame import Frame
from puppet_pose.tracking.search_scheduler import (
    MAX_ZOOM,
    SEARCH_INTERVAL,
    Search,
    compute_search_window,
)

_TIMEOUT = 1.0
_ZOOMS = (1.0, MAX_ZOOM / 2, MAX_ZOOM)
"""The person's size is not known, so the searches cycle through these."""


@dataclass
class PendingSelection:
    point: complex
    _start_time: float | None = None
    _search_count: int = 0

    @property
    def has_started(self) -> bool:
        return self._search_count > 0

    def schedule_search(
        self, frame: Frame, time: float, search_size: int, turn_count: int
    ) -> Search | None:
        """Return this frame's search, if one is due."""
        if self._start_time is None:
            self._start_time = time
        if time - self._start_time < 2 * SEARCH_INTERVAL * self._search_count:
            return None
        zoom = _ZOOMS[self._search_count % len(_ZOOMS)]
        self._search_count += 1
        return Search(compute_search_window(frame, search_size, self.point, zoom, turn_count))

    def has_expired(self, time: float) -> bool:
        return self._start_time is not None and time - self._start_time > _TIMEOUT

"""Decides when and where to search for people who are not tracked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.tracking.camera_roll import CameraRoll
from puppet_pose.tracking.change_detection import ChangeDetector
from puppet_pose.tracking.geometry import NEIGHBOR_DISTANCE, ScaledBody

SEARCH_INTERVAL = 0.05
"""The least time between two searches, in seconds. A busy frame delays a search by half of it."""
_CHANGE_INTERVAL, _NEIGHBOR_INTERVAL, _IDLE_SCAN_INTERVAL = 0.09, 0.45, 1.5
"""Seconds between checks for change, checks near the selected person, and later scan steps."""
SCAN_STEPS = ((0, 0, 1.0), (0, 0, 0.6), *((x, y, 1.7) for y in (0, 1) for x in (0, 1)))
"""The center, as fractions of the image's sides, and the zoom of each search of a scan.

These are the whole image, a reduced copy for a person who fills it, and tiles for small people.
"""
MAX_ZOOM = 4.0
_MAX_TOKENS, _TOKENS_PER_SECOND = 15.0, 2.5
"""The token bucket that bounds the cost of continual change, such as a moving camera."""
_TRIAL_PERIOD = 4
"""One in so many routine searches tries another camera roll."""


@dataclass(frozen=True, eq=False)
class Search:
    window: Window
    is_trial: bool = False
    """Whether the window tries another camera roll, so that only a clear person counts."""


class SearchScheduler:
    """Searches wherever the image changes, and slowly scans it for people who keep still."""

    def __init__(self, search_size: int, roll: CameraRoll) -> None:
        self._search_size, self._roll = search_size, roll
        self._change_detector = ChangeDetector()
        self._tokens = _MAX_TOKENS
        self._search_time = self._change_time = self._scan_time = -math.inf
        self._scan_count = self._routine_count = 0
        self._was_change_search = False
        self.verify_roll()

    def restart_scan(self) -> None:
        """Start a fast scan with the whole image, as after the loss of a person."""
        self._scan_time, self._scan_count = -math.inf, 0

    def verify_roll(self) -> None:
        """Try the other three camera rolls next, unless the roll becomes known."""
        self._trial_count = 3

    def schedule_search(
        self, frame: Frame, time: float, tracked: Sequence[ScaledBody], *, is_busy: bool
    ) -> Search | None:
        """Return this frame's search for anyone who is not `tracked`, if one is due."""
        if time - self._search_time < SEARCH_INTERVAL * (1.5 if is_busy else 1):
            return None
        if self._scan_count and (trial := self.schedule_trial_search(frame, time)):
            return trial
        change = None
        if (elapsed_time := time - self._change_time) >= _CHANGE_INTERVAL:
            self._tokens = min(self._tokens + _TOKENS_PER_SECOND * elapsed_time, _MAX_TOKENS)
            change, self._change_time = self._change_detector.find_change(frame, tracked), time
        is_fast_scan = self._scan_count < len(SCAN_STEPS)
        is_scan_due = is_fast_scan or time - self._scan_time >= _IDLE_SCAN_INTERVAL
        # Under continual change, the searches of changes and the scan alternate.
        is_scan_next = is_scan_due and (self._was_change_search or self._scan_count == 0)
        if change and self._tokens >= 1 and not is_scan_next:
            self._tokens, self._was_change_search = self._tokens - 1, True
            return self._make_search(frame, time, *change, is_trial=self._is_trial_due())
        if not is_scan_due:
            return None
        self._was_change_search = False
        if not is_fast_scan and self._is_trial_due():
            self._scan_time = time
            return self._make_search(frame, time, is_trial=True)
        x, y, zoom = SCAN_STEPS[self._scan_count % len(SCAN_STEPS)]
        self._scan_time, self._scan_count = time, self._scan_count + 1
        return self._make_search(frame, time, complex(x * frame.width, y * frame.height), zoom)

    def schedule_trial_search(self, frame: Frame, time: float) -> Search | None:
        """Return the next search that `verify_roll` asked for, if one is due."""
        if (
            self._roll.is_known
            or not self._trial_count
            or time - self._search_time < SEARCH_INTERVAL
        ):
            return None
        self._trial_count -= 1
        return self._make_search(frame, time, is_trial=True)

    def schedule_neighbor_search(
        self, frame: Frame, time: float, tracked: Sequence[ScaledBody], body: ScaledBody
    ) -> Search | None:
        """Return a search around `body`, at a low rate, if anything untracked has moved."""
        if time - self._change_time < _NEIGHBOR_INTERVAL:
            return None
        self._change_time = time
        if self._change_detector.find_change(frame, tracked) is None:
            return None
        zoom = max(frame.width, frame.height) / (2.5 * NEIGHBOR_DISTANCE * body.scale)
        return self._make_search(frame, time, body.chest, max(zoom, 1.0))

    def _is_trial_due(self) -> bool:
        self._routine_count += 1
        return self._routine_count % _TRIAL_PERIOD == 0

    def _make_search(
        self,
        frame: Frame,
        time: float,
        center: complex = 0,
        zoom: float = 1.0,
        *,
        is_trial: bool = False,
    ) -> Search:
        self._search_time = time
        turn_count = self._roll.get_trial_turn_count() if is_trial else self._roll.turn_count
        return Search(
            compute_search_window(frame, self._search_size, center, zoom, turn_count), is_trial
        )


def compute_search_window(
    frame: Frame, search_size: int, center: complex, zoom: float, turn_count: int = 0
) -> Window:
    """Return the part of the image nearest to `center`, magnified by up to `MAX_ZOOM` times.

    The window is turned by `turn_count` right angles. For any `zoom` from 1 it has the same pixel
    count, so that a network is prepared only once. A lower `zoom` reduces the whole image.
    """
    max_side = round(search_size * min(zoom, 1.0))
    whole = Window.from_image_size(frame.width, frame.height, max_side=max_side)
    zoom = min(max(zoom, 1.0), MAX_ZOOM)
    x, y = (
        min(max(value, middle / zoom), middle * (2 - 1 / zoom))
        for value, middle in ((center.real, whole.x), (center.imag, whole.y))
    )
    width, height = (whole.height, whole.width) if turn_count % 2 else (whole.width, whole.height)
    return Window(x, y, whole.pixel_size / zoom, width, height, turn_count * math.pi / 2)

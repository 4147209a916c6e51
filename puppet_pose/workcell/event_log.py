"""Every stop and resume of the robot as an event, and the JSON Lines file of those events."""

import json
import math
from collections import deque
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from puppet_pose.errors import InputError
from puppet_pose.workcell.separation_result import Reason, SeparationResult

_MIN_REASON_TIME = 0.5
"""A new reason within one stop is recorded no sooner than this after the last record."""
_DETECTOR_MISS_TIME = 2.0
"""A person whom the detector misses for less than this does not become an obstacle."""
_MAX_PENDING_COUNT = 10_000
_EVENT_NAMES = ("start", "stop", "resume", "end")
_CAUSES = {
    Reason.PERSON_LOST: "hidden",
    Reason.NOT_COVERED: "uncovered",
    Reason.HELD: "hold",
    Reason.LOOKING_AWAY: "person",
}


@dataclass(frozen=True, kw_only=True)
class CellEvent:
    """One record. A record with a `duration` above 0 ends the preceding stop."""

    time: float
    event: str
    """`start` or `end` of the monitor, or `stop` or `resume` of the robot."""
    reason: str = ""
    detail: str = ""
    cause: str = ""
    """`person`, `obstacle`, `hidden`, `uncovered`, `hold` or `fault`."""
    duration: float = 0.0
    position: tuple[float, ...] | None = None
    person_id: int = 0

    def format_message(self) -> str:
        """Return the event as one line for a log."""
        if self.event == "stop":
            return f"Stopped ({self.reason}). {self.detail}".rstrip()
        if self.event == "resume":
            return f"Resumed after {self.duration:.1f} s of {self.reason}."
        return "Monitoring started." if self.event == "start" else "Monitoring ended."


class EventRecorder:
    """Derives events from the sequence of results."""

    def __init__(self) -> None:
        self._pending: deque[CellEvent] = deque(maxlen=_MAX_PENDING_COUNT)
        self._is_started = False
        self._stop: CellEvent | None = None
        self._stop_time, self._person_time = 0.0, -math.inf

    def record_result(self, result: SeparationResult, now: float, clock_time: float) -> None:
        """Record a change. Durations use the steady time `now`, and stamps use `clock_time`."""
        if not self._is_started:
            self._is_started = True
            self._pending.append(CellEvent(time=clock_time, event="start"))
        if result.speed_scale > 0:
            self._end_stop("resume", now, clock_time)
            return
        stop, duration = self._stop, now - self._stop_time
        cause = _get_cause(result)
        if cause == "person":
            self._person_time = now
        elif cause == "obstacle" and now - self._person_time < _DETECTOR_MISS_TIME:
            cause = "person"
        is_same = stop and (stop.reason, stop.cause) == (result.reason, cause)
        if stop is None or (not is_same and duration >= _MIN_REASON_TIME):
            position, pair = result.stop_position, result.closest_pair
            self._stop_time = now
            self._stop = CellEvent(
                time=clock_time,
                event="stop",
                reason=result.reason.value,
                detail=result.detail,
                cause=cause,
                duration=round(duration, 3) if stop else 0.0,
                position=None if position is None else tuple(position.round(2).tolist()),
                person_id=pair.person_id if pair and cause == "person" else 0,
            )
            self._pending.append(self._stop)

    def record_end(self, now: float, clock_time: float) -> None:
        """Record that monitoring ends."""
        if self._is_started and not self._end_stop("end", now, clock_time):
            self._pending.append(CellEvent(time=clock_time, event="end"))
        self._is_started = False

    def pop_events(self) -> list[CellEvent]:
        """Return the events since the last call."""
        return [self._pending.popleft() for _ in range(len(self._pending))]

    def _end_stop(self, name: str, now: float, clock_time: float) -> bool:
        stop, self._stop = self._stop, None
        if stop:
            duration = max(round(now - self._stop_time, 3), 0.001)
            self._pending.append(replace(stop, time=clock_time, event=name, duration=duration))
        return stop is not None


class EventFile:
    """Appends events to a JSON Lines file. A file with other content is refused."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab+") as file:
                file.seek(0)
                if (start := file.read(1)) not in (b"", b"{"):
                    raise InputError(f"event_file {path} exists and is not a file of events.")
                if start and file.seek(-1, 2) and file.read(1) != b"\n":
                    file.write(b"\n")
        except OSError as error:
            raise InputError(f"Cannot write event_file {path}: {error.strerror}.") from None

    def append_event(self, event: CellEvent) -> None:
        """Write one line."""
        try:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(asdict(event)) + "\n")
        except OSError as error:
            raise InputError(f"Cannot write event_file {self._path}: {error.strerror}.") from None


def read_events(path: Path) -> list[CellEvent]:
    """Return the events in `path`. A line that a crash or a full disk has truncated is skipped."""
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    events = []
    for line_number, line in enumerate(map(str.strip, lines), start=1):
        if not line or (line.startswith('{"') and not line.endswith("}")):
            continue
        try:
            events.append(_parse_event(line))
        except (AttributeError, TypeError, ValueError, RecursionError):
            raise InputError(f"Line {line_number} of {path} is not a cell event.") from None
    return events


def _parse_event(line: str) -> CellEvent:
    event = CellEvent(**json.loads(line))
    position = None if event.position is None else tuple(map(float, event.position))
    if event.event not in _EVENT_NAMES or not math.isfinite(event.time + event.duration):
        raise ValueError
    return replace(event, position=position)


def _get_cause(result: SeparationResult) -> str:
    if result.is_fault:
        return "fault"
    is_person = result.closest_pair is not None and result.closest_pair.person_id > 0
    return _CAUSES.get(result.reason, "person" if is_person else "obstacle")

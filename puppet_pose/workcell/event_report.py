"""Availability and stops, summarized from the monitor's events."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from puppet_pose.workcell.event_log import CellEvent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POSITION_BIN_SIZE = 0.5
"""Meters. Stops are grouped by their position, rounded to a multiple of this."""
_CAUSE_COLORS = {
    "person": "#0072b2",
    "obstacle": "#e69f00",
    "hidden": "#cc79a7",
    "uncovered": "#56b4e9",
    "hold": "#009e73",
    "fault": "#d55e00",
}


class StopInterval(NamedTuple):
    """A part of a stop during which the cause does not change."""

    stop_index: int
    start_time: float
    """Seconds of monitored time before the interval."""
    duration: float
    cause: str
    reason: str
    position: tuple[float, float] | None


class StopStatistics(NamedTuple):
    stop_count: int
    total_duration: float
    max_duration: float


@dataclass(frozen=True)
class EventReport:
    """The time while no monitor was running is not counted."""

    monitored_time: float
    intervals: tuple[StopInterval, ...]
    unfinished_run_count: int
    """Runs with no `end` event. The time after their last event is unknown."""

    @property
    def stop_count(self) -> int:
        return len({interval.stop_index for interval in self.intervals})

    @property
    def stopped_time(self) -> float:
        return sum(interval.duration for interval in self.intervals)

    @property
    def availability(self) -> float:
        """The fraction of the monitored time with a speed scale above 0; NaN if there is none."""
        return 1 - self.stopped_time / self.monitored_time if self.monitored_time else float("nan")

    def group_by_cause(self) -> dict[tuple[str, str], StopStatistics]:
        """Return the statistics for each cause and reason, the longest total first."""
        return _group_intervals(self.intervals, lambda interval: (interval.cause, interval.reason))

    def group_by_position(self) -> dict[tuple[float, float], StopStatistics]:
        """Return the statistics for each rounded position, the longest total first."""
        located = [interval for interval in self.intervals if interval.position]
        return _group_intervals(located, lambda interval: _round_position(interval.position))


def summarize_events(events: Sequence[CellEvent]) -> EventReport:
    """Return the report for `events`, which are in the order in which they were written."""
    intervals: list[StopInterval] = []
    monitored_time, stop_index, unfinished_run_count = 0.0, 0, 0
    for event, successor in zip(events, [*events[1:], None], strict=False):
        if event.event == "end":
            continue
        if successor is None or successor.event == "start":
            unfinished_run_count += 1
            duration = 0.0
        elif event.event == "stop":
            # `duration` is steady time, which survives a clock step but outruns a simulated clock.
            interval = successor.time - event.time
            duration = min(successor.duration, interval) if interval >= 0 else successor.duration
        else:
            duration = max(successor.time - event.time, 0.0)
        if event.event == "stop":
            position = (event.position[0], event.position[1]) if event.position else None
            intervals.append(
                StopInterval(
                    stop_index, monitored_time, duration, event.cause, event.reason, position
                )
            )
        else:
            stop_index += 1
        monitored_time += duration
    return EventReport(monitored_time, tuple(intervals), unfinished_run_count)


def _round_position(position: tuple[float, float] | None) -> tuple[float, float]:
    x, y = (round(value / POSITION_BIN_SIZE) * POSITION_BIN_SIZE for value in position or (0, 0))
    return x, y


def _group_intervals[Key: Hashable](
    intervals: Sequence[StopInterval], get_key: Callable[[StopInterval], Key]
) -> dict[Key, StopStatistics]:
    durations: dict[Key, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for interval in intervals:
        durations[get_key(interval)][interval.stop_index] += interval.duration
    statistics = {
        key: StopStatistics(len(stops), sum(stops.values()), max(stops.values()))
        for key, stops in durations.items()
    }
    return dict(sorted(statistics.items(), key=lambda item: -item[1].total_duration))


def plot_report(report: EventReport) -> "Figure":
    """Return a figure of the stops by cause, by position and over time."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.6), layout="constrained")
    figure.suptitle(f"Availability {report.availability:.1%}, {report.stop_count} stops")
    axes = figure.subplot_mosaic([["cause", "position"], ["time", "time"]], height_ratios=(6, 1))
    unit, unit_name = (60, "min") if report.monitored_time > 600 else (1, "s")
    max_duration = max((interval.duration for interval in report.intervals), default=0) or 1
    for cause, statistics in _group_intervals(report.intervals, lambda i: i.cause).items():
        color = _CAUSE_COLORS.get(cause, "gray")
        intervals = [interval for interval in report.intervals if interval.cause == cause]
        axes["cause"].barh(cause.replace("$", r"\$"), statistics.total_duration / unit, color=color)
        spans = [(interval.start_time / unit, interval.duration / unit) for interval in intervals]
        axes["time"].broken_barh(spans, (0, 1), color=color, linewidth=0)
        markers = [
            (*i.position, 8 + 300 * i.duration / max_duration) for i in intervals if i.position
        ]
        if markers:
            x, y, areas = zip(*markers, strict=True)
            axes["position"].scatter(x, y, areas, color=color, alpha=0.6, linewidths=0)
    axes["cause"].invert_yaxis()
    axes["cause"].set(title="By cause", xlabel=f"Stopped time ({unit_name})")
    axes["position"].plot(0, 0, "k+", markersize=12)
    axes["position"].set(title="By position (area: duration)", xlabel="x (m)", ylabel="y (m)")
    axes["position"].margins(0.2)
    axes["position"].set_aspect("equal", adjustable="datalim")
    axes["time"].set(xlabel=f"Monitored time ({unit_name})", yticks=[])
    axes["time"].set_xlim(0, report.monitored_time / unit or 1)
    return figure

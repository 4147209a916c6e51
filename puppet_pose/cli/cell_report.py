"""`puppet-pose cell report`."""

import argparse
from datetime import timedelta

from puppet_pose.cli.plot_output import save_plot
from puppet_pose.errors import InputError
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.workcell.event_log import read_events
from puppet_pose.workcell.event_report import (
    POSITION_BIN_SIZE,
    EventReport,
    plot_report,
    summarize_events,
)

_MAX_POSITION_COUNT = 10
_STATISTICS_HEADER = ("Stops", "Total, s", "Longest, s")


def run_report(options: argparse.Namespace) -> None:
    events = [event for path in options.event_files for event in read_events(path.expanduser())]
    report = summarize_events(events)
    if not report.monitored_time:
        paths = ", ".join(map(str, options.event_files))
        raise InputError(f"{paths}: a report needs two events of one run, and found {len(events)}")
    print(*(table.format_markdown() for table in create_tables(report)), sep="\n\n", flush=True)
    if options.plot:
        save_plot(plot_report(report), options.plot)


def create_tables(report: EventReport) -> list[Table]:
    """Return the summary, the stops by cause, and the positions with the longest stops."""
    times = (report.monitored_time, report.stopped_time)
    summary: list[Cell] = [
        *(str(timedelta(seconds=round(time))) for time in times),
        report.stop_count,
        100 * report.availability,
    ]
    note = ""
    if report.unfinished_run_count:
        note = (
            f"Runs that are still in progress or were killed: {report.unfinished_run_count}. "
            "The time after the last event of such a run is not counted."
        )
    causes = [(*key, *statistics) for key, statistics in report.group_by_cause().items()]
    positions = [[*key, *statistics] for key, statistics in report.group_by_position().items()]
    return [
        Table(
            "Availability", ["Monitored", "Stopped", "Stops", "Availability, %"], [summary], note
        ),
        Table("Stops by cause", ["Cause", "Reason", *_STATISTICS_HEADER], causes),
        Table(
            "Stops by position",
            ["x, m", "y, m", *_STATISTICS_HEADER],
            positions[:_MAX_POSITION_COUNT],
            f"Positions are rounded to {POSITION_BIN_SIZE:g} m. "
            f"At most the {_MAX_POSITION_COUNT} with the longest totals are listed.",
        ),
    ]

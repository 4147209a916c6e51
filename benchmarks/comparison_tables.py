"""The tables of `benchmarks.compare`."""

from collections.abc import Mapping

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.evaluation import metrics
from puppet_pose.evaluation.metrics import Results, compute_accuracy, compute_cpu_milliseconds
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.skeleton import WRISTS

OURS, OURS_MANUAL = "Ours", "Ours, manual start"
MEDIAPIPE, MOVENET = "MediaPipe full", "MoveNet int8, every frame"

type TrackerResults = Mapping[str, Results]
"""The result on every clip of one set, by tracker name."""


def create_accuracy_table(title: str, tracker_results: TrackerResults) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            compute_accuracy(results),
            compute_accuracy(results, WRISTS),
            metrics.compute_pose_rate(results),
            f"{metrics.compute_swap_rate(results):.2f}",
            1000 * metrics.compute_lag(results),
            f"{compute_cpu_milliseconds(results):.2f}",
            *np.percentile(_collect_tracking_milliseconds(results), (50, 99)).tolist(),
        ]
        for name, results in tracker_results.items()
    ]
    header = ["", "Arms", "Wrists", "With a pose", "Swapped", "Lag ms", "CPU ms"]
    return Table(title, [*header, "Median ms while tracking", "99th ms while tracking"], rows)


def create_summary_table(results_by_set: Mapping[str, TrackerResults]) -> Table:
    """Return our figures and their ratios to the peers', with a column for each set of clips."""
    columns = [_summarize_set(tracker_results) for tracker_results in results_by_set.values()]
    rows = [[label, *(column.get(label, np.nan) for column in columns)] for label in columns[0]]
    note = (
        "A frame counts as tracking if it and the frame before it have a pose. Its time includes "
        "any search that ran in it. All frames include each clip's first, which has no track yet."
    )
    return Table("Ours, in summary", ["", *results_by_set], rows, note)


def create_ratio_table(title: str, unit: str, values: Mapping[str, float], note: str = "") -> Table:
    """Return each tracker's value and its ratio to MediaPipe's."""
    rows = [
        [name, f"{value:.2f}", f"{value / values[MEDIAPIPE]:.2f}"] for name, value in values.items()
    ]
    return Table(title, ["", unit, "Of MediaPipe's"], rows, note)


def _summarize_set(tracker_results: TrackerResults) -> dict[str, Cell]:
    ours = tracker_results[OURS]
    cpu_times = {name: compute_cpu_milliseconds(each) for name, each in tracker_results.items()}
    peer_median = float(np.median(_collect_tracking_milliseconds(tracker_results[MEDIAPIPE])))
    tracking_times = _collect_tracking_milliseconds(ours)
    all_times = 1000 * np.concatenate([result.cpu_times for result in ours])
    confidence, is_correct = metrics.collect_confidence(ours)
    ratios: dict[str, float] = {
        "CPU time, of MediaPipe's": cpu_times[OURS] / cpu_times[MEDIAPIPE],
        "CPU time, of MoveNet's": cpu_times[OURS] / cpu_times.get(MOVENET, np.nan),
        "99th percentile while tracking, of MediaPipe's median": (
            float(np.percentile(tracking_times, 99)) / peer_median
        ),
        "99th percentile of all frames, of MediaPipe's median": (
            float(np.percentile(all_times, 99)) / peer_median
        ),
    }
    return {
        "Arms, automatic start": compute_accuracy(ours),
        "Arms, manual start": compute_accuracy(tracker_results.get(OURS_MANUAL, [])),
        "Swapped frames, %": metrics.compute_swap_rate(ours),
        "Correct at confidence 0.7 to 0.9, %": metrics.compute_percentage(
            [is_correct[abs(confidence - 0.8) <= 0.1]]
        ),
        "Lag of the wrists, ms": 1000 * metrics.compute_lag(ours),
    } | {label: f"{ratio:.2f}" for label, ratio in ratios.items() if np.isfinite(ratio)}


def _collect_tracking_milliseconds(results: Results) -> Floats:
    """Return the CPU time of each frame that has a pose and follows one, or NaN if none does."""
    times = np.concatenate(
        [result.cpu_times[1:][result.has_pose[1:] & result.has_pose[:-1]] for result in results]
    )
    return 1000 * times if times.size else np.array([np.nan])

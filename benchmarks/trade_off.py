"""The plot of accuracy against CPU time."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from puppet_pose.evaluation.metrics import Results, compute_accuracy, compute_cpu_milliseconds


def plot_trade_off(results_by_set: Mapping[str, Mapping[str, Results]], path: Path) -> None:
    """Draw a panel for each set of clips, with a point for each tracker."""
    figure = Figure(figsize=(max(7, 3.6 * len(results_by_set)), 4.2), layout="constrained")
    panels = figure.subplots(1, len(results_by_set), squeeze=False)[0]
    for axes, (set_name, tracker_results) in zip(panels, results_by_set.items(), strict=True):
        for index, (tracker_name, results) in enumerate(tracker_results.items()):
            axes.plot(
                compute_cpu_milliseconds(results),
                compute_accuracy(results),
                "o" if tracker_name.startswith("Ours") else "s",
                color=f"C{index}",
                fillstyle="none" if "manual" in tracker_name else "full",
                markersize=9,
                markeredgewidth=2,
                label=tracker_name,
            )
        axes.margins(0.15)
        axes.set(title=f"clips/{set_name}", xlabel="CPU time per frame, ms", xlim=(0, None))
        axes.set_ylim(top=min(axes.get_ylim()[1], 100.3))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Arm joints correct, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)

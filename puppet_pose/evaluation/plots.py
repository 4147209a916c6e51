"""Plots of result tables."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from puppet_pose.evaluation.tables import Table


def plot_table(table: Table, series_count: int, path: Path, *, diagonal: bool = False) -> None:
    """Plot the next `series_count` columns, which are percentages, against the first column.

    The plot has lines if the first column is numeric, and otherwise bars. `diagonal` adds y = x.
    """
    figure = Figure(figsize=(7, 4.5), layout="constrained")
    axes = figure.subplots()
    labels = [str(row[0]) for row in table.rows]
    is_numeric = all(label.replace(".", "", 1).isdecimal() for label in labels)
    bar_height = 0.8 / series_count
    for column in range(1, series_count + 1):
        values, name = [float(row[column]) for row in table.rows], table.header[column]
        if is_numeric:
            axes.plot([float(label) for label in labels], values, marker="o", label=name)
        else:
            positions = np.arange(len(labels)) + (column - (series_count + 1) / 2) * bar_height
            axes.bar_label(axes.barh(positions, values, bar_height, label=name), fmt=" %.1f")
    if is_numeric:
        axes.set(xlabel=table.header[0], ylabel="Correct, %", ylim=(0, 102))
    else:
        axes.set(yticks=range(len(labels)), yticklabels=labels, xlabel="Correct, %", xlim=(0, 110))
        axes.invert_yaxis()
    if diagonal:
        axes.plot([0, 100], [0, 100], color="gray", linestyle="--", label="Perfectly calibrated")
    axes.set(title=table.title, axisbelow=True)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=series_count + diagonal)
    figure.savefig(path, dpi=110)

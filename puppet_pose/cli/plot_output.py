"""Saving a Matplotlib figure for a `--plot` option."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from puppet_pose.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")


def save_plot(figure: "Figure", path: Path) -> None:
    """Write `figure`. Other suffixes are refused, so that no input file is overwritten."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"--plot must end in {', '.join(_SUFFIXES)}, not {path.name!r}")
    figure.savefig(path.expanduser(), dpi=90)
    print(f"plot: {path.expanduser().resolve()}", file=sys.stderr)

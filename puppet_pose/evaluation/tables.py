"""Tables of results, formatted as Markdown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

type Cell = str | int | float


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """A float is formatted with one decimal, and NaN as a dash."""
    note: str = ""

    def format_markdown(self, *, padded: bool = True) -> str:
        """Return a heading, the table and its note. `padded` aligns the columns."""
        lines = [[_format_cell(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(3, *map(len, column)) if padded else 0 for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * max(3, width) for width in widths])
        table = "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
        return "\n\n".join(filter(None, (f"## {self.title}", table, self.note)))


def _format_cell(cell: Cell) -> str:
    if isinstance(cell, float):
        return "-" if math.isnan(cell) else f"{cell:.1f}"
    return " ".join(str(cell).replace("|", r"\|").splitlines())

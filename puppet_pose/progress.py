"""The progress bar of long-running commands."""

import sys
from collections.abc import Generator, Iterable


def show_progress[Item](
    items: Iterable[Item], description: str, *, total: int | None = None
) -> Generator[Item]:
    """Yield `items`, and show a progress bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    ) as progress:
        yield from progress.track(items, total=total, description=description)

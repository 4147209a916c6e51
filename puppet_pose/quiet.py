"""Suppresses the messages that native libraries write directly to standard error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDERR = 2


@contextmanager
def suppress_stderr() -> Iterator[None]:
    """Discard the whole process's standard error inside the context."""
    saved_descriptor = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as null_file:
            os.dup2(null_file.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved_descriptor, _STDERR)
        os.close(saved_descriptor)

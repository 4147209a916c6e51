"""Keeps the outputs of an earlier run until the new run has succeeded."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from puppet_pose.errors import InputError


class OutputStaging:
    """An output with a new name is written in place, so that it can be read during the run.

    One that would replace a file is written to `NAME.partial.SUFFIX`, and `commit` renames it.
    """

    def __init__(self, inputs: Iterable[Path]) -> None:
        """`inputs` are files that no output may replace."""
        self._inputs = list(inputs)
        self._outputs: list[Path] = []
        self._final_paths: dict[Path, Path] = {}

    @property
    def staged_files(self) -> list[Path]:
        """The files that have been written, but not committed."""
        return [path for path in self._final_paths if path.exists()]

    def add_output(
        self, path: Path, get_files: Callable[[Path], list[Path]] = lambda path: [path]
    ) -> Path:
        """Check an output, and return the path to write it to. No file is created.

        `get_files` gives all the files that a writer creates for a path.
        """
        files = get_files(path)
        for file in files:
            self._check_output(file)
            self._outputs.append(file.resolve())
        is_stream = path.exists() and not path.is_file()
        if is_stream or not any(file.is_file() for file in files):
            return path
        for number in itertools.count(1):
            staged = path.with_suffix(f".partial{number if number > 1 else ''}{path.suffix}")
            if not any(os.path.lexists(file) for file in get_files(staged)):
                break
        self._final_paths.update(zip(get_files(staged), files, strict=True))
        return staged

    def commit(self) -> None:
        """Replace the earlier outputs with the new ones."""
        for staged in self.staged_files:
            final = self._final_paths[staged].resolve()
            if final.exists():
                shutil.copymode(final, staged)
            shutil.move(staged, final)

    def discard(self) -> None:
        """Delete the staged files."""
        for staged in self.staged_files:
            staged.unlink()

    def _check_output(self, path: Path) -> None:
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no directory {path.parent}")
        if path.is_dir():
            raise InputError(f"cannot write {path}: it is a directory")
        if path.resolve() in self._outputs:
            raise InputError(f"two outputs would both write {path}")
        if not path.exists():
            return
        if any(source.exists() and path.samefile(source) for source in self._inputs):
            raise InputError(f"{path} is an input, and will not be overwritten")
        if not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only")

"""Dispatch to a subcommand, and report any failure as one line and an exit status."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from puppet_pose.errors import PuppetPoseError
from puppet_pose.version import __version__

_COMMAND_MODULES = {
    "track": "track",
    "eval": "evaluate",
    "fetch": "fetch",
    "settings": "settings",
    "train": "train",
    "cell": "cell",
}
_OPTIONAL_MODULE_ADVICE = {
    "matplotlib": 'plots need Matplotlib: run `pip install ".[plots]"` in the clone',
    "sklearn": 'training needs scikit-learn: run `pip install ".[train]"` in the clone',
    "torch": 'training needs PyTorch: run `pip install ".[train]"` in the clone',
    **dict.fromkeys(("tkinter", "_tkinter"), "--show needs Tk: `sudo apt install python3-tk`"),
}
_INTERRUPTED_STATUS = 128 + signal.SIGINT


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    parser = _Parser(prog="puppet-pose", description="Track people's poses and head yaw.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    arguments = sys.argv[1:] if arguments is None else arguments
    # Only the general help and error messages need every subcommand's imports.
    for name in [name for name in arguments[:1] if name in _COMMAND_MODULES] or _COMMAND_MODULES:
        module = importlib.import_module(f"puppet_pose.cli.{_COMMAND_MODULES[name]}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run_command)
    options = parser.parse_args(arguments)

    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options.run(options)
    except KeyboardInterrupt:
        return _report_failure("interrupted", _INTERRUPTED_STATUS)
    except BrokenPipeError:
        # Python flushes standard output at exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except PuppetPoseError as error:
        return _report_failure(str(error))
    except OSError as error:
        return _report_failure(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        )
    except ModuleNotFoundError as error:
        if error.name not in _OPTIONAL_MODULE_ADVICE:
            raise
        return _report_failure(_OPTIONAL_MODULE_ADVICE[error.name])
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    return 0


def _report_failure(message: str, status: int = 1) -> int:
    print("puppet-pose:", *message.splitlines(), file=sys.stderr)
    return status

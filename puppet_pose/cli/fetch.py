"""Copy the packaged networks to a directory for model_dir, or download the demo clip."""

import argparse
import filecmp
import sys
from pathlib import Path

from puppet_pose.downloads import DEMO_CLIP, get_cache_directory, write_atomically
from puppet_pose.models.loader import MODEL_DIRECTORY


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--to", type=Path, metavar="DIR", help="the directory to fill (default: the user's cache)")
    add("--demo", action="store_true", help="also download a short video, and print its path")


def run_command(options: argparse.Namespace) -> None:
    directory = (options.to or get_cache_directory()).expanduser()
    directory.mkdir(parents=True, exist_ok=True)
    # The cache gets no copies: they would still be used after an upgrade of the package.
    if options.to:
        _copy_networks(directory)
    print(DEMO_CLIP.fetch_file(directory) if options.demo else directory)


def _copy_networks(directory: Path) -> None:
    """Never replace a file: it may be a network that the user has trained."""
    for source in sorted(MODEL_DIRECTORY.glob("*.tflite")):
        destination = directory / source.name
        if not destination.exists():
            write_atomically(destination, source.read_bytes())
        elif not filecmp.cmp(source, destination, shallow=False):
            print(
                f"{destination} differs from the packaged network and is unchanged. "
                "Delete it to use the packaged one.",
                file=sys.stderr,
            )

"""Options that several subcommands share."""

import argparse
from pathlib import Path

from puppet_pose.config import Config
from puppet_pose.errors import InputError
from puppet_pose.files.config_reader import RunSettings, read_settings

_SHORTCUT_SETTINGS = ("detector", "model_dir", "movenet_path", "body", "max_people")
"""The settings that have an option of their own."""


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load_settings` reads."""
    group = parser.add_argument_group("settings", "`puppet-pose settings` lists them all.")
    group.add_argument("--config", type=Path, metavar="FILE", help="settings in YAML or JSON")
    add_change_argument(group)
    for name in _SHORTCUT_SETTINGS:
        declaration = Config.get_declarations()[name]
        group.add_argument(
            f"--{name.replace('_', '-')}",
            action="append",
            dest="changes",
            type=f"{name}={{}}".format,
            metavar="|".join(declaration.choices) or name.rpartition("_")[2].upper(),
            help=declaration.description,
        )


def add_change_argument(parser: argparse._ActionsContainer) -> None:
    """Add `--set`, whose values `parse_change` reads."""
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        dest="changes",
        metavar="NAME=VALUE",
        help="change one setting, overriding the file; may be repeated",
    )


def parse_change(text: str) -> tuple[str, str]:
    """Return the name and the value of one `--set` option."""
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {text!r}")
    return name, value


def load_settings(options: argparse.Namespace) -> RunSettings:
    """Return the defaults, changed by the settings file and then by each option in turn."""
    settings = read_settings(options.config) if options.config else RunSettings()
    for name, value in map(parse_change, options.changes):
        settings = settings.apply_changes({name: value})
    return settings


def parse_count(text: str) -> int:
    """Read an option that is a whole number of at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)

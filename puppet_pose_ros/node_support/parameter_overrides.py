"""The parameter values on a node's command line.

rcl's own result is unreliable in three ways: of a repeated key it keeps one value silently, a
later value loses to an earlier one of another type, and `-p` loses to a node's section in a file.
"""

import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import yaml
from rclpy.node import Node

from puppet_pose.errors import InputError
from puppet_pose_ros.parameter_files import (
    ParameterFileError,
    matches_node_name,
    read_parameters,
    read_sections,
)


def read_overrides(node: Node) -> dict[str, object]:
    """Return the node's initial parameter values. The last source on the command line wins."""
    node_name = node.get_fully_qualified_name()
    # rclpy has no public way to read these without declaring them.
    overrides = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    for option, argument in _iterate_ros_options():
        if option == "--params-file":
            try:
                overrides |= read_parameters(Path(argument), node_name)
            except ParameterFileError as error:
                raise InputError(str(error)) from error
        elif option in ("-p", "--param"):
            target, _, text = argument.partition(":=")
            pattern, _, name = target.rpartition(":")
            if matches_node_name(pattern or "/**", node_name):
                overrides[name] = yaml.load(text, yaml.BaseLoader)
    return overrides


def check_parameter_files() -> None:
    """Raise `InputError` for a malformed file on the command line, before `rclpy.init`."""
    for option, argument in _iterate_ros_options():
        if option == "--params-file":
            try:
                read_sections(Path(argument))
            except ParameterFileError as error:
                raise InputError(str(error)) from error


def _iterate_ros_options() -> Iterator[tuple[str, str]]:
    """Yield each argument between `--ros-args` and `--`, with the argument that follows it."""
    is_ros_argument = False
    for option, argument in pairwise(sys.argv):
        if option in ("--ros-args", "--"):
            is_ros_argument = option == "--ros-args"
        elif is_ros_argument:
            yield option, argument

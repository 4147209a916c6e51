"""Declares a group of `Settings` as ROS parameters, and refuses names that would be ignored."""

import contextlib
import difflib
import importlib
import pkgutil
from collections.abc import Callable, Sequence

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from puppet_pose.errors import InputError
from puppet_pose.settings import Setting, Settings
from puppet_pose_ros.node_support.parameter_overrides import read_overrides

MIN_MISSPELLING_SIMILARITY = 0.8


class ParameterBinding[Group: Settings]:
    """Declares a parameter for each setting of `group`, and keeps `current` up to date.

    `only` restricts the settings, and `prefix` precedes their names. `validate` may refuse a
    change with `InputError`. `on_change` is called once every binding of the node has accepted
    the change, so it must not fail. An invalid initial value raises `InputError`.
    """

    def __init__(
        self,
        node: Node,
        group: type[Group],
        on_change: Callable[[Group], None] | None = None,
        *,
        validate: Callable[[Group], None] | None = None,
        only: Sequence[str] = (),
        prefix: str = "",
    ) -> None:
        self._on_change, self._validate, self._prefix = on_change, validate, prefix
        declarations = group.get_declarations()
        self._setting_names = {prefix + name: name for name in only or declarations}
        self.current = group()
        self.current = self._apply_values(read_overrides(node))
        for parameter_name, name in self._setting_names.items():
            descriptor = _make_descriptor(declarations[name])
            value = getattr(self.current, name)
            node.declare_parameter(parameter_name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._validate_change)
        node.add_post_set_parameters_callback(self._commit_change)

    def _apply_values(self, values: dict[str, object]) -> Group:
        names = self._setting_names
        changes = {names[name]: value for name, value in values.items() if name in names}
        try:
            for name, value in changes.items():
                if isinstance(value, list | dict):
                    raise InputError(f"{name} must have one value, not {value!r}")
            return self.current.apply_changes(changes)
        except InputError as error:
            raise InputError(f"{self._prefix}{error}") from error

    def _validate_change(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            changed = self._apply_values({each.name: each.value for each in parameters})
            if self._validate and changed != self.current:
                self._validate(changed)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _commit_change(self, parameters: Sequence[Parameter]) -> None:
        changed = self._apply_values({each.name: each.value for each in parameters})
        if changed != self.current:
            self.current = changed
            if self._on_change:
                self._on_change(changed)


def declare_list_parameter(node: Node, name: str, description: str) -> list[str]:
    """Declare a read-only list of names, given as a list or as comma-separated text."""
    items = _parse_list(read_overrides(node).get(name, []))
    if len(set(items)) < len(items):
        raise InputError(f"{name} must not repeat an item, but is {items}")
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    node.declare_parameter(name, items, descriptor, ignore_override=True)
    return items


def check_parameter_names(node: Node) -> None:
    """Raise `InputError` for a given name that is a nested or misspelt parameter of the node.

    Other unknown names pass, because a `/**` section is shared with other nodes.
    """
    declared, overrides = list(node.get_parameters_by_prefix("")), read_overrides(node)
    list_items = {item for value in overrides.values() for item in _parse_list(value)}
    foreign_groups = (list_items - {name.partition(".")[0] for name in declared}) | {
        "qos_overrides"
    }
    for name in sorted(overrides.keys() - declared):
        if "." in name and name.partition(".")[0] in foreign_groups:
            continue
        for spelling in (name.lower(), name.lower().rpartition(".")[2]):
            matches = difflib.get_close_matches(spelling, declared, 1, MIN_MISSPELLING_SIMILARITY)
            if matches and name not in _list_package_parameters():
                cause = "is nested in a group" if "." in name else "is unknown"
                raise InputError(
                    f"the parameter {name!r} {cause}; the nearest is {matches[0]!r}. If it is "
                    "for another node, move it to that node's section of the parameter file"
                )


def _parse_list(value: object) -> list[str]:
    items = value if isinstance(value, list) else str(value).strip("[] ").split(",")
    return [text for item in items if (text := str(item).strip())]


def _list_package_parameters() -> set[str]:
    """Return the settings of every node in this package."""
    nodes = importlib.import_module("puppet_pose_ros.nodes")
    for module in pkgutil.iter_modules(nodes.__path__, f"{nodes.__name__}."):
        with contextlib.suppress(ImportError):  # Its optional message package is not installed.
            importlib.import_module(module.name)
    return {name for group in Settings.__subclasses__() for name in group.get_declarations()}


def _make_descriptor(setting: Setting) -> ParameterDescriptor:
    # Dynamic typing accepts 2 for 2.0. The setting checks the type.
    descriptor = ParameterDescriptor(
        description=setting.description, read_only=not setting.live, dynamic_typing=True
    )
    if setting.choices:
        descriptor.additional_constraints = f"One of: {', '.join(setting.choices)}"
    if setting.limits and isinstance(setting.default, int):
        low, high = map(int, setting.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    elif setting.limits:
        start, end = map(float, setting.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=start, to_value=end)]
    return descriptor

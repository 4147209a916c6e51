"""Reads ROS parameter files strictly. rcl accepts a repeated key and keeps one of its values.

Launch files import this module under the system's Python, so it must not import `puppet_pose`.
"""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

MAX_FILE_BYTES = 1_000_000
MAX_ENTRY_COUNT = 100_000
"""Keys and list items in a file, after the expansion of YAML aliases."""

_PARAMETERS_KEY = "ros__parameters"

type ParameterValues = dict[str, str | list[str]]
"""Values as text, because YAML 1.1 would read 010 as eight. Nested names are joined by dots."""


class ParameterFileError(ValueError):
    """The message names the file and the cause."""


def read_sections(path: Path) -> dict[str, ParameterValues]:
    """Return a file's parameters by node pattern, such as `/**` or `/left/tracker_node`."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES} bytes")
        return _parse_sections(yaml.compose(content, yaml.BaseLoader))
    except OSError as error:
        raise ParameterFileError(f"cannot read parameter file {path}: {error.strerror}") from error
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise ParameterFileError(f"parameter file {path}: {' '.join(str(error).split())}") from None


def read_parameters(path: Path, node_name: str) -> ParameterValues:
    """Return a file's parameters for the node with this fully qualified name.

    A section without wildcards takes precedence, wherever it is in the file.
    """
    sections = read_sections(path)
    patterns = [pattern for pattern in sections if matches_node_name(pattern, node_name)]
    if all(pattern.endswith("*") for pattern in patterns):
        base_name = node_name.rpartition("/")[2]
        for pattern in sections.keys() - patterns:
            name = pattern.removeprefix("/**").removeprefix("/").lower()
            if difflib.get_close_matches(name, [base_name], cutoff=0.9):
                raise ParameterFileError(
                    f"parameter file {path}: section {pattern!r} does not match the node "
                    f"{node_name!r}. Name the section '/**/{base_name}' or {node_name!r}"
                )
    patterns.sort(key=lambda pattern: (not pattern.endswith("*"), -pattern.count("*")))
    return {name: value for pattern in patterns for name, value in sections[pattern].items()}


def matches_node_name(pattern: str, node_name: str) -> bool:
    """Return whether a section applies: `*` is one token of the name, and `**` any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    tokens = pattern.strip("/").split("/")
    expression = "".join(wildcards.get(token, f"/{re.escape(token)}") for token in tokens)
    return re.fullmatch(expression, node_name) is not None


def _parse_sections(root: yaml.Node | None) -> dict[str, ParameterValues]:
    sections: dict[str, ParameterValues] = {}
    entry_count = 0
    for keys, node in _iterate_leaves(root, ()) if isinstance(root, yaml.MappingNode) else ():
        line = f"line {node.start_mark.line + 1}"
        if _PARAMETERS_KEY not in keys[1:-1]:
            raise ValueError(
                f"{keys[-1]!r} on {line} must be under a node's name, such as '/**:', "
                f"and then under '{_PARAMETERS_KEY}:'"
            )
        index = keys.index(_PARAMETERS_KEY)
        pattern = "/" + "/".join(key.strip("/") for key in keys[:index])
        section, name = sections.setdefault(pattern, {}), ".".join(keys[index + 1 :])
        if name in section:
            raise ValueError(f"{name} is given twice in section {pattern!r}, again on {line}")
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(
            isinstance(item, yaml.ScalarNode) and (item.value or item.style) for item in items
        ):
            raise ValueError(f"{name} on {line} must have one value or a flat list of values")
        if (entry_count := entry_count + 1 + len(items)) > MAX_ENTRY_COUNT:
            raise ValueError(f"it has more than {MAX_ENTRY_COUNT} entries")
        is_list = isinstance(node, yaml.SequenceNode)
        section[name] = [item.value for item in items] if is_list else node.value
    if not sections:
        raise ValueError(f"it has no parameters under '/**:' and '{_PARAMETERS_KEY}:'")
    return sections


def _iterate_leaves(
    node: yaml.Node, keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], yaml.Node]]:
    """Yield each value that is not a mapping of values, with the keys that lead to it."""
    if isinstance(node, yaml.MappingNode) and (node.value or not keys):
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ValueError(f"the key on line {key.start_mark.line + 1} is not a name")
            yield from _iterate_leaves(value, (*keys, key.value))
    else:
        yield keys, node

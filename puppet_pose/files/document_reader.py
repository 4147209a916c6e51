"""Small YAML, JSON and XML files that people type or that calibration tools write."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from puppet_pose.errors import InputError

MAX_FILE_SIZE = 1_000_000
MAX_NODE_COUNT = 100_000
"""Values in a YAML file, counting each alias as a copy of its anchor."""


@contextmanager
def open_text(path: Path) -> Iterator[str]:
    """Yield a file's text, and put the file's name on every error about it."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_FILE_SIZE + 1)
        if len(content) > MAX_FILE_SIZE:
            raise InputError(f"it exceeds the limit of {MAX_FILE_SIZE} bytes")
        text = content.decode(json.detect_encoding(content))
        if not text.strip():
            raise InputError("it is empty")
        # Text that is copied from a web page has no-break spaces.
        yield re.sub("\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}: not valid YAML{line}: {error.problem}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: not valid JSON at line {error.lineno}: {error.msg}") from error
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not valid XML: {error}") from error
    except (UnicodeError, yaml.YAMLError) as error:
        raise InputError(f"{path}: it is not text in UTF-8 or UTF-16") from error
    except RecursionError as error:
        raise InputError(f"{path}: its values are nested too deeply") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def parse_document(text: str, suffix: str) -> Any:
    """Return the content of a file with that suffix. YAML's and XML's scalars stay strings."""
    if suffix.lower() == ".json":
        return json.loads(text, object_pairs_hook=create_unique_dict)
    if suffix.lower() == ".xml":
        return _convert_element(ElementTree.fromstring(text))
    # OpenCV starts its files with a directive that is not valid YAML.
    text = re.sub(r"\A%YAML[: ]1\.\d", "", text)
    # `ros2 topic echo` ends each message with a separator, which starts an empty document.
    documents = [document for document in yaml.load_all(text, _Loader) if document != ""]
    if len(documents) > 1:
        raise InputError(f"it holds {len(documents)} YAML documents, but one is expected")
    return documents[0] if documents else None


def create_unique_dict(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """Return `pairs` as a dictionary, or raise `InputError` if a name is repeated."""
    values: dict[str, Any] = {}
    for name, value in pairs:
        if str(name) in values:
            raise InputError(f"{name} is given twice")
        values[str(name)] = value
    return values


def _convert_element(element: ElementTree.Element) -> Any:
    if not len(element):
        return (element.text or "").strip().strip('"')
    if all(child.tag == "_" for child in element):  # OpenCV's sequences.
        return list(map(_convert_element, element))
    return create_unique_dict((child.tag, _convert_element(child)) for child in element)


class _Loader(yaml.BaseLoader):
    """Leaves every scalar a string, since YAML 1.1 would read 010 as eight and 1:30 as ninety."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._node_count = 0
        self._expanded_sizes: dict[int, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        is_alias, start_count = self.check_event(yaml.AliasEvent), self._node_count
        node = super().compose_node(parent, index)
        if is_alias:
            # An anchor that is not finished yet contains its own alias, and has no finite size.
            self._node_count += self._expanded_sizes.get(id(node), MAX_NODE_COUNT)
        else:
            # A long string counts as many values, since messages and lists repeat it.
            self._node_count += (
                1 + len(node.value) // 100 if isinstance(node, yaml.ScalarNode) else 1
            )
            self._expanded_sizes[id(node)] = self._node_count - start_count
        if self._node_count > MAX_NODE_COUNT:
            raise InputError(f"with its aliases expanded, it exceeds {MAX_NODE_COUNT} values")
        return node

    def construct_scalar(self, node: Any) -> Any:
        return None if node.style is None and node.value in ("~", "null") else node.value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        return create_unique_dict(self.construct_pairs(node, deep=True))

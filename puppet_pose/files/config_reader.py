"""Settings files in YAML or JSON."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from puppet_pose.config import Config
from puppet_pose.errors import InputError
from puppet_pose.files.document_reader import create_unique_dict, open_text, parse_document
from puppet_pose.input_settings import InputSettings
from puppet_pose.interaction.gestures import GestureSettings
from puppet_pose.settings import Settings, resolve_name


@dataclass(frozen=True)
class RunSettings:
    """Every group of settings that a command accepts. The groups share one namespace."""

    config: Config = field(default_factory=Config)
    inputs: InputSettings = field(default_factory=InputSettings)
    gestures: GestureSettings = field(default_factory=GestureSettings)

    def apply_changes(self, changes: Mapping[str, object]) -> Self:
        """Return a copy in which each named setting has changed in its own group."""
        groups: dict[str, Settings] = vars(self)
        names = [name for group in groups.values() for name in group.get_declarations()]
        values = create_unique_dict(
            (resolve_name(name, names, what="setting"), value) for name, value in changes.items()
        )
        changed_groups: dict[str, Any] = {
            key: group.apply_changes({name: values[name] for name in values if name in vars(group)})
            for key, group in groups.items()
        }
        return dataclasses.replace(self, **changed_groups)


def read_settings(path: Path) -> RunSettings:
    """Return the default settings, changed by a file of `name: value`."""
    with open_text(path) as text:
        document = parse_document(text, path.suffix)
        if document is None:
            return RunSettings()
        if not isinstance(document, dict):
            raise InputError("it must hold settings by name, such as `max_people: 2`")
        for name, value in document.items():
            if isinstance(value, dict | list):
                raise InputError(f"{name} must have one value; settings are not nested")
        return RunSettings().apply_changes(document)

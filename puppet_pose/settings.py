"""How a setting is declared once, with its meaning and range, and validated."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from puppet_pose.errors import InputError

Value = TypeVar("Value", bool, int, float, str)

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_TYPE_DESCRIPTIONS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Setting:
    """One setting. Its type is the type of its default."""

    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = True
    """Whether it may change while a tracker or node runs."""

    def parse(self, name: str, raw_value: object) -> Any:
        """Return `raw_value` as this setting's type. Strings are parsed in any case and spacing."""
        value_type = type(self.default)
        text = str(raw_value).strip()
        if value_type is int:
            text = text.removesuffix(".0")
        value: Any
        try:
            value = _BOOLEANS[text.lower()] if value_type is bool else value_type(text)
        except (KeyError, ValueError):
            value = None
        if value is None or raw_value is None:
            raise InputError(f"{name} must be {_TYPE_DESCRIPTIONS[value_type]}, not {raw_value!r}")
        if self.choices:
            value = text.lower()
            if value not in self.choices:
                raise InputError(
                    f"{name} must be one of {', '.join(self.choices)}, not {raw_value!r}"
                )
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            minimum, maximum = self.limits
            raise InputError(f"{name} must be from {minimum:g} to {maximum:g}, not {raw_value!r}")
        return value


def declare_setting[Value: (bool, int, float, str)](
    default: Value,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = True,
) -> Value:
    """Declare a field of a `Settings` dataclass."""
    declaration = Setting(default, description, limits, choices, live)
    return dataclasses.field(default=default, metadata={"setting": declaration})


def resolve_name(raw_name: object, valid_names: Iterable[str], *, what: str) -> str:
    """Return the valid name that was typed in any case or spacing, or raise with the nearest."""
    name = str(raw_name).strip().lower().replace("-", "_").replace(" ", "_")
    names = list(valid_names)
    if name not in names:
        nearest = difflib.get_close_matches(name, names, n=1, cutoff=0)[0]
        raise InputError(f"unknown {what} {raw_name!r}; the nearest is {nearest!r}")
    return name


@dataclass(frozen=True)
class Settings:
    """The base of frozen dataclasses whose every field comes from `declare_setting`."""

    def __post_init__(self) -> None:
        for name, declaration in self.get_declarations().items():
            object.__setattr__(self, name, declaration.parse(name, getattr(self, name)))

    @classmethod
    def get_declarations(cls) -> dict[str, Setting]:
        """Return every setting by name."""
        return {field.name: field.metadata["setting"] for field in dataclasses.fields(cls)}

    def apply_changes(self, changes: Mapping[str, object]) -> Self:
        """Return a copy with these settings changed; names and values may be unparsed strings."""
        values: dict[str, Any] = {}
        for raw_name, value in changes.items():
            name = resolve_name(raw_name, self.get_declarations(), what="setting")
            if name in values:
                raise InputError(f"setting {name!r} is given twice")
            values[name] = value
        return dataclasses.replace(self, **values)

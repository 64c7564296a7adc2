"""Frozen settings whose defaults, descriptions and ranges stand once.

Node parameters, launch arguments and saved files are all derived from these classes.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, TypeVar, get_args, get_origin

from mrf_policy_ros.errors import InputError, unknown_name

T = TypeVar("T")
S = TypeVar("S", bound="Settings")

_FLAGS = {"true": True, "false": False, "1": True, "0": False}
_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclasses.dataclass(frozen=True)
class Rule:
    """What a setting means, and which values it takes. Bounds are inclusive."""

    description: str
    low: float | None = None
    high: float | None = None
    choices: tuple[Any, ...] = ()

    def admits(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return (self.low is None or value >= self.low) and (self.high is None or value <= self.high)

    def valid_values(self, kind: Any) -> str:
        """The valid values, in words."""
        if get_origin(kind) is tuple:
            return f"a list, each item {self.valid_values(get_args(kind)[0])}"
        if self.choices:
            return "one of " + ", ".join(map(str, self.choices))
        bounds = {"at least": self.low, "at most": self.high}
        limits = " and ".join(f"{word} {at:g}" for word, at in bounds.items() if at is not None)
        return f"{_NOUNS[kind]}, {limits}" if limits else _NOUNS[kind]


def setting(
    default: T,
    description: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: tuple[Any, ...] = (),
) -> T:
    """Declares a field of type bool, int, float, str, or `tuple[one of those, ...]`."""
    rule = Rule(description, low, high, choices)
    return dataclasses.field(default=default, metadata={"rule": rule})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of every settings class. Accepts values as users type them, then checks each by name."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, checked(field, getattr(self, field.name)))

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def from_mapping(cls: type[S], values: Mapping[str, Any]) -> S:
        """Settings from `values`, all of which must belong to this class."""
        for name in values:
            if name not in cls.names():
                raise unknown_name("setting", name, cls.names())
        return cls(**values)

    @classmethod
    def pick(cls: type[S], values: Mapping[str, Any]) -> S:
        """Settings from those of `values` that belong to this class."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    """`value` as the field's type, or an error that names the field and its valid values."""
    rule: Rule = field.metadata["rule"]
    try:
        return _convert(value, field.type, rule)
    except (TypeError, ValueError, OverflowError, KeyError):
        valid = rule.valid_values(field.type)
        raise InputError(f"{field.name} is {value!r}, but must be {valid}") from None


def _convert(value: Any, kind: Any, rule: Rule) -> Any:
    if get_origin(kind) is tuple:
        if isinstance(value, str):
            value = [item.strip() for item in value.strip("[]").split(",") if item.strip()]
        return tuple(_convert(item, get_args(kind)[0], rule) for item in value)
    converted = _scalar(value, kind)
    if not rule.admits(converted):
        raise ValueError(value)
    return converted


def _scalar(value: Any, kind: Any) -> Any:
    if kind is bool:
        return _FLAGS[str(value).strip().lower()]
    if value is None or isinstance(value, bool | list | dict):
        raise TypeError(value)
    if kind is str:
        return str(value)
    number = float(value)
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        raise ValueError(value)
    return int(value) if kind is int and str(value).isdigit() else kind(number)

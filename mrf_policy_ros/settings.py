"""Frozen settings whose defaults, descriptions and ranges stand once.

This is the one validator: of node parameters, launch arguments, and task, arm and hand files.
"""

import dataclasses
import math
import reprlib
from collections.abc import Collection, Mapping
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.storage.yaml_file import Blank

T = TypeVar("T")
S = TypeVar("S", bound="Settings")

_FLAGS = {"true": True, "false": False, "1": True, "0": False}
_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclasses.dataclass(frozen=True)
class Rule:
    """What a setting means, and the values that it or its items take. Only `above` is strict."""

    description: str = ""
    low: float | None = None
    high: float | None = None
    above: float | None = None
    choices: tuple[Any, ...] = ()

    def admits(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return (
            (self.low is None or value >= self.low)
            and (self.high is None or value <= self.high)
            and (self.above is None or value > self.above)
        )

    def valid_values(self, kind: Any) -> str:
        """The valid values, in words."""
        if kind is NoneType:
            return "null"
        if isinstance(kind, UnionType):
            return ", or ".join(map(self.valid_values, get_args(kind)))
        if get_origin(kind) is tuple:
            items = get_args(kind)
            count = "" if items[-1] is Ellipsis else f" of {len(items)}"
            return f"a list{count}, each item {self.valid_values(items[0])}"
        if _is_section(kind):
            return f"entries such as '{'name' if get_origin(kind) else kind.names()[0]}: ...'"
        if self.choices:
            return "one of " + ", ".join(map(str, self.choices))
        bounds = {"above": self.above, "at least": self.low, "at most": self.high}
        limits = " and ".join(f"{word} {at:g}" for word, at in bounds.items() if at is not None)
        return f"{_NOUNS[kind]}, {limits}" if limits else _NOUNS[kind]


def setting(default: T, description: str, **bounds: Any) -> T:
    """Declares a field. `bounds` are those of `Rule`.

    Its type is bool, int, float, str or, in a file, another Settings; or a tuple, a
    `dict[str, ...]` or a union of those, such as `float | None`.
    """
    metadata = {"rule": Rule(description, **bounds)}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)  # type: ignore[return-value]
    return dataclasses.field(default=default, metadata=metadata)


def required(description: str, **bounds: Any) -> Any:
    """Declares a field that has no default, and may not be empty."""
    return dataclasses.field(kw_only=True, metadata={"rule": Rule(description, **bounds)})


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
    def from_mapping(cls: type[S], values: Any, what: str = "setting") -> S:
        """Settings from `values`, all of which must belong to this class. None is the default."""
        if not isinstance(values, Mapping):
            raise InputError(f"must hold entries such as '{cls.names()[0]}: ...'")
        check_names(values, what, cls.names())
        needed = [field.name for field in dataclasses.fields(cls) if _is_required(field)]
        for name in needed:
            if values.get(name) in (None, "", [], {}):
                raise InputError(f"'{name}' is missing; the required keys are {', '.join(needed)}")
        return cls(**{name: value for name, value in values.items() if value is not None})

    @classmethod
    def pick(cls: type[S], values: Mapping[str, Any]) -> S:
        """Settings from those of `values` that belong to this class."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    def as_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)


def check_names(entries: Mapping[str, Any], what: str, valid: Collection[str]) -> None:
    _check_decimal_commas(entries)
    for name in entries:
        if name not in valid:
            raise unknown_name(what, name, valid)


def checked(field: "dataclasses.Field[Any]", value: Any) -> Any:
    """`value` as the field's type, or an error that names the field and its valid values."""
    return converted(field.name, value, field.type, field.metadata["rule"])


def converted(name: str, value: Any, kind: Any, rule: Rule | None = None) -> Any:
    """`value` as the type `kind`, or an error that begins with `name`."""
    rule = rule or Rule()
    try:
        return _convert(name, value, kind, rule)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError, KeyError):
        given = "blank" if isinstance(value, Blank) else _BRIEF.repr(value)
        raise InputError(f"{name} is {given}, but must be {rule.valid_values(kind)}") from None


_BRIEF = reprlib.Repr()
_BRIEF.maxlevel, _BRIEF.maxlist, _BRIEF.maxtuple, _BRIEF.maxstring = 2, 10, 10, 80


def _convert(name: str, value: Any, kind: Any, rule: Rule) -> Any:
    if kind is Any or (value is None and NoneType in get_args(kind)):
        return value
    if isinstance(kind, UnionType):
        kinds = [each for each in get_args(kind) if each is not NoneType]
        if isinstance(value, Blank) and NoneType in get_args(kind) and all(map(_is_section, kinds)):
            return None
        has_entries = isinstance(value, Mapping | Settings)
        kind = next((each for each in kinds if _is_section(each) == has_entries), kinds[0])
    if _is_section(kind):
        return _section(name, value, kind, rule)
    if isinstance(value, Blank):
        raise ValueError(value)
    if get_origin(kind) is tuple:
        return _items(name, value, get_args(kind), rule)
    scalar = _scalar(value, kind)
    if not rule.admits(scalar):
        raise ValueError(value)
    return scalar


def _section(name: str, value: Any, kind: Any, rule: Rule) -> Any:
    if isinstance(value, Settings):
        return value
    if value is None or isinstance(value, Blank):  # as when its lines are commented out
        value = {}
    if not isinstance(value, Mapping):
        raise TypeError(value)
    try:
        if get_origin(kind) is not dict:
            return kind.from_mapping(value, "key")
        _check_decimal_commas(value)
        return {key: converted(key, item, get_args(kind)[1], rule) for key, item in value.items()}
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _items(name: str, value: Any, kinds: tuple[Any, ...], rule: Rule) -> tuple[Any, ...]:
    if isinstance(value, Mapping):
        raise TypeError(value)
    if isinstance(value, str):
        value = [item.strip() for item in value.strip("[]").split(",") if item.strip()]
    items = list(value)
    kinds = kinds[:1] * len(items) if kinds[-1] is Ellipsis else kinds
    return tuple(_convert(name, item, kind, rule) for item, kind in zip(items, kinds, strict=True))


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


def _check_decimal_commas(entries: Mapping[str, Any]) -> None:
    """YAML reads `{a: 3,14}` as the entries `a: 3` and `14:`."""
    for name, value in entries.items():
        if isinstance(value, Blank) and name.isdigit():
            raise InputError(f"there is a decimal comma before '{name}'; write a point")


def _is_section(kind: Any) -> bool:
    return get_origin(kind) is dict or dataclasses.is_dataclass(kind)


def _is_required(field: "dataclasses.Field[Any]") -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING

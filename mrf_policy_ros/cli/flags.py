"""Command-line flags from a settings class, so that each default and description stands once."""

import argparse
import dataclasses
import re
from pathlib import Path
from typing import Any, TypeVar

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.settings import Settings
from mrf_policy_ros.storage.archive import Saved

S = TypeVar("S", bound=Settings)

_PRECIOUS = (".bag", ".db3", ".mcap", ".zstd", ".yaml", ".csv", ".urdf", ".xacro")
_STARTS_A_NUMBER = re.compile(r"-\.?\d")
_NUMBERS = re.compile(r"[-+\d.eE,\s\[\]]*")


def add_flags(parser: argparse.ArgumentParser, title: str, kind: type[Settings]) -> None:
    """A flag for each field. The parser's positional arguments must extend `paths`."""
    # argparse would take a list such as -0.1,0,0 for a flag.
    parser._negative_number_matcher = _STARTS_A_NUMBER
    group = parser.add_argument_group(title)
    for field in dataclasses.fields(kind):
        rule = field.metadata["rule"]
        options: dict[str, Any] = {"help": rule.description, "choices": rule.choices or None}
        if field.type is bool:
            options = {"help": rule.description, "action": "store_true"}
        elif isinstance(field.default, tuple):
            options |= {"nargs": "+", "action": _Numbers, "metavar": "N"}
        elif field.default != "":
            options["help"] += f" (default: {field.default})"
        group.add_argument(f"--{field.name.replace('_', '-')}", default=field.default, **options)


def checked_destination(out: str) -> Path:
    """Of `--out`, which must not cost the user a recording or a description."""
    path = Path(out).expanduser()
    if path.is_dir():
        raise InputError(f"--out {out} is a folder, but must name a file such as model.npz")
    if path.exists() and path.suffix in _PRECIOUS:
        raise InputError(f"--out {out} would overwrite a recording; name a file such as model.npz")
    return path


def settings_from(arguments: argparse.Namespace, kind: type[S]) -> S:
    return kind.pick(vars(arguments))


class _Numbers(argparse.Action):
    """Numbers with commas or spaces between them. A path that follows goes back to `paths`."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        count = 1
        while count < len(values) and _NUMBERS.fullmatch(values[count]):
            count += 1
        numbers = re.findall(r"[^,\s\[\]]+", " ".join(values[:count]))
        setattr(namespace, self.dest, (*getattr(namespace, self.dest), *numbers))
        namespace.paths = [*(namespace.paths or []), *values[count:]]


def save_to(out: Path, result: Saved) -> None:
    try:
        result.save(out)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from error

"""The one error that users can correct."""

import difflib
from collections.abc import Iterable

__all__ = ["InputError"]


class InputError(ValueError):
    """Input that the user can correct. Commands print the message alone and exit with status 2."""


def unknown_name(what: str, name: str, valid: Iterable[str]) -> InputError:
    """An error that names a misspelt `name`, the likeliest correction and every valid one."""
    names = sorted(valid)
    guesses = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean '{guesses[0]}'?" if guesses else ""
    return InputError(f"unknown {what} '{name}'.{hint} Valid: {', '.join(names)}")

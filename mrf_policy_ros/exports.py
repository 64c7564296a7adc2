"""A package's public names, imported only when they are first used.

Launch files and file readers import small modules of large packages, and must not wait for numba.
"""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def on_demand(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """The package's `__getattr__`, given the module that defines each name.

    `module:attribute` exports that attribute under another name.
    """

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module, _, attribute = modules[name].partition(":")
        return getattr(importlib.import_module(f"{package}.{module}"), attribute or name)

    return find

"""Finds the files that robot descriptions name, with or without a sourced workspace."""

import os
from importlib.util import find_spec
from pathlib import Path

from mrf_policy_ros.errors import InputError


def locate(name: str, folder: Path) -> Path:
    """The absolute path of `name`: a path relative to `folder`, file:// or package://.

    A package is looked for among the installed ones, then in and above `folder`, then among
    Python's: pybullet_data holds several arms.
    """
    folder = folder.absolute()
    if not name.startswith("package://"):
        return folder / os.path.expanduser(name.removeprefix("file://"))
    package, _, inside = name.removeprefix("package://").partition("/")
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    around = [folder, *folder.resolve().parents]
    candidates = [
        *(Path(prefix, "share", package, inside) for prefix in prefixes),
        *(parent / package / inside for parent in around),
        # A checkout's folder need not bear its package's name.
        *(parent / inside for parent in around if _is_package(parent, package)),
        *(Path(each, inside).absolute() for each in _python_folders(package)),
    ]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise InputError(
        f"cannot find {name}: source the workspace that holds '{package}', or give the file's path"
    )


def _python_folders(package: str) -> list[str]:
    spec = find_spec(package) if package.isidentifier() else None
    return list(spec.submodule_search_locations or ()) if spec else []


def _is_package(folder: Path, name: str) -> bool:
    manifest = folder / "package.xml"
    return manifest.is_file() and f"<name>{name}</name>".encode() in manifest.read_bytes()

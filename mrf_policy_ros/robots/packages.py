"""Finds the files that robot descriptions name, with or without a sourced workspace."""

import os
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from mrf_policy_ros.errors import InputError

_INSTALLED_ELSEWHERE = re.compile(r".*/share/([^/]+/.+)")
_LEVELS_SEARCHED = 2  # above a package: its repository, and the folder of repositories


def locate(name: str, folder: Path) -> Path:
    """The absolute path of `name`: a path relative to `folder`, file:// or package://.

    A missing file under another computer's `share/PACKAGE/` is looked for in that package here.
    """
    folder, name = folder.absolute(), name.removeprefix("file://")
    if name.startswith("package://"):
        address = name.removeprefix("package://")
        if found := _in_package(address, folder):
            return found
        raise missing_package(name, address.partition("/")[0])
    path = folder / os.path.expanduser(name)
    if not os.path.exists(path) and (installed := _INSTALLED_ELSEWHERE.fullmatch(name)):
        return _in_package(installed[1], folder) or path
    return path


def package_folders(package: str, folder: Path) -> Iterator[Path]:
    """The folders that may be `package`, likeliest first.

    Those installed come first, then those in and above `folder`, then Python's (pybullet_data
    holds several arms), then the other checkouts of the workspace.
    """
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    around = [folder.absolute(), *folder.resolve().parents]
    yield from filter(os.path.isdir, (Path(prefix, "share", package) for prefix in prefixes))
    # A checkout's folder need not bear its package's name.
    yield from (parent for parent in around if _is_package(parent, package))
    yield from filter(os.path.isdir, (parent / package for parent in around))
    if spec := package.isidentifier() and find_spec(package):
        yield from (Path(each).absolute() for each in spec.submodule_search_locations or ())
    own = next((k for k, parent in enumerate(around) if (parent / "package.xml").exists()), 0)
    for parent in around[own : own + _LEVELS_SEARCHED + 1]:
        for pattern in ("*/package.xml", "*/*/package.xml") if parent != parent.parent else ():
            checkouts = sorted(manifest.parent for manifest in parent.glob(pattern))
            yield from (each for each in checkouts if _is_package(each, package))
        if parent.name == "src":
            break


def missing_package(name: str, package: str) -> InputError:
    return InputError(
        f"cannot find {name}: source the workspace that holds '{package}', or put that package "
        "beside this one"
    )


def _in_package(address: str, folder: Path) -> Path | None:
    package, _, inside = address.partition("/")
    candidates = (each / inside.lstrip("/") for each in package_folders(package, folder))
    return next(filter(os.path.isfile, candidates), None)


def _is_package(folder: Path, name: str) -> bool:
    try:
        manifest = (folder / "package.xml").read_bytes()
    except OSError:
        return False
    return bool(re.search(rb"<name>\s*%b\s*</name>" % re.escape(name.encode()), manifest))

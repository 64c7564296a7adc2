"""The built-in mechanisms: each is a task file and a URDF, like a user's own."""

import os
from pathlib import Path

from mrf_policy_ros.errors import unknown_name

_FOLDER = Path(__file__).parent / "data"
BUILT_IN = tuple(sorted(path.stem for path in _FOLDER.glob("*.yaml")))


def task_path(name: str | os.PathLike[str]) -> Path:
    """The task file that a built-in name or a path stands for."""
    if name in BUILT_IN:
        return _FOLDER / f"{name}.yaml"
    path = Path(name).expanduser().absolute()
    if not path.suffix and not path.exists():
        raise unknown_name("task, neither a file nor built in:", os.fspath(name), BUILT_IN)
    return path

"""Writes that survive a crash or a full disk, and folders that one process owns."""

import fcntl
import os
import time
import uuid
from pathlib import Path
from typing import IO

from mrf_policy_ros.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    """Leaves `path` with either its old content or all of the new, whatever happens."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def new_run_path(task: str) -> Path:
    """A folder under `runs/` that no other run has chosen."""
    return Path("runs") / f"{task}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"


def claim_folder(folder: Path) -> IO[bytes]:
    """Makes `folder` this process's own, until the returned lock is closed or the process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".lock").open("ab")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise InputError(f"another run is writing to {folder}; choose another folder") from None
    for abandoned in folder.rglob(f".*.{'[0-9a-f]' * 32}.part"):
        # A folder with a lock of its own may have another owner, who is writing there now.
        if abandoned.parent == folder or not (abandoned.parent / ".lock").exists():
            abandoned.unlink(missing_ok=True)
    return lock

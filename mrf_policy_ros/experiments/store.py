"""An experiment's folder: the settings it was started with, and a file for each finished trial."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.protocol import Trial
from mrf_policy_ros.storage.files import write_atomically


class TrialStore:
    def __init__(self, folder: Path, identity: Mapping[str, Any]) -> None:
        """Starts a run in `folder`, or resumes the one there if it has the same `identity`."""
        self._trials = folder / "trials"
        record = folder / "experiment.json"
        if record.exists():
            _require_same(record, json.loads(to_json(identity)))
        elif self._trials.exists() or (folder / "results.json").exists():
            raise InputError(
                f"{folder} holds results but no {record.name} to say how they were made; "
                "choose another folder"
            )
        else:
            write_atomically(record, to_json(identity, indent=2))

    def finished(self, seeds: Iterable[int]) -> dict[int, Trial]:
        """The saved trials among `seeds`. One whose file is damaged is left to run again."""
        found = {seed: _read_object(self._path(seed)) for seed in seeds}
        return {seed: trial for seed, trial in found.items() if trial is not None}

    def save(self, seed: int, content: bytes) -> None:
        write_atomically(self._path(seed), content)

    def _path(self, seed: int) -> Path:
        return self._trials / f"seed-{seed}.json"


def to_json(value: Any, indent: int | None = None) -> bytes:
    """Strict JSON, with numpy's arrays and numbers as Python's."""
    text = json.dumps(value, indent=indent, allow_nan=False, default=lambda array: array.tolist())
    return f"{text}\n".encode()


def _read_object(path: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return content if isinstance(content, dict) else None


def _require_same(record: Path, asked: Mapping[str, Any]) -> None:
    saved = _read_object(record)
    if saved is None:
        raise InputError(f"{record} is damaged, so this run cannot resume; choose another folder")
    changed = [name for name in {**asked, **saved} if saved.get(name) != asked.get(name)]
    if "experiment" in changed:
        changed = ["experiment"]
    if changed:
        differences = "; ".join(
            f"{name} was {saved.get(name, 'unset')} and is now {asked.get(name, 'unset')}"
            for name in changed
        )
        raise InputError(
            f"{record.parent} holds a run with other settings: {differences}. "
            "Repeat its settings to resume it, or choose another folder"
        )

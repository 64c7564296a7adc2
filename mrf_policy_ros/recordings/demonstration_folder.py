"""The demonstrations that an apprentice has been shown, from which it resumes."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.files import claim_folder, write_atomically
from mrf_policy_ros.manipulation.demonstration import Demonstration, Rejection
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.policies.archive import Archive

KIND = "grasp_demonstration"
MAX_DEMONSTRATIONS = 10_000

Entry = Path | Demonstration


class DemonstrationFolder:
    """Owns `path` until closed. A file for each demonstration, named by its number and content.

    What a full disk refuses stays in memory, and is written by a later `save`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = claim_folder(path)
        files = sorted(path.glob("[0-9]" * 6 + "_*.npz"))
        self._entries: dict[str, Entry] = {file.stem[7:]: file for file in files}
        self._last_number = int(files[-1].stem[:6]) if files else 0

    def __len__(self) -> int:
        return len(self._entries)

    def keys(self) -> list[str]:
        """Changes whenever the demonstrations do."""
        return list(self._entries)

    def add(self, demonstration: Demonstration) -> str | None:
        """Returns a key for `remove`, or None if this grasp on this cloud is here already."""
        digest = hashlib.sha256(np.ascontiguousarray(demonstration.points).data)
        digest.update(np.append(demonstration.grasp.position, demonstration.grasp.orientation).data)
        key = digest.hexdigest()[:16]
        if key in self._entries:
            return None
        if len(self) >= MAX_DEMONSTRATIONS:
            raise InputError(f"{self.path} holds {len(self)} demonstrations, which is the limit")
        self._entries[key] = demonstration
        return key

    def save(self) -> None:
        """Writes what is only in memory. Raises OSError if it cannot."""
        for key, entry in self._entries.items():
            if isinstance(entry, Demonstration):
                file = self.path / f"{self._last_number + 1:06d}_{key}.npz"
                write_atomically(file, _to_archive(entry).to_bytes())
                self._entries[key] = file
                self._last_number += 1

    def remove(self, key: str) -> None:
        if isinstance(entry := self._entries.get(key), Path):
            entry.unlink(missing_ok=True)
        self._entries.pop(key, None)

    def clear(self) -> None:
        for key in list(self._entries):
            self.remove(key)

    def read(self) -> Iterator[Demonstration | Rejection]:
        """Those that are here now, oldest first and one at a time. Another thread may iterate."""
        return _read(list(self._entries.values()))

    def close(self) -> None:
        self._lock.close()


def read_demonstration(file: Path) -> Demonstration:
    archive = Archive.read(file)
    try:
        if archive.kind != KIND:
            raise ValueError(f"it holds a {archive.kind}")
        return Demonstration(
            str(archive.meta["name"]),
            archive.array("points", None, 3, dtype=archive.arrays["points"].dtype),
            Pose(archive.array("position", 3), archive.array("orientation", 4)),
            to_fixed=archive.array("to_fixed", 4, 4),
            source=str(archive.meta["source"]),
        )
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file} is not a demonstration ({error})") from error


def _read(entries: list[Entry]) -> Iterator[Demonstration | Rejection]:
    points: Floats = np.empty((0, 3))
    for entry in entries:
        try:
            found = read_demonstration(entry) if isinstance(entry, Path) else entry
        except InputError as error:
            yield Rejection("a saved demonstration", str(error))
            continue
        # Teaching knows grasps on one cloud by the array that they share.
        points = points if np.array_equal(points, found.points) else found.points
        yield replace(found, points=points)


def _to_archive(demonstration: Demonstration) -> Archive:
    arrays = {
        "points": demonstration.points,
        "position": demonstration.grasp.position,
        "orientation": demonstration.grasp.orientation,
        "to_fixed": np.eye(4) if demonstration.to_fixed is None else demonstration.to_fixed,
    }
    return Archive(KIND, {"name": demonstration.name, "source": demonstration.source}, arrays)

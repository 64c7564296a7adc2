"""The demonstrations that an apprentice has been shown, from which it resumes."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration, Rejection
from mrf_policy_ros.perception.colors import Colors, checked_colors
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.storage.files import claim_folder, write_atomically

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
        points = demonstration.points
        digest = hashlib.sha256(points[np.isfinite(points).all(axis=-1)].data)
        digest.update(np.append(demonstration.grasp.position, demonstration.grasp.orientation).data)
        digest.update(b"negative" * demonstration.negative)
        digest.update(_rows(demonstration.carry).tobytes())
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
        """Moves the files to a new folder beside this one. Raises OSError if it cannot."""
        self.save()
        if not self._entries:
            return
        names = (f"{self.path.name}_cleared_{number}" for number in itertools.count(1))
        aside = next(each for each in map(self.path.with_name, names) if not each.exists())
        aside.mkdir()
        for key, file in list(self._entries.items()):
            if isinstance(file, Path) and file.exists():
                file.rename(aside / file.name)
            del self._entries[key]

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
        points, colors = _cloud_in(archive)
        carry = archive.array("carry", None, 7) if "carry" in archive.arrays else ()
        return Demonstration(
            str(archive.meta["name"]),
            points,
            Pose(archive.array("position", 3), archive.array("orientation", 4)),
            archive.array("viewpoint", 3) if "viewpoint" in archive.arrays else None,
            to_fixed=archive.array("to_fixed", 4, 4),
            source=str(archive.meta["source"]),
            colors=colors,
            negative=bool(archive.meta.get("negative")),
            carry=[Pose(row[:3], row[3:]) for row in carry],
        )
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{file} is not a demonstration ({error})") from error


def _cloud_in(archive: Archive) -> tuple[Floats, Colors | None]:
    """`points` holds the readings alone. Of an ordered cloud, `is_read` says where they go."""
    points = archive.array("points", None, 3, dtype=archive.arrays["points"].dtype)
    if "is_read" in archive.arrays:
        readings, is_read = points, archive.array("is_read", None, None, dtype=bool)
        points = np.full((*is_read.shape, 3), np.nan, readings.dtype)
        points[is_read] = readings
    colors = archive.arrays.get("colors")
    return points, None if colors is None else checked_colors(colors, points)


def _read(entries: list[Entry]) -> Iterator[Demonstration | Rejection]:
    last = None
    for entry in entries:
        try:
            found = read_demonstration(entry) if isinstance(entry, Path) else entry
        except InputError as error:
            yield Rejection("a saved demonstration", str(error))
            continue
        # Teaching knows grasps on one cloud by the array that they share.
        if last is not None and _have_one_cloud(last, found):
            found = replace(found, points=last.points, colors=last.colors)
        yield (last := found)


def _have_one_cloud(one: Demonstration, other: Demonstration) -> bool:
    colors: list[Any] = [one.colors, other.colors]
    return np.array_equal(one.points, other.points, equal_nan=True) and np.array_equal(*colors)


def _rows(poses: Sequence[Pose]) -> Floats:
    return np.array([[*pose.position, *pose.orientation] for pose in poses], float)


def _to_archive(demonstration: Demonstration) -> Archive:
    is_read = np.isfinite(demonstration.points).all(axis=-1)
    arrays: dict[str, Any] = {
        "points": demonstration.points[is_read],
        "position": demonstration.grasp.position,
        "orientation": demonstration.grasp.orientation,
        "to_fixed": np.eye(4) if demonstration.to_fixed is None else demonstration.to_fixed,
    }
    if is_read.ndim == 2:
        arrays["is_read"] = is_read
    if (colors := demonstration.colors) is not None:
        arrays["colors"] = colors if is_read.ndim == 2 else colors[is_read]
    if demonstration.viewpoint is not None:
        arrays["viewpoint"] = np.asarray(demonstration.viewpoint, float)
    if len(demonstration.carry):
        arrays["carry"] = _rows(demonstration.carry)
    meta = {name: getattr(demonstration, name) for name in ("name", "source", "negative")}
    return Archive(KIND, meta, arrays)

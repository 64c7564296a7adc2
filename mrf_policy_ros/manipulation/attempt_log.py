"""A run's grasp attempts: a row for each in attempts.csv, and the newest as files to replay."""

import csv
import io
import os
from collections import deque
from pathlib import Path

from mrf_policy_ros.manipulation.attempts import Attempt, GraspResult
from mrf_policy_ros.storage.files import claim_folder

KEPT = 200
"""The newest attempts that a run's folder holds, at under 1 MB each."""


class AttemptLog:
    """Owns `folder` until closed. The table outlives the files, so it is only ever appended to.

    `count` is the number of the latest attempt, of this run or of an earlier one in the folder.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, claim_folder(folder)
        self._table = folder / "attempts.csv"
        self._unsaved_rows: list[dict[str, object]] = []
        self._unsaved: deque[tuple[int, Attempt]] = deque(maxlen=KEPT)
        text = self._table.read_text("utf-8-sig", "replace") if self._table.is_file() else ""
        header, *rows = [*filter(any, csv.reader(io.StringIO(text)))] or [[]]
        self._header = header
        # A spreadsheet may have sorted or deleted rows, and a crash may have lost the last one.
        column = header.index("episode") if "episode" in header else 0
        numbers = [cell for row in rows for cell in row[column : column + 1]]
        numbers += [file.stem.removeprefix("attempt_") for file in attempt_files(folder)]
        self.count = max([len(rows), *(int(each) for each in numbers if each.isdecimal())])

    def add(self, result: GraspResult, attempt: Attempt | None, **columns: object) -> None:
        """Raises OSError if it cannot be written; the next `add` or `close` then tries again."""
        self.count += 1
        flags = {"attempted": int(result.attempted), "lifted": int(result.lifted)}
        name = {"object": _as_text(columns.pop("object"))} if "object" in columns else {}
        row = {"episode": self.count, **name, **flags, **columns, "note": result.note}
        self._unsaved_rows.append(row)
        if attempt:
            self._unsaved.append((self.count, attempt))
        self._save()

    def close(self) -> None:
        with self._lock:
            self._save()

    def _save(self) -> None:
        while self._unsaved_rows:
            self._append(self._unsaved_rows[0])
            del self._unsaved_rows[0]
        while self._unsaved:
            number, attempt = self._unsaved[0]
            attempt.save(self._file(number))
            self._file(number - KEPT).unlink(missing_ok=True)
            self._unsaved.popleft()

    def _append(self, row: dict[str, object]) -> None:
        """On a line of its own, even after a row that was cut short within its quotes."""
        with self._table.open("a+b") as file:
            file.seek(0)
            held, text = file.read(), io.StringIO()
            text.write('"' * (held.count(b'"') % 2))
            text.write("\n" if text.tell() or held[-1:] not in (b"", b"\n") else "")
            columns = self._header if set(row) <= set(self._header) else list(row)
            writer = csv.DictWriter(text, columns, lineterminator="\n")
            if not held.decode("utf-8-sig", "replace").strip():
                writer.writeheader()
            writer.writerow(row)
            file.write(text.getvalue().encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())

    def _file(self, number: int) -> Path:
        return self.folder / f"attempts/attempt_{number:06d}.npz"


def attempt_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("attempts/attempt_*.npz"))


def _as_text(name: object) -> str:
    """A spreadsheet would take a mesh's name for a formula."""
    return f"'{name}" if str(name).startswith(tuple("=+-@")) else str(name)

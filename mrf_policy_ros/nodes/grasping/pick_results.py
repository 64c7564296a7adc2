"""What the executor leaves in `out`: a table of its attempts."""

import csv
from pathlib import Path

from mrf_policy_ros.files import claim_folder
from mrf_policy_ros.manipulation.arm.picker import Outcome

_COLUMNS = ("episode", "attempted", "lifted", "note")


class PickResults:
    """A folder that already holds attempts is added to."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, claim_folder(folder)
        self._table = folder / "attempts.csv"
        self.count = len(self._table.read_bytes().splitlines()[1:]) if self._table.is_file() else 0

    def add(self, outcome: Outcome) -> None:
        self.count += 1
        row = self.count, int(outcome.attempted), int(outcome.lifted), outcome.note
        with self._table.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(
                [row] if file.tell() else [_COLUMNS, row]
            )

    def close(self) -> None:
        self._lock.close()

"""Reads a CSV log, as a script or a spreadsheet saves it."""

import csv
import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.control.log import Log
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError

_SEPARATORS = ",;\t| "
_MOST_NOTES = 50  # lines


def read_log(path: Path, task: Task) -> Log:
    """The caller puts the file's name before any error."""
    positions = [f"{joint}_position" for joint in task.joints]
    wanted = ["time", *positions, *(f"{joint}_effort" for joint in task.actuators)]
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        table = np.array(_table(text, wanted))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    except csv.Error as error:
        raise InputError(f"is not a CSV file: {error}") from error
    return Log(table[:, 0], table[:, 1 : 1 + len(positions)], table[:, 1 + len(positions) :])


def _table(text: str, wanted: Sequence[str]) -> list[list[float]]:
    if "\0" in text:
        raise InputError("is not text in UTF-8; save it as CSV in that encoding")
    lines = text.split("\n")
    # A title, or notes on the run, may stand above the names.
    candidates = itertools.product(range(min(len(lines), _MOST_NOTES)), _SEPARATORS)
    top, separator = max(
        candidates, key=lambda each: len({*_names(lines[each[0]], each[1], wanted)} & {*wanted})
    )
    names = _names(lines[top], separator, wanted)
    for name in wanted:
        if names.count(name) != 1:
            raise InputError(
                f"has {names.count(name) or 'no'} columns named '{name}'. It needs one each of: "
                f"{', '.join(wanted)}. It has: {', '.join(names)[:300]}"
            )
    columns, reader = [names.index(name) for name in wanted], _reader(lines[top + 1 :], separator)
    rows = ((top + 1 + reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    table = [_row(number, cells, names, columns) for number, cells in rows if any(cells)]
    if not table:
        raise InputError("has no rows of numbers under its names")
    return table


def _reader(lines: Sequence[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _names(line: str, separator: str, wanted: Sequence[str]) -> list[str]:
    """Those that differ from a wanted one only in case are spelt as it is."""
    spelling = {name.casefold(): name for name in wanted}
    header = line.removeprefix("#")  # as numpy.savetxt writes it
    names = [cell.strip() for cell in next(_reader([header], separator), [])]
    return [name if name in wanted else spelling.get(name.casefold(), name) for name in names]


def _row(number: int, cells: list[str], names: list[str], columns: list[int]) -> list[float]:
    if any(cells[len(names) :]):
        raise InputError(
            f"line {number} has {len(cells)} cells under {len(names)} names; with decimal commas, "
            "separate the cells by semicolons"
        )
    row = []
    for column in columns:
        cell = cells[column] if column < len(cells) else ""
        try:
            row.append(float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")))
        except ValueError:
            row.append(math.nan)
        if not math.isfinite(row[-1]):
            raise InputError(f"line {number} has '{cell}' for {names[column]}, and not a number")
    return row

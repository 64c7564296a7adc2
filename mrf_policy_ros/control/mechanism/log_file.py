"""Reads a CSV log, as a script or a spreadsheet saves it."""

import csv
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.mechanism.log import Log
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError

_SEPARATORS = ",;\t| "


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
    lines = [
        (number, line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(_SEPARATORS + '"') and not line.startswith("sep=")
    ]
    if len(lines) < 2:
        raise InputError(f"needs a row of names, and rows of numbers for: {', '.join(wanted)}")
    header = lines[0][1].removeprefix("#")  # as numpy.savetxt writes it
    separator = max(_SEPARATORS, key=lambda each: len({*_cells(header, each)} & {*wanted}))
    names = _cells(header, separator)
    for name in wanted:
        if names.count(name) != 1:
            raise InputError(
                f"has {names.count(name) or 'no'} columns named '{name}'. It needs one each of: "
                f"{', '.join(wanted)}. It has: {', '.join(names)[:300]}"
            )
    columns = [names.index(name) for name in wanted]
    return [_row(number, _cells(line, separator), names, columns) for number, line in lines[1:]]


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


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
            row.append(float(cell.replace(",", ".")))
        except ValueError:
            row.append(math.nan)
        if not math.isfinite(row[-1]):
            raise InputError(f"line {number} has '{cell}' for {names[column]}, and not a number")
    return row

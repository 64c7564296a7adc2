"""Reads a CSV log, as a script, a spreadsheet or PlotJuggler saves it."""

import csv
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.control.log import Log
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError

_SEPARATORS = ",;\t| "
_MOST_NOTES = 50  # lines

Spellings = Mapping[str, Sequence[str]]  # for each column that we need, patterns, the best first


def read_log(path: Path, task: Task, with_commands: bool = True) -> Log:
    """A cell that holds no number is NaN. The caller puts the file's name before any error."""
    try:
        # A power cut leaves zeros at a file's end.
        text = path.read_text(encoding="utf-8-sig").rstrip("\0")
        table = np.array(_table(text, _spellings(task, with_commands)))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"is not text in UTF-8 ({error.reason}); save it as that") from error
    except csv.Error as error:
        raise InputError(f"is not a CSV file: {error}") from error
    times, positions, commands = np.hsplit(table, [1, 1 + len(task.joints)])
    if not with_commands:
        commands = np.zeros((len(table), len(task.actuators)))
    return Log(times[:, 0], positions, commands, name=str(path))


def _spellings(task: Task, with_commands: bool) -> Spellings:
    spellings = {"time": ["time", "__time"]}
    for joint in task.joints:
        name = re.escape(joint)
        topics = [rf"(.*/)?joint_states/{name}/position", rf".*/{name}/position"]
        spellings[f"{joint}_position"] = [f"{name}_position", *topics]
    for index, joint in enumerate(task.actuators if with_commands else ()):
        name, entry = re.escape(joint), rf"/data(\[{index}\]|[./]{index})"
        topics = [f".*controller/commands{entry}", f".*/commands?{entry}", f".*{entry}"]
        # Beside a speed or a position, a column of efforts holds what the driver measured.
        kind = task.actuators[joint]
        own = [f"{name}_command", *[f"{name}_effort"] * (not kind.sets_motion)]
        spellings[f"{joint}_{'command' if kind.unknowns else 'effort'}"] = [*own, *topics]
    return spellings


def _table(text: str, spellings: Spellings) -> list[list[float]]:
    lines = text.split("\n")

    def columns_found(header: tuple[int, str]) -> int:
        names = _names(lines[header[0]], header[1])
        return sum(bool(_matches(names, patterns)) for patterns in spellings.values())

    # A title, or notes on the run, may stand above the names.
    headers = itertools.product(range(min(len(lines), _MOST_NOTES)), _SEPARATORS)
    top, separator = max(headers, key=columns_found)
    names = _names(lines[top], separator)
    columns = [_column(names, wanted, spellings) for wanted in spellings]
    reader = _reader(lines[top + 1 :], separator)
    numbered = ((top + 1 + reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    rows = [(number, cells) for number, cells in numbered if any(cells)]
    if len(rows) > 1 and lines[-1] and _is_cut([cells for _, cells in rows[-6:]]):
        rows[-1][1].clear()
    table = [_row(number, cells, len(names), columns) for number, cells in rows]
    for column, values in zip(columns, np.reshape(table, (-1, len(columns))).T, strict=True):
        if np.isnan(values).all():
            raise InputError(f"has no rows of numbers under '{names[column]}'")
        _check_words(
            names[column], column, [rows[k] for k in np.flatnonzero(np.isnan(values))], len(rows)
        )
    return table


def _reader(lines: Sequence[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _names(line: str, separator: str) -> list[str]:
    header = line.removeprefix("#")  # as numpy.savetxt writes it
    return [cell.strip() for cell in next(_reader([header], separator), [])]


def _matches(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The columns that fit the first pattern that any fits. Case counts only to break a tie."""
    for pattern, flags in itertools.product(patterns, (0, re.IGNORECASE)):
        if found := [k for k, name in enumerate(names) if re.fullmatch(pattern, name, flags)]:
            return found
    return []


def _column(names: Sequence[str], wanted: str, spellings: Spellings) -> int:
    found = _matches(names, spellings[wanted])
    if len(found) != 1:
        listed = ", ".join(names[k] for k in found or range(len(names)))
        raise InputError(
            f"has {len(found) or 'no'} columns named '{wanted}', or as PlotJuggler names it. It "
            f"needs one each of: {', '.join(spellings)}. It has: {listed[:300]}"
        )
    return found[0]


def _check_words(name: str, column: int, rows: Sequence[tuple[int, list[str]]], total: int) -> None:
    """Of `rows`, which have no number there, a few may hold anything. More are a wrong format."""
    cells = [(number, cells[column]) for number, cells in rows if column < len(cells)]
    words = [(number, cell) for number, cell in cells if cell.lower() not in ("", "nan")]
    if len(words) > max(2, total // 20):
        number, cell = words[0]
        raise InputError(
            f"line {number} has '{cell[:40]}' for {name}, and not a number; so do many more"
        )


def _is_cut(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the last row, which no line break ends, stops short of where the others do."""
    *whole, last = rows
    lengths = [len(cells[-1]) for cells in whole if cells[-1]]
    return len(last) < len(whole[-1]) or (
        bool(last[-1]) and len(last[-1]) < min(lengths or [0]) - 1
    )


def _row(number: int, cells: list[str], width: int, columns: list[int]) -> list[float]:
    if any(cells[width:]):
        raise InputError(
            f"line {number} has {len(cells)} cells under {width} names; with decimal commas, "
            "separate the cells by semicolons"
        )
    return [_number(cells[column]) if column < len(cells) else math.nan for column in columns]


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan

"""Merges a log's rows into steps, although some are repeated, damaged or hold only one topic."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.control.model.segments import unwrapped
from mrf_policy_ros.errors import InputError

_RARE = 0.1  # of the rows: cells that are missing more often than this belong to another topic
_EARLY = 0.1  # of a step, by which a command's stamp may precede the reading that it answers


@dataclass(frozen=True, eq=False)
class Steps:
    times: Floats  # (steps,) increasing
    readings: Floats  # (steps, joints)
    commands: Floats  # (steps, actuators) each held until the next step
    skipped: int  # rows that were repeated, or lacked a number


def merged(times: Floats, readings: Floats, commands: Floats, hinges: Bools) -> Steps:
    """Each has a row for each of the log's, in which NaN is missing."""
    table = np.column_stack([times, readings, commands])
    present = np.isfinite(table) & np.isfinite(times)[:, None]
    _, kinds, counts = np.unique(present, axis=0, return_inverse=True, return_counts=True)
    damaged = ~present.all(axis=1) & (counts[kinds.ravel()] <= max(_RARE * len(table), 1))
    repeated = np.append(False, np.isclose(table[1:], table[:-1], 0, 0, True).all(axis=1))
    skipped = damaged | repeated | ~present[:, 1:].any(axis=1)
    stamps, positions = _readings(times, readings, hinges)
    held = np.column_stack([_held(stamps, times, column) for column in commands.T])
    known = np.isfinite(held).all(axis=1)
    if known.sum() < 2:
        raise InputError("the log has fewer than two rows with a time, positions and commands")
    return Steps(stamps[known], positions[known], held[known], int(skipped.sum()))


def _readings(times: Floats, readings: Floats, hinges: Bools) -> tuple[Floats, Floats]:
    """Joints that come in rows of their own are interpolated at the first one's times."""
    whole, each = _rows(times, readings), [_rows(times, column) for column in readings.T]
    if 2 * len(whole) >= min(map(len, each)):
        return times[whole], readings[whole]
    stamps = times[each[0]]
    stamps = stamps[stamps >= max(times[rows[0]] for rows in each)]
    columns = [
        np.interp(stamps, times[rows], unwrapped(column[rows]) if hinge else column[rows])
        for rows, column, hinge in zip(each, readings.T, hinges, strict=True)
    ]
    return stamps, np.column_stack(columns)


def _rows(times: Floats, values: Floats) -> Ints:
    """Those in which `values` has numbers. Of several with the same time, the last."""
    values = values.reshape(len(times), -1)
    rows = np.flatnonzero(np.isfinite(times) & np.isfinite(values).all(axis=1))
    steps, changed = np.diff(times[rows]), np.diff(values[rows], axis=0).any(axis=1)
    for k in np.flatnonzero(steps < 0)[:1]:
        earlier, later = times[rows[k : k + 2]]
        raise InputError(f"time runs backwards, from {earlier:.12g} to {later:.12g}")
    stalled = rows[1:][(steps == 0) & changed]
    if len(stalled) > max(_RARE * len(rows), 1):
        raise InputError(
            f"time stands still in {len(stalled)} rows, first at {times[stalled[0]]:.12g}: "
            "write it with more digits"
        )
    return rows[np.append(steps > 0, True)[: len(rows)]]


def _held(stamps: Floats, times: Floats, commands: Floats) -> Floats:
    """A command counts from the last reading before it. Several in one step are averaged."""
    rows = np.flatnonzero(np.isfinite(times) & np.isfinite(commands))
    rows = rows[np.argsort(times[rows], kind="stable")]
    rows = rows[np.append(np.diff(times[rows]) > 0, True)[: len(rows)]]
    if len(stamps) < 2 or not len(rows):
        return np.full(len(stamps), np.nan)
    edges = stamps - _EARLY * np.diff(stamps, prepend=2 * stamps[0] - stamps[1])
    edges = np.append(edges, 2 * edges[-1] - edges[-2])
    first = np.searchsorted(times[rows], edges)
    sent, counts = np.append(commands[rows], np.nan), np.diff(first)
    sums = np.add.reduceat(sent, first)[:-1]
    return np.where(counts > 0, sums / np.maximum(counts, 1), sent[first[:-1] - 1])

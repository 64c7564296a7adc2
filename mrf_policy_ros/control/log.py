"""What a user's own loop recorded of a mechanism, in the rig's readings and commands."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.log_rows import merged
from mrf_policy_ros.control.model.segments import unwrapped
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError

_LONGEST_SPACING = 0.2  # s between rows
_FAST = 70.0  # rad/s, which a swinging link never keeps up, and a wheel may
_STILL = 0.002  # of a joint's travel: a few steps of a coarse encoder


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each step: its time in s, each joint's position, and each actuator's command.

    A command is held until the next row. Rows may be unevenly spaced, and NaN is missing.
    """

    times: ArrayLike
    positions: ArrayLike
    efforts: ArrayLike
    name: str = ""  # for messages

    def episode(self, task: Task) -> Episode:
        """In the task's coordinates. Refuses what cannot be a log of this task."""
        stamps = _vector_of_times(self.times)
        readings = _rows("positions", self.positions, stamps, task.joints, spare=0)
        sent = _rows("efforts", self.efforts, stamps, list(task.actuators), spare=1)
        readings = readings[:, task.wiring.sources]
        steps = merged(stamps, readings, np.vstack([sent, sent[-1]])[: len(stamps)], ~task.sliders)
        if steps.skipped:
            logging.getLogger(__name__).warning(
                f"{self.name or 'a log'}: skipped {steps.skipped} row{'s' * (steps.skipped > 1)} "
                f"of {len(stamps)}, repeated or with a number missing"
            )
        times, readings, commands = steps.times, steps.readings, steps.commands
        spacing = float(np.median(np.diff(times)))
        if spacing > _LONGEST_SPACING:
            raise InputError(
                f"the log's rows are {spacing:g} apart in time, which looks like milliseconds or "
                f"less: time must be in seconds, with rows at most {_LONGEST_SPACING:g} s apart"
            )
        positions = _continuous(task, task.wiring.positions(readings), times)
        efforts = task.task_commands(commands[: len(times) - 1])
        states = np.stack([positions, np.gradient(positions, times, axis=0)], axis=2)
        return Episode(times - times[0], states.reshape(len(times), -1), efforts, task=task)


def why_idle(task: Task, episodes: Sequence[Episode]) -> str:
    """Why nothing can be learned from a log, given as its pieces; empty if something can."""
    if all((np.ptp(each.states[:, ::2], axis=0) < _STILL * task.travel).all() for each in episodes):
        return "nothing moves in the log, as if the encoders were dead or the motors off"
    if not any(each.actions.any() for each in episodes):
        return "every command in the log is 0, so it cannot tell what the motors do"
    return ""


def checked_times(values: ArrayLike) -> Floats:
    times = _finite("times", _vector_of_times(values))
    for row in np.flatnonzero(np.diff(times) <= 0)[:1]:
        fault = "stands still" if times[row + 1] == times[row] else "runs backwards"
        raise InputError(f"time {fault}, from {times[row]:.12g} to {times[row + 1]:.12g}")
    return times


def checked_rows(name: str, values: ArrayLike, times: Floats, columns: Sequence[str]) -> Floats:
    """(rows, columns), finite, with a row for each time but perhaps the last."""
    return _finite(name, _rows(name, values, times, columns, spare=1))


def _vector_of_times(values: ArrayLike) -> Floats:
    times = _numbers("times", values)
    if times.ndim != 1 or not len(times):
        raise InputError(f"times has the shape {times.shape}, but must be a list of seconds")
    return times


def _rows(
    name: str, values: ArrayLike, times: Floats, columns: Sequence[str], spare: int
) -> Floats:
    rows = _numbers(name, values)
    if rows.ndim == 1 and len(columns) == 1:
        rows = rows[:, None]
    enough = rows.ndim == 2 and max(len(times) - spare, 1) <= len(rows) <= len(times)
    if not enough or rows.shape[1] != len(columns):
        raise InputError(
            f"{name} has the shape {rows.shape}, but needs a row for each of the {len(times)} "
            f"times, and a column for each of: {', '.join(columns)}"
        )
    return rows


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        return np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error


def _finite(name: str, array: Floats) -> Floats:
    for place in np.argwhere(~np.isfinite(np.atleast_1d(array)))[:1]:
        raise InputError(f"{name} holds NaN or infinity, in row {place[0]}")
    return array


def _continuous(task: Task, positions: Floats, times: Floats) -> Floats:
    """Without the jumps of an encoder that wraps. Refuses positions in other units."""
    for joint, name in enumerate(task.joints):
        column, (low, high) = positions[:, joint], task.limits[joint]
        if task.sliders[joint]:
            wrong = np.ptp(column) > 20 * task.travel[joint]
            unit = "millimetres, not metres", 0.001
        else:
            wrong = _is_in_degrees(column, times, task, joint)
            unit = "degrees, not radians", 0.0174533
        if wrong:
            raise InputError(
                f"the positions of {name} run from {column.min():g} to {column.max():g}, which "
                f"looks like {unit[0]}: convert them, or add to the task "
                f"'wiring: {{{name}: {{scale: {unit[1]}}}}}'"
            )
        if not task.sliders[joint]:
            column[:] = unwrapped(column)
            if high - low < 2 * np.pi:
                column -= 2 * np.pi * round((np.median(column) - (low + high) / 2) / (2 * np.pi))
    return positions


def _is_in_degrees(angles: Floats, times: Floats, task: Task, joint: int) -> bool:
    """Whether the hinge turns further or faster than it could in radians."""
    span, (low, high), top_speed = np.ptp(angles), task.limits[joint], task.speed_limits[joint]
    if span < 2 * np.pi + 0.1:
        return False
    if np.isinf(top_speed):
        is_wheel = np.isnan(task.goal[joint]) and joint in task.driven
        top_speed = np.inf if is_wheel else _FAST / 2
    speed = np.percentile(np.abs(np.diff(unwrapped(angles))) / np.diff(times), 90)
    return bool(speed > 2 * top_speed or span > 3 * (high - low))

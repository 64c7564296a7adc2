"""The recent readings of a rig, with the efforts that were meant and the commands for them."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.task import Task, states_at

_SPACING = 0.003  # s; states that come closer together add nothing here
_CAPACITY = 12_000  # rows. The newer half, which is always kept, outlasts a rig check.
_SPEED_WINDOW = 0.06  # s


class Trace:
    """A row for each state. Positions are in the task's coordinates, with hinges unwrapped."""

    def __init__(self, task: Task) -> None:
        self.task, self._count = task, 0
        joints = len(task.joints)
        self._times = np.empty(_CAPACITY)
        self._positions, self._velocities = np.empty((2, _CAPACITY, joints))
        self._efforts, self._commands = np.zeros((2, _CAPACITY, len(task.actuators)))
        self.changed_at = np.full(joints, -math.inf)  # s; when each reading last changed
        self._smallest_change = np.full(joints, math.inf)

    def add(self, estimator: StateEstimator) -> None:
        row, time = self._count, estimator.time
        if row and time < self.now + _SPACING:
            return
        if row == _CAPACITY:
            row //= 2
            for column in (
                self._times,
                self._positions,
                self._velocities,
                self._efforts,
                self._commands,
            ):
                column[:row] = column[row:]
        self._times[row], self._count = time, row + 1
        self._positions[row], self._velocities[row] = estimator.positions, estimator.velocities
        if not row:
            self.changed_at[:] = time
            self._commands[0] = self.task.servos * estimator.positions[self.task.driven]
            return
        self._efforts[row], self._commands[row] = self._efforts[row - 1], self._commands[row - 1]
        change = np.abs(self._positions[row] - self._positions[row - 1])
        changed = change > 1e-12
        self.changed_at[changed] = time
        np.minimum(self._smallest_change, change, out=self._smallest_change, where=changed)

    def sent(self, efforts: Floats, commands: Floats) -> None:
        """They hold from the newest state on."""
        self._efforts[self._count - 1], self._commands[self._count - 1] = efforts, commands

    @property
    def now(self) -> float:
        return float(self._times[self._count - 1])

    @property
    def times(self) -> Floats:
        return self._times[: self._count]

    @property
    def positions(self) -> Floats:
        return self._positions[: self._count]

    @property
    def velocities(self) -> Floats:
        """As the rig reports them; NaN where it does not."""
        return self._velocities[: self._count]

    @property
    def efforts(self) -> Floats:
        return self._efforts[: self._count]

    @property
    def commands(self) -> Floats:
        return self._commands[: self._count]

    @property
    def resolution(self) -> Floats:
        """(joints,) an encoder's step, as far as it has shown; 0 if its reading never changed."""
        return np.where(np.isfinite(self._smallest_change), self._smallest_change, 0.0)

    def since(self, time: float) -> slice:
        """The rows from the one in force at `time`."""
        return slice(max(int(self.times.searchsorted(time, "right")) - 1, 0), self._count)

    def at(self, times: Floats, column: Floats | None = None) -> Floats:
        """(times, joints): the positions, or another column, interpolated."""
        rows = self.since(float(times.min()))
        values = (self.positions if column is None else column)[rows]
        return np.column_stack([np.interp(times, self.times[rows], each) for each in values.T])

    def held(self, times: Floats, column: Floats | None = None) -> Floats:
        """(times, actuators): the efforts last sent at each time, or another column; 0 before."""
        rows = self.times.searchsorted(times, "right") - 1
        return (self.efforts if column is None else column)[rows] * (rows >= 0)[:, None]

    def state(self, time: float | None = None) -> Floats:
        """With velocities from the positions just before, whatever the rig reports."""
        time = self.now if time is None else time
        earlier, positions = self.at(np.array([time - _SPEED_WINDOW, time]))
        return states_at(positions, (positions - earlier) / _SPEED_WINDOW)


def second_difference(values: Floats, lag: int) -> Floats:
    """Along axis 0. Of positions, it is the mean acceleration times the lag's duration squared."""
    return values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag]


def triangle_mean(values: Floats, lag: int) -> Floats:
    """The mean of accelerations that `second_difference` takes of their positions."""
    sums = np.cumsum(np.cumsum(values, axis=0), axis=0) - np.cumsum(values, axis=0)
    return second_difference(sums, lag) / lag**2

"""Finds each motor's strength and the delay while exploring, from commands too soft to harm."""

import math

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.drive_estimate import estimate_drives
from mrf_policy_ros.control.model.scales import Scales

# By how many times a motor may be stronger or weaker than its model: volts for N m make 200.
DOUBT = 800.0
# In 1/s, of the commands: up to the model's own strength, and beyond it, where friction may be what
# holds the joint. A command that is 0.15 s late has grown to 2.3 times by the time that it shows.
_GROWTH, _WARY_GROWTH = 5.5, 3.5
_SLOW_GROWTH = 2.0  # once the joint has moved, since that may have been of its own accord
_ANSWERED = 0.004  # of a joint's travel, off the course that it was on
_EVERY = 0.04  # s between estimates; a tenth of the time so far, once that is longer
_UNPREDICTED = 0.02  # s of delay that the feedback bears by itself
_KEPT = 3.0  # s of the record


class SoftStart:
    """Divides efforts by its present belief of each motor's `strength`.

    Unless the motors are `trusted`, that starts far too high, and falls until the joint answers.
    """

    def __init__(self, scales: Scales, trusted: bool) -> None:
        self._model, task = scales.model, scales.task
        self._span = min(0.4 / scales.frequencies[1], 0.15)
        self.searching = ~(trusted | task.exact)
        self._is_guessed = self.searching.copy()
        self.strength, self.delay = np.where(self.searching, DOUBT, 1.0), scales.model.delay
        self._record = np.zeros(
            (math.ceil(_KEPT / task.control_period), 1 + len(task.joints) + len(task.driven))
        )
        self._times, self._positions, self._commands = np.split(
            self._record, [1, 1 + len(task.joints)], axis=1
        )
        self._times, self._rows = self._times[:, 0], 0
        self._began = self._estimated_at = math.nan

    def observe(self, time: float, positions: Floats) -> None:
        task = self._model.task
        if not self._rows:
            self._began = self._estimated_at = self._times[-1] = time
        dt = time - self._times[-1]
        self._record[:-1] = self._record[1:]
        self._times[-1], self._positions[-1] = time, positions
        self._rows = min(self._rows + 1, len(self._record))
        kept = slice(-self._rows, None)
        if self._is_guessed.any():
            swept = np.ptp(self._positions[kept], axis=0) / task.travel
            self.searching &= swept[task.driven] < _ANSWERED
            rate = np.where(self.strength > 1, _GROWTH, _WARY_GROWTH)
            rate = (
                np.where(self.searching, rate, _SLOW_GROWTH * (self.strength > 1))
                * self._is_guessed
            )
            self.strength = np.maximum(self.strength * np.exp(-rate * dt), 1 / DOUBT)
        if time - self._estimated_at >= max(_EVERY, 0.1 * (time - self._began - 2)):
            record = self._times[kept], self._positions[kept], self._commands[kept]
            estimate = estimate_drives(self._model, *record, self._span)
            known = np.isfinite(estimate.strength)
            self._is_guessed &= ~known
            self.searching &= ~known
            self.strength = np.where(known & ~task.exact, estimate.strength, self.strength)
            self.delay = max(estimate.delay, self._model.delay) if known.any() else self.delay
            self._estimated_at = time

    def ahead(self, state: Floats) -> Floats:
        """The state at which a command sent now takes hold, by the commands still in flight."""
        horizon, now = self.delay - _UNPREDICTED, self._times[-1]
        if horizon <= 0:
            return state
        rows = slice(
            -min(self._rows, math.ceil(self.delay / self._model.task.control_period) + 3), None
        )
        sent = self._times[rows] + self.delay - self._model.delay
        efforts = self.strength * self._commands[rows]
        return self._model.simulate(state, np.array([now, now + horizon]), sent, efforts)[-1]

    def scaled(self, efforts: Floats) -> Floats:
        """For the newest reading."""
        limits = self._model.task.effort_limits
        self._commands[-1] = np.clip(efforts / self.strength, -limits, limits)
        return self._commands[-1].copy()

"""Cuts a recorded stream of joint readings and commands into control steps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode, wiring_of
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.task import Task

PIECE_SECONDS = 5.0
_LONGEST_STEP = 2.5  # control periods; a longer one is a gap in the recording
_LONGEST_AVERAGE = 0.04  # s; averaging commands over 0.1 s makes a cart seem a tenth lighter
_LARGEST_JUMP = 0.1, 0.8  # m and rad that the velocities leave unexplained: a reset


class Replay:
    """A command counts from the last state before it, as it does for the controller.

    A step ends after a control period, or where a command that was being held changes. Commands
    that come faster are averaged over the step.
    """

    def __init__(self, task: Task) -> None:
        self._task, self.estimator = task, StateEstimator(task)
        self.pieces: list[Episode] = []
        self._commands: Floats = np.full(len(task.actuators), np.nan)  # until the first command
        self._now = self._changed_at = -math.inf
        self._impulse: Floats = np.zeros(len(task.actuators))
        self._rows: list[tuple[float, Floats, Floats]] = []  # time, state, the commands before it

    def add_state(
        self,
        time: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> None:
        period = self._task.control_period
        if self._now > -math.inf and not -period < time - self._now < _LONGEST_STEP * period:
            self.end_piece()
            self.estimator, self._now = StateEstimator(self._task), -math.inf
        if not (self.estimator.add(time, names, positions, velocities) and self.estimator.is_ready):
            return
        gap, self._now = self.estimator.time - self._now, self.estimator.time
        if self._rows:
            self._impulse += self._commands * gap
        if self._rows and self._changed_at > self._rows[-1][0]:
            period = min(period, _LONGEST_AVERAGE)
        if not self._rows or self._now - self._rows[-1][0] > period - gap / 2:
            self._end_step()

    def add_command(self, command: Sequence[float]) -> None:
        fits = len(command) == len(self._commands)
        commands = self._task.task_commands(np.array(command if fits else math.nan))
        if (commands == self._commands).all():
            return
        was_held = self._now - self._changed_at > self._task.control_period / 2
        if was_held and self._rows and self._now > self._rows[-1][0]:
            self._end_step()
        self._commands, self._changed_at = commands, self._now

    def end_piece(self) -> None:
        """Keeps the steps so far, unless the rig only stood idle."""
        sent = np.array([commands for _, _, commands in self._rows[1:]])
        if len(sent) and np.where(self._task.servos, np.ptp(sent, axis=0), sent).any():
            times, states, commands = map(np.array, zip(*self._rows, strict=True))
            piece = Episode(times - times[0], states, commands[1:], task=self._task)
            self.pieces.append(replace(piece, wiring=wiring_of(self._task)))
        self._rows = []

    def _end_step(self) -> None:
        state, impulse = self.estimator.state(), self._impulse
        state[::2], self._impulse = self.estimator.positions, np.zeros(len(impulse))
        if self._rows and np.isfinite(impulse).all() and self._follows(state):
            self._rows.append((self._now, state, impulse / (self._now - self._rows[-1][0])))
            if self._now - self._rows[0][0] < PIECE_SECONDS - 1e-6:
                return
        self.end_piece()
        self._rows.append((self._now, state, self._impulse))

    def _follows(self, state: Floats) -> bool:
        """Whether the plant got here by itself, clear of its limits."""
        task, (time, last, _) = self._task, self._rows[-1]
        expected = last[::2] + (self._now - time) * (state + last)[1::2] / 2
        jump = np.abs(task.difference(state[::2], expected))
        crashed = task.at_limit(state[::2]) | task.at_limit(last[::2])
        return not (crashed | (jump >= np.where(task.sliders, *_LARGEST_JUMP))).any()

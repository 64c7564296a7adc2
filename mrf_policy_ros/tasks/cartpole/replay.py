"""Cuts a recorded stream of joint readings and forces into control steps."""

import math
from collections.abc import Sequence

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.episode import Episode, wrapped
from mrf_policy_ros.tasks.cartpole.estimator import StateEstimator
from mrf_policy_ros.tasks.cartpole.rollout import CRASH_AT
from mrf_policy_ros.tasks.cartpole.settings import Joints, Task

PIECE_STEPS = 50
_LONGEST_STEP = 2.5  # control periods; a longer one is a gap in the recording
_LARGEST_JUMP = np.array([0.1, 0.8])  # m and rad that the velocities leave unexplained: a reset


class Replay:
    """A command counts from the last state before it, as it does for the controller.

    A step ends after a control period, or where a force that was being held changes. Commands that
    come faster are averaged over the step.
    """

    def __init__(self, task: Task, joints: Joints) -> None:
        self._task, self._joints = task, joints
        self.estimator = StateEstimator(joints)
        self.pieces: list[Episode] = []
        self._force = math.nan  # unknown until the first command
        self._now = self._changed_at = -math.inf
        self._impulse = 0.0
        self._times: list[float] = []
        self._states: list[Floats] = []
        self._forces: list[float] = []

    def hear_state(
        self,
        time: float,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
    ) -> None:
        period = self._task.control_period
        if self._now > -math.inf and not -period < time - self._now < _LONGEST_STEP * period:
            self.end_piece()
            self.estimator, self._now = StateEstimator(self._joints), -math.inf
        if not self.estimator.add(time, names, positions, velocities):
            return
        gap, self._now = self.estimator.time - self._now, self.estimator.time
        if self._times:
            self._impulse += self._force * gap
        if not self._times or self._now - self._times[-1] > period - gap / 2:
            self._end_step()

    def hear_force(self, force: float) -> None:
        if force == self._force:
            return
        was_held = self._now - self._changed_at > self._task.control_period / 2
        if was_held and self._times and self._now > self._times[-1]:
            self._end_step()
        self._force, self._changed_at = force, self._now

    def end_piece(self) -> None:
        """Keeps the steps so far, unless the rig only stood idle."""
        if any(self._forces):
            times, states = np.array(self._times) - self._times[0], np.array(self._states)
            self.pieces.append(Episode(self._task, times, states, np.array(self._forces)))
        self._times, self._states, self._forces = [], [], []

    def _end_step(self) -> None:
        state = self.estimator.state()
        if self._times and self._follows(state):
            self._forces.append(self._impulse / (self._now - self._times[-1]))
            self._keep(state)
            if len(self._forces) < PIECE_STEPS:
                return
        self.end_piece()
        self._keep(state)

    def _keep(self, state: Floats) -> None:
        self._times.append(self._now)
        self._states.append(state)
        self._impulse = 0.0

    def _follows(self, state: Floats) -> bool:
        """Whether the plant got here by itself, under a known force, clear of the track's ends."""
        last, duration = self._states[-1], self._now - self._times[-1]
        jump = wrapped(state[::2] - last[::2] - duration * (state[1::2] + last[1::2]) / 2)
        on_track = max(abs(state[0]), abs(last[0])) < CRASH_AT * self._task.track_half_length
        return on_track and math.isfinite(self._impulse) and bool((abs(jump) < _LARGEST_JUMP).all())

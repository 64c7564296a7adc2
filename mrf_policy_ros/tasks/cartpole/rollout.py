"""The logic of one episode, the same over ROS and in experiments."""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.brake import safe_force
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.estimator import Forecast, StateEstimator
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import Task

CRASH_AT = 0.99  # of the half length: a cart against its stop never reads more than the full one


class Metronome:
    """Picks, from states at any rate, the one nearest to each multiple of the period."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._start: float | None = None
        self._last = self._gap = 0.0
        self.beat = -1
        self.elapsed = 0.0

    def due(self, time: float) -> bool:
        if self._start is None:
            self._start = self._last = time
        gap, self._last, self.elapsed = time - self._last, time, time - self._start
        # The shorter of two gaps, so that one lost message does not bring a beat forward.
        early, self._gap = min(gap, self._gap or gap, self._period) / 2, gap
        beat = int((self.elapsed + early + 1e-6) / self._period)
        is_new, self.beat = beat > self.beat, max(beat, self.beat)
        return is_new


class Rollout:
    """Feed it every state. It answers with a force once a period, and with 0 at the end."""

    def __init__(self, policy: CartPolePolicy, task: Task, rng: np.random.Generator) -> None:
        self._policy, self._task, self._rng = policy, task, rng
        self._metronome = Metronome(task.control_period)
        self._times: list[float] = []
        self._states: list[Floats] = []
        self._forces: list[float] = []
        self._forecast: Forecast | None = None
        self._acted_at = 0.0
        self.finished = self._crashed = False

    def step(self, estimator: StateEstimator) -> float | None:
        due = self._metronome.due(estimator.time)
        at_end = abs(estimator.cart_position) >= CRASH_AT * self._task.track_half_length
        # A cart that starts against its stop gets one step, in which the brake pushes it off.
        self._crashed = self.started and bool(at_end)
        if not (due or self._crashed):
            return None
        state = estimator.state(self._forecast, self._acted_at)
        self._times.append(self._metronome.elapsed)
        self._states.append(state)
        self.finished = self._crashed or self._metronome.beat >= self._task.steps
        if self.finished:
            return 0.0
        previous = self._forces[-1] if self._forces else 0.0
        force = self._force(state, previous)
        self._forces.append(force)
        self._forecast = self._policy.forecast(state, previous, force)
        self._acted_at = estimator.time
        return force

    @property
    def started(self) -> bool:
        return bool(self._forces)

    def value(self) -> float | None:
        """The policy's value of the state that it last acted on."""
        return self._policy.value(self._states[-1])

    def episode(self) -> Episode:
        times, states, forces = map(np.array, (self._times, self._states, self._forces))
        return Episode(self._task, times, states, forces, self._crashed)

    def _force(self, state: Floats, previous: float) -> float:
        policy = self._policy
        wish = policy.act(state, previous).item() + policy.exploration * self._rng.normal()
        wish = wish if np.isfinite(wish) else 0.0
        return safe_force(wish, previous, state, policy.cart_at(state[0]), self._task)

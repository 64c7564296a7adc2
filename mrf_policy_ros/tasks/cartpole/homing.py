"""Brings a rig that has no reset service back to its start: mid-track, the pole hanging still."""

import math

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.brake import safe_force
from mrf_policy_ros.tasks.cartpole.estimator import StateEstimator
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.rollout import Metronome
from mrf_policy_ros.tasks.cartpole.settings import Task

CENTRED = 0.08  # share of the half length
HANGING = 0.12  # rad
STILL_FOR = 1.0  # s; over half a swing, so staying within HANGING rules out passing through


class Homing:
    """Feed it every state. It answers with a force once a period, and with 0 at the end."""

    def __init__(self, policy: CartPolePolicy, task: Task) -> None:
        self._policy, self._task = policy, task
        self._metronome = Metronome(task.control_period)
        self._force = self._extra_friction = self._restless_at = 0.0
        self.finished = False

    def step(self, estimator: StateEstimator) -> float | None:
        if not self._metronome.due(estimator.time):
            return None
        state, now = estimator.state(), self._metronome.elapsed
        centred = abs(state[0]) < CENTRED * self._task.track_half_length
        if not (centred and math.pi - abs(state[2]) < HANGING):
            self._restless_at = now
        self.finished = now - self._restless_at >= STILL_FOR
        self._force = 0.0 if self.finished else self._steer(state)
        return self._force

    @property
    def started(self) -> bool:
        return self._metronome.beat >= 0

    def _steer(self, state: Floats) -> float:
        x, v, theta, omega = state
        task, cart = self._task, self._policy.cart_at(state[0])
        # Accelerating along omega cos(theta) drains the swing. Near the top, lag would reverse it.
        drain = 3.0 * _saturated(0.25 * omega * min(math.cos(theta), 0.0))
        acceleration = drain * min(task.track_half_length, 1.0) - 3.0 * _saturated(x) - 3.0 * v
        heading = _saturated((v + acceleration * task.control_period) / 0.05)
        self._feel_friction(v, acceleration)
        # Allowing for all of the friction would overshoot on a rig with delay.
        force = cart.mass * acceleration + (0.8 * cart.friction + self._extra_friction) * heading
        return safe_force(force, self._force, state, cart, task)

    def _feel_friction(self, v: float, acceleration: float) -> None:
        """Guesses at unmodelled friction: more while the cart sticks, less once it runs."""
        limit, period = self._task.max_force, self._task.control_period
        if abs(v) < 0.05 and abs(acceleration) > 0.2:
            self._extra_friction = min(self._extra_friction + 0.3 * limit * period, limit)
        elif abs(v) > 0.1:
            self._extra_friction *= math.exp(-10 * abs(v) * period)


def _saturated(value: float) -> float:
    return max(min(value, 1.0), -1.0)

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
        self._force = self._push = self._restless_at = 0.0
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
        reach = min(task.track_half_length, 1.0)
        # Accelerating along omega cos(theta) drains the swing. Near the top, lag would reverse that.
        drain = max(min(1.5 * omega * min(math.cos(theta), 0.0), 3.0), -3.0) * reach
        acceleration = drain - 3.0 * max(min(x, 1.0), -1.0) - 3.0 * v
        heading = (v + acceleration * task.control_period) / 0.05
        force = cart.mass * acceleration + 0.8 * cart.friction * max(min(heading, 1.0), -1.0)
        return safe_force(force + self._break_away(x, v), self._force, state, cart, task)

    def _break_away(self, x: float, v: float) -> float:
        """A push that grows while friction that no model knows holds the cart off centre."""
        task, inwards = self._task, -math.copysign(1.0, x)
        if abs(x) < CENTRED * task.track_half_length / 2 or self._push * inwards < 0:
            self._push = 0.0
        elif abs(v) < 0.1:
            self._push += inwards * 0.4 * task.max_force * task.control_period
        elif inwards * v > 0.3:
            self._push *= math.exp(-3.0 * task.control_period)
        self._push = max(min(self._push, task.max_force), -task.max_force)
        return self._push

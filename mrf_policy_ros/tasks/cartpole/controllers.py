"""Runs a cart-pole's policy behind the brake, and brings the cart back to its start."""

import math
from functools import partial
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import Forecast, StateEstimator
from mrf_policy_ros.control.model.cartpole import CartPoleDynamics
from mrf_policy_ros.control.policy import Controller
from mrf_policy_ros.control.safety import Drive, safe_effort
from mrf_policy_ros.control.task import Task


def hanging_rates(model: Any, x: Any, v: Any, tilt: Any, force: Any) -> Floats:
    """(4, n) a learned model's rates of change, with the pole near hanging."""
    *states, forces = np.broadcast_arrays(x, v, np.pi + tilt, 0.0, force)
    return model.columns(np.array(states), forces[None])[-4:]


def drive_at(policy: Any, x: float) -> Drive:
    model, limit = policy.dynamics, policy.rig.max_force
    if isinstance(model, CartPoleDynamics):
        return Drive(model.body.cart_mass, model.friction_at(x), model.delay)
    left, right = hanging_rates(model, x, 0.0, 0.0, np.array([-limit, limit]))[1]
    return Drive(limit / min(max((right - left) / 2, 1.0), 100.0), 0.0, model.delay)


class StateFeedback(Controller):
    def __init__(self, policy: Any, task: Task, rng: np.random.Generator) -> None:
        super().__init__(task)
        self._policy, self._rng = policy, rng
        self._force = self._acted_at = 0.0
        self._forecast: Forecast | None = None

    def command(self, estimator: StateEstimator) -> Floats:
        policy, previous = self._policy, self._force
        self.state = state = estimator.state(self._forecast, self._acted_at)
        wanted = policy.act(state, previous).item() + policy.exploration * self._rng.normal()
        wanted = wanted if math.isfinite(wanted) else 0.0
        self._force = safe_effort(wanted, previous, state, drive_at(policy, state[0]), self.task)
        if isinstance(policy.model, CartPoleDynamics):
            self._forecast = partial(self._expected, state, previous)
            self._acted_at = estimator.time
        return np.array([self._force])

    def _expected(self, state: Floats, previous: float, offsets: Floats) -> Floats:
        ones = np.ones((len(offsets), 1))
        forces = previous * ones, self._force * ones
        return self._policy.model.delayed_step(ones * state, *forces, offsets)


class Centring(Controller):
    """Drives the cart to mid-track and damps the swing. Its gains were tuned in simulation."""

    def __init__(self, policy: Any, task: Task) -> None:
        super().__init__(task)
        self._policy, self._force, self._extra_friction = policy, 0.0, 0.0

    def command(self, estimator: StateEstimator) -> Floats:
        self.state = x, v, theta, omega = estimator.state()
        task, cart = self.task, drive_at(self._policy, x)
        # Accelerating along omega cos(theta) drains the swing. Near the top, lag would reverse it.
        drain = 3.0 * _saturated(0.25 * omega * min(math.cos(theta), 0.0))
        acceleration = drain * min(task.limits[0, 1], 1.0) - 3.0 * _saturated(x) - 3.0 * v
        heading = _saturated((v + acceleration * task.control_period) / 0.05)
        self._adapt_friction(v, acceleration)
        # Allowing for all of the friction would overshoot on a rig with delay.
        force = cart.inertia * acceleration + (0.8 * cart.friction + self._extra_friction) * heading
        self._force = safe_effort(force, self._force, self.state, cart, task)
        return np.array([self._force])

    def _adapt_friction(self, v: float, acceleration: float) -> None:
        """Guesses at unmodelled friction: more while the cart sticks, less once it runs."""
        limit, period = self.task.effort_limits.item(), self.task.control_period
        if abs(v) < 0.05 and abs(acceleration) > 0.2:
            self._extra_friction = min(self._extra_friction + 0.3 * limit * period, limit)
        elif abs(v) > 0.1:
            self._extra_friction *= math.exp(-10 * abs(v) * period)


def _saturated(value: float) -> float:
    return max(min(value, 1.0), -1.0)

"""Trajectory optimisation by iLQR, and the finite-horizon LQR that tracks a trajectory."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import linearize, working_space
from mrf_policy_ros.control.model.newton_euler import Bodies
from mrf_policy_ros.control.planners.trajectory.ilqr_kernels import TERMS, backward, forward

_LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e5


@dataclass(eq=False)
class Iterate:
    """A rollout, and its cost's expansion. `ilqr_kernels` gives the shapes."""

    states: Floats
    efforts: Floats
    slopes: Floats
    terms: Floats
    cost: float = math.inf

    @classmethod
    def through(cls, states: Floats, efforts: Floats) -> "Iterate":
        slopes = np.zeros((len(states), 2, states.shape[1] + 2 * efforts.shape[1]))
        terms = np.zeros((len(states) - 1, len(TERMS)))
        return cls(states.copy(), efforts.copy(), slopes, terms)


class IterativeLQR:
    """Improves `path` from its first state. `costs` holds COST records, which may be changed."""

    def __init__(self, bodies: Bodies, costs: Any, states: Floats, efforts: Floats) -> None:
        self.bodies, self.costs = bodies, costs
        self.path, self._trial = Iterate.through(states, efforts), Iterate.through(states, efforts)
        steps, size, actuators = len(states) - 1, states.shape[1], efforts.shape[1]
        variables = size + 2 * actuators
        self.gains = np.zeros((steps, actuators, variables + 1))
        self.values = np.zeros((steps + 1, size + actuators, size + actuators + 1))
        self.jacobians = np.empty((steps, size, 3 * size // 2))
        self._space, self._work = np.zeros((2, variables, variables + 1)), working_space()
        self._damping, self._stride = 1.0, 1.0

    def restart(self, state: Floats, effort: Floats) -> None:
        """Makes the path what its own feedback gives from another state, or at another cost."""
        self.roll_out(state, effort)
        self.path, self._trial = self._trial, self.path

    def roll_out(self, state: Floats, effort: Floats, stride: float = 0.0) -> Iterate:
        """The result is overwritten by the next rollout."""
        path, trial = self.path, self._trial
        trial.states[0], trial.efforts[0] = state, effort
        cost = forward(
            *(self.bodies, self.costs, path.states, path.efforts, self.gains, stride),
            *(trial.states, trial.efforts, trial.slopes, trial.terms, self._work),
        )
        trial.cost = cost if math.isfinite(cost) else math.inf
        return trial

    def solve(self, iterations: int, tolerance: float = 1e-4) -> None:
        """Stops early once three iterations in a row have each gained less than `tolerance`."""
        self.restart(self.path.states[0], self.path.efforts[0])
        self._damping, stalled = min(self._damping, 1.0), 0
        for _ in range(iterations):
            before = self.path.cost
            if stalled == 3 or before == math.inf:
                return
            self.update_gains()
            if self.search_line() or self._damping == _MOST_DAMPING:
                stalled = stalled + 1 if self.path.cost > (1 - tolerance) * before else 0

    def update_gains(self, damping: float | None = None) -> None:
        path, dt = self.path, self.costs["dt"][0]
        linearize(self.bodies, path.states, path.efforts[1:], dt, self.jacobians, self._work)
        damping = self._damping if damping is None else damping
        backward(
            *(self.costs, path.efforts, self.jacobians, path.slopes, damping),
            *(self.gains, self.values, self._space),
        )

    def search_line(self, tries: int = 3) -> bool:
        """Takes the first of ever shorter strides that lowers the cost, and says if one did."""
        for stride in (self._stride * 0.35**shrinks for shrinks in range(tries)):
            trial = self.roll_out(self.path.states[0], self.path.efforts[0], stride)
            if trial.cost < self.path.cost:
                self.path, self._trial = trial, self.path
                self._stride = min(1.5 * stride, 1.0)
                change = 0.5 if stride > 0.4 else 1.5
                self._damping = float(
                    np.clip(change * self._damping, _LEAST_DAMPING, _MOST_DAMPING)
                )
                return True
        self._damping, self._stride = min(10 * self._damping + 0.1, _MOST_DAMPING), 0.5
        return False


def finite_horizon_lqr(
    bodies: Bodies, costs: Any, states: Floats, efforts: Floats
) -> tuple[Floats, Floats, Floats]:
    """Gains (steps, m, 2n), costs to go (steps, 2n, 2n) and Jacobians about a path.

    Only COST's weights on the state and the efforts count, and its final one.
    """
    size, actuators = states.shape[1], efforts.shape[1]
    solver = IterativeLQR(bodies, costs, states, efforts)
    solver.path.slopes[:, 1, :size] = costs["state"][0, :size]
    solver.path.slopes[:, 1, size + actuators :] = costs["effort"][0, :actuators]
    solver.update_gains(damping=0.0)
    # Each actuator's feedback is on the state, and on the efforts of those before it.
    on_state, on_efforts = solver.gains[..., :size], solver.gains[..., size + actuators : -1]
    gains = np.linalg.solve(np.eye(actuators) - on_efforts, on_state)
    return gains, solver.values[:-1, :size, :size].copy(), solver.jacobians

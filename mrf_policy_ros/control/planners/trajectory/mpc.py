"""Brings a mechanism to rest from anywhere, by model predictive control."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import compensate
from mrf_policy_ros.control.model.newton_euler import Bodies
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.scales import Equilibrium, Scales
from mrf_policy_ros.control.planners.trajectory.cost import COMPENSATION
from mrf_policy_ros.control.planners.trajectory.ilqr import IterativeLQR
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.control.task import states_at

_KNOTS, _HORIZON = 24, 0.6  # at most; in periods of the slowest swing
# A swing dies soonest when the passive joints weigh neither too much nor too little.
_WEIGHTS = [Regulation(0.5 * (1 + passive), passive, 1.0) for passive in (0.1, 0.3, 1, 3, 10)]


@dataclass(frozen=True, eq=False)
class MPCProblem:
    """All that is worked out once for a policy, so that a controller starts at once."""

    model: RigidBodyModel
    target: Equilibrium
    bodies: Bodies
    costs: Any
    stride: int  # control periods from one knot to the next
    knots: int

    @classmethod
    def towards(cls, scales: Scales, target: Equilibrium) -> "MPCProblem":
        period = scales.task.control_period
        longest = min(0.4 / scales.frequencies[1], scales.longest_step)
        # Where it can, an iteration is spread over two control steps or more, to keep each short.
        wanted = min(max(_HORIZON * scales.period / _KNOTS, 2 * period), longest)
        stride = max(round(wanted / period), 1)
        dt = stride * period
        knots = int(np.clip(np.ceil(_HORIZON * scales.period / dt), _KNOTS * 2 // 3, _KNOTS))
        regulators = {weights: weights.steady(scales, target, dt) for weights in _WEIGHTS}
        weights = min(regulators, key=lambda weights: regulators[weights].remainder)
        final = regulators[weights].cost
        effort = 0.9 * scales.task.effort_limits
        costs = weights.record(scales, target, dt, final=final, max_effort=effort)
        # Long steps would blur a motor's friction, so most of it is cancelled and not planned for.
        model, left = scales.model, np.ones(len(target.positions))
        left[scales.task.driven] -= COMPENSATION
        eased = replace(
            model, friction=left * model.friction, friction_map=left[:, None] * model.friction_map
        )
        return cls(model, target, eased.bodies_for(dt), costs, stride, knots)

    def retargeted(self, target: Equilibrium) -> "MPCProblem":
        """With the same weights, which is quick enough for a control step."""
        costs = self.costs.copy()
        costs["target"][0, : len(target.state)] = target.state
        costs["target_effort"][0, : len(target.efforts)] = target.efforts
        return replace(self, target=target, costs=costs)


class MPC:
    """The real-time iteration: one iteration of iLQR for each knot, spread over its control steps.

    Between knots, the last solution's feedback acts.
    """

    def __init__(self, problem: MPCProblem) -> None:
        self._problem, self._dt = problem, float(problem.costs["dt"][0])
        self._solver = self._fresh_solver()
        self._knot_time = -math.inf
        self._work: Iterator[None] = iter(())
        self._pieces = math.ceil(3 / problem.stride)

    def efforts(self, time: float, state: Floats) -> Floats:
        elapsed = (time - self._knot_time) / self._dt
        if elapsed > 1 - 0.5 / self._problem.stride:
            self._work, self._knot_time, elapsed = self._iteration(state), time, 0.0
        for _ in range(self._pieces):
            next(self._work, None)
        path, gains = self._solver.path, self._solver.gains[0, :, : len(state)]
        planned = path.states[0] + elapsed * (path.states[1] - path.states[0])
        efforts = path.efforts[1] + gains @ (state - planned)
        compensate(self._problem.model.bodies, state, states_at(state[::2]), COMPENSATION, efforts)
        return efforts

    def _iteration(self, state: Floats) -> Iterator[None]:
        solver, rest = self._solver, self._problem.target.efforts
        for rows in (solver.path.states, solver.path.efforts, solver.gains):
            rows[:-1] = rows[1:]
        solver.path.efforts[-1], solver.gains[-1] = rest, 0.0
        solver.restart(state, solver.path.efforts[0])
        if solver.path.cost == math.inf:
            solver = self._solver = self._fresh_solver()
            solver.restart(state, rest)
        yield
        solver.update_gains()
        yield
        solver.search_line()

    def _fresh_solver(self) -> IterativeLQR:
        problem, rows = self._problem, (self._problem.knots + 1, 1)
        states, efforts = np.tile(problem.target.state, rows), np.tile(problem.target.efforts, rows)
        return IterativeLQR(problem.bodies, problem.costs, states, efforts)

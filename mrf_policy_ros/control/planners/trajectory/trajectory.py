"""A planned motion with the time-varying LQR that tracks it, and that ends in the goal's LQR."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.ilqr import Path, finite_horizon_lqr
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.storage.archive import Archive


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Knots `dt` apart. The last is the goal, and serves from then on."""

    task: Task
    dt: float
    states: Floats  # (knots, 2 * joints)
    efforts: Floats  # (knots, actuators) each held until the next knot
    gains: Floats  # (knots, actuators, 2 * joints)
    values: Floats  # (knots, 2 * joints, 2 * joints) the cost of a deviation, with no unit

    @classmethod
    def along(cls, scales: Scales, weights: Regulation, path: Path, dt: float) -> "Trajectory":
        task, goal, end = scales.task, scales.goal, path.states[-1, ::2]
        reached = np.where(scales.cyclic, end, end - task.difference(end, goal.positions))
        states = np.vstack([path.states[:-1], states_at(reached)])
        efforts = np.vstack([path.efforts[1:], goal.efforts])
        final = weights.steady(scales, goal, dt).cost
        limitless = np.full(len(goal.efforts), np.inf)
        costs = weights.record(scales, goal, dt, final=final, max_effort=limitless)
        gains, values, _ = finite_horizon_lqr(
            scales.model.smooth.bodies,
            costs,
            np.vstack([states, states[-1]]),
            np.vstack([efforts[0], efforts]),
        )
        return cls(task, dt, states, efforts, gains, scales.rate * values)

    @property
    def duration(self) -> float:
        return (len(self.states) - 1) * self.dt

    @cached_property
    def arrival(self) -> float:
        """In s, from when it stays at the goal."""
        away = np.flatnonzero(~self.task.at_goal(self.states[:, ::2]))
        return float((away[-1] + 1) * self.dt) if len(away) else 0.0

    def reference(self, time: float) -> tuple[Floats, Floats, int]:
        """The state at `time`, the efforts for the control period from then, and the knot."""
        table, size = self._table, self.states.shape[1]
        row, share = divmod(min(time / self.task.control_period, len(table) - 2), 1)
        values = table[int(row)] + share * (table[int(row) + 1] - table[int(row)])
        return values[:size], values[size:], min(round(time / self.dt), len(self.states) - 1)

    def deviation(self, state: Floats, reference: Floats) -> Floats:
        """`state - reference`, the short way round."""
        deviation = state - reference
        return deviation - self._turns * np.rint(deviation / (2 * np.pi))

    def nearest(self, state: Floats) -> tuple[int, float]:
        """The knot at which it is cheapest to join the motion, and that cost."""
        deviations = self.deviation(state, self.states)
        costs = (np.einsum("kij,kj->ki", self.values, deviations) * deviations).sum(axis=1)
        return int(costs.argmin()), float(costs.min())

    def rescaled(self, task: Task) -> "Trajectory":
        """For a new fit of drives of unknown gain, whose efforts have another scale."""
        ratios = task.effort_limits / self.task.effort_limits
        return replace(
            self, task=task, efforts=ratios * self.efforts, gains=ratios[:, None] * self.gains
        )

    def to_arrays(self) -> dict[str, Floats]:
        arrays = {name: getattr(self, name) for name in ("states", "efforts", "gains", "values")}
        return {
            f"plan_{name}": np.asarray(each) for name, each in {**arrays, "dt": self.dt}.items()
        }

    @classmethod
    def from_archive(cls, archive: Archive, task: Task) -> "Trajectory":
        size, actuators = 2 * len(task.joints), len(task.actuators)
        dt, states = archive.array("plan_dt").item(), archive.array("plan_states", None, size)
        knots = len(states)
        if knots < 2 or not 1 <= dt / task.control_period + 1e-9 < 1e6 / knots:
            raise ValueError(f"its plan has {knots} knots, {dt} s apart")
        return cls(
            *(task, dt, states, archive.array("plan_efforts", knots, actuators)),
            archive.array("plan_gains", knots, actuators, size),
            archive.array("plan_values", knots, size, size),
        )

    @cached_property
    def _turns(self) -> Floats:
        return states_at(2 * np.pi * self.task.wraps)

    @cached_property
    def _table(self) -> Floats:
        """States and efforts at each control period, which may be shorter than `dt`."""
        period, knots = self.task.control_period, self.dt * np.arange(len(self.states))
        times = period * np.arange(math.ceil((self.duration + self.dt) / period) + 2)
        states = CubicSpline(knots, self.states)(times.clip(0, knots[-1]))
        efforts = CubicSpline(knots, self.efforts)(
            (times + (period - self.dt) / 2).clip(0, knots[-1])
        )
        return np.hstack([states, efforts])

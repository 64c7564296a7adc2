"""A planned motion with the time-varying LQR that tracks it, and that ends in the goal's LQR."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.ilqr import Iterate, finite_horizon_lqr
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.control.task import Task, states_at
from mrf_policy_ros.storage.archive import Archive

_RICCATI = 4.0  # periods of the slowest swing, over which a cycle's gains become periodic


@dataclass(frozen=True, eq=False)
class Ending:
    """A motion that was shown, as it is planned. The plan must first get to its beginning."""

    dt: float
    states: Floats  # (knots, 2 * joints)
    efforts: Floats  # (knots, actuators)
    pace: float  # how many times longer it takes than was shown


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Knots `dt` apart. The last is the goal, and serves from then on; or a cycle closes there."""

    task: Task
    dt: float
    states: Floats  # (knots, 2 * joints)
    efforts: Floats  # (knots, actuators) each held until the next knot
    gains: Floats  # (knots, actuators, 2 * joints)
    values: Floats  # (knots, 2 * joints, 2 * joints) the cost of a deviation, with no unit
    entry: int = -1  # the knot at which a shown motion begins, if there is one

    @classmethod
    def along(
        cls,
        scales: Scales,
        weights: Regulation,
        path: Iterate,
        dt: float,
        ending: Ending | None = None,
    ) -> "Trajectory":
        """`path`, and then the goal or the `ending`."""
        task, goal, end = scales.task, scales.goal, path.states[-1, ::2]
        rest = ending or Ending(dt, goal.state[None], goal.efforts[None], 1.0)
        first = rest.states[0, ::2]
        reached = np.where(scales.cyclic, end, end - task.difference(end, first))
        states = np.vstack([path.states[:-1], rest.states + states_at(reached - first)])
        efforts = np.vstack([path.efforts[1:], rest.efforts])
        knots, entry = len(states), len(path.states) - 1 if ending else -1
        bare = cls(task, dt, states, efforts, np.zeros(knots), np.zeros(knots), entry)
        if not bare.repeats:
            turned = states[-1, ::2] - task.difference(states[-1, ::2], goal.positions)
            states[-1] = states_at(np.where(scales.cyclic, states[-1, ::2], turned))
        states, rows = bare.unrolled(_RICCATI * scales.period * bare.repeats)
        final = weights.steady(scales, goal, dt).cost
        limitless = np.full(len(goal.efforts), np.inf)
        costs = weights.record(scales, goal, dt, final=final, max_effort=limitless)
        gains, values, _ = finite_horizon_lqr(
            scales.model.smooth.bodies, costs, states, efforts[np.append(0, rows[:-1])]
        )
        return replace(bare, gains=gains[:knots], values=scales.rate * values[:knots])

    @property
    def repeats(self) -> bool:
        return self.entry >= 0 and self.task.objective.motion.repeats

    def unrolled(self, seconds: float) -> tuple[Floats, Ints]:
        """The states until that long after the last knot, and the knot that each stands for."""
        last, steps = (
            len(self.states) - 1,
            np.arange(len(self.states) + max(round(seconds / self.dt), 1)),
        )
        if not self.repeats:
            return self.states[np.minimum(steps, last)], np.minimum(steps, last)
        rounds = np.maximum(steps - self.entry, 0) // (last - self.entry)
        rows, turns = (
            steps - rounds * (last - self.entry),
            self.states[-1] - self.states[self.entry],
        )
        return self.states[rows] + np.outer(rounds, turns - self.deviation(turns, 0 * turns)), rows

    @property
    def duration(self) -> float:
        return (len(self.states) - 1) * self.dt

    @cached_property
    def arrival(self) -> float:
        """In s, from when it stays at the goal, or has been once round its cycle."""
        if self.repeats:
            return self.duration
        away = np.flatnonzero(~self.task.at_goal(self.states[:, ::2]))
        return float((away[-1] + 1) * self.dt) if len(away) else 0.0

    def reference(self, time: float) -> tuple[Floats, Floats, int]:
        """The state at `time`, the efforts for the control period from then, and the knot."""
        if self.repeats and time > self.duration:
            time = self.duration - (self.duration - time) % (self.duration - self.entry * self.dt)
        table, size = self._table, self.states.shape[1]
        row, share = divmod(min(time / self.task.control_period, len(table) - 2), 1)
        values = table[int(row)] + share * (table[int(row) + 1] - table[int(row)])
        return values[:size], values[size:], min(round(time / self.dt), len(self.states) - 1)

    def deviation(self, state: Floats, reference: Floats) -> Floats:
        """`state - reference`, the short way round."""
        deviation = state - reference
        return deviation - self._turns * np.rint(deviation / (2 * np.pi))

    def nearest(self, state: Floats, knots: slice = slice(0, None)) -> tuple[int, float]:
        """Among `knots`, that at which it is cheapest to join the motion, and that cost."""
        deviations = self.deviation(state, self.states[knots])
        costs = (np.einsum("kij,kj->ki", self.values[knots], deviations) * deviations).sum(axis=1)
        return knots.start + int(costs.argmin()), float(costs.min())

    def rescaled(self, task: Task) -> "Trajectory":
        """For a new fit of drives of unknown gain, whose efforts have another scale."""
        ratios = task.effort_limits / self.task.effort_limits
        return replace(
            self, task=task, efforts=ratios * self.efforts, gains=ratios[:, None] * self.gains
        )

    def to_arrays(self) -> dict[str, Floats]:
        arrays = {name: getattr(self, name) for name in ("states", "efforts", "gains", "values")}
        arrays |= {"dt": self.dt, "entry": self.entry}
        return {f"plan_{name}": np.asarray(each) for name, each in arrays.items()}

    @classmethod
    def from_archive(cls, archive: Archive, task: Task) -> "Trajectory":
        size, actuators = 2 * len(task.joints), len(task.actuators)
        dt, states = archive.array("plan_dt").item(), archive.array("plan_states", None, size)
        knots = len(states)
        if knots < 2 or not 1 <= dt / task.control_period + 1e-9 < 1e6 / knots:
            raise ValueError(f"its plan has {knots} knots, {dt} s apart")
        entry = int(archive.array("plan_entry").item()) if task.objective.motion else -1
        if task.objective.motion and not 0 <= entry < knots - 1:
            raise ValueError(f"its motion begins at knot {entry} of {knots}")
        return cls(
            *(task, dt, states, archive.array("plan_efforts", knots, actuators)),
            archive.array("plan_gains", knots, actuators, size),
            archive.array("plan_values", knots, size, size),
            entry,
        )

    @cached_property
    def _turns(self) -> Floats:
        return states_at(2 * np.pi * self.task.wraps)

    @cached_property
    def _table(self) -> Floats:
        """States and efforts at each control period, which may be shorter than `dt`."""
        states, rows = (
            self.unrolled(2 * self.dt)
            if self.repeats
            else (self.states, np.arange(len(self.states)))
        )
        period, knots = self.task.control_period, self.dt * np.arange(len(states))
        times = period * np.arange(math.ceil((self.duration + self.dt) / period) + 2)
        states = CubicSpline(knots, states)(times.clip(0, knots[-1]))
        efforts = CubicSpline(knots, self.efforts[rows])(
            (times + (period - self.dt) / 2).clip(0, knots[-1])
        )
        return np.hstack([states, efforts])

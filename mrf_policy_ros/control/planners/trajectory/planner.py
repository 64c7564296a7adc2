"""Plans the motion from the start to the goal: many rough tries, then a few careful ones."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import MotionCost
from mrf_policy_ros.control.planners.trajectory.ilqr import Iterate, IterativeLQR
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.control.planners.trajectory.rollout_check import RolloutCheck
from mrf_policy_ros.control.planners.trajectory.trajectory import Ending, Trajectory

# Horizons, in periods of the slowest swing. A later row is tried only if the earlier ones fail.
_HORIZONS = ((1.3, 1.8, 2.4), (1.8, 2.4, 3.3), (4.5, 6.5, 9.0))
# Successive halving: how many tries go on, at what weight on the last state, for what iterations.
_ROUNDS = ((18, 3.0, 20), (12, 30.0, 25), (6, 300.0, 40))
_NOISE = (0.04, 0.4)  # of the usual effort, in a new try; the gentle ones mostly end best
_FINALISTS, _FINAL_WEIGHT, _FINAL_ITERATIONS = 3, 1000.0, 25
_TRIALS = 16
_MODEL_ERROR = 0.015  # of each body's mass and size, in the trials
_GOOD_ENOUGH = (0.8, 0.5, 0.3, 0.0)  # of the trials, after each search, to end the searching


@dataclass(frozen=True, eq=False)
class CheckedPlan:
    trajectory: Trajectory
    cost: float
    success: float  # the share of trials, on slightly wrong models, that end up holding the goal

    @property
    def is_late(self) -> bool:
        return self.trajectory.arrival > self.trajectory.task.hold_from

    @property
    def merit(self) -> float:
        """One failed trial may be chance, and counts for little; a few outweigh any cost."""
        return -2 * (1 - self.success) ** 2 - self.is_late / 2 - 0.2 * math.log(self.cost + 1e-3)


@dataclass(frozen=True, eq=False)
class TrajectoryPlanner:
    tracking: Regulation
    plants: list[RigidBodyModel]  # on which a plan is tried out
    rng: np.random.Generator
    ending: Ending | None = None  # with one, it plans the way to that, and not to the goal

    def plan(
        self, dynamics: RigidBodyModel, cost: MotionCost, previous: Trajectory | None = None
    ) -> CheckedPlan | None:
        """The best that was found, which may never succeed. None if every try diverged."""
        scales = cost.scales
        if ending := self.ending:
            cost = replace(cost, target=ending.states[0])
            if np.array_equal(ending.states[0], scales.start.state):
                return self._tried(
                    scales, Iterate.through(ending.states[:1], ending.efforts[:1]), ending.dt, 0.0
                )
        plans = []
        if previous is not None and (knots := previous.entry % len(previous.states)):
            rows = slice(knots + 1)
            efforts = np.roll(previous.efforts[rows], 1, 0)
            guide = IterativeLQR(dynamics.bodies, None, previous.states[rows], efforts)
            guide.gains[..., : previous.states.shape[1]] = previous.gains[:knots]
            plans.append(self._finished(cost, guide, previous.dt))
        for horizons, enough in zip(_horizons(scales), _GOOD_ENOUGH, strict=False):
            rough = self._search(cost, horizons)
            plans += [self._finished(cost, each, each.costs["dt"][0]) for each in rough]
            overdue = horizons.max() > scales.task.hold_from
            if any(p and p.success >= enough and (overdue or not p.is_late) for p in plans):
                break
        return max(filter(None, plans), key=lambda plan: plan.merit, default=None)

    def _search(self, cost: MotionCost, horizons: Floats) -> list[IterativeLQR]:
        # Only a swing has many local optima.
        count = len(horizons) if cost.scales.needs_no_swing else _ROUNDS[0][0]
        tries = [self._random_try(cost, each) for each in np.resize(horizons, count).tolist()]
        for count, weight, iterations in _ROUNDS:
            for each in tries[:count]:
                _solve(each, cost.scales, weight, iterations)
            tries = _distinct(sorted(tries[:count], key=lambda each: each.path.cost))
        return tries[:_FINALISTS]

    def _random_try(self, cost: MotionCost, horizon: float) -> IterativeLQR:
        scales = cost.scales
        dt = max(scales.knot_period(horizon), 0.35 / scales.frequencies[1], horizon / 120)
        dt = min(dt, max(scales.longest_step, scales.task.control_period))
        knots, start = math.ceil(horizon / dt) + 1, scales.start
        noise = self.rng.normal(size=(knots, len(start.efforts)))
        noise = gaussian_filter1d(noise, 0.5 / scales.rate / dt, axis=0)
        size = np.exp(self.rng.uniform(*np.log(_NOISE)))
        efforts = start.efforts + size * scales.efforts * noise / noise.std()
        efforts[0] = start.efforts
        states = np.tile(start.state, (knots, 1))
        return IterativeLQR(scales.model.bodies_for(dt), cost.reaching(dt), states, efforts)

    def _finished(
        self, cost: MotionCost, rough: IterativeLQR, rough_dt: float
    ) -> CheckedPlan | None:
        """Refines a motion at the tracker's period, and tries it out."""
        scales, knots = cost.scales, rough_dt * np.arange(len(rough.path.states))
        dt = self.ending.dt if self.ending else scales.knot_period(knots[-1])
        times = dt * np.arange(round(knots[-1] / dt) + 1)
        states = _resampled(rough.path.states, knots, times)
        efforts = _resampled(rough.path.efforts, knots - rough_dt / 2, times - dt / 2)
        states[0], efforts[0] = scales.start.state, scales.start.efforts
        solver = IterativeLQR(scales.model.bodies_for(dt), cost.reaching(dt), states, efforts)
        solver.gains[..., : states.shape[1]] = Trajectory.along(
            scales, self.tracking, solver.path, dt, self.ending
        ).gains[: len(states) - 1]
        _solve(solver, scales, _FINAL_WEIGHT, _FINAL_ITERATIONS)
        if solver.path.cost == math.inf:
            return None
        return self._tried(scales, solver.path, dt, solver.path.cost)

    def _tried(self, scales: Scales, path: Iterate, dt: float, cost: float) -> CheckedPlan:
        trajectory = Trajectory.along(scales, self.tracking, path, dt, self.ending)
        return CheckedPlan(trajectory, cost, _success(scales, trajectory, self.plants))


def disturbed(model: RigidBodyModel, rng: np.random.Generator) -> list[RigidBodyModel]:
    """Plants of which `model` is a slightly wrong fit."""

    def wrong(values: Floats, error: float) -> Floats:
        return values * np.exp(error * rng.normal(size=values.shape))

    # A body is scaled and stretched as a whole, so that it stays physical.
    ones, powers = np.ones((len(model.inertials), 1)), np.repeat([0, 1, 2], [1, 3, 6])
    return [
        replace(
            model,
            inertials=model.inertials
            * wrong(ones, _MODEL_ERROR)
            * wrong(ones, _MODEL_ERROR) ** powers,
            friction=wrong(model.friction, 10 * _MODEL_ERROR),
        )
        for _ in range(_TRIALS)
    ]


def _horizons(scales: Scales) -> list[Floats]:
    """In s, for each search. The first that would end too late is first tried shrunk to fit."""
    rows, deadline = list(_pace(scales) * np.array(_HORIZONS)), scales.task.hold_from
    for late in [number for number, row in enumerate(rows) if row.max() > deadline][:1]:
        rows.insert(late, 0.99 * deadline * rows[late] / rows[late].max())
    return rows


def _pace(scales: Scales) -> float:
    """In s. A far goal takes longer than a swing, by the motors' strength and the speed limits."""
    task = scales.task
    distance = np.abs(task.difference(scales.goal.positions, scales.start.positions))
    pushing = 2 * np.sqrt((distance * scales.model.least_inertia)[task.driven] / task.effort_limits)
    return max(scales.period, pushing.max(), 1.2 * (distance / task.speed_limits).max())


def _solve(solver: IterativeLQR, scales: Scales, weight: float, iterations: int) -> None:
    size = len(scales.state_weights)
    solver.costs["final"][0, :size, :size] = weight * scales.period * np.diag(scales.state_weights)
    solver.solve(iterations)


def _distinct(ranked: list[IterativeLQR]) -> list[IterativeLQR]:
    """Drops each try that has found the same motion as the one before, or its mirror image."""
    costs = np.array([0.0, *(each.path.cost for each in ranked)])
    return [each for each, new in zip(ranked, costs[1:] > 1.002 * costs[:-1], strict=True) if new]


def _resampled(rows: Floats, times: Floats, wanted: Floats) -> Floats:
    return np.column_stack([np.interp(wanted, times, column) for column in rows.T])


def _success(scales: Scales, trajectory: Trajectory, models: list[RigidBodyModel]) -> float:
    check, start = RolloutCheck(scales, trajectory, scales.period, 1.0), scales.start.state
    outcomes = [check.succeeds(model.bodies_for(trajectory.dt), start) for model in models]
    return float(np.mean(outcomes))

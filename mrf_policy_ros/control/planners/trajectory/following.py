"""Plans the motion that was shown: as near to it as the dynamics allow, and slower if need be."""

import math
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.objectives.motion import ShownMotion
from mrf_policy_ros.control.planners.trajectory.cost import MotionCost
from mrf_policy_ros.control.planners.trajectory.ilqr import IterativeLQR, finite_horizon_lqr
from mrf_policy_ros.control.planners.trajectory.infeasibility import weakness
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.control.planners.trajectory.trajectory import Ending
from mrf_policy_ros.control.task import states_at

# These were tuned on the scripted demonstrations of benchmarks/demonstrations.py.
_LEAD, _SETTLING = 0.3, 0.6  # periods of the slowest swing, before a path and after it
_FOLLOWING = {False: 10.0, True: 0.3}  # the weight of straying one spread, on a path and a cycle
_FINAL_WEIGHT = 1000.0
_MARGIN = 0.03  # of the travel, from a limit to where its penalty begins
_WORTH_SLOWING = 0.9  # of the shortfall so far
_TOLERABLE = 2.0  # a shortfall that is better than not ending in time
_UNFAITHFUL = 4.0  # and one from which it is no longer the motion that was shown
_ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class MotionFollower:
    cost: MotionCost
    tracking: Regulation
    motion: ShownMotion

    def plan(self) -> tuple[Ending | None, str]:
        """At the first pace that will do, or else the best; and what forbids the pace shown."""
        task, best, least = self.cost.scales.task, None, math.inf
        forced = self.motion.least_pace(task.speed_limits)
        strain = self._speed_strain() if forced > 1 else ""
        for pace in (forced * each for each in self.motion.paces):
            ending, shortfall = (self._orbit if self.motion.repeats else self._path)(pace)
            strain = strain or (self._effort_strain(ending) if shortfall > 1 else "")
            if best and least < _TOLERABLE and self._is_late(ending):
                break
            if shortfall < _WORTH_SLOWING * least:
                best, least = ending, shortfall
            if least <= 1:
                break
        return best if least < _UNFAITHFUL else None, strain

    def _speed_strain(self) -> str:
        task = self.cost.scales.task
        joint = int((self.motion.top_speeds / task.speed_limits).argmax())
        return (
            f"the speed limit of {task.joints[joint]}, {task.speed_limits[joint]:.3g}, is too low"
        )

    def _effort_strain(self, ending: Ending) -> str:
        task = self.cost.scales.task
        most = self.cost.reaching(ending.dt)["max_effort"][0, : len(task.driven)]
        shares = (np.abs(ending.efforts) > 0.98 * most).mean(axis=0)
        if shares.max() > 0:
            return weakness(task, task.driven[shares.argmax()])
        passive = [name for name, free in zip(task.joints, task.passive, strict=True) if free]
        return f"there is no motor on {' or '.join(passive)}" if passive else "it turns too sharply"

    def _is_late(self, ending: Ending) -> bool:
        return ending.pace * self.motion.duration > self.cost.scales.task.hold_from - 1.5

    def _path(self, pace: float) -> tuple[Ending, float]:
        scales, motion = self.cost.scales, self.motion
        lead = _LEAD * scales.period * motion.has_load  # a load must be set swinging beforehand
        horizon = lead + pace * motion.duration + _SETTLING * scales.period
        dt = scales.knot_period(horizon)
        times = (dt * np.arange(math.ceil(horizon / dt) + 1) - lead) / pace
        first = scales.equilibrium(motion.poses[0], scales.task.tolerance)
        if scales.task.near(first.positions, scales.start.positions, 0.03, 0.005):
            first = scales.start
        solver = self._solver(times, dt)
        self._solve(solver, first.state, first.efforts, scales.goal.state)
        states, efforts = (
            solver.path.states,
            np.vstack([solver.path.efforts[1:], scales.goal.efforts]),
        )
        shortfall = motion.shortfall(scales.task, times, states[:, ::2], pace)
        return Ending(dt, states, efforts, pace), shortfall

    def _orbit(self, pace: float) -> tuple[Ending, float]:
        """The middle one of three rounds is nearly periodic, and is then made to close."""
        scales, motion = self.cost.scales, self.motion
        dt = scales.knot_period(3 * pace * motion.duration)
        knots = max(round(pace * motion.duration / dt), 4)
        steps = np.square(np.diff(motion.poses, axis=0) / scales.positions).sum(axis=1)
        times = motion.times[steps.argmin()] + motion.duration * np.arange(3 * knots + 1) / knots
        rounds = self._solver(times, dt)
        self._solve(rounds, rounds.path.states[0], rounds.path.efforts[0], None)
        turns = states_at(motion.poses[-1] - motion.poses[0])
        times, middle = times[knots : 2 * knots + 1], slice(knots, 2 * knots + 1)
        solver = self._solver(times, dt)
        solver.path.states[:], solver.path.efforts[:] = (
            rounds.path.states[middle],
            rounds.path.efforts[middle],
        )
        solver.gains[:] = rounds.gains[knots : 2 * knots]
        state = rounds.path.states[2 * knots] - turns
        self._solve(solver, state, rounds.path.efforts[2 * knots], state)
        states, efforts = solver.path.states, solver.path.efforts[[*range(1, knots + 1), 1]]
        shortfall = motion.shortfall(scales.task, times, states[:, ::2], pace)
        return Ending(dt, states, efforts, knots * dt / motion.duration), shortfall

    def _solver(self, times: Floats, dt: float) -> IterativeLQR:
        """With a cost for each knot. It starts as the LQR that tracks what was shown."""
        scales, motion = self.cost.scales, self.motion
        task, model, poses = scales.task, scales.model, motion.reference(times)[0]
        states, size = states_at(poses, np.gradient(poses, dt, axis=0)), len(task.joints)
        holding = model.gravity(poses)[:, task.driven] * scales.needs_no_swing
        costs = self.cost.reaching(dt).repeat(len(times))
        costs["time"], costs["work"], costs["follows"] = 0.0, 0.0, True
        costs["state"][:, 1 : 2 * size : 2] *= (
            scales.cyclic
        )  # a wheel's speed is still to be spared
        costs["target"][:, : 2 * size], costs["target_effort"][:, : len(task.driven)] = (
            states,
            holding,
        )
        costs["stiffness"][:, :size, :size] = _FOLLOWING[motion.repeats] * motion.stiffness(
            task, times
        )
        margins = _MARGIN * task.travel
        costs["lower"][:, : 2 * size : 2] = task.limits[:, 0] + margins
        costs["upper"][:, : 2 * size : 2] = task.limits[:, 1] - margins
        for side in ("below", "above"):
            costs[side][:, : 2 * size : 2] = _FINAL_WEIGHT / margins**2
        solver = IterativeLQR(model.bodies_for(dt), costs, states, holding)
        feedback = self.tracking.record(
            scales, scales.goal, dt, max_effort=np.full(len(task.driven), np.inf)
        )
        solver.gains[..., : 2 * size] = finite_horizon_lqr(
            model.smooth.bodies, feedback, states, holding
        )[0]
        return solver

    def _solve(
        self, solver: IterativeLQR, state: Floats, effort: Floats, end: Floats | None
    ) -> None:
        scales, size = self.cost.scales, len(state)
        if end is not None:
            solver.costs["target"][-1, :size] = end
            solver.costs["final"][-1, :size, :size] = (
                _FINAL_WEIGHT * scales.period * np.diag(scales.state_weights)
            )
        solver.restart(state, effort)
        solver.solve(_ITERATIONS)

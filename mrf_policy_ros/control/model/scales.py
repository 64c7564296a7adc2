"""A mechanism's own units of length, time and effort, and its equilibria.

Every weight and threshold is stated in these units, so that one setting serves rigs of any size.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel, sample_poses
from mrf_policy_ros.control.task import Task, states_at

PLANNED_EFFORT = 0.75  # of the limit, which leaves room for feedback
_MAX_KNOTS = 400


@dataclass(frozen=True, eq=False)
class Equilibrium:
    positions: Floats  # (joints,)
    efforts: Floats  # (actuators,) that hold it

    @property
    def state(self) -> Floats:
        return states_at(self.positions)


@dataclass(frozen=True, eq=False)
class Scales:
    model: RigidBodyModel

    @property
    def task(self) -> Task:
        return self.model.task

    @property
    def positions(self) -> Floats:
        return self.task.excursions

    @cached_property
    def frequencies(self) -> Floats:
        """In rad/s: the lowest and highest of its swings and falls, at the start and the goal."""
        task, model = self.task, self.model
        poses = sample_poses(task)[:2]
        squares = np.abs(np.linalg.eigvals(model.mobility(poses) @ [*map(self.stiffness, poses)]))
        reach = task.effort_limits / (self._inertia * self.positions)[task.driven]
        # With little or no gravity to swing it, the motors set the pace, as the period allows.
        # A delay hardly matters to joints whose motion through it is known.
        lag = max(task.control_period, model.delay / (8 if task.exact.all() else 2))
        driven = min(np.sqrt(reach.min()), 0.06 / lag)
        swings = np.sqrt(squares[squares > max(0.02 * squares.max(), (0.2 * driven) ** 2)])
        return np.array([swings.min(), swings.max()] if len(swings) else [driven, driven])

    @property
    def rate(self) -> float:
        return float(self.frequencies[0])

    @property
    def period(self) -> float:
        """In s, of the slowest swing."""
        return 2 * np.pi / self.rate

    @cached_property
    def efforts(self) -> Floats:
        """(actuators,) the limit, unless that is far more than the mechanism has any use for."""
        needs = np.maximum(self._inertia * self.rate**2 * self.positions, self.model.weights)
        needs += 3 * self.model.friction + self.model.damping * self.rate * self.positions
        # A wheel's motor is there for the other joints.
        needs[self.cyclic] = np.maximum(needs, self.model.weights.max())[self.cyclic]
        return np.minimum(self.task.effort_limits, 3 * needs[self.task.driven])

    @cached_property
    def speeds(self) -> Floats:
        """(joints,)."""
        speeds, driven = self.rate * self.positions, self.task.driven
        spun = self.efforts / self.model.least_inertia[driven] / self.rate
        speeds[driven] = np.where(
            self.cyclic[driven], np.maximum(spun, speeds[driven]), speeds[driven]
        )
        return np.minimum(speeds, self.task.speed_limits / 2)

    @cached_property
    def state_weights(self) -> Floats:
        """(2 * joints,) that make a large excursion of any entry cost 1."""
        return states_at(~self.cyclic / self.positions**2, 1 / self.speeds**2)

    @cached_property
    def cyclic(self) -> Bools:
        """(joints,) those whose position matters neither to the task nor to the motion: wheels."""
        task, poses = self.task, sample_poses(self.task)
        cyclic = np.isnan(task.goal) & np.isinf(task.limits).all(axis=1)
        gravity, mobility = self.model.gravity(poses), self.model.mobility(poses)
        sizes = np.sqrt(np.einsum("kii,kjj->kij", mobility, mobility))
        for joint in np.flatnonzero(cyclic):
            turned = poses + np.eye(len(cyclic))[joint]
            same = np.abs(self.model.mobility(turned) - mobility) < 0.05 * sizes
            level = np.abs(self.model.gravity(turned) - gravity) < 0.05 * self.model.typical_efforts
            cyclic[joint] = same.all() and level.all()
        return cyclic

    @cached_property
    def start(self) -> Equilibrium:
        return self.equilibrium(self.task.start, self.task.tolerance)

    @cached_property
    def goal(self) -> Equilibrium:
        """The nearest to the task's. One that is at a limit is moved a little inside."""
        task, free = self.task, np.isnan(self.task.goal)
        low, high = task.limits.T + np.outer(
            [1, -1], np.minimum(task.tolerance, task.travel / 2) / 2
        )
        wanted = np.clip(np.where(free, task.start, task.goal), low, high)
        return self.equilibrium(wanted, np.where(free, 10 * task.travel, task.tolerance))

    @cached_property
    def needs_no_swing(self) -> bool:
        """Whether the motors can simply carry it to the goal, as a crane's or an arm's can."""
        strong = self.model.weights[self.task.driven] < PLANNED_EFFORT * self.task.effort_limits
        return bool(strong.all()) and self.hangs(self.goal)

    def knot_period(self, horizon: float) -> float:
        """In s, a whole number of control periods: fine enough to track a motion of that length."""
        period = self.task.control_period
        wanted = max(0.1 / self.frequencies[1], horizon / _MAX_KNOTS)
        return period * max(round(min(wanted, self.longest_step) / period), 1)

    @cached_property
    def longest_step(self) -> float:
        """In s, over which the quickest damping, as of a geared motor's back-EMF, stays stable."""
        return 1.5 / max((self.model.damping / self.model.least_inertia).max(), 1e-9)

    def stiffness(self, positions: Floats) -> Floats:
        """(joints, joints): gravity's, which is positive where it restores."""
        nudges = 1e-5 * np.eye(len(positions))
        return (
            self.model.gravity(positions + nudges) - self.model.gravity(positions - nudges)
        ) / 2e-5

    def hangs(self, rest: Equilibrium) -> bool:
        """Whether the passive joints stay there by themselves."""
        passive = self.task.passive
        stiffness = self.stiffness(rest.positions)[np.ix_(passive, passive)]
        return bool((np.linalg.eigvalsh(stiffness) > 0).all())

    @cached_property
    def _inertia(self) -> Floats:
        """(joints,) with the other joints locked: the greater of the start's and the goal's."""
        masses = np.linalg.inv(self.model.mobility(sample_poses(self.task)[:2]))
        return np.einsum("kii->ki", masses).max(axis=0)

    def equilibrium(self, wanted: Floats, leeway: Floats) -> Equilibrium:
        """The nearest to a pose, by distances in units of `leeway` (joints,)."""
        task, model = self.task, self.model
        available = np.zeros(len(wanted))
        available[task.driven] = 0.9 * task.effort_limits

        def residuals(positions: Floats) -> Floats:
            loads = model.loads(positions)
            unheld = (loads - np.clip(loads, -available, available)) / model.typical_efforts
            return np.append(300 * unheld, (positions - wanted) / leeway)

        positions = least_squares(residuals, wanted, max_nfev=20).x
        return Equilibrium(positions, model.loads(positions)[task.driven])

"""Fit, then plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.log import Log, why_idle
from mrf_policy_ros.control.model.conversion import effort_model
from mrf_policy_ros.control.model.identification import Identification, identify
from mrf_policy_ros.control.model.maps import MapPrior
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.model.segments import select_segments
from mrf_policy_ros.control.model.validation import Logs, by_name, validated
from mrf_policy_ros.control.planners.trajectory.cost import MotionCost
from mrf_policy_ros.control.planners.trajectory.following import MotionFollower
from mrf_policy_ros.control.planners.trajectory.infeasibility import (
    motion_obstacle,
    obstacle,
    reservations,
)
from mrf_policy_ros.control.planners.trajectory.planner import (
    CheckedPlan,
    TrajectoryPlanner,
    disturbed,
)
from mrf_policy_ros.control.planners.trajectory.trajectory import Trajectory
from mrf_policy_ros.control.planners.trajectory.tuning import tune
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError

_NOTABLY_SLOWER = 1.1
_NO_MOTION = "nothing has moved yet, so it goes on exploring"
_WORTH_TRYING = 0.2  # of a plan's trials: an attempt teaches more about the goal than noise does


@dataclass(frozen=True, eq=False)
class MechanismLearner:
    task: Task
    seed: int = 0
    maps: MapPrior = "field"

    def update(self, episodes: Sequence[Episode], previous: object = None) -> MechanismPolicy:
        """With no episodes, or no plan that reaches the goal, the policy explores."""
        return self.learn(by_name(episodes), previous)

    def learn(self, logs: Logs, previous: object = None) -> MechanismPolicy:
        """Raises Misfit if the model explains none of `logs`."""
        task = self.task
        rng = np.random.default_rng([self.seed, sum(map(len, logs.values()))])
        fitted, left_out = validated(task, logs, self.identify)
        if fitted is None:
            warnings = tuple(left_out or [_NO_MOTION] * bool(logs))
            seed = int(rng.integers(2**31))
            return MechanismPolicy(task=task, seed=seed, warnings=warnings)
        return self.plan(fitted, left_out, rng, previous)

    def plan(
        self,
        fitted: Identification,
        warnings: Sequence[str],
        rng: np.random.Generator,
        previous: object = None,
    ) -> MechanismPolicy:
        task, seed, planned = self.task, int(rng.integers(2**31)), fitted.by_effort
        cost, plants = MotionCost.of(Scales(planned.model)), disturbed(planned.model, rng)
        tuning = tune(cost.scales, planned.noise, plants[0])
        policy = MechanismPolicy(task=task, fitted=fitted.observed_with(tuning.noise), seed=seed)

        def exploring(reason: str, cause: str) -> MechanismPolicy:
            return replace(
                policy, warnings=(*warnings, f"{reason}, so it goes on exploring: {cause}")
            )

        ending = None
        if motion := task.objective.motion:
            ending, strain = MotionFollower(cost, tuning.weights, motion).plan()
            if ending is None:
                return exploring(f"no plan follows the {motion.kind} that was shown", strain)
            if ending.pace > _NOTABLY_SLOWER:
                slowed = f"the {motion.kind} takes {ending.pace:.1f} times as long as was shown"
                warnings = [*warnings, f"{slowed}: {strain}"]
        planner = TrajectoryPlanner(tuning.weights, plants, rng, ending)
        plan = planner.plan(planned.model, cost, self._warm_start(previous, planned.model.task))
        if plan is None or plan.success < _WORTH_TRYING:
            if motion:
                return exploring(
                    f"no plan gets onto the {motion.kind} and stays there",
                    motion_obstacle(cost, plan, tuning.rocking),
                )
            plan_for = partial(_plan_for, planned, rng)
            return exploring(
                "no plan reaches the goal", obstacle(cost, plan, tuning.rocking, plan_for)
            )
        doubts = reservations(cost.scales, plan, tuning.rocking)
        return replace(policy, trajectory=plan.trajectory, warnings=(*warnings, *doubts))

    def _warm_start(self, previous: object, effort_task: Task) -> Trajectory | None:
        if not (isinstance(previous, MechanismPolicy) and _same_plant(previous.task, self.task)):
            return None
        if previous.trajectory and any(each.unknowns for each in self.task.actuators.values()):
            return previous.trajectory.rescaled(effort_task)
        return previous.trajectory

    def identify(self, episodes: Sequence[Episode]) -> Identification | None:
        segments = select_segments(self.task, episodes)
        urdf = RigidBodyModel.from_urdf(self.task)
        return identify(urdf, segments, self.maps) if segments else None

    def warm_up(self) -> None:
        """Compiles or loads every kernel, by learning from a moment of the URDF's own motion."""
        model = effort_model(RigidBodyModel.from_urdf(self.task))
        task, times = model.task, 0.01 * np.arange(40)
        efforts = 0.1 * np.outer(np.sin(20 * times), task.effort_limits)
        scales = Scales(model)
        states = model.simulate(scales.start.state, times, times, scales.start.efforts + efforts)
        segments = select_segments(task, [Episode(times, states, efforts[:-1])])
        fitted = identify(model, segments) if segments else None
        MechanismPolicy(task=task, fitted=fitted).homing(task).step(0.0, task.start)


def fit(
    task: Task, logs: Sequence[Log], seed: int = 0, previous: MechanismPolicy | None = None
) -> MechanismPolicy:
    """The policy learned from all of `logs`. With none, one that explores within the limits.

    `previous` is only a starting point for the plan, so `logs` must hold the earlier ones too.
    A log that the model cannot explain is left out, with a warning. If none is left, a ValueError
    names the likely mistake.
    """
    if isinstance(logs, Log):
        raise InputError("logs must be a list: fit(task, [log])")
    named = {f"log {k} {log.name}".strip(): [log.episode(task)] for k, log in enumerate(logs, 1)}
    return fit_logs(task, named, seed, previous)


def fit_logs(
    task: Task, logs: Logs, seed: int, previous: MechanismPolicy | None = None
) -> MechanismPolicy:
    if seed < 0:
        raise InputError(f"seed is {seed}, but must not be negative")
    idle = {name: why for name, pieces in logs.items() if (why := why_idle(task, pieces))}
    if idle and len(idle) == len(logs):
        raise InputError("; ".join(f"{name}: {why}" for name, why in idle.items()))
    policy = MechanismLearner(task, seed).learn(
        {name: logs[name] for name in logs if name not in idle}, previous
    )
    if _NO_MOTION in policy.warnings:
        raise InputError("the logs hold no unbroken motion clear of the limits, of 12 rows or more")
    left_out = (f"{name} is left out: {why}" for name, why in idle.items())
    return replace(policy, warnings=(*left_out, *policy.warnings))


def _plan_for(fitted: Identification, rng: np.random.Generator, task: Task) -> CheckedPlan | None:
    """One worth trying, for the same plant under other limits."""
    model = replace(fitted.model, task=task)
    cost, plants = MotionCost.of(Scales(model)), disturbed(model, rng)
    weights = tune(cost.scales, fitted.noise, plants[0]).weights
    plan = TrajectoryPlanner(weights, plants, rng).plan(model, cost)
    return plan if plan and plan.success >= _WORTH_TRYING else None


def _same_plant(one: Task, other: Task) -> bool:
    return one.joints == other.joints and list(one.actuators) == list(other.actuators)

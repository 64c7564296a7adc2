"""Says what stands between a mechanism and its goal."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.effort import Effort
from mrf_policy_ros.control.model.rigid_body import sample_poses
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import MotionCost
from mrf_policy_ros.control.planners.trajectory.planner import CheckedPlan
from mrf_policy_ros.control.report import effort_unit
from mrf_policy_ros.control.task import Task

_ROCKING = 1.0  # tolerances, in the simulation by which the feedback was tuned
_PRESSED = 0.15  # the share of a motion spent against a limit, from which that limit is named
_LIFT = 5.0  # times a limit, to see whether it is in the way
_NEAR = 0.7  # of the way to a limit, from which a plan pays for it
_MOST_TRIALS = 3
_FRAGILE = "every motion that was found fails if the model is slightly wrong"

Planning = Callable[
    [Task], CheckedPlan | None
]  # a plan that is worth trying, under the task's limits


def obstacle(cost: MotionCost, best: CheckedPlan | None, rocking: float, plan_for: Planning) -> str:
    """What keeps the best plan that was found from the goal.

    A plan that fails presses against every limit, so each is judged by planning without it.
    """
    scales = cost.scales
    causes = [*_unbalanced(scales), *_out_of_reach(scales)]
    if causes:
        return "; ".join(causes)
    tight = _tight_limits(scales.task, plan_for)
    causes = [" and ".join(_limit_in_words(scales.task, *each) for each in tight)] if tight else []
    # A far stronger motor can force its way under a speed limit, but is not what is missing.
    if not any(is_speed for is_speed, *_ in tight):
        causes += _weak_motors(scales.task, plan_for)
    if not causes and best is not None:
        causes = [*_saturated_motors(cost, best), *_friction(scales, rocking)]
    return "; or ".join(causes) or _FRAGILE


def motion_obstacle(cost: MotionCost, best: CheckedPlan | None, rocking: float) -> str:
    """What keeps the best plan that was found off a shown motion that is itself possible."""
    causes = [*_saturated_motors(cost, best)] if best else []
    causes += _friction(cost.scales, rocking)
    return "; or ".join(causes) or _FRAGILE


def reservations(scales: Scales, plan: CheckedPlan, rocking: float) -> Iterator[str]:
    """What may keep a plan that does reach the goal from counting as balanced."""
    task, arrival = scales.task, plan.trajectory.arrival
    if arrival > task.hold_from:
        needed = np.ceil(1.1 * arrival * task.episode_duration / task.hold_from)
        yield (
            f"the plan reaches the goal after {arrival:.1f} s, but it must be held from "
            f"{task.hold_from:.1f} s: set episode_duration to {needed:g} or more"
        )
    yield from _friction(scales, rocking)


def _unbalanced(scales: Scales) -> Iterator[str]:
    task, model = scales.task, scales.model
    if task.at_goal(scales.goal.positions):
        return
    loads = np.abs(model.loads(np.where(np.isnan(task.goal), scales.goal.positions, task.goal)))
    available = np.zeros(len(loads))
    available[task.driven] = task.effort_limits
    joint = int(np.argmax((loads - available) / model.typical_efforts))
    name, unit = task.joints[joint], effort_unit(task, joint)
    motor = f"an effort limit of {available[joint]:g}" if available[joint] else "no motor"
    yield f"by the fitted model, {name} needs {loads[joint]:.3g} {unit} there, and has {motor}"


def _out_of_reach(scales: Scales) -> Iterator[str]:
    """Passive joints that must move, but whose motion no motor affects in any pose."""
    task = scales.task
    mobility = scales.model.mobility(sample_poses(task))
    sizes = np.sqrt(np.einsum("kii,kjj->kij", mobility, mobility))
    coupling = np.abs(mobility / sizes)[:, :, task.driven].max(axis=(0, 2))
    away = np.abs(task.difference(task.start, task.goal)) > task.tolerance
    for joint in np.flatnonzero(away & (coupling < 0.01)):
        yield f"no motor has any effect on {task.joints[joint]}"


def _tight_limits(task: Task, plan_for: Planning) -> list[tuple[int, int, Floats]]:
    """Those of position and speed that a plan without any would pass; one, if that is enough.

    Each is whether it is of speed, its joint, and the least and most that the plan reaches.
    """
    bounds = np.array([task.limits, np.outer(task.speed_limits, [-1, 1])])
    # Limits that are only widened keep the hinges from wrapping, and the cost's units finite.
    middles = np.array([task.start, 0 * task.start])[..., None]
    wide = middles + _LIFT * (bounds - middles) + np.outer(task.travel / 2, [-1, 1])

    def plan_within(bounds: Floats) -> CheckedPlan | None:
        return plan_for(replace(task, limits=bounds[0], speed_limits=bounds[1, :, 1]))

    if np.isinf(bounds).all() or not (free := plan_within(wide)):
        return []
    states = free.trajectory.states.reshape(-1, len(task.joints), 2)
    reached = np.array([states.min(axis=0), states.max(axis=0)]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.nan_to_num((reached - middles) / (bounds - middles)).max(axis=2)
    pressed = sorted(map(tuple, np.argwhere(shares > _NEAR)), key=lambda at: -shares[at])
    for at in pressed[:_MOST_TRIALS] if len(pressed) > 1 else ():
        trial = bounds.copy()
        trial[at] = wide[at]
        if plan_within(trial):
            pressed = [at]
            break
    return [(at[0], at[1], reached[at]) for at in pressed]


def _limit_in_words(task: Task, is_speed: int, joint: int, reached: Floats) -> str:
    name, (low, high) = task.joints[joint], task.limits[joint]
    if is_speed:
        return (
            f"the speed limit of {name}, {task.speed_limits[joint]:g}, is too low (a plan without "
            f"it reaches {np.abs(reached).max():.3g}, and needs a third more as a margin)"
        )
    return (
        f"the limits of {name}, [{low:g}, {high:g}], leave too little room (a plan without them "
        f"goes from {reached[0]:.3g} to {reached[1]:.3g})"
    )


def _weak_motors(task: Task, plan_for: Planning) -> Iterator[str]:
    stronger = {name: Effort(_LIFT * each.limit) for name, each in task.actuators.items()}
    if plan := plan_for(replace(task, actuators=stronger)):
        shares = np.abs(plan.trajectory.efforts).max(axis=0) / task.effort_limits
        if (shares > _NEAR).any():
            yield " and ".join(weakness(task, joint) for joint in task.driven[shares > _NEAR])


def _saturated_motors(cost: MotionCost, plan: CheckedPlan) -> Iterator[str]:
    task, trajectory = cost.scales.task, plan.trajectory
    greatest = cost.reaching(trajectory.dt)[0]["max_effort"][: len(task.driven)]
    shares = (np.abs(trajectory.efforts) > 0.98 * greatest).mean(axis=0)
    return (weakness(task, joint) for joint in task.driven[shares > _PRESSED])


def weakness(task: Task, joint: int) -> str:
    name = task.joints[joint]
    return f"{task.actuators[name].limit_in_words(name, task.sliders[joint])} is too low"


def _friction(scales: Scales, rocking: float) -> Iterator[str]:
    """A passive joint's friction hides a lean, which the driven joints must swing to undo."""
    task, model = scales.task, scales.model
    stiffness = scales.stiffness(scales.goal.positions)
    balanced = task.passive & (np.diag(stiffness) < 0)
    if rocking > _ROCKING and balanced.any():
        shares = balanced * model.friction / (np.abs(stiffness) @ task.tolerance + 1e-12)
        joint = int(shares.argmax())
        yield (
            "by the fitted model it will rock about the goal, by the tolerance or more: "
            f"{task.joints[joint]} has {model.friction[joint]:.2g} {effort_unit(task, joint)} of "
            f"dry friction, and the delay is {1000 * model.delay:.0f} ms. A passive joint needs a "
            "good bearing and a fine encoder"
        )

"""Says what stands between a mechanism and its goal."""

from collections.abc import Iterator

import numpy as np

from mrf_policy_ros.control.model.rigid_body import sample_poses
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import MotionCost
from mrf_policy_ros.control.planners.trajectory.planner import Plan
from mrf_policy_ros.control.report import effort_unit

_ROCKING = 1.0  # tolerances, in the simulation by which the feedback was tuned
_PRESSED = 0.15  # the share of a motion spent against a limit, from which that limit is named


def obstacle(cost: MotionCost, best: Plan | None, rocking: float) -> str:
    """What keeps the best plan that was found from the goal."""
    scales = cost.scales
    causes = [*_unbalanced(scales), *_out_of_reach(scales)]
    if best is not None and not causes:
        causes = [*_pressed_limits(cost, best), *_friction(scales, rocking)]
    return "; ".join(causes) or "every motion that was found fails if the model is slightly wrong"


def reservations(scales: Scales, plan: Plan, rocking: float) -> Iterator[str]:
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


def _pressed_limits(cost: MotionCost, plan: Plan) -> Iterator[str]:
    task, trajectory = cost.scales.task, plan.trajectory
    record, size = cost.reaching(trajectory.dt)[0], 2 * len(task.joints)
    saturated = np.abs(trajectory.efforts) > 0.98 * record["max_effort"][: len(task.driven)]
    for joint, share in zip(task.driven, saturated.mean(axis=0), strict=True):
        if share > _PRESSED:
            name = task.joints[joint]
            limit = f"{task.actuators[name]:g} {effort_unit(task, joint)}"
            yield f"the effort limit of {name}, {limit}, is too low"
    states = trajectory.states
    beyond = ((states < record["lower"][:size]) | (states > record["upper"][:size])).mean(axis=0)
    for entry in np.flatnonzero(beyond > _PRESSED):
        joint, (low, high) = entry // 2, task.limits[entry // 2]
        name = task.joints[joint]
        if entry % 2:
            yield f"the speed limit of {name}, {task.speed_limits[joint]:g}, is too low"
        else:
            yield f"the limits of {name}, [{low:g}, {high:g}], leave too little room"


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

"""Says what stands between a mechanism and its goal."""

from collections.abc import Iterator

import numpy as np

from mrf_policy_ros.control.dynamics.rigid_body import sample_poses
from mrf_policy_ros.control.mechanism.cost import MotionCost
from mrf_policy_ros.control.mechanism.planner import Plan
from mrf_policy_ros.control.mechanism.report import effort_unit
from mrf_policy_ros.control.mechanism.scales import Scales

_PRESSED = 0.15  # the share of a motion spent against a limit, from which that limit is named


def obstacle(cost: MotionCost, best: Plan | None) -> str:
    """What keeps the best plan that was found from the goal."""
    scales = cost.scales
    causes = [*_unbalanced(scales), *_out_of_reach(scales)]
    if best is not None and not causes:
        causes = [*_pressed_limits(cost, best), *_friction(scales)]
    return "; ".join(causes) or "every motion that was found fails if the model is slightly wrong"


def reservations(scales: Scales, plan: Plan) -> Iterator[str]:
    """What may keep a plan that does reach the goal from counting as balanced."""
    task, arrival = scales.task, plan.trajectory.arrival
    if arrival > task.hold_from:
        needed = np.ceil(1.1 * arrival * task.episode_duration / task.hold_from)
        yield (
            f"the plan reaches the goal after {arrival:.1f} s, but it must be held from "
            f"{task.hold_from:.1f} s: set episode_duration to {needed:g} or more"
        )
    yield from _friction(scales)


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


def _friction(scales: Scales) -> Iterator[str]:
    """A passive joint's friction hides a lean, which the driven joints must swing to undo."""
    task, model = scales.task, scales.model
    stiffness = scales.stiffness(scales.goal.positions)
    for joint in np.flatnonzero(task.passive):
        lever = np.abs(stiffness[joint]) @ task.tolerance
        if lever > 0 and model.friction[joint] > 0.03 * lever and stiffness[joint, joint] < 0:
            friction = f"{model.friction[joint]:.2g} {effort_unit(task, joint)}"
            yield (
                f"{task.joints[joint]} has {friction} of dry friction, which may keep it rocking "
                "about the goal: a passive joint needs a good bearing"
            )

"""Refuses a mechanism or a goal that cannot work, before anything moves."""

import numpy as np
from scipy.optimize import least_squares

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.kinematics import holding_efforts
from mrf_policy_ros.robots.robot import Robot

MAX_JOINTS = 6


def check_robot(robot: Robot) -> None:
    names = [joint.name for joint in robot.movable]
    if not names:
        raise InputError("the URDF has no movable joint")
    if len(names) > MAX_JOINTS:
        raise InputError(
            f"too many joints: the URDF has {len(names)} that move ({', '.join(names)}), and at "
            f"most {MAX_JOINTS} are supported; make the others fixed"
        )


def check_task(task: Task, robot: Robot) -> None:
    if np.isnan(task.goal).all():
        raise InputError("the goal gives no joint a position")
    _check_positions(task, "start", task.start)
    _check_positions(task, "goal", task.goal)
    if not (task.objective.motion and task.objective.motion.repeats):
        _check_holdable(task, robot)


def _check_positions(task: Task, key: str, positions: Floats) -> None:
    for name, position, (low, high), wraps in zip(
        task.joints, positions, task.limits, task.wraps, strict=True
    ):
        if position < low or position > high:
            raise InputError(
                f"{key}: {name} is {position:g}, outside its limits [{low:g}, {high:g}]"
            )
        if wraps and abs(position) > 2 * np.pi + 0.01:
            raise InputError(
                f"{key}: {name} is {position:g}, more than a turn; give radians, not degrees"
            )


def _check_holdable(task: Task, robot: Robot) -> None:
    """Looks for a pose, among those that count as the goal, where the motors can bear gravity."""
    available = np.zeros(len(task.joints))
    # Only a calibrated effort says how strong its motor is.
    available[task.driven] = [
        np.inf if each.unknowns else each.limit for each in task.actuators.values()
    ]
    free = np.isnan(task.goal)
    low = np.where(free, task.limits[:, 0], task.goal - task.tolerance)
    high = np.where(free, task.limits[:, 1], task.goal + task.tolerance)
    stated = np.where(free, task.start, task.goal)
    around = stated + np.random.default_rng(0).uniform(-0.5, 0.5, (32, len(free))) * task.travel
    scale = np.abs(holding_efforts(robot, around)).max(axis=0) + 1e-9

    def shortfall(positions: Floats) -> Floats:
        return np.maximum(np.abs(holding_efforts(robot, positions)) - available, 0) / scale

    # A search from a pose of the greatest load has no slope to follow, so a few more begin nearby.
    for begin in (stated, *np.clip(around[:4], low, high)):
        if np.abs(least_squares(shortfall, begin, bounds=(low, high)).fun).max() < 1e-3:
            return
    worst = int(shortfall(stated).argmax())
    unit = "N" if task.sliders[worst] else "N m"
    motor = (
        f"its motor gives {available[worst]:g} {unit}" if available[worst] else "it has no motor"
    )
    raise InputError(
        f"the motors cannot hold the goal: by the URDF's masses, {task.joints[worst]} needs "
        f"{abs(holding_efforts(robot, stated)[worst]):.3g} {unit} there, and {motor}"
    )

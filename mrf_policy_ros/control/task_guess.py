"""What a URDF suggests of a task: which joints are driven, where it rests, and a goal to try."""

import math
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.robots.inertia import with_plausible_inertias
from mrf_policy_ros.robots.kinematics import GRAVITY, gravity_efforts, jacobian, link_poses
from mrf_policy_ros.robots.robot import Robot

_PLACEHOLDER = 30.0  # times the effort that the masses call for: no real motor's limit
_LEAST_PULL = 2.0  # rad/s² by gravity, below which a hinge is as good as balanced


@dataclass(frozen=True, eq=False)
class TaskGuess:
    """Each has an entry for each movable joint."""

    driven: Bools
    efforts: Floats
    start: Floats
    goal: Floats  # NaN for a wheel
    reasons: list[str]  # for the goal


def guess_task(robot: Robot) -> TaskGuess:
    """Whatever can swing right round is to stand upright. With nothing to swing, it is to move."""
    robot = with_plausible_inertias(robot)
    joints = robot.movable
    low, high = np.array([(joint.lower, joint.upper) for joint in joints]).T
    middle = np.array(
        [(a + b) / 2 if math.isfinite(b - a) else 0.0 for a, b in zip(low, high, strict=True)]
    )
    zero = np.where((low < 0) & (high > 0), 0.0, middle)
    sliders, inertias = (
        np.array([joint.kind == "slider" for joint in joints]),
        _inertias(robot, zero),
    )
    weights = np.array([abs(_pull(robot, zero, k)) for k in range(len(joints))]) * ~sliders
    hangs = weights > _LEAST_PULL * inertias
    swings = hangs & (high - low > 2 * np.pi - 0.01)
    carried = np.array([any(joint.parent == other.child for other in joints) for joint in joints])
    wheels = ~hangs & np.isinf(high) & ~sliders
    driven = _driven(robot, swings, bool((wheels & carried)[-1]) and len(joints) == 2)
    start = _turned(robot, zero, swings | (hangs & ~driven), upright=False).clip(low, high)
    needs = np.where(sliders, 2 * GRAVITY * inertias, np.maximum(2 * weights.max(), 10 * inertias))
    stated = np.array([joint.effort_limit for joint in joints])
    efforts = np.where(stated < _PLACEHOLDER * needs, stated, needs)
    if swings.any():
        goal = _turned(robot, start, swings, upright=True)
        goal[wheels & driven] = np.nan
        reasons = np.select([swings, wheels & driven], ["upright", "anywhere"], "where it starts")
    else:
        goal = start + driven * np.minimum((high - start) / 2, 1.0)
        goal = _turned(robot, goal, hangs & ~driven, upright=False)
        reasons = np.where(driven, "some way from the start", "at rest")
    start, goal = (each.round(4).clip(low, high) + 0.0 for each in (start, goal))
    return TaskGuess(driven, efforts, start, goal, reasons.tolist())


def _driven(robot: Robot, swings: Bools, has_reaction_wheel: bool) -> Bools:
    """Those with a command interface; else with an effort limit, if that tells them apart."""
    joints = robot.movable
    for clues in (
        [bool(each.command) for each in joints],
        [each.effort_limit < math.inf for each in joints],
    ):
        if any(clues) and not (all(clues) and swings.any()):
            return np.array(clues)
    return ~swings | ((np.arange(len(joints)) == 0) & (not has_reaction_wheel))


def _turned(robot: Robot, positions: Floats, hinges: Bools, upright: bool) -> Floats:
    """With each of `hinges` hanging or standing, parents first."""
    positions = positions.copy()
    for k in np.flatnonzero(hinges).tolist():
        angle = positions[k] - np.angle(_pull(robot, positions, k)) + np.pi * upright
        positions[k] = math.remainder(angle - 1e-3, 2 * np.pi) + 1e-3  # pi, and not -pi
    return positions


def _pull(robot: Robot, positions: Floats, joint: int) -> complex:
    """Gravity's effort on a hinge is a sine of its angle. Its phase is 0 where it hangs."""
    turned = positions + np.pi / 2 * np.eye(len(positions))[joint]
    return complex(*gravity_efforts(robot, np.array([turned, positions]))[:, joint])


def _inertias(robot: Robot, positions: Floats) -> Floats:
    """(joints,) that each meets, with the others locked."""
    poses, inertias = link_poses(robot, positions), np.zeros(len(positions))
    for link in robot.links:
        if given := link.inertial:
            linear, angular = np.split(jacobian(robot, poses, link.name, given.centre), 2)
            spins = poses[link.name][:3, :3].T @ angular
            inertias += given.mass * (linear**2).sum(0) + (spins * (given.inertia @ spins)).sum(0)
    return inertias

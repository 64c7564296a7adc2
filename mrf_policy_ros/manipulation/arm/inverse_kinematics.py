"""Postures that put the hand at a pose, by Levenberg-Marquardt with Sugihara's damping.

An arm of five joints or fewer puts the grasp point exactly there, and turns its hand as near as it
can: least of all does it mind a turn about the closing axis, which leaves the contacts as they are.
"""

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.robots.kinematics import jacobian, link_poses

SLACK, LOOSE = np.radians(5), np.radians(28)  # of a hand by its object, and of one that carries it

_ITERATIONS = 25
_TOLERANCE = 1e-4  # m
_RADIUS = 0.3  # m that an error of one radian counts for
_FEW_JOINTS_RADII = np.array([0.1, 0.03, 0.1])  # the same about x, y and z, with joints lacking
_LEAST_DAMPING = 1e-5
_INSIDE_LIMITS = 0.02  # of half a joint's range: controllers fault near the very ends
_SEEDS, _SPREAD = 12, 1.0  # postures round home to start from, and their deviation in rad
_DISTINCT = 0.3  # rad between two solutions
_LINE_STEP = 0.02  # m between the waypoints of a straight line, for an arm of full size
_JUMP = 0.25  # rad in one such step, which means a singularity or another branch


def solve(arm: Arm, goals: Floats, seeds: Floats, slack: float = SLACK) -> tuple[Floats, Bools]:
    """(m, joints) postures near `seeds`, and which reach their `goals`. Both broadcast to m.

    `slack` is how far the hand may be turned from its goal, in rad, if the arm lacks joints.
    """
    count = max(len(goals), len(seeds))
    goals, seeds = (
        np.broadcast_to(goals, (count, 4, 4)),
        np.broadcast_to(seeds, (count, len(arm.joints))),
    )
    if arm.has_every_orientation:
        positions, errors = _descend(arm, goals, seeds, np.full(3, _RADIUS), 0.0, _ITERATIONS)
        return positions, (np.abs(errors) * [1, 1, 1, *[_RADIUS] * 3]).max(axis=1) <= _TOLERANCE
    ahead, radii = arm.hand.standoff, arm.scale * _FEW_JOINTS_RADII
    positions, _ = _descend(arm, goals, seeds, radii, ahead, _ITERATIONS)
    positions, errors = _descend(arm, goals, positions, radii / 30, ahead, _ITERATIONS // 4)
    shifts, turns = np.linalg.norm(errors.reshape(-1, 2, 3), axis=2).T
    return positions, (shifts < 5 * _TOLERANCE) & (turns < slack)


def can_touch(arm: Arm, points: Floats, rng: Generator) -> Bools:
    """Which of `points`, (n, 3), the grasp point can be brought to, with the hand at any turn."""
    goals = np.tile(np.eye(4), (len(points) * _SEEDS, 1, 1))
    goals[:, :3, 3] = points.repeat(_SEEDS, axis=0) - (0, 0, arm.hand.standoff)
    seeds = arm.home + _SPREAD * rng.standard_normal((len(goals), len(arm.home)))
    _, errors = _descend(arm, goals, seeds, np.zeros(3), arm.hand.standoff, _ITERATIONS)
    return (np.abs(errors[:, :3]).max(axis=1) < 10 * _TOLERANCE).reshape(-1, _SEEDS).any(axis=1)


def postures(
    arm: Arm, goals: Floats, near: Floats, rng: Generator, slack: float = SLACK
) -> list[tuple[int, Floats]]:
    """Distinct postures for any of `goals`, (g, 4, 4), each with its goal. The nearest is first."""
    seeds = near + _SPREAD * rng.standard_normal((len(goals), _SEEDS, len(near)))
    seeds[..., -1] = near[-1] + rng.uniform(-np.pi, np.pi, seeds.shape[:2])  # any roll of the hand
    seeds[:, 0] = near
    found, reached = solve(arm, goals.repeat(_SEEDS, axis=0), seeds.reshape(-1, len(near)), slack)
    for column, joint in enumerate(arm.chain.movable):
        if joint.kind == "hinge":  # of a joint that turns more than once, the nearer turn
            turned = near[column] + (found[:, column] - near[column] + np.pi) % (2 * np.pi) - np.pi
            low, high = arm.limits[:, column] + [_JUMP, -_JUMP]
            found[:, column] = np.where((low < turned) & (turned < high), turned, found[:, column])
    kept: list[tuple[int, Floats]] = []
    for row in np.argsort(np.linalg.norm(found - near, axis=1)):
        if reached[row] and all(np.abs(found[row] - each).max() > _DISTINCT for _, each in kept):
            kept.append((int(row) // _SEEDS, found[row]))
    return kept


def line_poses(arm: Arm, start: Floats, direction: Floats, length: float) -> Floats:
    """(k, 4, 4) from `start` along a unit `direction`, a step apart, for at least `length`."""
    poses = np.tile(start, (1 + steps_in(arm, length), 1, 1))
    poses[:, :3, 3] += line_step(arm) * np.arange(len(poses))[:, None] * direction
    return poses


def straight_line(
    arm: Arm, start: Floats, direction: Floats, length: float, slack: float = SLACK
) -> Floats:
    """(k, joints) postures along `line_poses`, for as far as the arm can follow them smoothly."""
    goals = line_poses(arm, arm.hand_pose(start), direction, length)
    found, reached = solve(arm, goals, start[None], slack)
    reached[1:] &= np.abs(np.diff(found, axis=0)).max(axis=1) < _JUMP
    return found[np.logical_and.accumulate(reached)]


def line_step(arm: Arm) -> float:
    return _LINE_STEP * arm.scale


def steps_in(arm: Arm, length: float) -> int:
    return max(int(np.ceil(length / line_step(arm) - 0.01)), 1)


def _descend(
    arm: Arm, goals: Floats, seeds: Floats, radii: Floats, ahead: float, iterations: int
) -> tuple[Floats, Floats]:
    """The postures, and their `_errors` at a point so far `ahead` of the hand's base.

    `radii` are the m that one radian counts for, about each axis of the goal.
    """
    low, high = arm.limits + _INSIDE_LIMITS * np.ptp(arm.limits, axis=0) / 2 * [[1], [-1]]
    forwards = np.eye(4) + ahead * np.outer(np.eye(4)[2], np.eye(4)[3])
    goals, offset, weights = (
        goals @ forwards,
        arm.tool_offset @ forwards,
        np.append([1, 1, 1], radii),
    )
    positions, errors = np.clip(seeds, low, high), np.empty((len(goals), 6))
    active = np.arange(len(goals))
    for left in range(iterations, -1, -1):
        now = positions[active]
        poses = link_poses(arm.chain, now)
        errors[active] = _errors(poses[arm.tool_link] @ offset, goals[active])
        weighted = weights * errors[active]
        far = np.abs(weighted).max(axis=1) > _TOLERANCE
        if not (left and far.any()):
            break
        slopes = jacobian(arm.chain, poses, arm.tool_link, offset[:3, 3])
        slopes[:, 3:] = radii[:, None] * goals[active, :3, :3].transpose(0, 2, 1) @ slopes[:, 3:]
        step = _step(slopes, weighted)
        stuck = ((now <= low) & (step < 0)) | ((now >= high) & (step > 0))
        step = _step(slopes * ~stuck[:, None], weighted) if stuck.any() else step
        active = active[far]
        positions[active] = np.clip(now + step, low, high)[far]
    return positions, errors


def _errors(poses: Floats, goals: Floats) -> Floats:
    """(m, 6) the shift from each pose to its goal, then the rotation vector in the goal's axes."""
    turns = poses[:, :3, :3].transpose(0, 2, 1) @ goals[:, :3, :3]
    axes = (turns[:, [2, 0, 1], [1, 2, 0]] - turns[:, [1, 2, 0], [2, 0, 1]]) / 2 + 1e-12
    sines = np.linalg.norm(axes, axis=1)
    angles = np.arctan2(sines, (np.trace(turns, axis1=1, axis2=2) - 1) / 2)
    return np.hstack([(goals - poses)[:, :3, 3], (angles / sines)[:, None] * axes])


def _step(slopes: Floats, errors: Floats) -> Floats:
    damping = (errors**2).sum(axis=1) / 4 + _LEAST_DAMPING
    transposed = slopes.transpose(0, 2, 1)
    normal = slopes @ transposed + damping[:, None, None] * np.eye(6)
    return (transposed @ np.linalg.solve(normal, errors[..., None]))[..., 0]

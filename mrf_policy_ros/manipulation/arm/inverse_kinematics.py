"""Postures that put the hand at a pose, by Levenberg-Marquardt with Sugihara's damping."""

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.robots.kinematics import jacobian, link_poses

_ITERATIONS = 25
_TOLERANCE = 1e-4  # m
_RADIUS = 0.3  # m that an error of one radian counts for
_LEAST_DAMPING = 1e-5
_INSIDE_LIMITS = 0.02  # of half a joint's range: controllers fault near the very ends
_SEEDS, _SPREAD = 12, 1.0  # postures round home to start from, and their deviation in rad
_DISTINCT = 0.3  # rad between two solutions
LINE_STEP = 0.02  # m between the waypoints of a straight line
_JUMP = 0.25  # rad in one such step, which means a singularity or another branch


def solve(arm: Arm, goals: Floats, seeds: Floats) -> tuple[Floats, Bools]:
    """(m, joints) postures near `seeds`, and which reach their `goals`. Both broadcast to m."""
    low, high = arm.limits + _INSIDE_LIMITS * np.ptp(arm.limits, axis=0) / 2 * [[1], [-1]]
    count = max(len(goals), len(seeds))
    goals = np.broadcast_to(goals, (count, 4, 4))
    positions = np.clip(np.broadcast_to(seeds, (count, len(low))), low, high)
    active = np.arange(count)
    for _ in range(_ITERATIONS):
        now = positions[active]
        poses = link_poses(arm.chain, now)
        errors = _errors(poses[arm.tool_link] @ arm.tool_offset, goals[active])
        far = np.abs(errors).max(axis=1) > _TOLERANCE
        if not far.any():
            return positions, np.ones(count, bool)
        slopes = jacobian(arm.chain, poses, arm.tool_link, arm.tool_offset[:3, 3])
        slopes[:, 3:] *= _RADIUS
        step = _step(slopes, errors)
        stuck = ((now <= low) & (step < 0)) | ((now >= high) & (step > 0))
        step = _step(slopes * ~stuck[:, None], errors) if stuck.any() else step
        active = active[far]
        positions[active] = np.clip(now + step, low, high)[far]
    return positions, ~np.isin(np.arange(count), active)


def postures(arm: Arm, goals: Floats, near: Floats, rng: Generator) -> list[tuple[int, Floats]]:
    """Distinct postures for any of `goals`, (g, 4, 4), each with its goal. The nearest is first."""
    seeds = near + _SPREAD * rng.standard_normal((len(goals), _SEEDS, len(near)))
    seeds[..., -1] = near[-1] + rng.uniform(-np.pi, np.pi, seeds.shape[:2])  # any roll of the hand
    seeds[:, 0] = near
    found, reached = solve(arm, goals.repeat(_SEEDS, axis=0), seeds.reshape(-1, len(near)))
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


def line_poses(start: Floats, direction: Floats, length: float) -> Floats:
    """(k, 4, 4) from `start` along a unit `direction`, LINE_STEP apart, for at least `length`."""
    poses = np.tile(start, (1 + steps_in(length), 1, 1))
    poses[:, :3, 3] += LINE_STEP * np.arange(len(poses))[:, None] * direction
    return poses


def straight_line(arm: Arm, start: Floats, direction: Floats, length: float) -> Floats:
    """(k, joints) postures along `line_poses`, for as far as the arm can follow them smoothly."""
    found, reached = solve(arm, line_poses(arm.hand_pose(start), direction, length), start[None])
    reached[1:] &= np.abs(np.diff(found, axis=0)).max(axis=1) < _JUMP
    return found[np.logical_and.accumulate(reached)]


def steps_in(length: float) -> int:
    return max(int(np.ceil(length / LINE_STEP - 1e-6)), 1)


def _errors(poses: Floats, goals: Floats) -> Floats:
    """(m, 6) the shift, then the rotation vector times _RADIUS, from each pose to its goal."""
    turns = goals[:, :3, :3] @ poses[:, :3, :3].transpose(0, 2, 1)
    axes = (turns[:, [2, 0, 1], [1, 2, 0]] - turns[:, [1, 2, 0], [2, 0, 1]]) / 2 + 1e-12
    sines = np.linalg.norm(axes, axis=1)
    angles = np.arctan2(sines, (np.trace(turns, axis1=1, axis2=2) - 1) / 2)
    return np.hstack([(goals - poses)[:, :3, 3], _RADIUS * (angles / sines)[:, None] * axes])


def _step(slopes: Floats, errors: Floats) -> Floats:
    damping = (errors**2).sum(axis=1) / 4 + _LEAST_DAMPING
    transposed = slopes.transpose(0, 2, 1)
    normal = slopes @ transposed + damping[:, None, None] * np.eye(6)
    return (transposed @ np.linalg.solve(normal, errors[..., None]))[..., 0]

"""Forward kinematics and Jacobians, in the root's frame.

Positions are (..., joints), in the order of `robot.movable`.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.robots.robot import Joint, Robot

GRAVITY = 9.81  # m/s², down the root's z axis


def link_poses(robot: Robot, positions: Floats) -> dict[str, Floats]:
    """Each link's pose, (..., 4, 4)."""
    positions = np.asarray(positions, float)
    poses: dict[str, Floats] = {
        robot.root: np.broadcast_to(np.eye(4), (*positions.shape[:-1], 4, 4))
    }
    for joint in robot.joints:
        pose = poses[joint.parent] @ joint.origin
        if joint.kind != "fixed":
            index, multiplier, offset = coupling(robot, joint)
            pose = pose @ joint_motion(joint, multiplier * positions[..., index] + offset)
        poses[joint.child] = pose
    return poses


def jacobian(
    robot: Robot, poses: Mapping[str, Floats], link: str, point: Floats | None = None
) -> Floats:
    """(..., 6, joints): the linear, then the angular velocity, for a unit speed of each joint.

    `poses` are from `link_poses`. `point` (3,) is in the link's frame, and by default its origin.
    """
    chain, pose = robot.chain(link), poses[link]
    place = pose[..., :3, 3] if point is None else pose[..., :3, :3] @ point + pose[..., :3, 3]
    columns = np.zeros((*pose.shape[:-2], 6, len(robot.movable)))
    for joint in (joint for joint in chain if joint.kind != "fixed"):
        index, multiplier, _ = coupling(robot, joint)
        frame = poses[joint.child]
        axis = multiplier * frame[..., :3, :3] @ joint.axis
        if joint.kind == "slider":
            columns[..., :3, index] += axis
        else:
            columns[..., :3, index] += np.cross(axis, place - frame[..., :3, 3])
            columns[..., 3:, index] += axis
    return columns


def gravity_efforts(robot: Robot, positions: Floats) -> Floats:
    """(..., joints): what each joint must exert to bear the links' weight."""
    poses = link_poses(robot, positions)
    efforts = np.zeros(np.shape(positions))
    for link in robot.links:
        if link.inertial:
            rise = jacobian(robot, poses, link.name, link.inertial.centre)[..., 2, :]
            efforts += link.inertial.mass * GRAVITY * rise
    return efforts


def holding_efforts(robot: Robot, positions: Floats) -> Floats:
    """(..., joints): what each joint must exert to hold the robot still, springs included."""
    stiffness, preload = springs(robot).T
    return gravity_efforts(robot, positions) + stiffness * positions + preload


def springs(robot: Robot) -> Floats:
    """(joints, 2): a joint at position q bears its springs with `springs @ [q, 1]`."""
    terms = np.zeros((len(robot.movable), 2))
    for joint in (*robot.movable, *robot.followers):
        index, ratio, offset = coupling(robot, joint)
        terms[index] += joint.stiffness * ratio * np.array([ratio, offset - joint.spring_rest])
    return terms


def with_followers_limits(robot: Robot) -> Robot:
    """The same robot, in which each joint also keeps the limits of those that mimic it."""
    leaders = list(robot.movable)
    for joint in robot.followers:
        index, ratio, offset = coupling(robot, joint)
        if ratio and joint.lower < joint.upper:
            leader = leaders[index]
            low, high = sorted([(joint.lower - offset) / ratio, (joint.upper - offset) / ratio])
            leaders[index] = replace(
                leader,
                lower=max(leader.lower, low),
                upper=min(leader.upper, high),
                speed_limit=min(leader.speed_limit, joint.speed_limit / abs(ratio)),
            )
    named = {joint.name: joint for joint in leaders}
    return replace(robot, joints=tuple(named.get(joint.name, joint) for joint in robot.joints))


def coupling(robot: Robot, joint: Joint) -> tuple[int, float, float]:
    """Which of `robot.movable` moves `joint`, and with what multiplier and offset."""
    if not joint.mimic:
        return robot.movable.index(joint), 1.0, 0.0
    mimic = joint.mimic
    index, multiplier, offset = coupling(robot, robot.joint(mimic.joint))
    return index, mimic.multiplier * multiplier, mimic.multiplier * offset + mimic.offset


def cross_matrix(vector: Floats) -> Floats:
    """The matrix that takes u to `vector` x u."""
    x, y, z = vector
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


def joint_motion(joint: Joint, position: Floats) -> Floats:
    """(..., 4, 4) the child's pose at `position`, in its frame at 0."""
    generator, amount = np.zeros((4, 4)), np.asarray(position)[..., None, None]
    if joint.kind == "slider":
        generator[:3, 3] = joint.axis
        return np.eye(4) + amount * generator
    generator[:3, :3] = cross_matrix(joint.axis)
    return np.eye(4) + np.sin(amount) * generator + (1 - np.cos(amount)) * (generator @ generator)

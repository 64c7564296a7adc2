"""A robot as the rigid bodies that move: links that are fixed to each other are one."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.robots.inertia import (
    carrier,
    combined,
    implausible_links,
    massless_bodies,
    moved,
    with_plausible_inertias,
)
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.robot import Inertial, Joint, Robot


@dataclass(frozen=True, eq=False)
class RigidBody:
    """Its frame is that of the joint's child link, turned so that z is the joint's axis."""

    joint: Joint
    parent: int  # -1 for the base
    mount: Floats  # (4, 4) its frame in the parent's, when every movable joint is at 0
    inertial: Inertial  # in its frame
    guessed: bool  # the URDF gives it no mass
    doubted: bool  # its inertia is implausible there, and is a guess here


@lru_cache(maxsize=8)
def rigid_bodies(robot: Robot) -> tuple[RigidBody, ...]:
    """One for each of `robot.movable`, and then one for each of `robot.followers`."""
    joints = (*robot.movable, *robot.followers)
    poses = link_poses(robot, np.zeros(len(robot.movable)))
    frames = {joint.child: poses[joint.child] @ _z_along(joint.axis) for joint in joints}
    links, massless = with_plausible_inertias(robot).links, massless_bodies(robot)
    doubted = {carrier(robot, link) for link in implausible_links(robot)}

    def body(joint: Joint) -> RigidBody:
        frame, parent = frames[joint.child], carrier(robot, joint.parent)
        parts = [
            moved(link.inertial, np.linalg.solve(frame, poses[link.name]))
            for link in links
            if link.inertial and carrier(robot, link.name) == joint.child
        ]
        index = list(frames).index(parent) if parent in frames else -1
        mount = np.linalg.solve(frames.get(parent, np.eye(4)), frame)
        guesses = joint.child in massless, joint.child in doubted
        return RigidBody(joint, index, mount, combined(parts), *guesses)

    return tuple(map(body, joints))


def _z_along(axis: Floats) -> Floats:
    x = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
    x /= np.linalg.norm(x)
    pose = np.eye(4)
    pose[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return pose

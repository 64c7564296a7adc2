"""The joints that close a hand, and how they follow the one joint of its `Hand` model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.robots.kinematics import coupling, link_poses
from mrf_policy_ros.robots.meshes import triangles
from mrf_policy_ros.robots.robot import Joint, Robot

_LEAST_CLOSING = 0.001  # m that a joint moves its links inwards, if it closes the hand


@dataclass(frozen=True, eq=False)
class Gripper:
    """`opened` and `shut` are the positions of `joints` at either end of the hand's range."""

    hand: Hand
    joints: tuple[str, ...]
    opened: Floats
    shut: Floats

    @classmethod
    def find(
        cls, robot: Robot, joints: Sequence[str], hand: Hand, tool_link: str, tool_offset: Floats
    ) -> "Gripper":
        """The ends are the hand file's where it names the joint, and otherwise the URDF's."""
        arm = robot.chain(tool_link)
        valid = [joint.name for joint in robot.joints if joint.kind != "fixed" and joint not in arm]
        opened, shut = hand.joint_positions(0.0), hand.joint_positions(hand.joint_limit)
        ends = []
        for name in joints:
            if name not in valid:
                raise unknown_name("joint in gripper_joints:", name, valid)
            index, multiplier, offset = coupling(robot, robot.joint(name))
            motor = robot.movable[index]
            if motor.name in opened:
                span = np.array([opened[motor.name], shut[motor.name]])
            else:
                span = _closing_span(robot, motor, tool_link, tool_offset)
            ends.append(multiplier * np.clip(span, motor.lower, motor.upper) + offset)
        if not np.ptp(ends, axis=1).any():
            raise InputError(
                f"none of {', '.join(joints)} closes the hand along y. Check tool_offset, or give "
                "joint_names, joints_open and joints_closed in the hand's file"
            )
        return cls(hand, tuple(joints), *np.transpose(ends))

    @property
    def curls(self) -> bool:
        """Whether the fingers go on past their meeting. They can then shut round a thin handle."""
        return self.hand.sweep_end < self.hand.joint_limit and self.hand.inner_coupling != 0

    def positions(self, joint: float) -> Floats:
        """Those of `joints`, where the hand model's joint is at `joint`, such as a preshape."""
        return self.opened + (self.shut - self.opened) * joint / self.hand.joint_limit

    def closure(self, positions: Floats) -> Floats:
        """From 0, open, to 1, shut, for each joint that takes part in closing."""
        travel = self.shut - self.opened
        return (positions - self.opened)[travel != 0] / travel[travel != 0]

    def gap(self, positions: Floats, wanted: Floats) -> float:
        """The largest difference between two sets of positions, as a share of the travel."""
        return float(np.abs(self.closure(positions) - self.closure(wanted)).max())


def _closing_span(robot: Robot, motor: Joint, tool_link: str, tool_offset: Floats) -> Floats:
    """The joint's limits, in the order that brings its links towards the plane y = 0."""
    span = np.array([motor.lower, motor.upper])
    if not np.isfinite(span).all():
        raise InputError(f"the URDF gives the gripper's joint {motor.name} no limits")
    positions = np.zeros((2, len(robot.movable)))
    positions[:, robot.movable.index(motor)] = span
    poses = link_poses(robot, positions)
    to_hand = np.linalg.inv(poses[tool_link] @ tool_offset)
    widths = []
    for link in robot.links:
        if motor in robot.chain(link.name):
            centres = [triangles(shape)[0].mean(axis=0) for shape in link.collisions]
            for centre in centres or [np.zeros(3)]:
                widths.append(np.abs((to_hand @ poses[link.name] @ [*centre, 1])[:, 1]))
    at_lower, at_upper = np.mean(widths, axis=0)
    if abs(at_lower - at_upper) < _LEAST_CLOSING:  # such as the Barrett hand's spread
        return np.clip(np.zeros(2), *span)
    return span if at_lower > at_upper else span[::-1]

"""Measures a URDF's gripper from its meshes, as the parallel jaw that is most like it."""

from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.finger_sweep import (
    PAD,
    SQUEEZE,
    FingerSweep,
    find_palm,
    no_gripper,
)
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.robots.robot import Robot

_LEAST_TRAVEL = 0.008  # m
_GRASP_DEPTH = 0.018  # m of the fingers past a grasp point


@dataclass(frozen=True, eq=False)
class MeasuredHand:
    """`hand` stands at `tool_offset`, (4, 4), in `tool_link`. `doubts` are sentences."""

    tool_link: str
    tool_offset: Floats
    hand: Hand
    doubts: list[str]


def measure_hand(robot: Robot, tool_link: str = "") -> MeasuredHand:
    """The gripper is whatever moves beyond `tool_link`, which is found unless it is given."""
    tool_link = tool_link or find_palm(robot)
    sweep = FingerSweep(robot, tool_link)
    one, other = sweep.pads()
    side = sweep.side(one, other)
    faces = (side * one[..., 1]).min(axis=1)
    gaps = faces - (side * other[..., 1]).max(axis=1)
    opened, shut = sweep.useful_range(gaps)
    opening, closed = gaps[opened], gaps[shut]
    if opening - max(closed, 0) < _LEAST_TRAVEL:
        raise no_gripper(sweep.motors)
    if closed > SQUEEZE:
        sweep.doubts.append(
            f"The fingers stop {1000 * closed:.0f} mm apart, and hold nothing thinner"
        )

    across = np.append(one[opened, :, 0], other[opened, :, 0])
    middle = np.array([across.min() + across.max(), side * (2 * faces[opened] - opening), 0]) / 2
    tips = other[(opened + shut) // 2, :, 2].max()  # a linkage's advance as they close
    palm, palm_radius = _palm(sweep.points(opened) - middle, np.ptp(across), opening, tips)
    middle[2] = base = min(palm - PAD, 0.0)  # a hand model's palm is ahead of its base
    thickness = max(float(np.ptp(pad[shut, :, 1])) for pad in (one, other))
    hand = replace(
        _jaw(opening, closed, thickness, palm - base, tips - palm),
        finger_width=np.ptp(across),
        palm_radius=palm_radius,
        fixed_finger=int(-side * sweep.has_fixed_finger),
        joint_names=tuple(motor.name for motor in sweep.motors),
        joints_open=tuple(sweep.positions[opened]),
        joints_closed=tuple(sweep.positions[shut]),
    )
    offset = sweep.frame.copy()
    offset[:3, 3] = moved(sweep.frame, middle)
    return MeasuredHand(tool_link, offset, hand, sweep.doubts)


def _palm(points: Floats, width: float, opening: float, tips: float) -> tuple[float, float]:
    """The z at which a part between the open fingers meets the hand, and half its extent in x."""
    x, y, z = points.T
    is_between = (np.abs(x) < width / 2) & (np.abs(y) < opening / 4) & (z < tips - PAD)
    height = z[is_between].max(initial=0.0)
    return height, np.abs(x[(z < height) & (z > height - 3 * PAD)]).max(initial=width / 2)


def _jaw(opening: float, closed: float, thickness: float, palm: float, length: float) -> Hand:
    """Two straight fingers, which slide from `opening` to `closed` apart."""
    travel = (opening - closed) / 2
    return Hand(
        finger_offsets=(0, 0),
        finger_sides=(1, -1),
        finger_radius=thickness / 2,
        palm_height=palm,
        knuckle_reach=(opening + thickness) / 2,
        knuckle_height=palm,
        inner_length=length / 2,
        outer_length=length / 2,
        inner_rest=np.pi / 2,
        inner_coupling=0,
        outer_rest=0,
        outer_coupling=0,
        knuckle_slide=1,
        joint_limit=travel,
        sweep_start=0,
        sweep_end=min(opening / 2, travel),
        preshape=0,
        standoff=palm + length - min(_GRASP_DEPTH, length / 2),
    )

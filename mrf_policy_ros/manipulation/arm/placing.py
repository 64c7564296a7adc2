"""From the top of the lift to `place`, and home again."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.arm.inverse_kinematics import (
    LOOSE,
    SLACK,
    line_step,
    postures,
    steps_in,
    straight_line,
)
from mrf_policy_ros.manipulation.arm.paths import find_path
from mrf_policy_ros.manipulation.grasping.grasp import Delivery
from mrf_policy_ros.manipulation.placing.frames import UP, moved
from mrf_policy_ros.perception.surface import unit

_OVER_TABLE = 0.05  # m under an object that arrives, which may have sagged in the hand
_LAST_DROP = 0.008  # m under one that is set down, so that a little sag presses nothing
_STEEP, _SHEDDING_RISE = np.cos(np.radians(25)), 0.2  # of fingers that nothing rests on; m
_RAISES = (0.0, 0.08, 0.16, 0.24)  # m over `place`, where earlier objects may lie
_YAWS = np.radians([0, 45, -45, 90, -90, 180])
_POSTURES, _MOST_SEARCHES = 6, 2  # at one height; for a path
_OPENINGS = 4  # from the preshape to wide open


@dataclass(frozen=True, eq=False)
class Placing:
    """The path to `place`, the line down, the gripper's opening, the line out, the way home.

    With a `delivery`, the place is a taught one, and the line down is its last stretch.
    """

    carry: Floats
    descent: Floats
    fingers: Floats
    retreat: Floats
    back: tuple[Floats, ...]
    delivery: Delivery | None = None


def find_placing(carrying: Checker, lifted: Floats, rng: Generator) -> Placing | None:
    """`lifted` is the posture at the top of the lift."""
    arm = carrying.body.arm
    pose = arm.hand_pose(lifted)
    carrying, axes = (
        _pointing_down(carrying, pose) if arm.gripper.curls else (carrying, pose[:3, :3])
    )
    ends = _ends(carrying, lifted, _releases(carrying, pose, axes), rng)
    for descent, retreat, empty in itertools.islice(ends, _MOST_SEARCHES):
        carry = find_path(carrying, lifted, descent[0])
        if carry is None:
            continue
        empty = _beside_placed(empty, carrying, descent[-1], retreat[-1])
        turns = _shedding(empty, retreat[-1], rng)
        start = turns[0][-1] if turns else retreat[-1]
        if (back := find_path(empty, start, arm.home)) is not None:
            return Placing(carry, descent, empty.fingers, retreat, (*turns, back))
    return None


def _beside_placed(empty: Checker, carrying: Checker, release: Floats, away: Floats) -> Checker:
    """With the object that was let go among the obstacles, once the hand is `away` from it."""
    assert carrying.held is not None
    scene = empty.obstacles
    points = moved(empty.body.arm.hand_pose(release), carrying.held.points)
    fallen = points - scene.table.height(points).min() * scene.table.normal
    placed = Part.hull_of("the object at `place`", fallen)
    beside = replace(empty, obstacles=replace(scene, boxes=(*scene.boxes, placed)))
    return beside if beside.is_free(away) else empty


def _shedding(empty: Checker, posture: Floats, rng: Generator) -> list[Floats]:
    """A path that turns the hand down, if one is needed and free.

    Whatever has caught on level fingers then falls off near `place`, and not on the way home.
    """
    arm, up = empty.body.arm, empty.obstacles.table.normal
    goal = arm.hand_pose(posture)
    if -up @ goal[:3, 2] > _STEEP:
        return []
    goal[:3, 3] += arm.hand.standoff * goal[:3, 2] + _SHEDDING_RISE * arm.scale * up
    goal[:3, :3] = _pointing_down(empty, goal)[1]
    lines = (np.array([posture, end]) for _, end in postures(arm, goal[None], posture, rng, LOOSE))
    return list(itertools.islice(filter(empty.is_path_free, lines), 1))


def _pointing_down(carrying: Checker, pose: Floats) -> tuple[Checker, Floats]:
    """Room for the hand to turn straight down on its way, and its axes then.

    A finger that curls may have passed through a handle, which slides off no other way.
    """
    up, axes = carrying.obstacles.table.normal, pose[:3, :3]
    angle = float(np.arccos(np.clip(-up @ axes[:, 2], -1, 1)))
    half = Rotation.from_rotvec(angle / 2 * unit(np.cross(up, axes[:, 2]))).as_matrix()
    turning = replace(carrying, upright=up @ half @ axes, most_tilt=carrying.most_tilt + angle / 2)
    return turning, half @ half @ axes


def _releases(carrying: Checker, lifted: Floats, axes: Floats) -> Iterator[Floats]:
    """Hand poses, (g, 4, 4), that put the object's middle at `place`, then ever higher.

    Each has `axes`, (3, 3), turned about the vertical.
    """
    arm, held, table = carrying.body.arm, carrying.held, carrying.obstacles.table
    assert arm.place is not None and held is not None
    middle = held.bound[:3]
    underside = ((middle - held.points) @ axes.T @ table.normal).max()
    lowest = arm.place + max(underside + _OVER_TABLE * arm.scale - table.height(arm.place), 0) * UP
    (x0, y0, _), (x1, y1, _) = moved(lifted, middle) - arm.base, arm.place - arm.base
    yaws = np.arctan2(y1, x1) - np.arctan2(y0, x0) + _YAWS
    goals = np.tile(np.eye(4), (len(yaws), 1, 1))
    goals[:, :3, :3] = Rotation.from_rotvec(yaws[:, None] * table.normal).as_matrix() @ axes
    for height in _RAISES:
        goals[:, :3, 3] = lowest + height * arm.scale * UP - goals[:, :3, :3] @ middle
        if fitting := [goal for goal in goals if carrying.admits_hand(goal[None])]:
            yield np.array(fitting)


def _ends(
    carrying: Checker, lifted: Floats, releases: Iterator[Floats], rng: Generator
) -> Iterator[tuple[Floats, Floats, Checker]]:
    """The lines down and out at each release, and the empty hand's scene. The direct are first."""
    for goals in releases:
        found = (posture for _, posture in postures(carrying.body.arm, goals, lifted, rng, LOOSE))
        free = list(itertools.islice(filter(carrying.is_free, found), _POSTURES))
        free.sort(key=lambda posture: not carrying.is_path_free(np.array([lifted, posture])))
        for posture in free:
            for descent in _descents(carrying, posture):
                if way_out := _retreat(carrying, descent):
                    yield descent, *way_out
                    break


def _descents(carrying: Checker, posture: Floats) -> Iterator[Floats]:
    """The line down to `place` or the table, if that is free; and then none.

    An object that drops from a jaw may catch on its fingers. But one that may have sagged, or that
    curling fingers hold, is in no known pose.
    """
    arm, held, table = carrying.body.arm, carrying.held, carrying.obstacles.table
    assert arm.place is not None and held is not None
    pose = arm.hand_pose(posture)
    depth = min(
        float((moved(pose, held.bound[:3]) - arm.place) @ table.normal),
        table.height(moved(pose, held.points)).min() - _LAST_DROP,
    )
    line = straight_line(arm, posture, -table.normal, depth, 2 * SLACK)
    is_steady = not (arm.gripper.curls or carrying.may_swing)
    if is_steady and depth > _LAST_DROP and len(line) > steps_in(arm, depth):
        line[-1] += (line[-2] - line[-1]) * (steps_in(arm, depth) - depth / line_step(arm))
        if replace(carrying, is_close=True).is_path_free(line):
            yield line
    yield posture[None]


def _retreat(carrying: Checker, descent: Floats) -> tuple[Floats, Checker] | None:
    """With the hand as wide open as there is room for, unless it has set its object down.

    Then it leaves as it came, for a finger that is inside a handle would shove the object.
    """
    arm, posture, widest = carrying.body.arm, descent[-1], None
    line = straight_line(
        arm, posture, -arm.hand_pose(posture)[:3, 2], arm.hand.approach_distance, LOOSE
    )
    if len(line) <= steps_in(arm, arm.hand.approach_distance):
        return None
    for fingers in np.linspace(
        carrying.fingers, arm.gripper.opened, _OPENINGS if len(descent) == 1 else 1
    ):
        empty = replace(carrying, held=None, upright=None, fingers=fingers)
        if not (empty.is_free(line[-1]) and replace(empty, is_close=True).is_path_free(line)):
            break
        widest = line, empty
    return widest

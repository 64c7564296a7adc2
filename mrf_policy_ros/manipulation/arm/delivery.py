"""From the top of the lift to a taught release, and home again. All is in the root's frame.

On the last stretch the object is no hull: its way was found point against point, and here only
the arm and the hand are checked. The target's completed shape then stands in for its shadow.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.arm.inverse_kinematics import (
    LOOSE,
    SLACK,
    line_poses,
    line_step,
    postures,
    solve,
    steps_in,
    straight_line,
)
from mrf_policy_ros.manipulation.arm.motions import PATH, Motion, MotionSearch
from mrf_policy_ros.manipulation.arm.obstacles import Obstacles
from mrf_policy_ros.manipulation.arm.paths import find_path
from mrf_policy_ros.manipulation.arm.placing import Placing
from mrf_policy_ros.manipulation.grasping.grasp import Delivery, Grasp
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import moved, resampled
from mrf_policy_ros.perception.surface import unit

_LEAD_IN, _WAY_OUT = 0.24, 0.2  # m, at most, until the arm has its whole clearance
_LEAD_IN_GAP = 0.01  # m around the object there
_POSTURES, _MOST_SEARCHES = 3, 2  # for one delivery; for a path
_JUMP = 0.25  # rad between two waypoints, which means a singularity or another branch
_NEW, _SETTLING = 0.012, 0.05  # m from the old cloud; and that an object moves as it comes to rest
_SHOWN_SHARE, _SWING = 0.05, 0.12  # of its points; m that a hung object sinks, short of the table
_SHIFT, _MATCHING = 0.025, 0.75  # m from where it should be, for this share of what has appeared

_End = tuple[Checker, Checker, Placing]
"""The scenes on the way there and back, and a placing that lacks those two paths."""


class DeliverySearch(MotionSearch):
    """Tries grasps that come with deliveries. What it works out for a delivery serves them all."""

    def __init__(
        self, scene: Checker, start: Floats, lift_height: float, rng: Generator, to_root: Floats
    ) -> None:
        super().__init__(scene, start, lift_height, rng)
        self._to_root = to_root
        self._known: dict[Delivery, tuple[Delivery, Obstacles, Floats]] = {}
        self._ends_of: dict[Motion, Iterator[_End]] = {}

    def completed(self, motion: Motion, to_place: bool) -> Motion | None:
        if (reaching := super().completed(motion, to_place=False)) is None:
            return None
        for turning, empty, placing in islice(self._ends_of[motion], _MOST_SEARCHES):
            carry = find_path(turning, motion.lift[-1], placing.descent[0])
            if carry is None:
                continue
            if (back := find_path(empty, placing.retreat[-1], self._arm.home)) is not None:
                return replace(reaching, placing=replace(placing, carry=carry, back=(back,)))
        return None

    def _hand_fits(
        self, near: Checker, grasp: Grasp, poses: Floats
    ) -> Iterator[tuple[int, Floats, Floats]]:
        """Only where the hand alone also fits at some release, which is quick to tell."""
        for turn, shift, pose in super()._hand_fits(near, grasp, poses):
            if any(
                replace(near, obstacles=obstacles, is_gripped=True).admits_hand(way.motions @ pose)
                for way, obstacles, _ in map(self._in_root, grasp.deliveries)
            ):
                yield turn, shift, pose
            else:
                self._pass(PATH)

    def _lines(self, near: Checker, grasp: Grasp, posture: Floats) -> Motion | None:
        """Only where the arm can also follow some last stretch, and withdraw."""
        if (motion := super()._lines(near, grasp, posture)) is None:
            return None
        self._pass(PATH)
        grip, lifted = self._arm.hand_pose(posture), motion.lift[-1]
        ends = chain.from_iterable(
            self._ends(each, motion.carrying, grip, lifted) for each in grasp.deliveries
        )
        if (first := next(ends, None)) is None:
            return None
        self._ends_of[motion] = chain([first], ends)
        return motion

    def _in_root(self, delivery: Delivery) -> tuple[Delivery, Obstacles, Floats]:
        """Also the obstacles on its last stretch, and the free motions that lead out from that."""
        if delivery not in self._known:
            way, obstacles = delivery.transformed(self._to_root), self._scene.obstacles
            hidden = list(obstacles.hidden)
            for index in way.onto.objects if way.onto else ():
                points = way.onto.points if way.onto and index == way.target else np.empty((0, 3))
                hidden[index] = Part.of_points(f"the far side of object {index}", points)
            obstacles = replace(obstacles, hidden=tuple(hidden))
            self._known[delivery] = way, obstacles, _lead_in(way, obstacles, self._arm)
        return self._known[delivery]

    def _ends(
        self, delivery: Delivery, carrying: Checker, grip: Floats, lifted: Floats
    ) -> Iterator[_End]:
        arm, (way, obstacles, lead_in) = self._arm, self._in_root(delivery)
        near = replace(carrying, obstacles=obstacles, is_close=True, held=None, upright=None)
        stretch = resampled(way.motions @ grip, line_step(arm) / 2)
        turning = _turning(carrying, stretch[0])
        starts = (k for k, each in enumerate(lead_in) if turning.admits_hand((each @ grip)[None]))
        if not near.admits_hand(stretch) or (start := next(starts, None)) is None:
            return
        goals = np.concatenate([lead_in[start:0:-1] @ grip, stretch])
        placed = Part.of_points("the placed object", moved(way.motions[-1], way.held.points))
        nothing = Part.of_points("", np.empty((0, 3)))
        after = Obstacles(obstacles.table, (placed,), (nothing,), obstacles.boxes, obstacles.sensor)
        empty = replace(carrying, obstacles=carrying.obstacles + after, held=None, upright=None)
        for _, release in postures(arm, goals[-1:], lifted, self._rng)[:_POSTURES]:
            descent, reached = solve(arm, goals, release[None], SLACK)
            if not reached.all() or np.abs(np.diff(descent, axis=0)).max() > _JUMP:
                continue
            if not (turning.is_free(descent[0]) and near.is_path_free(descent)):
                continue
            if (retreat := _withdrawal(near, empty, descent[-1])) is not None:
                placing = Placing(descent[:1], descent, carrying.fingers, retreat, (), way)
                yield turning, empty, placing


def why_not_there(way: Delivery, before: Obstacles, after: Obstacles) -> str:
    """Empty if something like the object has appeared where it was let go."""
    old, new = (np.vstack([part.points for part in each.seen]) for each in (before, after))
    new = new[np.isinf(cKDTree(old).query(new, distance_upper_bound=_NEW)[0])]
    expected, up = moved(way.motions[-1], way.held.points), before.table.normal
    middle = expected.mean(axis=0)
    radius = np.linalg.norm(expected - middle, axis=1).max() + _SETTLING
    new = new[np.linalg.norm(np.cross(new - middle, up), axis=1) < radius]
    if len(new) < _SHOWN_SHARE * len(expected):
        return "the object is not where it was let go"
    if unit(way.motions[-2, :3, 3] - way.motions[-1, :3, 3]) @ up > 0.9:  # it was set down
        is_there = float(np.mean(cKDTree(expected).query(new)[0] < _SHIFT)) > _MATCHING
    else:
        heights = map(before.table.height, (new, expected))
        low, meant = (float(np.quantile(each, 0.1)) for each in heights)
        is_there = low > max(meant - _SWING, min(meant, _SWING) / 4)
    return "" if is_there else "the object has fallen, or has not gone in"


def _lead_in(way: Delivery, obstacles: Obstacles, arm: Arm) -> Floats:
    """(k, 4, 4) motions from the start of the last stretch, back and up, for as long as is free."""
    middle = way.held.points.mean(axis=0)
    first, second = (moved(each, middle) for each in way.motions[:2])
    motions = line_poses(
        arm, way.motions[0], unit(unit(first - second) + obstacles.table.normal), _LEAD_IN
    )
    others = [part.points for k, part in enumerate(obstacles.seen) if k not in way.held.objects]
    points = np.vstack([*others, *([way.onto.points] if way.onto else [])])
    field = DistanceField(points[np.linalg.norm(points - first, axis=1) < 2 * _LEAD_IN])
    is_free = field.gaps(way.held.points, motions) > _LEAD_IN_GAP
    is_free[0] = True
    return motions[np.logical_and.accumulate(is_free)]


def _turning(carrying: Checker, goal: Floats) -> Checker:
    """Room for the object to tilt on its way, as far as it is tilted at the hand's pose `goal`."""
    assert carrying.upright is not None
    first, last = carrying.upright, carrying.obstacles.table.normal @ goal[:3, :3]
    angle = float(np.arccos(np.clip(first @ last, -1, 1)))
    half = Rotation.from_rotvec(angle / 2 * unit(np.cross(first, last))).apply(first)
    return replace(carrying, upright=half, most_tilt=carrying.most_tilt + angle / 2)


def _withdrawal(near: Checker, empty: Checker, release: Floats) -> Floats | None:
    """Straight back, as the hand came to the object, until it is clear of all things."""
    arm = near.body.arm
    line = straight_line(arm, release, -arm.hand_pose(release)[:3, 2], _WAY_OUT, LOOSE)
    for end in range(steps_in(arm, arm.hand.approach_distance / 2), len(line)):
        if empty.is_free(line[end]):
            return line[: end + 1] if near.is_path_free(line[: end + 1]) else None
    return None

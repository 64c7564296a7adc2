"""From one grasp to the paths that carry it out. Everything is in the frame of the arm's root."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.arm.inverse_kinematics import (
    LOOSE,
    SLACK,
    line_poses,
    postures,
    steps_in,
    straight_line,
)
from mrf_policy_ros.manipulation.arm.paths import find_path
from mrf_policy_ros.manipulation.arm.placing import Placing, find_placing
from mrf_policy_ros.manipulation.arm.swing import with_room_to_swing
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.placing.frames import moved

# The checks, in order. Where no grasp passes them all, the last that one reached is the reason.
HAND, REACH, ARM, LINES, PATH, PLACE = range(6)
REASONS = (
    "the hand would hit the table or the scene at each",
    "its joints cannot turn the hand as any of them needs",
    "it would hit the table, the scene or itself at each",
    "it cannot approach and lift in straight lines, with room for the object to swing, at any",
    "no collision-free path leads to any",
    "it cannot carry the object to `place` from any",
)

_MOST_EFFORT, _EFFORT_EACH = 72, 24  # postures whose lines are tried: in a cloud, and for an object
_SEARCH_EFFORT = 6  # what a search for paths counts for
_SETBACK_STEP, _MOST_SETBACK = 0.003, 0.012  # m
_LEAST_HOLD = 0.005  # m that the fingertips reach past the grasp point
_POSTURES = 3  # tried for one grasp
_LONGER_APPROACH, _HIGHER_LIFT = 0.08, 0.2  # m, at most, until the hand is in the clear
_LEAST_SHARE = 0.65  # of a line's usual length
_CLOSING_STEPS = 4
_HINGE_ROOM = 0.008  # m more preshape opposite a fixed finger, since the moving one slants
# m between a fixed finger's hull and the points of its part: the least, and what is added to it.
_BESIDE, _ASIDES = 0.003, np.arange(0.003, 0.02, 0.003)


@dataclass(frozen=True, eq=False)
class Motion:
    """Paths, each (k, joints). `carrying` is the scene as it is after the lift."""

    approach: Floats
    lift: Floats
    carrying: Checker
    reach: Floats | None = None
    placing: Placing | None = None


class MotionSearch:
    """Tries grasps in one scene. `reached` is the last check that any of them came to."""

    def __init__(self, scene: Checker, start: Floats, lift_height: float, rng: Generator) -> None:
        self._scene, self._start, self._lift_height, self._rng = scene, start, lift_height, rng
        self._arm = scene.body.arm
        self.reached = HAND
        self._efforts: Counter[frozenset[int]] = Counter()

    @property
    def is_spent(self) -> bool:
        return self._efforts.total() >= _MOST_EFFORT

    def straight_parts(
        self, grasp: Grasp, hand_poses: Floats
    ) -> Iterator[tuple[int, Floats, Motion]]:
        """Approaches and lifts for any of `hand_poses`, (t, 4, 4), the nearest posture first.

        Each comes with the index of its pose, and how the hand was shifted in its own frame.
        """
        hand = self._arm.hand
        wider = _HINGE_ROOM * bool(hand.fixed_finger)
        fingers = self._arm.gripper.positions(max(grasp.preshape - wider, 0))
        target = self._scene.obstacles.with_load(grasp.object)
        if self._efforts[target] >= _EFFORT_EACH:
            return
        near = replace(self._scene, fingers=fingers, is_close=True, target=target)
        fits = list(self._hand_fits(near, grasp, hand_poses))
        if not fits:
            return
        self._pass(HAND)
        goals, tried = np.array([pose for _, _, pose in fits]), 0
        for goal, posture in postures(self._arm, goals, self._start, self._rng):
            self._pass(REACH)
            if tried < _POSTURES and near.is_free(posture):
                self._pass(ARM)
                tried += 1
                self._efforts[target] += 1
                if motion := self._lines(near, grasp, posture):
                    self._pass(LINES)
                    self._efforts[target] -= 1  # only failures count
                    yield fits[goal][0], fits[goal][1], motion

    def completed(self, motion: Motion, to_place: bool) -> Motion | None:
        """`motion` with its way from the start, and perhaps on to `place` and home."""
        self._efforts[motion.carrying.target] += _SEARCH_EFFORT
        scene = replace(self._scene, fingers=motion.carrying.fingers)
        if (reach := find_path(scene, self._start, motion.approach[0])) is None:
            return None
        self._pass(PATH)
        placing = find_placing(motion.carrying, motion.lift[-1], self._rng) if to_place else None
        return None if to_place and not placing else replace(motion, reach=reach, placing=placing)

    def _pass(self, check: int) -> None:
        self.reached = max(self.reached, check + 1)

    def _hand_fits(
        self, near: Checker, grasp: Grasp, poses: Floats
    ) -> Iterator[tuple[int, Floats, Floats]]:
        """The hand alone, as it approaches and closes. Its URDF may be bulkier than its model."""
        joints = np.linspace(self._arm.hand.sweep_end, grasp.preshape, _CLOSING_STEPS, False)
        closing = [
            replace(near, fingers=self._arm.gripper.positions(joint), is_gripped=True)
            for joint in joints
        ]
        body = near.body
        depth = body.fingertips - grasp.standoff
        room = min(depth - _LEAST_HOLD, body.excess + _MOST_SETBACK)
        room = max(room, depth - _MOST_SETBACK) if self._arm.hand.fixed_finger else room
        for turn, pose in enumerate(poses):
            setbacks = np.arange(0, max(room, _SETBACK_STEP), _SETBACK_STEP)
            for setback, aside in itertools.product(setbacks, self._asides(near, grasp, pose)):
                shift, shifted = np.array([0, aside, -setback]), pose.copy()
                shifted[:3, 3] = moved(pose, shift)
                line = line_poses(self._arm, shifted, -pose[:3, 2], grasp.approach_distance)
                if self._arm.hand.fixed_finger:  # its slanting fingers must not wedge the part
                    either_side = np.array([shifted, shifted])
                    either_side[:, :3, 3] += np.outer([_BESIDE, -_BESIDE], pose[:3, 1])
                    line = np.concatenate([either_side, line])
                if near.admits_hand(line) and all(
                    each.admits_hand(shifted[None]) for each in closing
                ):
                    yield turn, shift, shifted
                    break

    def _asides(self, near: Checker, grasp: Grasp, pose: Floats) -> Floats:
        """Shifts along y that bring a fixed finger up to the part, and then ever less near.

        In the middle of the hand, the part would be pushed across the table, or over.
        """
        hand = self._arm.hand
        if not hand.fixed_finger:
            return np.zeros(1)
        x, y, z = moved(np.linalg.inv(pose), near.obstacles.seen[grasp.object].points).T
        gap = hand.knuckle_reach - hand.finger_radius
        is_held = (
            (np.abs(x) < hand.finger_width / 2 + _BESIDE)
            & (np.abs(y) < gap - grasp.preshape)
            & (z < near.body.fingertips)
        )
        edge = (hand.fixed_finger * y[is_held]).max(initial=0.0)
        return hand.fixed_finger * (edge + _BESIDE + _ASIDES - gap)

    def _lines(self, near: Checker, grasp: Grasp, posture: Floats) -> Motion | None:
        pose, far = self._arm.hand_pose(posture), replace(near, is_close=False)
        way_in = self._line(near, far, posture, -pose[:3, 2], grasp.approach_distance)
        if way_in is None:
            return None
        points = moved(np.linalg.inv(pose), near.obstacles.filled(near.target))
        held = Part.hull_of("the held object", points)
        lifting = replace(near, is_gripped=True, held=held)
        up = near.obstacles.table.normal
        carrying = replace(lifting, is_close=False, upright=up @ pose[:3, :3])
        if (swinging := with_room_to_swing(carrying, points.mean(axis=0))) is None:
            return None
        lift = self._line(lifting.excusing(posture), swinging, posture, up, self._lift_height)
        return None if lift is None else Motion(way_in[::-1], lift, swinging)

    def _line(
        self, near: Checker, far: Checker, start: Floats, direction: Floats, length: float
    ) -> Floats | None:
        """`length` long, and on until the arm has its whole clearance again.

        Where the arm's reach ends sooner, it may be a little shorter.
        """
        longest = length + self._arm.scale * (_HIGHER_LIFT if near.held else _LONGER_APPROACH)
        line = straight_line(
            self._arm, start, direction, longest, LOOSE if near.held else 2 * SLACK
        )
        shortest = np.clip(
            len(line) - 2, steps_in(self._arm, _LEAST_SHARE * length), steps_in(self._arm, length)
        )
        for end in range(shortest, len(line)):
            if far.is_free(line[end]):
                return line[: end + 1] if near.is_path_free(line[: end + 1]) else None
        return None

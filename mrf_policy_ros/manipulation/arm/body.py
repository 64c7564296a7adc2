"""The space that an arm takes up: a convex hull for each collision shape of its URDF."""

import copy
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.contacts import Part, covered, pack, touching
from mrf_policy_ros.robots.meshes import solid_shapes, triangles

SELF_MARGIN = 0.003  # m between two links
BASE, LINK, PALM, FINGER = range(4)  # what moves a part: nothing, the arm, all of it, the gripper

_SAMPLES = 60  # random postures that show which pairs of links overlap by design
_BY_DESIGN = 0.7  # of those postures
_FURNITURE = 0.45  # m in radius: a larger fixed part is a table or a wall, which must stay seen


class Body:
    """`parts[i]` is in the frame of the link that it is named after, and has `roles[i]`.

    Attributes:
        is_foreign: Which parts other joints move, such as a door or a second arm.
        fingertips: How far they are from the hand's base when they meet, in m.
        excess: How much farther that is than in the hand's model, if at all.
    """

    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.parts = tuple(_hulls(arm))
        chains = [arm.robot.chain(part.name) for part in self.parts]
        self._carriers = [[joint for joint in chain if joint.kind != "fixed"] for chain in chains]
        self.roles = np.array([self._role(index) for index in range(len(self.parts))])
        has_joints = np.array(list(map(bool, self._carriers)))
        self.is_foreign = has_joints & (self.roles == BASE)
        if FINGER not in self.roles:
            raise InputError("the URDF gives the fingers no collision shapes, and no visual ones")
        self.fingertips = self._heights()[self.roles == FINGER].max()
        if arm.hand.fixed_finger:  # it is a part of the palm that reaches as far
            self.roles[(self.roles == PALM) & (self._heights() > arm.hand.standoff)] = FINGER
        self.self_pairs = self._pairs_to_check()
        self.levers = self._levers()
        self.excess = max(self.fingertips - arm.hand.finger_profile(arm.hand.sweep_end)[-1, 1], 0)

    def with_others(self, positions: Mapping[str, float]) -> "Body":
        """With the joints that are neither the arm's nor the gripper's at `positions`."""
        body = copy.copy(self)
        body.arm = replace(self.arm, other_positions=positions) if positions else self.arm
        return body

    def poses(self, positions: Floats, fingers: Floats | None = None) -> Floats:
        """(..., parts, 4, 4)."""
        poses = self.arm.link_poses(positions, fingers)
        return np.stack([poses[part.name] for part in self.parts], axis=-3)

    def covers(self, points: Floats, poses: Floats, margin: float) -> Bools:
        """Which of `points`, (n, 3), lie within `margin` of the arm, with its parts at `poses`."""
        points, inside = np.ascontiguousarray(points, float), np.zeros(len(points), bool)
        for part, role, pose in zip(self.parts, self.roles, poses, strict=True):
            if role != BASE or part.bound[3] < _FURNITURE:
                inside |= covered(points, part.planes, part.bound, pose.copy(), margin)
        return inside

    def can_descend(self, index: int) -> bool:
        """False for the base and the shoulder, which may well stand on the table or below it."""
        return len(self._carriers[index]) > 1

    def _role(self, index: int) -> int:
        carriers, arm = self._carriers[index], self.arm.chain
        own = [joint for joint in carriers if joint in arm.joints]
        if arm.movable[-1] not in own:
            return LINK if own else BASE
        return PALM if own == carriers else FINGER

    def _pairs_to_check(self) -> Ints:
        """(k, 2) both ways round. As in MoveIt, neighbours and lasting overlaps are left out."""
        pairs = np.array(
            [
                (a, b)
                for a, b in itertools.permutations(range(len(self.parts)), 2)
                if len({*self._carriers[a]} ^ {*self._carriers[b]}) > 1
                and min(self.roles[[a, b]]) < PALM
                and max(self.roles[[a, b]]) > BASE
            ],
            np.int64,
        ).reshape(-1, 2)
        low, high = self.arm.limits
        postures = np.random.default_rng(0).uniform(low, high, (_SAMPLES, len(low)))
        margins = np.full(len(pairs), SELF_MARGIN)
        found = touching(pack(self.parts), self.poses(postures), pairs, margins, True)
        shares = np.zeros((len(self.parts),) * 2)
        shares[tuple(pairs.T)] = found.mean(axis=0)
        may_part = self.is_foreign[pairs].any(axis=1)
        return pairs[may_part | (np.maximum(shares, shares.T)[tuple(pairs.T)] < _BY_DESIGN)]

    def _heights(self) -> Floats:
        """(parts,) how far each reaches along the approach, with the fingers together."""
        arm = self.arm
        poses = self.poses(arm.home, arm.gripper.positions(arm.hand.sweep_end))
        heights = (np.linalg.inv(arm.hand_pose(arm.home)) @ poses)[:, 2]
        pairs = zip(self.parts, heights, strict=True)
        return np.array([(part.points @ row[:3]).max() + row[3] for part, row in pairs])

    def _levers(self) -> Floats:
        """(joints,) the most that any point moves for a unit of each joint, in m."""
        levers = np.ones(len(self.arm.joints))
        for column, joint in enumerate(self.arm.chain.movable):
            reaches = []
            for part in self.parts:
                if joint.kind == "hinge" and joint in (chain := self.arm.robot.chain(part.name)):
                    beyond = chain[chain.index(joint) + 1 :]
                    offsets = [part.bound[:3], *(each.origin[:3, 3] for each in beyond)]
                    reaches.append(np.linalg.norm(offsets, axis=1).sum() + part.bound[3])
            levers[column] = max(reaches, default=1.0)
        return levers


def _hulls(arm: Arm) -> Iterator[Part]:
    for link in arm.robot.links:
        for shape in solid_shapes(link):
            yield Part.hull_of(link.name, triangles(shape)[0])

"""A hand that an unseen arm carries, which tries to lift one object from the table."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.attempts import GraspResult
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.barrett import Barrett
from mrf_policy_ros.sim.tabletop.camera import TABLE
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.jaw import Jaw
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid
from mrf_policy_ros.sim.tabletop.table import FRICTION, SUBSTEPS, TICK, Tabletop

_SETTLE = 1.0  # s
_LIFT_HEIGHT = 0.15  # m


class Timing(NamedTuple):
    """The phases of an attempt, in s."""

    approach: float
    close: float
    lift: float
    hold: float


_UNHURRIED = Timing(approach=0.7, close=1.2, lift=1.0, hold=0.7)


class HandTable(Tabletop):
    """`place` an object, run through `attempt`, then read `result`. Poses are the world's."""

    def __init__(self, gui: bool = False, gripper: type[Barrett | Jaw] = Barrett) -> None:
        super().__init__(TABLE, gui)
        self.client.resetDebugVisualizerCamera(0.7, 40, -25, (0, 0, 0.1))
        self._gripper = gripper
        self.hand: Barrett | Jaw | None = None

    def place(self, solid: Solid, mass: float) -> None:
        """Clears the table, and lets `solid`, which has convex parts, come to rest on it."""
        self.reset()
        self.hand, self.touched_table, self._obstructed = None, False, False
        self._object = self.add(Item("", solid), np.eye(4), mass)
        for _ in range(round(_SETTLE / TICK)):
            self._tick()
        self._at_rest = self.client.getBasePositionAndOrientation(self._object.body)

    def put_back(self) -> None:
        """Takes the hand away and returns the object to where it rested, for another attempt."""
        if self.hand is not None:
            self.client.removeBody(self.hand.body)
        self.hand = None
        self.client.resetBasePositionAndOrientation(self._object.body, *self._at_rest)

    @property
    def solid(self) -> Solid:
        """The object's surface, where it is now."""
        return Solid(self.vertices(self._object), self._object.solid.faces)

    @property
    def rise(self) -> float:
        """Of the object's centre of mass, in m."""
        return float(self.pose(self._object)[2, 3] - self._at_rest[0][2])

    def pieces(self) -> list[Piece]:
        return super().pieces() + (self.hand.pieces() if self.hand else [])

    def attempt(self, grasp: Grasp, timing: Timing = _UNHURRIED) -> Iterator[None]:
        """Approaches from the pregrasp, closes, lifts and holds. Yields after each TICK."""
        hand = self.hand = self._gripper(self.client, grasp.pregrasp, grasp.preshape)
        for link in range(-1, len(hand.joints)):
            self.client.changeDynamics(hand.body, link, lateralFriction=FRICTION)
        # The hand appears at the pregrasp, which no arm could do inside the table or the object.
        self.touched_table = self._touches(hand.body, self.table)
        self._obstructed = self.touched_table or self._touches(hand.body, self._object.body)
        if self._obstructed:
            return
        start, there = grasp.pregrasp.position, grasp.hand_pose.position
        above = there + np.array([0, 0, _LIFT_HEIGHT])
        for phase, (source, target) in enumerate(pairwise([start, there, there, above, above])):
            for share in _eased(timing[phase]):
                hand.move_to(Pose(source + share * (target - source), grasp.orientation))
                if phase > 0:
                    hand.squeeze()
                self._tick()
                self.touched_table |= self._touches(hand.body, self.table)
                yield

    def result(self) -> GraspResult:
        if self.hand is None:
            return GraspResult(False, "the policy declined")
        if self._obstructed:
            return GraspResult(True, "the pregrasp is inside the table or the object")
        return GraspResult(True, self.why_not_lifted(self._object, self.hand.body))

    def _tick(self) -> None:
        for _ in range(SUBSTEPS):
            self.client.stepSimulation()

    def _touches(self, body: int, other: int) -> bool:
        return bool(self.client.getClosestPoints(body, other, 0))


def _eased(seconds: float) -> Floats:
    """The share of a move that is done after each tick, starting and ending at rest."""
    return (1 - np.cos(np.linspace(0, np.pi, round(seconds / TICK) + 1)[1:])) / 2

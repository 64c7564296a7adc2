"""A table, an object on it, and a hand that tries to lift the object by friction and contact."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.barrett import Barrett
from mrf_policy_ros.sim.tabletop.camera import TABLE
from mrf_policy_ros.sim.tabletop.convex import add_body
from mrf_policy_ros.sim.tabletop.jaw import Jaw
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid, rigid
from mrf_policy_ros.sim.world import GRAVITY, connect

TICK = 1 / 30  # s between the arm's commands
SUBSTEPS = 8
_SETTLE = 1.0  # s
_LIFT_HEIGHT, _CLEAR_OF_TABLE = 0.15, 0.01  # m
_FRICTION, _TABLE_FRICTION, _SPINNING_FRICTION = 1.0, 0.5, 0.002
WOOD, ORANGE = (0.87, 0.83, 0.76), (0.95, 0.5, 0.2)


class Timing(NamedTuple):
    """The phases of an attempt, in s."""

    approach: float
    close: float
    lift: float
    hold: float


_UNHURRIED = Timing(approach=0.7, close=1.2, lift=1.0, hold=0.7)


@dataclass(frozen=True)
class Outcome:
    """How an attempt ended. `rise` is that of the object's centre of mass, in m."""

    lifted: bool
    rise: float
    touched_table: bool
    note: str

    @property
    def verdict(self) -> str:
        return "lifted" if self.lifted else "not lifted"


DECLINED = Outcome(lifted=False, rise=0.0, touched_table=False, note="the policy declined")


class Tabletop:
    """`place` an object, run through `attempt`, then read `outcome`. Poses are the world's."""

    def __init__(self, gui: bool = False, gripper: type[Barrett | Jaw] = Barrett) -> None:
        self._gripper = gripper
        self.client = connect(gui)
        self.client.resetDebugVisualizerCamera(0.7, 40, -25, (0, 0, 0.1))
        self.hand: Barrett | Jaw | None = None

    def close(self) -> None:
        if self.is_open():
            self.client.disconnect()

    def is_open(self) -> bool:
        """False once the user has closed pybullet's window."""
        return bool(self.client.isConnected())

    def place(self, solid: Solid, mass: float) -> None:
        """Clears the table, and lets `solid`, which has convex parts, come to rest on it."""
        self._table = lay_table(self.client, TABLE)
        self.hand, self._touched_table, self._obstructed = None, False, False
        self._surface = Solid(solid.vertices, solid.faces)
        self._centre = solid.centre_of_mass
        self._object = add_object(self.client, solid, mass)
        for _ in range(round(_SETTLE / TICK)):
            self._tick()
        self._at_rest = self.client.getBasePositionAndOrientation(self._object)

    def put_back(self) -> None:
        """Takes the hand away and returns the object to where it rested, for another attempt."""
        if self.hand is not None:
            self.client.removeBody(self.hand.body)
        self.hand = None
        self.client.resetBasePositionAndOrientation(self._object, *self._at_rest)

    @property
    def object_pose(self) -> Floats:
        """(4, 4) from the solid's own frame to the world's."""
        position, orientation = self.client.getBasePositionAndOrientation(self._object)
        return rigid(position, orientation) @ rigid(-self._centre)

    @property
    def solid(self) -> Solid:
        """The object's surface, where it is now."""
        return self._surface.transformed(self.object_pose)

    def pieces(self) -> list[Piece]:
        """All that there is to draw: the table, the object, then the hand's links."""
        still = [Piece(TABLE, WOOD, np.eye(4)), Piece(self._surface, ORANGE, self.object_pose)]
        return still + (self.hand.pieces() if self.hand else [])

    def attempt(self, grasp: Grasp, timing: Timing = _UNHURRIED) -> Iterator[None]:
        """Approaches from the pregrasp, closes, lifts and holds. Yields after each TICK."""
        hand = self.hand = self._gripper(self.client, grasp.pregrasp, grasp.preshape)
        for link in range(-1, len(hand.joints)):
            self.client.changeDynamics(hand.body, link, lateralFriction=_FRICTION)
        # The hand appears at the pregrasp, which no arm could do inside the table or the object.
        self._touched_table = self._near(hand.body, self._table, 0)
        self._obstructed = self._touched_table or self._near(hand.body, self._object, 0)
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
                self._touched_table |= self._near(hand.body, self._table, 0)
                yield

    def outcome(self) -> Outcome:
        """Lifted means that the hand still has the object, and all of it is clear of the table."""
        rise = self.client.getBasePositionAndOrientation(self._object)[0][2] - self._at_rest[0][2]
        if self._obstructed:
            note = "the pregrasp is inside the table or the object"
        elif self.hand is None or not self._near(self.hand.body, self._object, 0.002):
            note = "the object is not in the hand"
        elif self.solid.bounds[0, 2] < _CLEAR_OF_TABLE:
            note = "the object is still on the table"
        else:
            note = ""
        return Outcome(not note, rise, self._touched_table, note)

    def _tick(self) -> None:
        for _ in range(SUBSTEPS):
            self.client.stepSimulation()

    def _near(self, body: int, other: int, distance: float) -> bool:
        return bool(self.client.getClosestPoints(body, other, distance))


def lay_table(client: Any, table: Solid) -> int:
    """Empties the world, and puts the box `table` in it."""
    client.resetSimulation()
    client.setGravity(0, 0, -GRAVITY)
    client.setPhysicsEngineParameter(
        fixedTimeStep=TICK / SUBSTEPS, numSolverIterations=100, enableFileCaching=0
    )
    top = client.createCollisionShape(client.GEOM_BOX, halfExtents=np.ptp(table.bounds, 0) / 2)
    body = client.createMultiBody(0, top, basePosition=table.bounds.mean(axis=0))
    client.changeDynamics(body, -1, lateralFriction=_TABLE_FRICTION)
    return body


def add_object(client: Any, solid: Solid, mass: float, height: float = 0.0) -> int:
    """`solid`, just over a table at `height`. The body's origin is the centre of mass."""
    centre, lowest = solid.centre_of_mass, min(part[:, 2].min() for part in solid.parts)
    position = centre + np.array([0, 0, height + 0.001 - lowest])
    body = add_body(client, [part - centre for part in solid.parts], mass, position)
    client.changeDynamics(body, -1, lateralFriction=_FRICTION, spinningFriction=_SPINNING_FRICTION)
    return body


def _eased(seconds: float) -> Floats:
    """The share of a move that is done after each tick, starting and ending at rest."""
    return (1 - np.cos(np.linspace(0, np.pi, round(seconds / TICK) + 1)[1:])) / 2

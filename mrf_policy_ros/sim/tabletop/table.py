"""A table and the objects on it, which a robot holds by contact and friction alone."""

from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.tabletop.convex import add_body
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid, rigid, transform
from mrf_policy_ros.sim.world import GRAVITY, connect

TICK = 1 / 30  # s between a robot's commands
SUBSTEPS = 8
FRICTION = 1.0  # of objects and fingers
_TABLE_FRICTION, _SPINNING_FRICTION = 0.5, 0.002
_IN_HAND, _CLEAR_OF_TABLE = 0.002, 0.01  # m
_WOOD, _ORANGE = (0.87, 0.83, 0.76), (0.95, 0.5, 0.2)


@dataclass(eq=False)
class TableObject:
    """An object in the simulator. `solid` is centred on its centre of mass, as `body` is."""

    item: Item
    solid: Solid
    body: int
    from_item: Floats
    was_lifted: bool = False


class Tabletop:
    """The world of the floating hand and of the arm. `top` is the table, a box."""

    def __init__(self, top: Solid, gui: bool) -> None:
        self.client, self._top, self.height = connect(gui), top, float(top.bounds[1, 2])
        self.objects: list[TableObject] = []
        self.reset()

    def close(self) -> None:
        if self.is_open():
            self.client.disconnect()

    def is_open(self) -> bool:
        """False once the user has closed pybullet's window."""
        return bool(self.client.isConnected())

    def reset(self) -> None:
        """Leaves the bare table, and no robot."""
        client, bounds = self.client, self._top.bounds
        client.resetSimulation()
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=TICK / SUBSTEPS, numSolverIterations=100, enableFileCaching=0
        )
        box = client.createCollisionShape(client.GEOM_BOX, halfExtents=np.ptp(bounds, 0) / 2)
        self.table = client.createMultiBody(0, box, basePosition=bounds.mean(axis=0))
        client.changeDynamics(self.table, -1, lateralFriction=_TABLE_FRICTION)
        self.objects.clear()

    def add(self, item: Item, pose: Floats, mass: float) -> TableObject:
        """Puts `item`, which has convex parts, at `pose`, (4, 4), but just over the table."""
        solid = item.solid.transformed(pose)
        centre, lowest = solid.centre_of_mass, min(part[:, 2].min() for part in solid.parts)
        position = centre + np.array([0, 0, self.height + 0.001 - lowest])
        body = add_body(self.client, [part - centre for part in solid.parts], mass, position)
        self.client.changeDynamics(
            body, -1, lateralFriction=FRICTION, spinningFriction=_SPINNING_FRICTION
        )
        origin = rigid(-centre)
        self.objects.append(TableObject(item, solid.transformed(origin), body, origin @ pose))
        return self.objects[-1]

    def remove(self, thing: TableObject) -> None:
        self.client.removeBody(thing.body)
        self.objects.remove(thing)

    def pose(self, thing: TableObject) -> Floats:
        return rigid(*self.client.getBasePositionAndOrientation(thing.body))

    def vertices(self, thing: TableObject) -> Floats:
        return transform(self.pose(thing), thing.solid.vertices)

    def why_not_lifted(self, thing: TableObject, robot: int) -> str:
        """Empty where the robot has the object, and all of it is clear of the table."""
        if not self.client.getClosestPoints(robot, thing.body, _IN_HAND):
            return "the object is not in the hand"
        if self.vertices(thing)[:, 2].min() < self.height + _CLEAR_OF_TABLE:
            return "the object is still on the table"
        return ""

    def pieces(self) -> list[Piece]:
        """All that there is to draw: the table, then the objects."""
        objects = (Piece(each.solid, _ORANGE, self.pose(each)) for each in self.objects)
        return [Piece(self._top, _WOOD, np.eye(4)), *objects]

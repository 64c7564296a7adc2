"""An arm at a table of objects, which it holds by contact and friction alone."""

import operator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.robots.meshes import triangles
from mrf_policy_ros.robots.robot import Shape
from mrf_policy_ros.sim.tabletop.arm_drives import ArmDrives
from mrf_policy_ros.sim.tabletop.arm_layout import Layout
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.camera import View, capture, look_at
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid, block, coarsened, rigid, transform
from mrf_policy_ros.sim.tabletop.supply import Supply
from mrf_policy_ros.sim.tabletop.table import ORANGE, SUBSTEPS, TICK, WOOD, add_object, lay_table
from mrf_policy_ros.sim.world import connect

TABLE = "the table"

_SETTLE = 15  # ticks
_AT_PLACE, _RAISED = 0.3, 0.01  # m
_MOST_FACES = 3000  # of a link
_WHITE, _GREY = (0.93, 0.93, 0.95), (0.35, 0.37, 0.42)


@dataclass(eq=False)
class Standing:
    """An object in the simulator. `solid` is centred on its centre of mass, as `body` is."""

    item: Item
    solid: Solid
    body: int
    from_item: Floats
    was_raised: bool = False


class ArmTable:
    """The world's frame is the arm's root. An object that is let go at `place` is taken away.

    Attributes:
        placed: The objects of this table that were.
        touches: Each link, with the table or the object that it has touched. Clear it at will.
    """

    def __init__(self, arm: Arm, settings: ArmSimSettings) -> None:
        self.arm, self._settings, self._supply = arm, settings, Supply(settings)
        self.client = connect(settings.gui)
        self.client.resetDebugVisualizerCamera(1.5, 60, -30, (0.3, 0, 0.2))
        self._layout = Layout(arm)
        self._height, self._length = self._layout.height, self._layout.length
        top, side = np.append(arm.base[:2], self._height), 1.3 * self._length
        self._top = block(top - (side, side, 0.04), top + np.array([side, side, 0]))
        self._table = lay_table(self.client, self._top)
        self.drives = ArmDrives(self.client, arm, settings.grip_force)
        for link, name in self.drives.link_names.items():
            if sum(joint.kind != "fixed" for joint in arm.robot.chain(name)) < 2:  # it stands there
                self.client.setCollisionFilterPair(self.drives.body, self._table, link, -1, 0)
        self.objects: list[Standing] = []
        self.placed: list[Standing] = []
        self.touches: set[tuple[str, Standing | str]] = set()
        self._rng = np.random.default_rng(settings.seed)

    def close(self) -> None:
        if self.client.isConnected():
            self.client.disconnect()

    def lay(self, number: int) -> None:
        """Table `number`, counted from 1, which is the same in every run with one seed."""
        while self.objects:
            self.client.removeBody(self.objects.pop().body)
        self.placed, count = [], self._settings.objects
        rng = self._rng = np.random.default_rng([self._settings.seed, number])
        for index in range(count):
            self._add(self._supply.item((number - 1) * count + index + 1, rng), rng)
        for _ in range(_SETTLE):
            self.tick()

    def pose(self, standing: Standing) -> Floats:
        return rigid(*self.client.getBasePositionAndOrientation(standing.body))

    def tick(self) -> None:
        self.drives.step(TICK, SUBSTEPS)
        bodies: dict[int, Standing | str] = {each.body: each for each in self.objects}
        bodies[self._table], held = TABLE, set()
        for contact in self.client.getContactPoints(self.drives.body):
            other, link, distance, force = contact[2], contact[3], contact[8], contact[9]
            held.add(other)
            if distance <= 0 or force > 0:
                self.touches.add((self.drives.link_names[link], bodies[other]))
        for standing in list(self.objects):
            if standing.body in held:
                lowest = transform(self.pose(standing), standing.solid.vertices)[:, 2].min()
                standing.was_raised |= lowest > self._height + _RAISED
            elif standing.was_raised and self._has_landed_at_place(standing):
                self.client.removeBody(standing.body)
                self.objects.remove(standing)
                self.placed.append(standing)

    def view(self) -> View:
        """What the arm file's camera sees now, the arm included."""
        pieces = self._scenery() + self._links(self._collision_solids)
        scene = reduce(operator.add, (each.solid.transformed(each.pose) for each in pieces))
        return capture(scene, self.arm.cloud_pose("", self.drives.positions), self._rng)

    def pieces(self) -> list[Piece]:
        """All that there is to draw."""
        return self._scenery() + self._links(self._visual_solids)

    @cached_property
    def onlooker(self) -> Floats:
        """A camera pose, (4, 4), from which a film shows the arm and what it picks."""
        eye, target = self.arm.base + self._length * np.array(
            [[2.0, -1.0, 1.05], [0.3, -0.1, 0.27]]
        )
        return look_at(eye, target)

    def _scenery(self) -> list[Piece]:
        objects = (Piece(each.solid, ORANGE, self.pose(each)) for each in self.objects)
        return [Piece(self._top, WOOD, np.eye(4)), *objects]

    def _links(self, solids: list[tuple[str, Solid]]) -> list[Piece]:
        poses = self.arm.link_poses(self.drives.positions, self.drives.fingers)
        arm = {link.name for link in self.arm.chain.links}
        return [
            Piece(solid, _WHITE if name in arm else _GREY, poses[name]) for name, solid in solids
        ]

    @cached_property
    def _collision_solids(self) -> list[tuple[str, Solid]]:
        links = self.arm.robot.links
        return [(link.name, _solid(s)) for link in links for s in link.collisions or link.visuals]

    @cached_property
    def _visual_solids(self) -> list[tuple[str, Solid]]:
        try:
            return [(link.name, _solid(s)) for link in self.arm.robot.links for s in link.visuals]
        except InputError:  # such as COLLADA files, which need one more package
            return self._collision_solids

    def _has_landed_at_place(self, standing: Standing) -> bool:
        if self.arm.place is None or not self.client.getContactPoints(standing.body, self._table):
            return False
        return bool(np.linalg.norm(self.pose(standing)[:2, 3] - self.arm.place[:2]) < _AT_PLACE)

    def _add(self, item: Item, rng: Generator) -> None:
        others = [transform(self.pose(each), each.solid.vertices) for each in self.objects]
        if (pose := self._layout.vacancy(item.solid, others, rng)) is None:
            return
        solid = item.solid.transformed(pose)
        body = add_object(self.client, solid, self._settings.object_mass, self._height)
        sleeps = self.client.ACTIVATION_STATE_ENABLE_SLEEPING  # until it is touched
        self.client.changeDynamics(body, -1, activationState=sleeps)
        origin = rigid(-solid.centre_of_mass)
        self.objects.append(Standing(item, solid.transformed(origin), body, origin @ pose))


def _solid(shape: Shape) -> Solid:
    return coarsened(Solid(*triangles(shape)), _MOST_FACES)

"""An arm at a table of objects, which it holds by contact and friction alone."""

import operator
from collections import abc
from functools import cached_property, reduce

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.robots.meshes import solid_shapes, triangles
from mrf_policy_ros.robots.robot import Shape
from mrf_policy_ros.sim.tabletop.arm_drives import ArmDrives
from mrf_policy_ros.sim.tabletop.arm_layout import Layout
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.sim.tabletop.camera import View, capture, look_at
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.shapes import Piece, Solid, block, coarsened, transform
from mrf_policy_ros.sim.tabletop.supply import Supply
from mrf_policy_ros.sim.tabletop.table import SUBSTEPS, TICK, TableObject, Tabletop

TABLE = "the table"

_SETTLE = 15  # ticks
_AT_PLACE = 0.3  # m
_MOST_FACES = 3000  # of a link
_WHITE, _GREY = (0.93, 0.93, 0.95), (0.35, 0.37, 0.42)


class ArmTable(Tabletop):
    """The world's frame is the arm's root. An object that is let go at `place` is taken away.

    Attributes:
        placed: The objects of this table that were.
        touches: Each link, with the table or the object that it has touched. Clear it at will.
    """

    def __init__(self, arm: Arm, settings: ArmSimSettings) -> None:
        self.arm, self._settings, self._supply = arm, settings, Supply(settings)
        poses = arm.link_poses(arm.home)
        solids = (solid.transformed(poses[name]) for name, solid in self._collision_solids)
        self._layout = Layout(arm, reduce(operator.add, solids))
        top, side = np.append(arm.base[:2], self._layout.height), 1.2 * arm.reach
        box = block(top - (side, side, 0.04), top + np.array([side, side, 0]))
        super().__init__(box, settings.gui)
        self.client.resetDebugVisualizerCamera(1.5, 60, -30, (0.3, 0, 0.2))
        self.drives = ArmDrives(self.client, arm, settings)
        for link, name in self.drives.link_names.items():
            if sum(joint.kind != "fixed" for joint in arm.robot.chain(name)) < 2:  # it stands there
                self.client.setCollisionFilterPair(self.drives.body, self.table, link, -1, 0)
        self.placed: list[TableObject] = []
        self.touches: set[tuple[str, TableObject | str]] = set()
        self._rng = np.random.default_rng(settings.seed)

    def lay(self, number: int) -> None:
        """Table `number`, counted from 1, which is the same in every run with one seed."""
        while self.objects:
            self.remove(self.objects[-1])
        self.placed, count = [], self._settings.objects
        rng = self._rng = np.random.default_rng([self._settings.seed, number])
        for index in range(count):
            self._add(self._supply.item((number - 1) * count + index + 1, rng), rng)
        for _ in range(_SETTLE):
            self.tick()

    def tick(self) -> None:
        self.drives.step(TICK, SUBSTEPS)
        bodies: dict[int, TableObject | str] = {each.body: each for each in self.objects}
        bodies[self.table], held = TABLE, set()
        for contact in self.client.getContactPoints(self.drives.body):
            other, link, distance, force = contact[2], contact[3], contact[8], contact[9]
            held.add(other)
            if distance <= 0 or force > 0:
                self.touches.add((self.drives.link_names[link], bodies[other]))
        for thing in list(self.objects):
            if thing.body in held:
                thing.was_lifted |= not self.why_not_lifted(thing, self.drives.body)
            elif thing.was_lifted and self._has_landed_at_place(thing):
                self.remove(thing)
                self.placed.append(thing)

    def view(self) -> View:
        """What the arm file's camera sees now, the arm included."""
        pieces = super().pieces() + self._links(self._collision_solids)
        scene = reduce(operator.add, (each.solid.transformed(each.pose) for each in pieces))
        return capture(scene, self.arm.cloud_pose("", self.drives.positions), self._rng)

    def glance(self) -> abc.Generator[None, None, Floats]:
        """What a `Picker` takes after the lift."""
        yield
        view = self.view()
        return transform(view.camera_pose, view.points)

    def pieces(self) -> list[Piece]:
        """All that there is to draw."""
        return super().pieces() + self._links(self._visual_solids)

    @cached_property
    def onlooker(self) -> Floats:
        """A camera pose, (4, 4), from which a film shows the arm and what it picks."""
        eye, target = self.arm.base + 0.91 * self.arm.reach * np.array(
            [[2.0, -1.0, 1.05], [0.3, -0.1, 0.27]]
        )
        return look_at(eye, target)

    def _links(self, solids: list[tuple[str, Solid]]) -> list[Piece]:
        poses = self.arm.link_poses(self.drives.positions, self.drives.fingers)
        arm = {link.name for link in self.arm.chain.links}
        return [
            Piece(solid, _WHITE if name in arm else _GREY, poses[name]) for name, solid in solids
        ]

    @cached_property
    def _collision_solids(self) -> list[tuple[str, Solid]]:
        links = self.arm.robot.links
        return [(link.name, _solid(s)) for link in links for s in solid_shapes(link)]

    @cached_property
    def _visual_solids(self) -> list[tuple[str, Solid]]:
        try:
            return [(link.name, _solid(s)) for link in self.arm.robot.links for s in link.visuals]
        except InputError:  # such as COLLADA files, which need one more package
            return self._collision_solids

    def _has_landed_at_place(self, thing: TableObject) -> bool:
        if self.arm.place is None or not self.client.getContactPoints(thing.body, self.table):
            return False
        return bool(
            np.linalg.norm(self.pose(thing)[:2, 3] - self.arm.place[:2])
            < _AT_PLACE * self.arm.scale
        )

    def _add(self, item: Item, rng: Generator) -> None:
        scale = self.arm.scale if self._supply.is_procedural else 1.0
        item = item.transformed(np.diag([scale, scale, scale, 1]))
        others = [self.vertices(each) for each in self.objects]
        if (pose := self._layout.vacancy(item.solid, others, rng)) is None:
            return
        body = self.add(item, pose, self._settings.object_mass * scale**3).body
        sleeps = self.client.ACTIVATION_STATE_ENABLE_SLEEPING  # until it is touched
        self.client.changeDynamics(body, -1, activationState=sleeps)


def _solid(shape: Shape) -> Solid:
    return coarsened(Solid(*triangles(shape)), _MOST_FACES)

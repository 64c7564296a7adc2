"""Tables for placing, and a scripted teacher who knows the true shapes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.manipulation.placing.frames import UP, pose_of, rigid, shifted, yawed
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.sim.tabletop import targets
from mrf_policy_ros.sim.tabletop.camera import View
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import Solid, transform
from mrf_policy_ros.sim.tabletop.targets import Target

_GAP = 0.005  # m under an object that the teacher lets go
_HANGING, _OFF_TABLE = 0.04, 0.02  # m under a mug on a peg, and under an object on a seat
_ON_TREE, _CENTRED, _LEVEL = 0.25, 0.03, np.cos(np.radians(15))


def _mug_to_stack_on(rng: Generator) -> Target:
    solid = make_item("mug", rng).solid
    return Target("mug", solid, np.array([[(0, 0, solid.bounds[1, 2])] * 2]))


CHORES: dict[str, tuple[str, Callable[[Generator], Target]]] = {
    "hang": ("mug", targets.mug_tree),
    "stack": ("bowl", _mug_to_stack_on),
    "cook": ("pan", targets.stove),
    "pack": ("bottle", targets.open_box),
}
"""For each, the kind of object that is carried, and what makes its target."""


@dataclass(frozen=True, eq=False)
class Chore:
    """An object and a target, each in its own frame, and their poses on the table, (4, 4)."""

    name: str
    item: Item
    target: Target
    item_pose: Floats
    target_pose: Floats

    @property
    def seats(self) -> Floats:
        return transform(self.target_pose, self.target.seats)

    @property
    def solids(self) -> list[Solid]:
        """The object's and the target's, where they stand."""
        item, target = self.item.solid, self.target.solid
        return [item.transformed(self.item_pose), target.transformed(self.target_pose)]

    def is_done(self, pose: Floats) -> bool:
        """Whether the object, at rest at `pose`, hangs from a peg or stands level at its seat."""
        lowest = transform(np.linalg.solve(self.target_pose, pose), self.item.solid.vertices)[
            :, 2
        ].min()
        place, seat = np.linalg.solve(self.target_pose, pose[:, 3])[:2], self.target.seats[0, 0]
        if self.name == "hang":
            return bool(lowest > _HANGING and np.linalg.norm(place) < _ON_TREE)
        if self.name == "pack":
            is_seated = (np.abs(place) < self.target.solid.bounds[1, :2]).all() and lowest < seat[
                2
            ] + _GAP
        else:
            offsets = np.linalg.norm(place - self.target.seats[:, 0, :2], axis=1)
            is_seated = offsets.min() < _CENTRED and lowest > _OFF_TABLE
        return bool(is_seated and pose[2, 2] > _LEVEL)

    def demonstration(self, view: View) -> Demonstration:
        """The scripted teacher's grasp and carry, on `view` of this table."""
        grasp = self._grasp(view)
        way = self._hanging() if self.name == "hang" else self._setting_down()
        lifted = shifted(max(way[0][2, 3], 0.15) * UP)
        motions = [np.eye(4), lifted, *(pose @ np.linalg.inv(self.item_pose) for pose in way)]
        poses = [pose_of(np.linalg.inv(view.camera_pose) @ each @ grasp) for each in motions]
        return Demonstration(f"scripted '{self.name}'", view.image, poses[0], carry=poses)

    def _grasp(self, view: View) -> Floats:
        """From above: a pan's handle, a bottle's cap, or the rim, away from a mug's handle."""
        vertices, x = self.item.solid.vertices, np.array([1.0, 0, 0])
        top = vertices[vertices[:, 2].argmax()]
        if self.name == "cook" and self.item.handle:
            place = self.item.handle.samples(5)[1]
        elif self.name == "pack":
            place = top[2] * UP
        else:
            place, x = np.array([-np.hypot(*top[:2]), 0, top[2]]), np.array([0, 1.0, 0])
        grasp = self.item_pose @ rigid(np.column_stack([x, np.cross(-UP, x), -UP]), place)
        seen = transform(view.camera_pose, view.points)
        grasp[:3, 3] = seen[np.linalg.norm(seen - grasp[:3, 3], axis=1).argmin()]
        return grasp

    def _hanging(self) -> list[Floats]:
        """Upright, but square to the first peg, which passes through the middle of the handle."""
        root, tip = self.seats[0]
        along = unit(tip - root)
        side = unit(np.cross(along, UP))
        axes = np.column_stack([side, along, np.cross(side, along)])
        hole = _hole(self.item)
        stops = tip + 0.07 * along, root + 0.68 * (tip - root)
        return [rigid(axes, stop - axes @ hole) for stop in stops]

    def _setting_down(self) -> list[Floats]:
        seat, vertices = self.seats[0, 0], self.item.solid.vertices
        if self.name == "stack":  # the bowl may sink into the mug
            rim = self.target.solid.vertices[self.target.solid.vertices[:, 2].argmax()]
            outside = np.hypot(*vertices[:, :2].T) > np.hypot(*rim[:2]) - 2 * _GAP
            seat = seat - vertices[outside, 2].min() * UP
        turn = self.item_pose[:3, :3]
        return [rigid(turn, seat + height * UP) for height in (0.17, _GAP)]


def random_shapes(name: str, rng: Generator) -> tuple[Item, Target]:
    kind, make_target = CHORES[name]
    return make_item(kind, rng), make_target(rng)


def random_chore(
    name: str, shapes: tuple[Item, Target], rng: Generator, places: Floats, eye: Floats
) -> Chore:
    """`shapes` at `places`, (2, 3). A handle and a peg are within 50 degrees of side-on."""
    poses = []
    for place in places:
        yaw = rng.uniform(0, 2 * np.pi)
        if name == "hang":
            sight = np.arctan2(*(place - eye)[1::-1])
            yaw = sight + rng.choice([-1, 1]) * np.pi / 2 + np.radians(rng.uniform(-50, 50))
        poses.append(rigid(yawed(yaw), place))
    return Chore(name, *shapes, *poses)


def _hole(mug: Item) -> Floats:
    """(3,) the point between a mug and its handle that is farthest from both."""
    assert mug.handle is not None
    loop, vertices = mug.handle.samples(25), mug.solid.vertices
    sites = (loop[:, None] + loop[None]).reshape(-1, 3) / 2
    sites = np.vstack([sites, sites - (0.005, 0, 0)])
    return sites[cKDTree(vertices).query(sites)[0].argmax()]

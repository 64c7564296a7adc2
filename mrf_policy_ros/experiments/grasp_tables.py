"""Simulated tables of several objects, seen as real cameras see them, and labelled by a script."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.experiments.grasp_hard_objects import make_any
from mrf_policy_ros.experiments.grasp_scenes import crowded, distorted, moved
from mrf_policy_ros.manipulation.teaching.examples import Example
from mrf_policy_ros.perception.scene import Scene, read_scene
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.surface import Surface
from mrf_policy_ros.sim.tabletop.camera import TABLE, View, capture, look_at, random_view
from mrf_policy_ros.sim.tabletop.color_camera import color_image
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS, random_sensor
from mrf_policy_ros.sim.tabletop.items import Handle, Item
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, PLAIN_KINDS
from mrf_policy_ros.sim.tabletop.shapes import block, rigid, turned

# How often each kind is shown: about as in the public captures of kitchens and workshops.
_HANDLED = {
    "mug": 14, "small_mug": 16, "teacup": 9, "jug": 4, "pitcher": 5, "kettle": 7,
    "watering_can": 4, "pan": 3, "saucepan": 2, "steel_pan": 3, "lid": 2, "glass_lid": 3,
    "case": 1, "hammer": 5, "screwdriver": 6, "brush": 2, "utensil": 3, "drill": 10,
    "scissors": 3, "pliers": 2, "cutlery": 2,
}  # fmt: skip
_PLAIN = {
    "can": 5, "box": 7, "bottle": 5, "bowl": 7, "cup": 8, "ball": 2, "long_neck": 2,
    "carton": 2, "plate": 2, "tray": 2, "trinket": 3, "book": 4, "banana": 2, "sprayer": 4,
    "marker": 3, "leaning": 5,
}  # fmt: skip
_HANDLED_SHARE, _STACKED_SHARE = 0.5, 0.12
_MARGIN = 0.14  # m of table round the objects
_LIDDED_SHARE = 0.2
_STRETCH = 0.2
_ROOT = 0.012  # m round a handle's label, where points are left unlabelled
_FEWEST_POINTS = 5  # of a handle that counts as seen


@dataclass(frozen=True, eq=False)
class SimulatedTable:
    """`items` are in the world's frame, and `scene` in the camera's."""

    items: list[Item]
    view: View
    scene: Scene

    @classmethod
    def random(cls, rng: Generator, colored: bool = False) -> "SimulatedTable":
        """One to five objects, from touching to well apart, from any side and height."""
        count = rng.choice([1, 1, 2, 3, 3, 4, 5])
        gaps = (0.0, rng.choice([0.015, 0.015, 0.08]))
        items = _stacked(crowded([random_item(rng) for _ in range(count)], gaps, rng), rng)
        solid = reduce(add, (item.solid for item in items))
        centre = solid.bounds.mean(axis=0)
        turn = Rotation.from_euler("yz", [-rng.triangular(12, 40, 88), rng.uniform(0, 360)], True)
        pose = look_at(centre + turn.apply([rng.uniform(0.45, 1.0), 0, 0]), centre)
        low, high = solid.bounds[0] - _MARGIN, solid.bounds[1] + _MARGIN
        table = TABLE if colored else block((*low[:2], -0.02), (*high[:2], 0))  # less to render
        view = capture(solid + table, pose, rng, random_sensor(rng))
        colors = color_image(items, TABLE, pose, rng) if colored else None
        return cls(items, view, read_scene(view.image, None, SceneSettings(), colors))

    @classmethod
    def single(cls, rng: Generator) -> "SimulatedTable":
        """One object, seen well, and mostly cut out of its scene as a user's own filter would."""
        item = random_item(rng)
        if rng.random() < 0.6:
            item = make_any(str(rng.choice(HANDLED_KINDS + PLAIN_KINDS)), rng)
        sensor = random_sensor(rng) if rng.random() < 0.3 else SENSORS["plain"]
        view = random_view(item, rng, table=rng.random() < 0.25, sensor=sensor)
        return cls([item], view, read_scene(view.image, None, SceneSettings()))

    def examples(self) -> list[Example]:
        to_camera = np.linalg.inv(self.view.camera_pose)
        handles = [item.handle.transformed(to_camera) for item in self.items if item.handle]
        return [labelled(cluster, handles) for cluster in self.scene.clusters]


def labelled(surface: Surface, handles: list[Handle]) -> Example:
    """A grasp at each point of `surface` that lies on one of `handles`, in the same frame."""
    none, points = np.empty((0, 3)), surface.points
    example, unlabelled = Example(surface, none, none), np.zeros(len(points), bool)
    for handle in handles:
        inside = handle.centreline[handle.contains(handle.centreline)]
        near = Handle(inside, handle.radius + _ROOT).contains(points)
        unlabelled |= near
        grasped = points[near][handle.contains(points[near])]
        if len(grasped) >= _FEWEST_POINTS:
            example = example.with_grasps(grasped, handle.axis_at(grasped))
    return replace(example, unlabelled=unlabelled)


def random_item(rng: Generator) -> Item:
    kinds = _HANDLED if rng.random() < _HANDLED_SHARE else _PLAIN
    kind = rng.choice(list(kinds), p=np.array(list(kinds.values())) / sum(kinds.values()))
    item = make_any(str(kind), rng)
    if kind in ("mug", "small_mug", "cup") and rng.random() < _LIDDED_SHARE:
        item = _lidded(item, rng)
    if kind in ("drill", "box", "bottle", "can") and rng.random() < 0.3:
        item = moved(item, Rotation.from_euler("x", np.pi / 2).as_matrix())
    return distorted(item, rng, _STRETCH, may_tip=float(np.ptp(item.solid.bounds[:, 2])) > 0.06)


def _lidded(vessel: Item, rng: Generator) -> Item:
    """Full, or as a stereo camera sees it: with nothing to match inside, its mouth fills in."""
    _, radius, height = vessel.solid.bounds[1]
    level = height * rng.uniform(0.8, 0.98)
    lid = turned([(0.9 * radius, level - 0.002), (0.9 * radius, level)])
    return replace(vessel, solid=vessel.solid + lid)


def _stacked(items: list[Item], rng: Generator) -> list[Item]:
    """Now and then an object is put on a book, which sticks out under it."""
    stacked = []
    for item in items:
        if rng.random() < _STACKED_SHARE:
            turn = Rotation.from_euler("z", rng.uniform(0, np.pi)).as_matrix()
            place = item.solid.bounds.mean(axis=0)[:2] + rng.normal(0, 0.025, 2)
            stacked.append(moved(make_any("book", rng), turn, tuple(place)))
            item = item.transformed(rigid((0, 0, stacked[-1].solid.bounds[1, 2])))
        stacked.append(item)
    return stacked

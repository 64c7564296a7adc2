"""A jaw tries the planner's grasps on procedural objects, to learn which of them lift."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.experiments.grasp_hard_objects import make_any
from mrf_policy_ros.experiments.grasp_scenes import distorted, moved
from mrf_policy_ros.experiments.grasp_tables import random_item
from mrf_policy_ros.manipulation.grasping.fallback import stable_grasps
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.grasping.marks import GraspRegion
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.policy import PointActions
from mrf_policy_ros.manipulation.grasping.selection import taught_grasps
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.scene import Scene, read_scene
from mrf_policy_ros.sim.tabletop.camera import capture, random_camera_pose
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS, random_sensor
from mrf_policy_ros.sim.tabletop.floating_hand import HandTable, Timing
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.jaw import JAW, Jaw
from mrf_policy_ros.sim.tabletop.shapes import Solid, block, rigid, turned
from mrf_policy_ros.sim.tabletop.vessels import outline

# Those that a jaw only just spans, or that taper, need more trials than their share of households.
_AWKWARD = "ball", "bottle", "sprayer", "box", "can", "carton", "pliers", "scissors", "bowl", "cup"
_MASSES = 0.1, 0.4  # kg
_HASTY = Timing(approach=0.3, close=0.8, lift=0.5, hold=0.2)
_STABLE, _TAUGHT = 8, 3  # grasps of each kind that are tried on one object
_MARGIN = 0.14  # m of table round it


@dataclass(frozen=True, eq=False)
class LiftTrials:
    """Grasps that were planned in the first of `scenes`. The others differ in the sensor alone."""

    scenes: list[Scene]
    grasps: list[Grasp]
    lifted: Bools


def lift_trials(
    model: GraspModel, make: Callable[[Generator], Item], rng: Generator
) -> Iterator[LiftTrials]:
    """Of one object after another, without end."""
    world, settings = HandTable(gripper=Jaw), PlanSettings()
    while True:
        world.place(make(rng).solid, rng.uniform(*_MASSES))
        camera = random_camera_pose(world.solid.bounds.mean(axis=0), rng)
        scenes = _scenes(world.solid, camera, rng)
        if not scenes[0].clusters:
            continue
        largest = int(np.argmax([len(each) for each in scenes[0].objects]))
        region = GraspRegion(scenes[0], settings)
        stable = stable_grasps(scenes[0], largest, JAW, region)
        actions = PointActions.joined([model.policy.choose(each) for each in scenes[0].clusters])
        taught, _ = taught_grasps(actions, scenes[0], JAW, model.approach, settings, region)
        grasps = _sample(stable, _STABLE, rng) + _sample(taught, _TAUGHT, rng)
        lifted = [_lifts(world, grasp.transformed(camera)) for grasp in grasps]
        yield LiftTrials(scenes, grasps, np.array(lifted, bool))


def _sample(grasps: Sequence[Grasp], count: int, rng: Generator) -> list[Grasp]:
    """At most `count`, mostly of the better ones: little is learned from a hopeless grasp."""
    keys = [rng.exponential() / grasp.score**0.7 for grasp in grasps]
    return [grasps[k] for k in np.argsort(keys)[:count]]


def _lifts(world: HandTable, grasp: Grasp) -> bool:
    world.put_back()
    for _ in world.attempt(grasp, _HASTY):
        pass
    return world.result().lifted


def _scenes(solid: Solid, camera: Floats, rng: Generator) -> list[Scene]:
    low, high = solid.bounds[0] - _MARGIN, solid.bounds[1] + _MARGIN
    solid += block((*low[:2], -0.02), (*high[:2], 0))
    sensors = [SENSORS["plain"], random_sensor(rng)][:: rng.choice([1, 1, -1])]
    views = (capture(solid, camera, rng, sensor) for sensor in sensors)
    return [read_scene(view.image, None, PlanSettings()) for view in views]


def any_item(rng: Generator) -> Item:
    share = rng.random()
    if share < 0.4:
        return random_item(rng)
    if share < 0.8:
        item = distorted(make_any(str(rng.choice(_AWKWARD)), rng), rng, stretch=0.2)
        return moved(item, rng.uniform(0.7, 1) * np.eye(3))
    return _toy(rng)


def tapered_item(rng: Generator) -> Item:
    """A flask, a cone or a squeeze bottle, whose shoulders a fingertip slips off."""
    radius, height = rng.uniform([0.025, 0.07], [0.055, 0.26])
    radii = radius * rng.uniform([0.85, 0.85, 0.75, 0.7, 0.5], 1)
    body = outline(height, *radii)
    top = np.cumsum(rng.uniform([-0.018, 0.002], [0, 0.018], (4, 2)), axis=0) + body[-1]
    solid = turned([*body, *np.maximum(top, 0.003)])
    oval = np.diag([1, rng.uniform(0.5, 1), 1])
    return distorted(moved(Item("tapered", solid), oval), rng, stretch=0.05)


def _toy(rng: Generator) -> Item:
    """A few rounded and square lumps, stuck together."""
    lumps = []
    for _ in range(rng.integers(1, 5)):
        lump = make_any(str(rng.choice(["ball", "ball", "can", "box"])), rng).solid
        scales = rng.uniform(0.02, [0.07, 0.09, 0.14]) / np.ptp(lump.bounds, axis=0)
        pose = rigid(rng.normal(0, 0.018, 3), Rotation.from_quat(rng.normal(size=4)).as_quat())
        centred = np.diag([*scales, 1]) @ rigid(-lump.bounds.mean(axis=0))
        lumps.append(lump.transformed(pose @ centred))
    return moved(Item("toy", reduce(add, lumps)), np.eye(3))

"""A scripted teacher, who knows where each procedural object's handle is.

`python -m mrf_policy_ros.experiments.teacher FOLDER` records bags like the packaged ones.
"""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.grasp_hard_objects import make_any
from mrf_policy_ros.experiments.grasp_scenes import (
    distorted,
    moved,
    pose_facing_handle,
    view_of_handle,
)
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.manipulation.teaching.training_set import TrainingSet
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.recordings.demonstration_bag import write_demonstration_bag
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.writer import BagWriter
from mrf_policy_ros.sim.tabletop.camera import (
    TABLE,
    capture,
    look_at,
    random_view,
)
from mrf_policy_ros.sim.tabletop.chores import CHORES, random_chore, random_shapes
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.objects import PLAIN_KINDS
from mrf_policy_ros.sim.tabletop.shapes import transform

# Each bag's kinds of object, and how many of each it shows.
_BAGS = {
    "mugs": {"mug": 16, "small_mug": 14, "teacup": 8},
    "pans": {"pan": 7, "saucepan": 4, "steel_pan": 6, "lid": 5, "glass_lid": 6, "case": 3},
    "pourers": {"jug": 7, "pitcher": 5, "kettle": 14, "watering_can": 8},
    "tools": {"hammer": 10, "screwdriver": 14, "brush": 5, "utensil": 8, "drill": 14},
}
_DISTRACTORS = (
    *PLAIN_KINDS,
    "bottle",
    "long_neck",
    "long_neck",
    "carton",
    "plate",
    "tray",
    "trinket",
    "trinket",
)
_SPACING = 0.018  # m between grasps along a handle
_STRETCH, _DISTRACTOR_STRETCH = 0.2, 0.3
_DISTRACTOR_SHARE, _DISTRACTOR_GAP = 0.5, 0.1  # of the clouds; m
_TABLE_SHARE, _USUAL_VIEW_SHARE = 0.6, 0.7
_PACE = SECOND // 5  # between messages; much faster, and the poses would read as a path


def handle_grasps(item: Item, points: Floats, camera_pose: Floats, spacing: float) -> list[Pose]:
    """Grasps about `spacing` apart along what `points`, in the camera's frame, show of a handle."""
    assert item.handle is not None
    line = transform(np.linalg.inv(camera_pose), item.handle.centreline)
    low, high = line.min(axis=0) - item.handle.radius, line.max(axis=0) + item.handle.radius
    points = points[np.all((points >= low) & (points <= high), axis=1)]
    on_handle = points[item.handle.contains(transform(camera_pose, points))]
    if len(on_handle) == 0:
        return []
    length = np.linalg.norm(np.diff(item.handle.centreline, axis=0), axis=1).sum()
    stations = item.handle.samples(2 * max(int(length / spacing), 1) + 1)[1::2]
    axes = item.handle.axis_at(stations) @ camera_pose[:3, :3]
    grasps = []
    for station, x in zip(transform(np.linalg.inv(camera_pose), stations), axes, strict=True):
        sight = unit(station)
        z = unit(sight - (sight @ x) * x)
        frame = np.column_stack([x, np.cross(z, x), z])
        along, across, depth = ((on_handle - station) @ frame).T
        misses = np.hypot(along, across) + (depth > 0.004) + (depth < -item.handle.radius)
        if misses.min() < 0.006 and abs(sight @ x) < 0.92:
            grasps.append(Pose.from_axes(on_handle[misses.argmin()], frame))
    return grasps


def handle_demonstrations(item: Item, rng: Generator, count: int = 6) -> Iterator[Demonstration]:
    """`count` grasps of `item`'s handle, each shown on a picture of its own."""
    pictures = (view_of_handle(item, rng) for _ in itertools.count())
    options = ((v, handle_grasps(item, v.points, v.camera_pose, _SPACING)) for v in pictures)
    for number, (view, grasps) in zip(range(count), (o for o in options if o[1]), strict=False):
        grasp = grasps[(2 * number + 1) * len(grasps) // (2 * count)]
        yield Demonstration(f"{item.name} {number}", view.points, grasp, to_fixed=view.camera_pose)


def body_demonstrations(item: Item, rng: Generator, count: int = 6) -> Iterator[Demonstration]:
    """`count` wrap grasps of an upright vessel's body, on the side that faces the camera."""
    assert item.handle is not None
    for number in range(count):
        view = view_of_handle(item, rng)
        world = transform(view.camera_pose, view.points)
        bearing = np.arctan2(*view.camera_pose[1::-1, 3])
        bearing = np.copysign(max(abs(bearing), np.pi / 4), bearing)  # clear of the handle, at +x
        z = -np.array([np.cos(bearing), np.sin(bearing), 0])
        frame = np.column_stack([[0, 0, 1], np.cross(z, [0, 0, 1]), z])
        height = rng.uniform(0.4, 0.65) * item.solid.bounds[1, 2]
        along, across, depth = ((world - [0, 0, height]) @ frame).T
        hit = np.argmin(np.hypot(along, across) + (depth > 0))
        grasp = Pose.from_axes(view.points[hit], view.camera_pose[:3, :3].T @ frame)
        yield Demonstration(f"{item.name} {number}", view.points, grasp, to_fixed=view.camera_pose)


def tilted_demonstrations(
    item: Item, descent: float, rng: Generator, count: int
) -> Iterator[Demonstration]:
    """Grasps of an upright object from the camera's side, `descent` degrees below the level."""
    for number in range(count):
        view = random_view(item, rng)
        world, slope = transform(view.camera_pose, view.points), np.radians(descent)
        outward = unit(view.camera_pose[:3, 3] * [1, 1, 0])
        z, y = -np.cos(slope) * outward - [0, 0, np.sin(slope)], np.cross(outward, [0, 0, 1])
        frame = np.column_stack([np.cross(y, z), y, z])
        along, across, depth = ((world - [0, 0, 0.45 * item.solid.bounds[1, 2]]) @ frame).T
        hit = np.argmin(depth + 10 * np.maximum(np.hypot(along, across) - 0.004, 0))
        grasp = Pose.from_axes(view.points[hit], view.camera_pose[:3, :3].T @ frame)
        yield Demonstration(f"{item.name} {number}", view.points, grasp, to_fixed=view.camera_pose)


def record_bags(folder: Path, seed: int = 0) -> None:
    """Writes the packaged demonstrations: one cloud of each object, and grasps along its handle."""
    rng = np.random.default_rng(seed)
    for name, kinds in _BAGS.items():
        shown = [kind for kind, count in kinds.items() for _ in range(count)]
        clock = itertools.count(SECOND, _PACE)
        with BagWriter(folder / name) as bag:
            for kind in rng.permutation(shown):
                points, grasps = _demonstrated_cloud(str(kind), rng)
                bag.write_cloud("/demonstration/points", next(clock), "camera", points)
                for grasp, time in zip(grasps, clock, strict=False):
                    bag.write_pose(
                        "/demonstration/grasp", time, "camera", grasp.position, grasp.orientation
                    )


def _demonstrated_cloud(kind: str, rng: Generator) -> tuple[Floats, list[Pose]]:
    """A cloud cut down to its objects, which keeps the bags small, and grasps that it supports.

    Things with no handle often stand beside the object. Passing them over teaches declining.
    """
    while True:
        item = distorted(make_any(kind, rng), rng, _STRETCH)
        pose, solid = _camera_pose(item, rng), item.solid
        if rng.random() < _DISTRACTOR_SHARE:
            solid += _beside(item, pose, rng).solid
        view = capture(solid + TABLE if rng.random() < _TABLE_SHARE else solid, pose, rng)
        points = read_scene(view.points, None, SceneSettings()).points.astype(np.float32)
        grasps, training_set = handle_grasps(item, points, pose, _SPACING), TrainingSet()
        if grasps and not any(
            training_set.add(Demonstration(kind, points, each)) for each in grasps
        ):
            return points, grasps


def _camera_pose(item: Item, rng: Generator) -> Floats:
    """Mostly a view of the handle; otherwise from any side and height."""
    if rng.random() < _USUAL_VIEW_SHARE:
        return pose_facing_handle(item, rng)
    centre = item.solid.bounds.mean(axis=0)
    turn = Rotation.from_euler("yz", rng.uniform([-85, 0], [-10, 360]), degrees=True)
    return look_at(centre + turn.apply([rng.uniform(0.5, 1), 0, 0]), centre)


def _beside(item: Item, camera_pose: Floats, rng: Generator) -> Item:
    """Something with no handle, to the left or the right of `item`."""
    other = distorted(make_any(str(rng.choice(_DISTRACTORS)), rng), rng, _DISTRACTOR_STRETCH)
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
    side = camera_pose[:3, 0] * rng.choice([-1, 1])
    reach = (item.solid.vertices @ side).max() - (other.solid.vertices @ turn.T @ side).min()
    x, y, _ = (reach + _DISTRACTOR_GAP) * side
    return moved(other, turn, (x, y))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="receives the bags")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    try:
        record_bags(arguments.folder, arguments.seed)
        record_skills(arguments.folder / "skills", arguments.seed)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()


def record_skills(folder: Path, seed: int = 0) -> None:
    """Writes a packaged bag for each chore: one scripted demonstration, on a thinned cloud."""
    eye = np.array([-0.65, 0, 0.7])
    for name in CHORES:
        rng, aside = np.random.default_rng(seed), np.array([0, 0.25 if name == "cook" else 0.15, 0])
        chore = random_chore(name, random_shapes(name, rng), rng, np.array([aside, -aside]), eye)
        view = capture(sum(chore.solids, TABLE), look_at(eye, np.array([0, 0, 0.08])), rng)
        world = transform(view.camera_pose, view.points)
        is_table = (world[:, 2] < 0.006) & (np.abs(world[:, :2]) < (0.3, 0.5)).all(axis=1)
        points = np.vstack([view.points[world[:, 2] >= 0.006], view.points[is_table][::7]])
        write_demonstration_bag(folder / name, [replace(chore.demonstration(view), points=points)])

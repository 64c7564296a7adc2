"""Placing from one demonstration: the object alone, let go in MuJoCo.

    python benchmarks/placing.py [--chores hang,stack,cook,pack] [--tables 40] [--seed 50000]

Each model is taught by one scripted demonstration, and serves five tables of other shapes, with two
distractors. The same tables without their target must be declined. Compared in the same run: the
field off, and rigid alignment of the whole objects by ICP with a replay of the last stretch.
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from letting_go import outcome
from placing_shapes import draw
from scipy.spatial import cKDTree

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.placing.frames import (
    matrix_of,
    moved,
    rigid,
    shifted,
    table_frame,
    yawed,
)
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.sim.tabletop.camera import TABLE, capture, look_at
from mrf_policy_ros.sim.tabletop.chores import CHORES, Chore
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS
from mrf_policy_ros.sim.tabletop.objects import make_item

DISTRACTORS = {
    "hang": ("bottle", "box", "can", "bowl", "ball", "drill"),
    "stack": ("bottle", "box", "can", "ball", "drill"),
    "cook": ("bottle", "box", "can", "bowl", "mug", "ball"),
    "pack": ("mug", "box", "ball", "drill", "hammer"),
}
SETTINGS = PlanSettings(unfiltered=True)


def table(name, seed, distractors=2, has_target=True, sensor="plain", meshes=None):
    """A chore, the other solids and a view, from 0.7 to 1.1 m and 25 to 55 degrees up."""
    rng = np.random.default_rng([seed, list(CHORES).index(name)])
    while True:
        elevation = np.radians(rng.uniform(25, 55))
        eye = rng.uniform(0.7, 1.1) * np.array([-np.cos(elevation), 0, np.sin(elevation)])
        camera, side = look_at(eye, np.array([0.05, 0, 0.08])), rng.choice([-1, 1])
        places = np.outer([side, -side], [0, 0.2 if name == "cook" else 0.15, 0])
        places += rng.uniform(-1, 1, (2, 3)) * [0.08, 0.02, 0]
        poses = rigid(yawed(rng.uniform(0, 2 * np.pi, 2)), places)
        chore = Chore(name, *draw(name, rng, meshes), *poses)
        if _are_apart(*chore.solids) and _shows_its_parts(chore, camera, SENSORS[sensor], rng):
            break
    solids = chore.solids
    while len(solids) < 2 + distractors:
        other = make_item(rng.choice(DISTRACTORS[name]), rng).solid
        other = other.transformed(
            rigid(yawed(rng.uniform(0, 7)), rng.uniform([-0.05, -0.42, 0], [0.45, 0.42, 0]))
        )
        if all(_are_apart(other, each) and not _hides(other, each, eye) for each in solids):
            solids.append(other)
    shown = solids if has_target else [solids[0], *solids[2:]]
    return chore, solids[2:], capture(sum(shown, TABLE), camera, rng, SENSORS[sensor])


def lesson(name, seed, sensor="plain"):
    """The first table from `seed` on where the scripted teacher succeeds, and what it shows."""
    while True:
        chore, _, view = table(name, seed, 0, sensor=sensor)
        shown = chore.demonstration(view)
        grasp, _, *way = (view.camera_pose @ matrix_of(pose) for pose in shown.carry)
        if outcome(chore, [], np.array(way) @ np.linalg.inv(grasp)) == "placed":
            return chore, view, shown
        seed += 1


def _shows_its_parts(chore, camera, sensor, rng):
    """Both things are in the picture, and so are most of a handle's bow and of the first peg."""
    corners = moved(np.linalg.inv(camera), np.vstack([each.vertices for each in chore.solids]))
    if not (np.abs(corners[:, :2] / corners[:, 2:]) < (0.6, 0.45)).all():
        return False
    if chore.name != "hang":
        return True
    mug = chore.item.solid.vertices
    bow = mug[mug[:, 0] > (mug[:, 0].max() + mug[:, 1].max()) / 2]
    seen = cKDTree(moved(camera, capture(sum(chore.solids, TABLE), camera, rng, sensor).points))
    parts = moved(chore.item_pose, bow), np.linspace(*chore.seats[0], 20)
    return all((seen.query(each)[0] < 0.012).mean() > 0.8 for each in parts)


def _are_apart(one, other):
    return bool(
        ((one.bounds[0] - other.bounds[1]).max() > 0.04)
        | ((other.bounds[0] - one.bounds[1]).max() > 0.04)
    )


def _hides(one, other, eye):
    (a, b), (c, d) = (np.sort(np.arctan2(*(each.bounds - eye).T[1::-1])) for each in (one, other))
    return one.bounds[0, 0] < other.bounds[0, 0] and a < d and c < b


def icp(source, target):
    """The error and the (4, 4) motion of the best of 12 turns, by point-to-point ICP."""
    source, tree, best = source[:: 1 + len(source) // 200], cKDTree(target), (np.inf, None)
    for yaw in np.arange(12) * np.pi / 6:
        motion = (
            shifted(target.mean(axis=0))
            @ rigid(yawed(yaw), np.zeros(3))
            @ shifted(-source.mean(axis=0))
        )
        for _ in range(12):
            gaps, nearest = tree.query(moved(motion, source))
            a, b = source.mean(axis=0), target[nearest].mean(axis=0)
            (x, y, _), (u, v, _) = (source - a).T, (target[nearest] - b).T
            turn = yawed(np.arctan2(x @ v - y @ u, x @ u + y @ v))
            motion = rigid(turn, b - turn @ a)
        best = min(best, (gaps.mean(), motion), key=lambda each: each[0])
    return best[1]


def seen_of(chore, view):
    """The object's and the target's points in the world. The baseline is told which are which."""
    scene = read_scene(view.image, None, SETTINGS)
    points = moved(view.camera_pose, scene.points)
    pairs = (chore.item.solid, chore.item_pose), (chore.target.solid, chore.target_pose)
    local = [(moved(np.linalg.inv(pose), points), solid.bounds) for solid, pose in pairs]
    return [
        points[((each > low - 0.01) & (each < high + 0.01)).all(axis=1)]
        for each, (low, high) in local
    ]


def judged(model, chore, others, view):
    plan = model.plan(view.image, None, SETTINGS)
    if not plan.grasps:
        return "declined"
    grasp = plan.grasps[0].transformed(view.camera_pose)
    low, high = chore.item.solid.bounds
    place = moved(np.linalg.inv(chore.item_pose), grasp.position)
    if ((place < low - 0.01) | (place > high + 0.01)).any():
        return "took another"
    return outcome(chore, others, grasp.deliveries[0].motions)


class Replay:
    """The baseline: aligns each of the two objects rigidly, and replays the last stretch."""

    def __init__(self, carry, chore, view):
        plane = read_scene(view.image, None, SETTINGS).table
        to_world = view.camera_pose @ np.linalg.inv(table_frame(plane))
        self._way = to_world @ carry.way @ shifted(-carry.held.anchor) @ np.linalg.inv(to_world)
        self._shown = seen_of(chore, view)

    def judged(self, chore, others, view):
        held, target = map(icp, self._shown, seen_of(chore, view))
        return outcome(chore, others, target @ self._way @ np.linalg.inv(held))


def serve(name, seeds, arguments, counts):
    """Teaches one model, and counts how it does on the tables. Returns the teaching's CPU time."""
    lessons = [
        lesson(name, 10**6 + 1000 * seeds[0] + 100 * k, arguments.sensor)
        for k in range(1 + 2 * arguments.more)
    ]
    start = time.process_time()
    try:
        model, _ = teach([lessons[0][2]])
    except InputError as refusal:
        print(refusal)
        counts["field"]["not taught"] += len(seeds)
        return 0.0
    seconds = time.process_time() - start
    models = {
        "field": model,
        "field off": replace(model, skill=replace(model.skill, edge_weight=0)),
    }
    if arguments.more:
        models["three demonstrations"] = teach([shown for _, _, shown in lessons])[0]
    replay = Replay(model.skill.carries[0], *lessons[0][:2])
    options = {"sensor": arguments.sensor, "meshes": arguments.meshes}
    for seed in seeds:
        laid, bare = table(name, seed, **options), table(name, seed, has_target=False, **options)
        counts["rigid"][replay.judged(*laid)] += 1
        for label, each in models.items():
            counts[label][judged(each, *laid)] += 1
            is_offered = each.plan(bare[2].image, None, SETTINGS).grasps
            counts[f"{label}, no target"]["offered" if is_offered else "declined"] += 1
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chores", default=",".join(CHORES))
    parser.add_argument("--tables", type=int, default=40)
    parser.add_argument("--seed", type=int, default=50000)
    parser.add_argument("--sensor", default="plain", choices=SENSORS)
    parser.add_argument(
        "--meshes", type=Path, help="with STL files in mug/, bowl/, stove/ and so on"
    )
    parser.add_argument("--more", action="store_true", help="also teach by three demonstrations")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.tables)
    for name in arguments.chores.split(","):
        counts = defaultdict(Counter)
        teaching = [
            serve(name, seeds[k : k + 5], arguments, counts) for k in range(0, len(seeds), 5)
        ]
        print(f"{name}: teaching takes {max(teaching):.1f} s of CPU at most")
        for label, count in sorted(counts.items()):
            print(f"  {label:32}{dict(count.most_common())}", flush=True)


if __name__ == "__main__":
    main()

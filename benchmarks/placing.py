"""Placing from one demonstration: the object alone, let go in MuJoCo.

    python benchmarks/placing.py [--chores hang,stack,cook,pack] [--tables 40] [--seed 5000]

Each model is taught by one scripted demonstration, and serves ten tables of other shapes, with two
distractors. The same tables without their target must be declined. Compared in the same run: the
field off, and rigid alignment of the whole objects by ICP with a replay of the last stretch.
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from letting_go import outcome
from scipy.spatial import cKDTree

from mrf_policy_ros.manipulation.placing.frames import moved, rigid, shifted, table_frame, yawed
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.perception.scene import read_scene
from mrf_policy_ros.sim.tabletop.camera import TABLE, capture, look_at
from mrf_policy_ros.sim.tabletop.chores import CHORES, random_chore
from mrf_policy_ros.sim.tabletop.depth_sensor import SENSORS
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.objects import make_item
from mrf_policy_ros.sim.tabletop.shapes import Solid

DISTRACTORS = {
    "hang": ("bottle", "box", "can", "bowl", "ball", "drill"),
    "stack": ("bottle", "box", "can", "ball", "drill"),
    "cook": ("bottle", "box", "can", "bowl", "mug", "ball"),
    "pack": ("mug", "box", "ball", "drill", "hammer"),
}
SETTINGS = PlanSettings(unfiltered=True)


def table(name, seed, distractors=2, has_target=True, sensor="plain", item=None):
    """A chore, the other solids and a view, from 0.85 to 1.05 m and 30 to 55 degrees up."""
    rng = np.random.default_rng([seed, list(CHORES).index(name)])
    elevation, distance = np.radians(rng.uniform(30, 55)), rng.uniform(0.85, 1.05)
    eye = distance * np.array([-np.cos(elevation), 0, np.sin(elevation)])
    side = rng.choice([-1, 1]) * (1.4 if name == "cook" else 1)
    places = np.array([[0, 0.15 * side, 0], [0, -0.15 * side, 0]]) + rng.uniform(-1, 1, (2, 3)) * [
        0.06,
        0.02,
        0,
    ]
    while True:
        chore = random_chore(name, rng, *places, eye)
        chore = replace(chore, item=item or chore.item)
        solids = chore.solids
        if _are_apart(*solids):
            break
    while len(solids) < 2 + distractors:
        other = make_item(rng.choice(DISTRACTORS[name]), rng).solid
        other = other.transformed(
            rigid(yawed(rng.uniform(0, 7)), rng.uniform([-0.05, -0.42, 0], [0.4, 0.42, 0]))
        )
        if all(_are_apart(other, each) and not _hides(other, each, eye) for each in solids):
            solids.append(other)
    shown = solids if has_target else [solids[0], *solids[2:]]
    view = capture(sum(shown, TABLE), look_at(eye, np.array([0.05, 0, 0.08])), rng, SENSORS[sensor])
    return chore, solids[2:], view


def public_mug(folder):
    """A mesh with its own convex parts, 85 mm across, with its handle along x."""
    visual, parts = (
        [trimesh.load(file, force="mesh", skip_materials=True) for file in folder.glob(pattern)]
        for pattern in ("visual/*.obj", "collision/*.obj")
    )
    mesh = trimesh.util.concatenate(visual)
    solid = Solid(np.array(mesh.vertices), np.array(mesh.faces), tuple(p.vertices for p in parts))
    low, high = solid.bounds
    centred = shifted(-np.append((low + high)[:2] / 2, low[2]))
    turn = rigid(0.085 / (high - low)[0] * yawed(np.pi / 2), np.zeros(3))
    return Item(folder.name, solid.transformed(turn @ centred))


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chores", default=",".join(CHORES))
    parser.add_argument("--tables", type=int, default=40)
    parser.add_argument("--seed", type=int, default=5000)
    parser.add_argument("--sensor", default="plain", choices=SENSORS)
    parser.add_argument("--mugs", type=Path, help="MimicGen's shapenet_core/mugs, for hang")
    arguments = parser.parse_args()
    mugs = sorted(arguments.mugs.iterdir()) if arguments.mugs else []
    for name in arguments.chores.split(","):
        counts, teaching = defaultdict(Counter), []
        for seed in range(arguments.seed, arguments.seed + arguments.tables):
            if (seed - arguments.seed) % 10 == 0:
                taught, _, view = table(name, seed + 10**6, 0, sensor=arguments.sensor)
                shown, start = taught.demonstration(view), time.process_time()
                model, _ = teach([shown])
                teaching.append(time.process_time() - start)
                model.warm_up()
                off = replace(model, skill=replace(model.skill, edge_weight=0.0))
                sources = seen_of(taught, view)
                way = model.skill.carries[0].way @ shifted(-model.skill.carries[0].held.anchor)
                to_world = view.camera_pose @ np.linalg.inv(
                    table_frame(read_scene(view.image, None, SETTINGS).table)
                )
                way = to_world @ way @ np.linalg.inv(to_world)
            item = public_mug(mugs[seed % len(mugs)]) if mugs else None
            chore, others, view = table(name, seed, sensor=arguments.sensor, item=item)
            counts["field"][judged(model, chore, others, view)] += 1
            counts["field off"][judged(off, chore, others, view)] += 1
            held, target = map(icp, sources, seen_of(chore, view))
            counts["rigid"][outcome(chore, others, target @ way @ np.linalg.inv(held))] += 1
            bare = table(name, seed, has_target=False, sensor=arguments.sensor, item=item)[2].image
            for label, each in (("field", model), ("field off", off)):
                is_declined = not each.plan(bare, None, SETTINGS).grasps
                counts[f"{label}, no target"]["declined" if is_declined else "offered"] += 1
        print(f"{name}: teaching takes {max(teaching):.1f} s of CPU at most")
        for label, count in counts.items():
            print(f"  {label:22}{dict(count.most_common())}", flush=True)


if __name__ == "__main__":
    main()

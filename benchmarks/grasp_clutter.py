"""Handles on a crowded table: meshes 0 to 15 mm apart, from views chosen blind, with an 80 mm jaw.

A handle counts where the camera sees it, and the jaw, told where it is, can close on it without
touching the true meshes or the table.
"""

import argparse
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
from grasp_accuracy import meshes

from mrf_policy_ros.experiments.grasp_scenes import crowded
from mrf_policy_ros.experiments.teacher import handle_grasps
from mrf_policy_ros.manipulation.grasping.clearance import feasible_grasps
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.voxels import cell_means
from mrf_policy_ros.sim.tabletop.camera import TABLE, capture, random_camera_pose
from mrf_policy_ros.sim.tabletop.jaw import JAW
from mrf_policy_ros.sim.tabletop.objects import load_item
from mrf_policy_ros.sim.tabletop.shapes import transform


def surface_points(solid, rng) -> np.ndarray:
    """All sides of it, about 4 mm apart."""
    import trimesh

    mesh = trimesh.Trimesh(solid.vertices, solid.faces, process=False)
    samples, _ = trimesh.sample.sample_surface(mesh, int(mesh.area / 0.003**2), seed=rng)
    return cell_means(np.array(samples), 0.004)[0]


def is_reachable(item, view, truth) -> bool:
    poses = handle_grasps(item, view.points, view.camera_pose, 0.012)
    table = Plane(view.camera_pose[2, :3], view.camera_pose[2, 3])
    candidates = [Grasp.for_hand(pose, 1.0, JAW) for pose in poses]
    return bool(feasible_grasps(candidates, JAW, truth, table, np.zeros(3), 1)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path, help="a manifest.json of meshes with handles")
    parser.add_argument("--plain", type=Path, nargs="+", required=True, help="meshes with none")
    parser.add_argument("--views", type=int, default=40)
    parser.add_argument("--seed", type=int, default=400)
    arguments = parser.parse_args()
    rng, model = np.random.default_rng(arguments.seed), default_model().with_hand(JAW)
    handled, plain = list(meshes(arguments.objects)), list(map(load_item, arguments.plain))
    best, listed = [], []
    for _ in range(arguments.views):
        chosen = [*rng.choice(handled, 2, replace=False), *rng.choice(plain, 2, replace=False)]
        items = crowded(rng.permutation(chosen), (0, 0.015), rng)
        solid = reduce(add, (item.solid for item in items))
        view = capture(solid + TABLE, random_camera_pose(solid.bounds.mean(axis=0), rng), rng)
        truth = transform(np.linalg.inv(view.camera_pose), surface_points(solid, rng))
        places = np.reshape([grasp.position for grasp in model.plan(view.image).grasps], (-1, 3))
        taken = {
            item: item.handle.contains(transform(view.camera_pose, places))
            for item in items
            if item.handle
        }
        reachable = [item for item in taken if is_reachable(item, view, truth)]
        listed += [(item.name, taken[item].any()) for item in reachable]
        best += [any(on[:1].any() for on in taken.values())] * bool(reachable)
    print(f"the best grasp is on a handle in {sum(best)} of {len(best)} views with a reachable one")
    print(f"{sum(found for _, found in listed)} of {len(listed)} such handles get a listed grasp")
    print("missed:", *sorted(name for name, found in listed if not found))


if __name__ == "__main__":
    main()

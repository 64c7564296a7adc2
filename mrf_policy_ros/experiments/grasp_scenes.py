"""Varied objects and pictures of them, for the scripted teacher and for measuring."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.camera import View
from mrf_policy_ros.sim.items import Handle, Item
from mrf_policy_ros.sim.shapes import transform
from mrf_policy_ros.tasks.grasping.types import GraspPlan

_TIPPED_SHARE = 0.15


def distorted(item: Item, rng: Generator, stretch: float) -> Item:
    """`item` with each axis scaled by up to exp(`stretch`), and now and then on its side."""
    scales = np.exp(rng.uniform(-stretch, stretch, 3))
    tip = Rotation.from_euler("x", 90 * (rng.random() < _TIPPED_SHARE), degrees=True)
    return moved(item, tip.as_matrix() * scales)


def moved(item: Item, linear: Floats, place: tuple[float, float] = (0, 0)) -> Item:
    """`item` under a linear map, (3, 3), then set down on the table with its origin at `place`."""
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    matrix[:3, 3] = *place, -item.solid.transformed(matrix).bounds[0, 2]
    handle = None
    if item.handle is not None:
        line = item.handle.centreline[item.handle.contains(item.handle.centreline)]
        handle = Handle(transform(matrix, line), item.handle.radius * np.linalg.norm(linear, 2))
    return Item(item.name, item.solid.transformed(matrix), handle)


def is_correct(plan: GraspPlan, item: Item, view: View) -> bool:
    """Whether the best grasp lies on the handle and along it. Declining is a miss."""
    if not plan.grasps or item.handle is None:
        return False
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = plan.grasps[0].axes, plan.grasps[0].position
    return item.handle.is_grasped_by(view.camera_pose @ pose)

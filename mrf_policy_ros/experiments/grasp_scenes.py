"""Varied objects and pictures of them, for the scripted teacher and for measuring."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.sim.tabletop.camera import (
    TABLE,
    View,
    capture,
    look_at,
    random_camera_pose,
    share_of_handle_shown,
)
from mrf_policy_ros.sim.tabletop.items import Item
from mrf_policy_ros.sim.tabletop.shapes import block, transform

_TIPPED_SHARE = 0.15
HANDLE_SHOWN = 0.7
"""The share of a handle's length that is in sight, in a view that shows it."""
_TRIES = 30


def view_of_handle(item: Item, rng: Generator, *, table: bool = True) -> View:
    """A picture that shows the handle, as a teacher would take it. No benchmark chooses so."""
    return capture(item.solid + TABLE if table else item.solid, pose_facing_handle(item, rng), rng)


def pose_facing_handle(item: Item, rng: Generator) -> Floats:
    """The first random camera pose that shows the handle, or else the best of those tried."""
    tried = []
    for _ in range(_TRIES):
        pose = random_camera_pose(item.solid.bounds.mean(axis=0), rng)
        tried.append((share_of_handle_shown(item, pose), pose))
        if tried[-1][0] >= HANDLE_SHOWN:
            break
    return max(tried, key=lambda attempt: attempt[0])[1]


def distorted(item: Item, rng: Generator, stretch: float, may_tip: bool = True) -> Item:
    """`item` with each axis scaled by up to exp(`stretch`), and now and then on its side."""
    scales = np.exp(rng.uniform(-stretch, stretch, 3))
    tip = Rotation.from_euler("x", 90 * (rng.random() < _TIPPED_SHARE * may_tip), degrees=True)
    return moved(item, tip.as_matrix() * scales)


def moved(item: Item, linear: Floats, place: tuple[float, float] = (0, 0)) -> Item:
    """`item` under a linear map, (3, 3), then set down on the table with its origin at `place`."""
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    matrix[:3, 3] = *place, -item.solid.transformed(matrix).bounds[0, 2]
    return item.transformed(matrix)


def crowded(items: Sequence[Item], gaps: tuple[float, float], rng: Generator) -> list[Item]:
    """`items`, each turned at random and slid up to those before it, to a gap within `gaps`."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    directions = np.array([np.cos(angles), np.sin(angles)])
    placed: list[Item] = []
    for item in items:
        turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix()
        corners = (item.solid.vertices @ turn.T)[:, :2]
        centre, way = corners.mean(axis=0), directions[:, rng.integers(len(angles))]
        speeds, backs = way @ directions, ((corners - centre) @ directions).min(axis=0)
        gap, ahead, distance = rng.uniform(*gaps), speeds > 0.01, 0.0
        for other in placed:  # the first line that parts the two convex footprints
            fronts = (other.solid.vertices[:, :2] @ directions).max(axis=0)
            distance = max(distance, ((gap + fronts - backs)[ahead] / speeds[ahead]).min())
        placed.append(moved(item, turn, tuple(distance * way - centre)))
    return placed


def is_correct(plan: GraspPlan, item: Item, view: View) -> bool:
    """Whether the best grasp lies on the handle and along it. Declining is a miss."""
    if not plan.grasps or item.handle is None:
        return False
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = plan.grasps[0].axes, plan.grasps[0].position
    return item.handle.is_grasped_by(view.camera_pose @ pose)


def is_by_body(plan: GraspPlan, item: Item, view: View) -> bool:
    """Whether the best grasp wraps an upright vessel: off its handle, from the side, x upright."""
    if not plan.grasps:
        return False
    point = transform(view.camera_pose, plan.grasps[0].position)
    x, _, z = (view.camera_pose[:3, :3] @ plan.grasps[0].axes).T
    on_handle = item.handle is not None and item.handle.contains(point)
    return bool(not on_handle and abs(x[2]) > np.cos(np.radians(30)) and z[:2] @ point[:2] < 0)


def cluttered_view(items: Sequence[Item], rng: Generator) -> tuple[View, list[Item]]:
    """A floor, a wall and a table on legs, which holds up to six `items`; and those, placed."""
    solid = block((-0.35, -0.5, -0.03), (0.35, 0.5, 0))
    solid += block((-3, -3, -0.55), (3, 3, -0.5)) + block((-0.55, -3, -0.5), (-0.5, 3, 2))
    for x, y in itertools.product((-0.32, 0.32), (-0.47, 0.47)):
        solid += block((x - 0.015, y - 0.015, -0.5), (x + 0.015, y + 0.015, -0.03))
    placed = []
    for item, place in zip(items, itertools.product((0.15, -0.17), (0, -0.3, 0.3)), strict=False):
        turn = Rotation.from_euler("z", rng.uniform(-90, 90), degrees=True)
        placed.append(moved(item, turn.as_matrix(), place))
        solid += placed[-1].solid
    eye = rng.uniform([0.75, -0.2, 0.35], [0.85, 0.2, 0.55])
    return capture(solid, look_at(eye, np.array([0.15, 0, 0])), rng), placed

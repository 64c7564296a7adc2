"""Centres a jaw's grasp on the completed shape of an object that is to be placed.

Closing would otherwise turn and shift the object, and the last stretch allows for neither.
"""

from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.placing.seats import middle_of
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.surface import unit

_WALL, _THIN, _SQUARE = 0.022, 0.004, np.cos(np.radians(70))  # a wall's patch: m, m of spread
_SLICE, _NECK = 0.006, 0.05  # m to either side of the pads' middle; across a neck, at most
_FEWEST_POINTS = 10


def seated(grasp: Grasp, hand: Hand) -> Grasp:
    """In the middle of a neck, or square to a thin wall. Any other grasp is left as it is."""
    if not (grasp.deliveries and hand.is_jaw):
        return grasp
    depth = (hand.finger_profile(0.0)[-1, 1] - hand.standoff) / 2
    offsets = grasp.deliveries[0].held.points - grasp.position - depth * grasp.axes[:, 2]
    return _on_neck(grasp, offsets) or _on_wall(grasp, offsets, depth) or grasp


def _on_neck(grasp: Grasp, offsets: Floats) -> Grasp | None:
    """`offsets`, (n, 3), lead from the middle of the pads to the object's points."""
    x, y, z = (offsets @ grasp.axes).T
    section = np.column_stack([x, y])[(np.abs(z) < _SLICE) & (np.hypot(x, y) < _NECK)]
    if len(section) < _FEWEST_POINTS or np.ptp(section, axis=0).max() > _NECK:
        return None
    return replace(grasp, position=grasp.position + grasp.axes[:, :2] @ middle_of(section))


def _on_wall(grasp: Grasp, offsets: Floats, depth: float) -> Grasp | None:
    (_, y, z), distances = grasp.axes.T, np.linalg.norm(offsets, axis=1)
    patch = offsets[np.argsort(distances)[: np.sum(distances < _WALL)]]
    if len(patch) < _FEWEST_POINTS:
        return None
    variances, axes = np.linalg.eigh(np.cov(patch.T))
    normal = axes[:, 0] * np.sign(axes[:, 0] @ y)
    if variances[0] > _THIN**2 or variances[1] < 3 * variances[0] or normal @ y < _SQUARE:
        return None
    middle = patch[: len(patch) // 2].mean(axis=0) + depth * z
    z = unit(z - (z @ normal) * normal)
    position = grasp.position + (middle @ normal) * normal
    pose = Pose.from_axes(position, np.column_stack([np.cross(normal, z), normal, z]))
    return replace(grasp, position=pose.position, orientation=pose.orientation)

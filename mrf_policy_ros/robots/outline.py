"""Shapes by which to draw a robot, even one whose URDF has none."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.robots.robot import Link, Robot, Shape

_COLORS = [(0.93, 0.63, 0.14), (0.35, 0.55, 0.8), (0.79, 0.31, 0.27), (0.33, 0.62, 0.42)]
_ROOT_COLOR = (0.45, 0.48, 0.52)
_SLENDERNESS = 25.0  # a stand-in rod's length over its radius


def outlines(robot: Robot, meshes: bool = True) -> list[tuple[str, Shape]]:
    """Each with a colour, and with its link's name. A link with nothing to show gets rods."""
    found = []
    for index, link in enumerate(robot.links):
        color = np.array([*(_COLORS[(index - 1) % len(_COLORS)] if index else _ROOT_COLOR), 1.0])
        shapes = [
            shape
            for shape in link.visuals or link.collisions
            if shape.kind != "mesh" or (meshes and Path(shape.mesh).is_file())
        ]
        found += [
            (link.name, replace(shape, color=color) if shape.color is None else shape)
            for shape in shapes or _rods(robot, link)
        ]
    return found


def _rods(robot: Robot, link: Link) -> list[Shape]:
    """From its origin to each joint that it carries, or else through its centre of mass."""
    ends = [joint.origin[:3, 3] for joint in robot.joints if joint.parent == link.name]
    if not ends and link.inertial:
        ends = [2 * link.inertial.centre]
    return [rod(end, np.linalg.norm(end) / _SLENDERNESS) for end in ends if end.any()]


def rod(end: Floats, radius: float) -> Shape:
    """A cylinder from the origin to `end`."""
    length = np.linalg.norm(end)
    along, across, _ = np.linalg.svd(end[None])[2]
    origin = np.eye(4)
    origin[:3] = np.column_stack([across, np.cross(along, across), along, end / 2])
    return Shape("cylinder", origin, np.array([radius, length]))

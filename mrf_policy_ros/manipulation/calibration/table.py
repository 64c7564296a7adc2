"""The table's plane in the frame of the arm's root, as closely as clouds show it."""

from collections.abc import Sequence

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.calibration.first_guess import large_planes
from mrf_policy_ros.manipulation.placing.frames import UP, moved
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.range_image import RangeImage

_LEVEL = np.cos(np.radians(15))  # as the planner asks of a table
_MOST_OFFSET = 0.4  # m from where the arm file has it
_POINTS = 4000


def within_reach(arm: Arm, points: Floats) -> Floats:
    """Those of `points`, (n, 3), over which the hand can come."""
    return points[np.linalg.norm((points - arm.base)[:, :2], axis=1) < arm.reach]


def refitted(plane: Plane, points: Floats) -> tuple[Plane, Floats]:
    """The least-squares plane of the `points` near `plane`, and those points."""
    points = points[:: 1 + len(points) // (4 * _POINTS)]
    band = 0.015
    for _ in range(4):
        if len(near := points[np.abs(plane.height(points)) < band]) < 10:
            break
        centre = near.mean(axis=0)
        normal = np.linalg.eigh(np.cov(near.T))[1][:, 0]
        normal *= np.sign(normal @ plane.normal)
        plane = Plane(normal, float(-centre @ normal))
        band = 4.5 * float(np.median(np.abs(plane.height(near)))) + 0.0005
    return plane, near


def seen_table(arm: Arm, images: Sequence[RangeImage], cameras: Floats) -> Plane | None:
    """The largest level plane in the arm's reach, from `cameras`, (postures, 4, 4)."""
    clouds = [
        moved(pose, image.points.reshape(-1, 3)[::7])
        for pose, image in zip(cameras, images, strict=True)
    ]
    points = within_reach(arm, np.vstack(clouds))
    above = arm.base + 10 * UP
    for patch in large_planes(points - above):
        plane = Plane(patch.plane.normal, patch.plane.offset - patch.plane.normal @ above)
        is_near = abs(plane.height(arm.base) + arm.table_height) < _MOST_OFFSET
        if plane.normal @ UP > _LEVEL and is_near:
            return refitted(plane, points)[0]
    return None

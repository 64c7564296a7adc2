"""What a cloud shows of whatever is in the hand. Points are in the frame of the arm's root."""

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.arm.body import FINGER, PALM
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.contacts import covered
from mrf_policy_ros.manipulation.arm.obstacles import ON_ARM
from mrf_policy_ros.perception.voxels import cell_means, connected_groups

_HOOKED, _HOOKED_POINTS = 0.06, 30  # m from a finger, of so many points: a matchbox's side
_PIECES_APART, _AIRBORNE = 0.03, 0.035  # m between two things, and between one and the table
_OVER_TABLE, _DRAGGING = 0.012, 0.022  # m: clear of the table's noise; and not of the table
_UNBROKEN, _SPACING = 0.015, 0.005  # m between the points of one object, at most and at least
_HAND_POINTS = 40


def shows_hooked_object(scene: Checker, positions: Floats) -> bool:
    """Whether something that does not stand on the table is right beside a finger."""
    points = np.vstack([part.points for part in scene.obstacles.seen])
    is_near = _near_hand(scene, positions, points, FINGER, _HOOKED)
    return any(
        is_near[piece].any()
        and len(piece) >= _HOOKED_POINTS
        and scene.obstacles.table.height(points[piece]).min() > _AIRBORNE
        for piece in (connected_groups(points, _PIECES_APART) if is_near.any() else ())
    )


def shows_dragging(carrying: Checker, positions: Floats, cloud: Floats) -> bool:
    """Whether what has been lifted still reaches down to the table, as a heavy end does.

    A `cloud`, (n, 3), that does not show the hand where it now is tells nothing.
    """
    body, before, held = carrying.body, carrying.obstacles, carrying.held
    assert held is not None
    reach = np.linalg.norm(held.bound[:3]) + held.bound[3] + _HOOKED
    cloud = cloud[np.linalg.norm(cloud - body.arm.hand_pose(positions)[:3, 3], axis=1) < reach]
    if len(cloud := cloud[before.table.height(cloud) > _OVER_TABLE]) == 0:
        return False
    points = cell_means(cloud, _SPACING)[0]
    if _near_hand(carrying, positions, points, PALM, 2 * _SPACING).sum() < _HAND_POINTS:
        return False
    others = [part.points for k, part in enumerate(before.seen) if k not in carrying.target]
    is_new = np.isinf(cKDTree(np.vstack(others)).query(points, distance_upper_bound=_UNBROKEN)[0])
    points = points[is_new & ~body.covers(points, body.poses(positions, carrying.fingers), ON_ARM)]
    is_near = _near_hand(carrying, positions, points, FINGER, _HOOKED)
    return any(
        is_near[piece].any() and before.table.height(points[piece]).min() < _DRAGGING
        for piece in connected_groups(points, _UNBROKEN)
    )


def _near_hand(
    scene: Checker, positions: Floats, points: Floats, role: int, margin: float
) -> Bools:
    """Which `points` are within `margin` of the parts that have `role`."""
    body, points = scene.body, np.ascontiguousarray(points, float)
    poses, is_near = body.poses(positions, scene.fingers), np.zeros(len(points), bool)
    for index in np.flatnonzero(body.roles == role):
        part = body.parts[index]
        is_near |= covered(points, part.planes, part.bound, poses[index].copy(), margin)
    return is_near

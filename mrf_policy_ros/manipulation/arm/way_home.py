"""The paths that lead back from wherever a pick is cut short."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.contacts import covered
from mrf_policy_ros.manipulation.arm.motions import Motion
from mrf_policy_ros.manipulation.arm.obstacles import Obstacles

_KNOWN = 0.01  # m from a point of the old cloud, which the way has been checked against
_OWN = 0.05  # m round the object's hull, for its unseen side and a shift in the hand


@dataclass(frozen=True, eq=False)
class Leg:
    """The gripper first opens to `fingers`, if they are given."""

    path: Floats
    is_gentle: bool = False
    fingers: Floats | None = None
    carries: bool = False


def is_clear(legs: list[Leg], motion: Motion, new: Obstacles) -> bool:
    """Whether `legs`, the next one last, also clear whatever has appeared since `motion` began."""
    carrying = motion.carrying
    arm, held = carrying.body.arm, carrying.held
    assert held is not None
    points = np.vstack([part.points for part in new.seen])
    known = np.vstack([part.points for part in carrying.obstacles.seen])
    points = points[np.isinf(cKDTree(known).query(points, distance_upper_bound=_KNOWN)[0])]
    if legs[-1].is_gentle or legs[-1].carries:  # the object is in the hand, or just beside it
        for posture in motion.approach[-1], legs[-1].path[0]:
            points = points[~covered(points, held.planes, held.bound, arm.hand_pose(posture), _OWN)]
    appeared = Obstacles.of_points(points, new.table, new.sensor)
    return not any(_checker(leg, carrying, appeared).meets_things(leg.path) for leg in legs)


def _checker(leg: Leg, carrying: Checker, appeared: Obstacles) -> Checker:
    """Beside its object the hand is among shadows anyway, so only what is seen counts there."""
    return replace(
        carrying,
        obstacles=appeared.without_shadows() if leg.is_gentle else appeared,
        fingers=carrying.fingers if leg.fingers is None else leg.fingers,
        is_close=leg.is_gentle,
        target=frozenset(),
        held=carrying.held if leg.carries else None,
    )

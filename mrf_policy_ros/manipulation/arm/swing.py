"""An object that a jaw holds off its middle turns in the fingers, until friction stops it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.body import PALM
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.contacts import Part, covered
from mrf_policy_ros.perception.surface import unit

# By the level distance from the grasp to the object's middle, in m: how far it may turn.
# The first two are from pans of 0.2 kg in pybullet; beyond them it is taken to hang.
_LEVERS, _ANGLES = (0.075, 0.135, 0.25), np.radians([0, 35, 90])


def with_room_to_swing(carrying: Checker, middle: Floats) -> Checker | None:
    """The held hull grows by all that it may sweep. None if it would swing into the wrist.

    `middle`, (3,) in the hand's frame, stands for the object's centre of mass.
    """
    body, held, up = carrying.body, carrying.held, carrying.upright
    assert held is not None and up is not None
    pivot = np.array([0, 0, body.arm.hand.standoff])
    torque = np.cross(up, middle - pivot)
    swing = np.interp(np.linalg.norm(torque), _LEVERS, _ANGLES) * unit(torque)
    if not (body.arm.hand.is_jaw and swing.any()):
        return carrying
    arms = held.points - pivot
    sinking = arms[arms @ np.cross(swing, up) > _LEVERS[0] * np.linalg.norm(swing)]
    turns = (Rotation.from_rotvec(share * swing) for share in (1 / 3, 2 / 3, 1))
    swept = np.vstack([pivot + turn.apply(sinking) for turn in turns])
    poses = np.linalg.inv(body.arm.hand_pose(body.arm.home)) @ body.poses(body.arm.home)
    for index in np.flatnonzero(body.roles == PALM):
        part = body.parts[index]
        if covered(swept, part.planes, part.bound, poses[index].copy(), 0.0).any():
            return None
    hull = Part.hull_of(held.name, np.vstack([held.points, swept]))
    return replace(carrying, held=hull, may_swing=True)

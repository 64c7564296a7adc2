"""A home posture, a place for objects and a camera's stand, for an arm that comes with none."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm, CameraMount
from mrf_policy_ros.manipulation.arm.body import Body
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.inverse_kinematics import solve
from mrf_policy_ros.manipulation.arm.obstacles import Obstacles
from mrf_policy_ros.manipulation.placing.frames import UP
from mrf_policy_ros.perception.surface import unit

# Shares of the arm's reach.
_WORK, _HOME, _PLACE = (
    (0.5, 0.03),
    (0.4, 0.4),
    0.55,
)  # the grasp point's radius and height; a radius
_ASIDE, _PLACE_ASIDE = 1.0, 1.5  # rad to the right of the arm's front
_EYE, _TARGET = np.array([0.5, 0.55, 0.8]), np.array([0.5, 0.0, 0.0])  # m, at full size
_SEEDS, _ROOM = 12, 0.03  # postures to start from; m round the arm at home
_ANY_TILT = np.radians(70)


def with_home(arm: Arm) -> Arm:
    """Home is over the table with the elbow up and the joints far from their limits.

    It is turned aside, out of a fixed camera's way, and `place` is farther round.
    """
    body, low, high = Body(arm), *arm.limits
    middle, span = _middle(arm), np.minimum(high - low, 2 * np.pi)
    checker = Checker(body, Obstacles.expected(arm), arm.gripper.opened, _ROOM * arm.scale)
    rng = np.random.default_rng(0)
    for bearing in np.radians([0, -90, 90, 180]):
        goals = _downwards(arm, bearing, *_WORK).repeat(_SEEDS, axis=0)
        working, can_work = solve(arm, goals, rng.normal(middle, span / 5, (len(goals), len(span))))
        homes, can_rise = working, can_work
        for share in 1 / 3, 2 / 3, 1:  # so that the two are of one branch
            spot = np.add(_WORK, share * np.subtract(_HOME, _WORK))
            homes, can_rise = solve(
                arm, _downwards(arm, bearing, *spot).repeat(_SEEDS, axis=0), homes, _ANY_TILT
            )
        offsets = (np.array([working, homes]) - middle) / span
        costs = (offsets**2).sum(axis=(0, 2)) + 4 * _awkwardness(arm, working)
        is_ahead = np.abs(working - middle)[:, 0] < np.pi / 4
        for row in np.argsort(costs)[(can_work & can_rise & is_ahead)[np.argsort(costs)]]:
            home = _turned(arm, homes[row], -_ASIDE)
            if checker.is_free(np.array([home, homes[row]])):
                placed = arm.hand_pose(_turned(arm, homes[row], -_PLACE_ASIDE))[:3, 3] - arm.base
                place = arm.base + _PLACE * arm.reach * unit(placed * [1, 1, 0])
                return replace(arm, home=home, place=place)
    raise InputError(
        f"no posture points the hand down at a table under {arm.robot.root}, clear of the arm "
        "itself. That link must have z up"
    )


def camera_stand(arm: Arm) -> CameraMount:
    """For the simulator: to the left of the arm's front, looking down at the table there."""
    x, y, _ = arm.hand_pose(np.append(_middle(arm)[0], arm.home[1:]))[:3, 3] - arm.base
    front = Rotation.from_rotvec(np.pi / 2 * np.rint(np.arctan2(y, x) / (np.pi / 2)) * UP)
    eye, target = arm.scale * front.apply([_EYE, _TARGET]) + arm.base + arm.table_height * UP
    forward = unit(target - eye)
    right, pose = unit(np.cross(forward, UP)), np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, eye])
    return CameraMount(arm.robot.root, pose)


def _middle(arm: Arm) -> Floats:
    return np.where(arm.is_endless, 0.0, arm.limits.mean(axis=0))


def _downwards(arm: Arm, bearing: float, radius: float, height: float) -> Floats:
    """(4, 4, 4) hand poses that point down at one spot, each a quarter turn from the last."""
    goals = np.tile(np.eye(4), (4, 1, 1))
    angles = [(np.pi, bearing + quarter * np.pi / 2) for quarter in range(4)]
    goals[:, :3, :3] = Rotation.from_euler("xz", angles).as_matrix()
    spot = arm.reach * np.array([radius * np.cos(bearing), radius * np.sin(bearing), height])
    goals[:, :3, 3] = arm.base + spot + arm.hand.standoff * UP
    return goals


def _awkwardness(arm: Arm, postures: Floats) -> Floats:
    """High for an elbow that is down, and for a wrist that reaches past the hand and turns back."""
    poses = arm.link_poses(postures)
    joints = np.array([poses[joint.child][:, :3, 3] for joint in arm.chain.movable]) - arm.base
    farthest = np.linalg.norm(joints[..., :2], axis=2).max(axis=0)
    return (2 * farthest - joints[..., 2].mean(axis=0)) / arm.reach


def _turned(arm: Arm, posture: Floats, angle: float) -> Floats:
    """About the vertical, by the first joint, as far as that can go."""
    first = arm.chain.movable[0]
    upwards = (arm.link_poses(posture)[first.child][:3, :3] @ first.axis)[2]
    low, high = _middle(arm)[0] + 0.45 * np.ptp(arm.limits[:, 0]) * np.array([-1, 1])
    turned = posture[0] + angle * np.rint(upwards) * (first.kind == "hinge")
    return np.append(np.clip(turned, low, high), posture[1:])

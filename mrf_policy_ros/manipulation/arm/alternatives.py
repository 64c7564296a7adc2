"""Other ways to take the same part, since the model that chose it knows nothing of the arm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.inverse_kinematics import SLACK, postures
from mrf_policy_ros.manipulation.grasping.approach import FROM_BEHIND, WRIST_FLIP
from mrf_policy_ros.manipulation.grasping.clearance import fit_hand
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.placing.frames import matrix_of
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.surface import unit

_TILTS = Rotation.from_euler(  # degrees about the part's axis, then about the closing axis
    "XY", [(x, y) for x in range(-60, 61, 20) for y in (-25, 0, 25) if x or y], degrees=True
).as_matrix()
_INSIDE = 0.008  # m under the surface, about which a grasp is tilted: half a handle's thickness
_SHORT = 0.06  # m across an object
_MOST_TURN = np.radians(60)  # of a grasp, to an orientation that an arm with few joints has
_MOST_TILTED, _TILTS_EACH = 8, 3  # grasps that are tried tilted, and tilts of each


def turns(grasp: Grasp, hand: Hand) -> list[Grasp]:
    """The grasp, and with a symmetric hand the same one half a turn about its approach."""
    if not hand.is_symmetric:
        return [grasp]
    turned = Pose.from_axes(grasp.position, grasp.axes * WRIST_FLIP)
    return [grasp, replace(grasp, orientation=turned.orientation)]


def for_arm(grasp: Grasp, arm: Arm, plan: GraspPlan, to_root: Floats) -> list[Grasp]:
    """The grasp, turned to the orientations nearest to it that the arm has there."""
    if arm.has_every_orientation:
        return [grasp]
    others = _as_joints_allow(grasp, arm, plan, to_root)
    if grasp.taught or not (upright := _from_above(grasp, arm.hand, plan)):
        return others
    return [upright, *others]


def _from_above(grasp: Grasp, hand: Hand, plan: GraspPlan) -> Grasp | None:
    """Straight down, which every arm can do; and at the middle of a short object.

    A small hand's narrow fingers squeeze a round thing out, unless they meet it at its widest.
    """
    if plan.table is None or grasp.axes[:, 2] @ (z := -plan.table.normal) < np.cos(_MOST_TURN):
        return None
    x = unit(np.cross(grasp.axes[:, 1], z))
    axes = np.column_stack([x, np.cross(z, x), z])
    local = (plan.objects[grasp.object] - grasp.position) @ axes
    if np.ptp(local[:, :2], axis=0).max() > _SHORT:
        return _turned_to(grasp, axes, hand, plan)
    front = local[:, 2].min()
    top = local[local[:, 2] < front + _INSIDE, :2]
    middle = np.append((top.min(axis=0) + top.max(axis=0)) / 2, front)
    pose = Pose.from_axes(grasp.position + axes @ middle, axes)
    return _turned_to(
        replace(grasp, position=pose.position, orientation=pose.orientation), axes, hand, plan
    )


def _as_joints_allow(grasp: Grasp, arm: Arm, plan: GraspPlan, to_root: Floats) -> list[Grasp]:
    hand, ways = arm.hand, turns(grasp, arm.hand)
    goals = to_root @ np.array([matrix_of(way.set_back(hand.standoff - _INSIDE)) for way in ways])
    nearby = postures(arm, goals, arm.home, np.random.default_rng(0), _MOST_TURN)
    options = [to_root[:3, :3].T @ arm.hand_pose(posture)[:3, :3] for _, posture in nearby]
    cosines = [
        (np.trace(ways[way].axes.T @ axes) - 1) / 2
        for (way, _), axes in zip(nearby, options, strict=True)
    ]
    if not options or max(cosines) > np.cos(SLACK / 2):
        return [grasp]
    fits = (_turned_to(grasp, options[index], hand, plan) for index in np.argsort(cosines)[:-3:-1])
    return [fit for fit in fits if fit] or [grasp]


def tilted(
    grasps: Sequence[Grasp], hand: Hand, plan: GraspPlan, shoulder: Floats, down: Floats
) -> Iterator[Grasp]:
    """Those that the hand still fits. The ones that point down and away from the arm are first."""
    for grasp in grasps[:_MOST_TILTED]:
        axes, found = grasp.axes @ _TILTS, 0
        approaches = axes[:, :, 2]
        is_allowed = approaches @ unit(grasp.position - plan.viewpoint) > FROM_BEHIND
        is_allowed &= approaches @ down > 0
        ease = approaches @ (down + unit(grasp.position - shoulder))
        for index in np.argsort(-ease)[is_allowed[np.argsort(-ease)]]:
            if fit := _turned_to(grasp, axes[index], hand, plan):
                yield fit
                if (found := found + 1) == _TILTS_EACH:
                    break


def _turned_to(grasp: Grasp, axes: Floats, hand: Hand, plan: GraspPlan) -> Grasp | None:
    """With the hand fitted anew; None if it would hold nothing."""
    position = grasp.position + _INSIDE * (grasp.axes[:, 2] - axes[:, 2])
    fit = fit_hand(Pose.from_axes(position, axes), hand, plan.obstacles, plan.table)
    if (fit.standoff, fit.preshape) == (hand.standoff, hand.preshape):
        return None
    kept = "score", "taught", "object", "deliveries"
    return replace(fit, **{name: getattr(grasp, name) for name in kept})

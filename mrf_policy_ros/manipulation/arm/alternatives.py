"""Other ways to take the same part, since the model that chose it knows nothing of the arm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.approach import FROM_BEHIND, WRIST_FLIP
from mrf_policy_ros.manipulation.grasping.clearance import fit_hand
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.surface import unit

_TILTS = Rotation.from_euler(  # degrees about the part's axis, then about the closing axis
    "XY", [(x, y) for x in range(-60, 61, 20) for y in (-25, 0, 25) if x or y], degrees=True
).as_matrix()
_INSIDE = 0.008  # m under the surface, about which a grasp is tilted: half a handle's thickness
_MOST_TILTED, _TILTS_EACH = 8, 3  # grasps that are tried tilted, and tilts of each


def turns(grasp: Grasp, hand: Hand) -> list[Grasp]:
    """The grasp, and with a symmetric hand the same one half a turn about its approach."""
    if not hand.is_symmetric:
        return [grasp]
    turned = Pose.from_axes(grasp.position, grasp.axes * WRIST_FLIP)
    return [grasp, replace(grasp, orientation=turned.orientation)]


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
            position = grasp.position + _INSIDE * (grasp.axes[:, 2] - approaches[index])
            fit = fit_hand(Pose.from_axes(position, axes[index]), hand, plan.obstacles, plan.table)
            if (fit.standoff, fit.preshape) != (hand.standoff, hand.preshape):  # else none held
                yield replace(fit, score=grasp.score, taught=grasp.taught, object=grasp.object)
                if (found := found + 1) == _TILTS_EACH:
                    break

"""From the policy's action at every point to a few grasps, which cover the parts that it likes."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation.grasping import clearance
from mrf_policy_ros.manipulation.grasping.approach import Approach
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.grasping.marks import GraspRegion
from mrf_policy_ros.manipulation.grasping.policy import PointActions
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.voxels import connected_groups

_CANDIDATES = 40  # given to the filters
_APART = 0.012  # m between two grasps that are offered
_PART_GAP = 0.02  # m between the points of two parts
_SHARED = 0.5  # of a part's best score, which its other places share: the hand may not fit there
_CROWDING = 0.92  # what a part's next place counts for, against the one before


def taught_grasps(
    actions: PointActions,
    scene: Scene,
    hand: Hand,
    approach: Approach,
    settings: PlanSettings,
    region: GraspRegion,
) -> tuple[list[Grasp], str | None]:
    """The best first; or none, and the reason."""
    allowed = actions.closes & region.allows(scene.points)
    if not allowed.any():
        return [], _why_declined(actions, scene, region)
    count = settings.max_grasps if settings.unfiltered else max(settings.max_grasps, _CANDIDATES)
    places, scores = _places(scene.points, actions.scores, allowed, count)
    quaternions = Rotation.from_matrix(actions.frames[places]).as_quat()
    candidates = [
        replace(
            Grasp.for_hand(Pose(scene.points[place], quaternion), float(score), hand),
            object=int(scene.labels[place]),
        )
        for place, score, quaternion in zip(places, scores, quaternions, strict=True)
    ]
    if settings.unfiltered:
        aimed = (_aimed(candidate, scene, approach) for candidate in candidates)
        return sorted(aimed, key=lambda grasp: -grasp.score), None
    return clearance.feasible_grasps(
        candidates,
        hand,
        scene.obstacles,
        scene.table,
        scene.sensor,
        settings.max_grasps,
        approach,
        scene.unseen,
        region,
    )


def _places(points: Floats, scores: Floats, allowed: Bools, count: int) -> tuple[Ints, Floats]:
    """Spaced points and their scores. Each that a part gives makes its others count for less."""
    indices = np.flatnonzero(allowed)
    points, scores, parts = points[indices], scores[indices], np.empty(len(indices), int)
    for part, members in enumerate(connected_groups(points, _PART_GAP)):
        parts[members] = part
        scores[members] += _SHARED * (scores[members].max() - scores[members])
    worth = scores + 1e-9
    chosen: list[int] = []
    while worth.any() and len(chosen) < count:
        chosen.append(best := int(np.argmax(worth)))
        worth[parts == parts[best]] *= _CROWDING
        worth[((points - points[best]) ** 2).sum(axis=1) <= _APART**2] = 0
    return indices[chosen], scores[chosen]


def _aimed(grasp: Grasp, scene: Scene, approach: Approach) -> Grasp:
    """`grasp` from the direction that is most like the taught one, whatever is in the way."""
    if not len(approach.shown):
        return grasp
    turns, _ = approach.turns(grasp.axes, scene.table, unit(grasp.position - scene.sensor))
    if not len(turns):
        return grasp
    return replace(
        grasp, orientation=Pose.from_axes(grasp.position, grasp.axes @ turns[0]).orientation
    )


def _why_declined(actions: PointActions, scene: Scene, region: GraspRegion) -> str:
    if actions.closes.any():
        return f"every part that is like the demonstrated ones lies {region.outside}"
    count = len(scene.objects)
    objects = "the object" if count == 1 else f"the {count} objects"
    return (
        f"no part of {objects} is like the demonstrated ones: "
        f"the policy restarts at all {len(actions.closes):,} points"
    )

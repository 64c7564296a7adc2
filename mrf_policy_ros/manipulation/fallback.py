"""Stable grasps of any object, from geometry alone: square contacts, near its centre of mass."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation import clearance
from mrf_policy_ros.manipulation.antipodal import Gripper, pinches
from mrf_policy_ros.manipulation.grasp import Grasp
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.camera_image import view_axes
from mrf_policy_ros.perception.scene import Scene, in_workspace
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.unseen import unseen_sides

# Degrees from straight down: about the vertical, then about the closing axis, then about x.
_TILTS = [(0, 0), (0, -25), (0, 25), (-45, 0), (45, 0), (-80, 0), (80, 0)]
_TURNS = Rotation.from_euler(
    "ZYX", [(yaw, *tilt) for yaw, tilt in itertools.product(range(0, 180, 12), _TILTS)], True
).as_matrix()
_DEPTHS = np.array([0.018, 0.036])  # m that the fingers reach past an object's front
_TRIED, _KEPT, _APART = 150, 4, 0.015  # for an object; m between those kept
# In m, what halves a grasp's worth. Chosen on simulated lifts of procedural objects.
_ASIDE, _ASKEW, _LEVER, _TIGHT = 0.006, 0.014, 0.035, 0.006


def with_fallback(
    taught: list[Grasp], scene: Scene, hand: Hand, settings: PlanSettings
) -> list[Grasp]:
    """`taught`, and then grasps of the other objects. Each object's best is the last to be cut."""
    ceiling = min((grasp.score for grasp in taught), default=1.0)
    others = [
        replace(grasp, score=ceiling * grasp.score, taught=False, object=number)
        for number in sorted(set(range(len(scene.objects))) - {grasp.object for grasp in taught})
        for grasp in _stable_grasps(scene.objects[number], scene, hand, settings)
    ]
    ranked = taught + sorted(others, key=lambda grasp: -grasp.score)
    objects = [grasp.object for grasp in ranked]
    by_need = sorted(range(len(ranked)), key=lambda k: objects.index(objects[k]) < k)
    return [ranked[k] for k in sorted(by_need[: settings.max_grasps])]


def _stable_grasps(seen: Floats, scene: Scene, hand: Hand, settings: PlanSettings) -> list[Grasp]:
    obstacles, grasps = np.vstack([scene.obstacles, scene.unseen]), []
    frames, widths, worths = _candidates(seen, scene, hand)
    untried = in_workspace(frames[:, :, 3], settings)
    for _ in range(_TRIED):
        if len(grasps) == _KEPT or not untried.any():
            break
        best = np.argmax(untried)
        frame, origin = frames[best], frames[best, :, 3]
        points = obstacles[clearance.within_reach(hand, obstacles, origin)]
        wanted = np.abs((points - origin) @ frame[:, 1]) < widths[best] / 2 + _TIGHT
        grasp, _ = clearance.fitted_hand(
            hand, points, wanted, frame[None], worths[[best]], scene.table
        )
        # Whatever blocked this one blocks its near twins too.
        twins = np.linalg.norm(frames[:, :, 3] - origin, axis=1) < (_APART if grasp else _APART / 2)
        untried &= ~(
            twins
            & (frames[:, :, 2] @ frame[:, 2] > 0.95)
            & (np.abs(frames[:, :, 1] @ frame[:, 1]) > 0.95)
        )
        grasps += [grasp] if grasp else []
    return grasps


def _candidates(seen: Floats, scene: Scene, hand: Hand) -> tuple[Floats, Floats, Floats]:
    """Grasp frames (k, 3, 4), the widths between their fingers, and their worths, falling."""
    points = np.vstack([seen, unseen_sides(seen, scene.table, scene.sensor)])
    centre, gripper = points.mean(axis=0), _gripper(hand)
    sight = unit(centre - scene.sensor)
    down = sight if scene.table is None else -scene.table.normal
    turns = view_axes(down, np.linalg.svd(seen - centre, full_matrices=False)[2][0]).T @ _TURNS
    turns = np.ascontiguousarray(turns[turns[:, :, 2] @ sight > -0.2])
    rows = pinches(points - centre, turns, gripper)
    axes, (widths, aside, askew) = turns[rows[:, 0].astype(int)], rows[:, 4:].T
    offsets = np.einsum("kij,kj->ki", axes, rows[:, 1:4])
    held = offsets + _DEPTHS[0] * axes[:, :, 2]
    level = held - np.outer(held @ down, down)
    # Only friction resists a twist about the closing axis; the fingers' faces resist the others.
    lever = np.sqrt((level**2).sum(axis=1) - 0.6 * (level * axes[:, :, 1]).sum(axis=1) ** 2)
    faults = aside / _ASIDE, askew / _ASKEW, lever / _LEVER, _TIGHT / (gripper.opening - widths)
    worths = np.prod([1 / (1 + fault**2) for fault in faults], axis=0)
    worths *= 0.8 + 0.2 * axes[:, :, 2] @ down
    order = np.argsort(-worths, kind="stable")
    return np.dstack([axes, centre + offsets])[order], widths[order], worths[order]


def _gripper(hand: Hand) -> Gripper:
    opening = 2 * (hand.finger_profile(hand.sweep_start)[-1, 0] - hand.finger_radius)
    half_width = max(map(abs, hand.finger_offsets)) + hand.finger_width / 2
    return Gripper(float(opening), half_width, 2 * hand.finger_radius + 2 * _TIGHT, _DEPTHS)

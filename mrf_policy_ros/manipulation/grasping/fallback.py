"""Stable grasps of any object, from geometry alone: square contacts, near its centre of mass."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.grasping import clearance
from mrf_policy_ros.manipulation.grasping.antipodal import Gripper, pinches
from mrf_policy_ros.manipulation.grasping.finger_tables import MARGIN
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.grasping.lift_chance import reranked
from mrf_policy_ros.manipulation.grasping.marks import GraspRegion
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.camera_image import view_axes
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.unseen import unseen_sides

# Degrees from straight down: about the vertical, then about the closing axis, then about x.
_TILTS = [(0, 0), (0, -25), (0, 25), (-45, 0), (45, 0), (-80, 0), (80, 0)]
_TURNS = Rotation.from_euler(
    "ZYX", [(yaw, *tilt) for yaw, tilt in itertools.product(range(0, 180, 12), _TILTS)], True
).as_matrix()
_DEPTHS = np.array([0.018, 0.042])  # m that the fingers reach past an object's front
_TRIED, _PROPOSED, _KEPT = 150, 32, 4  # grasps of one object
_APART = 0.015  # m between two that are alike
_LIFT_WEIGHT = 0.9  # of a jaw's chance of lifting, against the worth
_CROWDING = 0.75  # what is left of a grasp's promise, for each that has been found near it
# In m, what halves a grasp's worth. Chosen on simulated lifts of procedural objects.
_ASIDE, _ASKEW, _LEVER, _TIGHT = 0.006, 0.014, 0.035, 0.006
_SQUARE, _WEDGE = 0.42, 0.12  # shares of the depth: parallel faces touch about halfway
_BLIND = 0.2
_NOISE = 0.003  # m that noise adds to a part's width


def with_fallback(
    taught: list[Grasp], scene: Scene, hand: Hand, region: GraspRegion, limit: int
) -> list[Grasp]:
    """`taught`, and then grasps of the other objects. Each object's best is the last to be cut."""
    ceiling = min((grasp.score for grasp in taught), default=1.0)
    others = [
        grasp
        for number in sorted(set(range(len(scene.objects))) - {grasp.object for grasp in taught})
        for grasp in _surest(scene, number, hand, region)
    ]
    others.sort(key=lambda grasp: -grasp.score)
    ranked = taught + [replace(grasp, score=min(grasp.score, ceiling)) for grasp in others]
    objects = [grasp.object for grasp in ranked]
    by_need = sorted(range(len(ranked)), key=lambda k: objects.index(objects[k]) < k)
    return [ranked[k] for k in sorted(by_need[:limit])]


def _surest(scene: Scene, number: int, hand: Hand, region: GraspRegion) -> list[Grasp]:
    grasps = reranked(stable_grasps(scene, number, hand, region), scene, hand, _LIFT_WEIGHT)
    weights = region.weights(np.reshape([grasp.position for grasp in grasps], (-1, 3))).tolist()
    weighed = (replace(g, score=g.score * w) for g, w in zip(grasps, weights, strict=True))
    return sorted(weighed, key=lambda grasp: -grasp.score)[:_KEPT]


def stable_grasps(scene: Scene, number: int, hand: Hand, region: GraspRegion) -> list[Grasp]:
    """Varied grasps of one of the scene's objects that the hand fits, scored by geometry alone."""
    grasps: list[Grasp] = []
    obstacles = np.vstack([scene.obstacles, scene.unseen])
    frames, widths, worths = _candidates(scene.objects[number], scene, hand)
    promise = worths * region.allows(frames[:, :, 3])
    for _ in range(_TRIED):
        if len(grasps) == (_PROPOSED if hand.is_jaw else _KEPT) or not promise.any():
            break
        best = np.argmax(promise)
        frame = frames[best]
        points, wanted = _between_fingers(obstacles, frame, widths[best], hand)
        grasp, _ = clearance.fitted_hand(
            hand, points, wanted, frame[None], worths[[best]], scene.table
        )
        gaps = np.linalg.norm(frames[:, :, 3] - frame[:, 3], axis=1)
        likeness = np.minimum(frames[:, :, 2] @ frame[:, 2], np.abs(frames[:, :, 1] @ frame[:, 1]))
        # Whatever blocked this one blocks its near twins too.
        promise[(gaps < (_APART if grasp else _APART / 2)) & (likeness > 0.95)] = 0
        if grasp:
            promise[(gaps < 2 * _APART) & (frames[:, :, 2] @ frame[:, 2] > 0.7)] *= _CROWDING
            grasps.append(replace(grasp, taught=False, object=number))
    return grasps


def _between_fingers(
    obstacles: Floats, frame: Floats, width: float, hand: Hand
) -> tuple[Floats, Bools]:
    """The obstacles in reach, and which are to be held.

    A part that nearly fills the hand is narrowed to fit: a close approach is better than none.
    """
    points = obstacles[clearance.within_reach(hand, obstacles, frame[:, 3])]
    ys = (points - frame[:, 3]) @ frame[:, 1]
    wanted, widest = np.abs(ys) < width / 2 + _TIGHT, _gripper(hand).opening / 2 - MARGIN - _TIGHT
    return points - np.outer(wanted * (ys - np.clip(ys, -widest, widest)), frame[:, 1]), wanted


def _candidates(seen: Floats, scene: Scene, hand: Hand) -> tuple[Floats, Floats, Floats]:
    """Grasp frames (k, 3, 4), the widths between their fingers, and their worths, falling."""
    points = np.vstack([seen, unseen_sides(seen, scene.table, scene.sensor)])
    centre, gripper = points.mean(axis=0), _gripper(hand)
    sight = unit(centre - scene.sensor)
    down = sight if scene.table is None else -scene.table.normal
    turns = view_axes(down, _narrowest(points, down)).T @ _TURNS
    turns = np.ascontiguousarray(turns[turns[:, :, 2] @ sight > -0.2])
    rows = pinches(points - centre, turns, gripper)
    axes, (widths, aside, askew, past) = turns[rows[:, 0].astype(int)], rows[:, 4:].T
    offsets = np.einsum("kij,kj->ki", axes, rows[:, 1:4])
    held = offsets + _DEPTHS[0] * axes[:, :, 2]
    # Only friction resists a twist about the closing axis; the fingers' faces resist the others.
    # Far above its middle, an object is a neck or a cap, whose small slopes the camera misses.
    across, height = (held * axes[:, :, 1]).sum(axis=1), held @ down
    lever = np.sqrt(np.abs((held**2).sum(axis=1) - 0.6 * across**2 - 0.85 * height**2))
    # Closing along the view, one finger is on the unseen side, which only the top's outline tells.
    unseen = np.abs(axes[:, :, 1] @ unit(sight - (sight @ down) * down))
    sinking = axes[:, :, 2] @ down
    blind = unseen * (1.1 - sinking) / _BLIND
    wedge = np.maximum(_SQUARE - past, 0) / _WEDGE
    tight = _TIGHT / np.maximum(gripper.opening + _TIGHT - widths - _TIGHT * unseen, 1e-3)
    faults = aside / _ASIDE, askew / _ASKEW, lever / _LEVER, wedge, tight, blind
    worths = np.prod([1 / (1 + fault**2) for fault in faults], axis=0)
    worths *= 0.8 + 0.2 * sinking
    order = np.argsort(-worths, kind="stable")
    return np.dstack([axes, centre + offsets])[order], widths[order], worths[order]


def _narrowest(points: Floats, down: Floats) -> Floats:
    """(3,) the level direction in which `points` are narrowest, which is across a box's sides."""
    angles = np.radians(np.arange(0, 180, 2))
    directions = (
        np.column_stack([np.cos(angles), np.sin(angles)]) @ np.linalg.svd(down[None])[2][1:]
    )
    low, high = np.percentile(directions @ points[:: 1 + len(points) // 1000].T, [1, 99], axis=1)
    return directions[np.argmin(high - low)]


def _gripper(hand: Hand) -> Gripper:
    opening = 2 * (hand.finger_profile(hand.sweep_start)[-1, 0] - hand.finger_radius)
    half_width = max(map(abs, hand.finger_offsets)) + hand.finger_width / 2
    return Gripper(
        float(opening) + _NOISE, half_width, 2 * hand.finger_radius + 2 * _TIGHT, _DEPTHS
    )

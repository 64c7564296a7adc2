"""The chance that a jaw's grasp lifts its object, by a network that has watched simulated lifts.

It sees the part's outline beside each fingertip, which tells a face from a slope, and where the
object's weight hangs. The packaged network depends on every number here.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numba import njit
from scipy.special import expit

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.grasping.network import Perceptron
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.perception.unseen import unseen_sides
from mrf_policy_ros.storage.archive import Archive

NETWORK_FILE = Path(__file__).parent / "data" / "lift_network.npz"
MIRRORS = np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [-1, -1, 1]])
"""Of a grasp's axes. None of them changes what a jaw does."""

_ACROSS = np.array([-2.4, -1.1, -0.37, 0.37, 1.1, 2.4])  # bins along x, in half finger widths
_ALONG = np.array([-50, -30, -18, -9, -2, 5, 13, 28]) / 1000  # bins along z, in m past the tips
_RELIEF = 0.012  # m behind the contact, at which the outline is as good as absent
_LEVER = 0.05  # m
_BINS = (len(_ACROSS) - 1) * (len(_ALONG) - 1)

FEATURE_COUNT = 2 * (3 * _BINS + 4) + 22


def reranked(grasps: Sequence[Grasp], scene: Scene, hand: Hand, weight: float) -> list[Grasp]:
    """The best first. A jaw's scores become geometric means, with `weight` on its lift chances."""
    if grasps and hand.is_jaw:
        chances = expit(_network()(lift_features(grasps, scene, hand)).mean(axis=1)).tolist()
        grasps = [
            replace(grasp, score=grasp.score ** (1 - weight) * chance**weight)
            for grasp, chance in zip(grasps, chances, strict=True)
        ]
    return sorted(grasps, key=lambda grasp: -grasp.score)


def lift_features(grasps: Sequence[Grasp], scene: Scene, hand: Hand) -> Floats:
    """(k, 4, FEATURE_COUNT), of about unit size, in each of the `MIRRORS`."""
    bodies = {number: _body(scene, number) for number in {grasp.object for grasp in grasps}}
    return np.array([_features(grasp, bodies[grasp.object], scene, hand) for grasp in grasps], "f4")


def _body(scene: Scene, number: int) -> Floats:
    seen = scene.objects[number]
    return np.vstack([seen, unseen_sides(seen, scene.table, scene.sensor)])


def _features(grasp: Grasp, body: Floats, scene: Scene, hand: Hand) -> Floats:
    reach, length = hand.finger_profile(grasp.preshape)[-1]
    tips, axes = grasp.hand_pose.position + length * grasp.axes[:, 2], grasp.axes
    gap, bins = reach - hand.finger_radius, _ACROSS * hand.finger_width / 2
    seen, unseen, body = ((each - tips) @ axes for each in (scene.obstacles, scene.unseen, body))
    seen, unseen = (each[np.abs(each[:, 0]) < bins[-1]] for each in (seen, unseen))
    sight = unit(tips - scene.sensor) @ axes
    up = scene.table.normal @ axes if scene.table else -sight
    centre, size = body.mean(axis=0) / _LEVER, body.std(axis=0) / _LEVER
    height = float(scene.table.height(tips)) / _LEVER if scene.table else 1.0
    common = [
        *np.tanh(np.abs(np.cross(centre, up))),
        *np.abs([sight[:2], up[:2]]).ravel(),
        *np.tanh(np.append(size, [height, 4 * height, (length - grasp.standoff) / _LEVER])),
    ]
    rows = []
    for mirror in MIRRORS:
        outlines = (
            _outline(points * mirror, gap, bins) for points in (seen, np.vstack([seen, unseen]))
        )
        vectors = np.array([sight, up, np.tanh(centre)]) * mirror
        rows.append(np.concatenate([*outlines, vectors.ravel(), common]))
    return np.array(rows)


@njit(cache=True)
def _outline(points: Floats, gap: float, bins: Floats) -> Floats:
    """How far each side of the part lies behind its finger's contact, bin by bin; which bins it
    fills; and for each finger, its travel to the contact and the room beside it."""
    outermost = np.full((2, len(bins) - 1, len(_ALONG) - 1), -np.inf)
    contacts, rooms = np.full(2, -gap), np.full(2, 2 * _RELIEF)
    for x, y, z in points:
        if not _ALONG[0] < z < _ALONG[-1]:
            continue
        is_at_fingers = bins[1] < x < bins[-2] and z < 0
        column, row = np.searchsorted(bins, x) - 1, np.searchsorted(_ALONG, z) - 1
        for side, out in enumerate((y, -y)):
            if abs(y) < gap + _RELIEF / 2:
                outermost[side, column, row] = max(outermost[side, column, row], out)
                contacts[side] = max(contacts[side], out) if is_at_fingers else contacts[side]
            elif is_at_fingers and out > 0:
                rooms[side] = min(rooms[side], out - gap)
    behind = np.clip((contacts.reshape(2, 1, 1) - outermost) / _RELIEF, -1, 1)
    filled = 0.5 * np.isfinite(outermost[0]).ravel()
    travels = np.tanh((gap - contacts) / _RELIEF)
    return np.concatenate((behind.ravel(), filled, travels, rooms / _RELIEF / 2))


@cache
def _network() -> Perceptron:
    archive = Archive.read(NETWORK_FILE)
    return Perceptron.from_archive(archive, FEATURE_COUNT, int(archive.meta["layers"]))

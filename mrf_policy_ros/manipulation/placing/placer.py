"""Joins a skill to grasp planning: only what can be placed is grasped, where the hand fits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.grasping.grasp import Delivery, Grasp, Whole
from mrf_policy_ros.manipulation.grasping.policy import PointActions
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.placing.correspondence import Part
from mrf_policy_ros.manipulation.placing.frames import matrix_of, moved, resampled
from mrf_policy_ros.manipulation.placing.search import Placement, Search
from mrf_policy_ros.manipulation.placing.sighting import Sighting
from mrf_policy_ros.manipulation.placing.skill import Skill
from mrf_policy_ros.manipulation.placing.things import Tabletop
from mrf_policy_ros.perception.scene import Scene

_MOST_PLACEMENTS, _MOST_FITTED = 8, 4  # of one object, for a hand and an arm to choose among
_HAND_GAP, _HAND_STEP = 0.003, 0.015  # m around the hand; between the poses at which it is checked
_NEAR_GRASP, _GRASPED_PART = 0.02, 0.03  # m from a matched grasp; over which its relevance falls
_SHORT_LEVER, _LEVER_STEP = 0.08, 0.03  # m from a grasp to the object's middle
_MATCHED_SCORE = 0.5  # of a grasp that the correspondence alone vouches for


class Placer:
    """One skill in one scene. `reason` says why nothing can be placed, or is None.

    With `unfiltered`, the hand is not checked against the target.
    """

    def __init__(self, skill: Skill, scene: Scene, actions: PointActions, unfiltered: bool) -> None:
        self._scene, self._unfiltered = scene, unfiltered
        self._from_cloud: Floats = np.eye(4)
        self._found: list[tuple[Sighting, list[Placement]]] = []
        self.reason: str | None = "the cloud shows no table, and placing needs to know what is up"
        if scene.table is None:
            return
        tabletop = Tabletop.of(scene)
        self._from_cloud, search = tabletop.from_cloud, Search(skill, tabletop)
        self.reason, reasons = "no object on the table is like the one that was carried", []
        for held in search.things_to_take(set(scene.labels[actions.closes].tolist())):
            count = 1 if unfiltered else _MOST_PLACEMENTS if held.carry.stands else _MOST_FITTED
            if placements := list(islice(search.placements(held.thing), count)):
                self._found.append((held, placements))
            reasons.append(search.reason)
        self.reason = None if self._found else next(iter(reasons), self.reason)

    def focused(self, actions: PointActions) -> PointActions:
        """Closes only on what can be placed. Where the policy would not, on the matched part."""
        closes, scores = np.zeros_like(actions.closes), actions.scores.copy()
        for held, _ in self._found:
            is_own = np.isin(self._scene.labels, held.thing.objects)
            if not (chosen := is_own & actions.closes).any():
                chosen = is_own & self._matched_part(held)
                scores[chosen] = _MATCHED_SCORE
            closes |= chosen
        return replace(
            actions, closes=closes, scores=scores * closes, values=actions.values * closes
        )

    def delivering(self, grasps: Sequence[Grasp], hand: Hand) -> list[Grasp]:
        """Those of `grasps` with which the object can be placed. The likest object's come first."""
        kept, to_cloud = [], np.linalg.inv(self._from_cloud)
        for held, placements in self._found:
            ways = [_delivery(each).transformed(to_cloud) for each in placements]
            own = (each for each in grasps if each.object in held.thing.objects)
            for grasp in sorted(own, key=partial(self._leverage, held)):
                fits = (self._unfiltered or self._fits(grasp, hand, each) for each in placements)
                if deliveries := tuple(way for way, fit in zip(ways, fits, strict=True) if fit):
                    kept.append(replace(grasp, deliveries=deliveries))
        return sorted(kept, key=lambda grasp: not grasp.taught)

    def _leverage(self, held: Sighting, grasp: Grasp) -> int:
        """A grade of how far the object would sag in the hand, and so miss its place."""
        offset = moved(self._from_cloud, grasp.position) - held.thing.shape.points.mean(axis=0)
        return int(max(np.hypot(*offset[:2]) - _SHORT_LEVER, 0) / _LEVER_STEP)

    def _matched_part(self, held: Sighting) -> Bools:
        """Which of the scene's points correspond to the demonstrated grasp."""
        shape, grasp = held.carry.held.points, held.carry.grasp
        part = Part(shape, np.exp(-np.linalg.norm(shape - grasp, axis=1) / _GRASPED_PART), grasp)
        matches = part.matches(held.thing.candidates)
        places = [each.anchor for each in matches if each.energy < 1.2 * matches[0].energy]
        points = moved(self._from_cloud, self._scene.points)
        return cKDTree(places).query(points)[0] < _NEAR_GRASP

    def _fits(self, grasp: Grasp, hand: Hand, placement: Placement) -> bool:
        """Whether the hand clears the table and all things, on the last stretch and out."""
        way = placement.motions @ self._from_cloud @ matrix_of(grasp.hand_pose)
        out = placement.motions[-1:] @ self._from_cloud @ matrix_of(grasp.pregrasp)
        poses = resampled(np.concatenate([way, out]), _HAND_STEP)
        points = _hand_points(hand, grasp.preshape)
        gap = min(
            placement.obstacles.gaps(points, poses).min(),
            (poses[:, 2, :3] @ points.T + poses[:, 2, 3:]).min(),
        )
        return bool(gap > hand.finger_radius + _HAND_GAP)


def _delivery(placement: Placement) -> Delivery:
    held, target = placement.held, placement.target
    onto = Whole(target.objects, target.shape.points) if target else None
    return Delivery(placement.motions, Whole(held.objects, held.shape.points), onto)


def _hand_points(hand: Hand, joint: float) -> Floats:
    """(n, 3) in the base's frame, a finger's radius within the fingers' and the palm's surfaces."""
    reach, height = hand.finger_profile(joint).T
    fingers = [
        np.column_stack([np.full_like(reach, x), side * reach, height])
        for x, side in zip(hand.finger_offsets, hand.finger_sides, strict=True)
    ]
    angles, radius = np.linspace(0, 2 * np.pi, 16), max(hand.palm_radius - hand.finger_radius, 0)
    palm = [
        np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(16, z)])
        for z in np.linspace(0, hand.palm_height - hand.finger_radius, 6)
    ]
    return np.vstack(fingers + palm)

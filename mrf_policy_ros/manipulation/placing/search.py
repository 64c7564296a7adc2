"""Finds a skill's object and target on a new table, and the ways between them."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing.adaptation import fit_parts, set_down
from mrf_policy_ros.manipulation.placing.carry import BESIDE, FIXED, ON, Carry
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import NEARLY_UP, rigid, shifted, yawed
from mrf_policy_ros.manipulation.placing.seats import middle_of
from mrf_policy_ros.manipulation.placing.sighting import Sighting
from mrf_policy_ros.manipulation.placing.skill import Skill
from mrf_policy_ros.manipulation.placing.stretch import fall
from mrf_policy_ros.manipulation.placing.things import Tabletop, Thing
from mrf_policy_ros.perception.surface import unit

# Chosen on simulated tables.
_AS_LIKE = 0.2  # of unlikeness over the best thing's, at most
_AS_GOOD = 0.3  # of energy over the best match's
_ANOTHER_PART = 0.03  # m between two matches on one target
_MOST_SEARCHES = 6  # for the way to fit one object's part
_LONGER_FALL = 0.05  # m more than was shown
_HANGING = 0.06  # m between a hanging object and the table, on which the target has its foot
_THERE = 0.025  # m from its place
_GRASPED = 0.35  # more unlikeness for a thing on which the grasp policy has found its part
_MOST_PARTS, _MOST_HELD = 4, 3
_SPINS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])


@dataclass(frozen=True, eq=False)
class Placement:
    """A way to put `held` on `target`, or on the table if that is None.

    `motions`, (k, 4, 4), each take the object from where it stands to a pose on the last stretch.
    `gap` is the least distance to anything on it, in m, and `obstacles` are what is near it.
    """

    held: Thing
    target: Thing | None
    motions: Floats
    gap: float
    obstacles: DistanceField


@dataclass(eq=False)
class Search:
    """One skill on one table. `reason` says why the latest `placements` gave none."""

    skill: Skill
    tabletop: Tabletop
    reason: str = ""
    _searches: Iterator[int] = field(default_factory=count)
    _seen: dict[tuple[Carry, Thing, bool], Sighting] = field(default_factory=dict)

    def things_to_take(self, grasped: Container[int] = ()) -> list[Sighting]:
        """Those that are like the demonstrated object, and not like its target; the likest first.

        `grasped` are the objects on which the grasp policy has found its part.
        """
        found = []
        for thing in filter(lambda thing: thing.objects, self.tabletop.things):
            best = self._as_held(thing)[0]
            limit = 1 + _GRASPED * any(each in grasped for each in thing.objects)
            if best.unlikeness < limit and not self._is_rather_target(best):
                found.append(best)
        found = sorted(found, key=lambda each: each.unlikeness)[:_MOST_HELD]
        return [each for each in found if each.unlikeness < found[0].unlikeness + _AS_LIKE]

    def placements(self, thing: Thing) -> Iterator[Placement]:
        """Ways to place `thing`, the likest to a demonstration first. They are found on demand."""
        self.reason = "no other object on the table is like the one that it was put on"
        self._searches = count()
        pairs: list[tuple[float, Sighting, Sighting | None]] = []
        for held in self._as_held(thing):
            if held.carry.relation == FIXED:
                pairs.append((2 * held.unlikeness, held, None))
                continue
            others = (other for other in self.tabletop.things if other is not thing)
            targets = [self._sighting(held.carry, other, False) for other in others]
            limit = min([1.0, *(each.unlikeness + _AS_LIKE for each in targets)])
            like = (each for each in targets if each.unlikeness < limit)
            pairs += [(held.unlikeness + each.unlikeness, held, each) for each in like]
        for _, held, target in sorted(pairs, key=lambda pair: pair[0])[:_MOST_PARTS]:
            where = target.thing.name if target else "its place"
            self.reason = f"no clear way leads {thing.name} to {where}, as was shown"
            yield from self._ways(held, target)

    def _sighting(self, carry: Carry, thing: Thing, is_held: bool) -> Sighting:
        if (key := (carry, thing, is_held)) not in self._seen:
            self._seen[key] = Sighting(carry, thing, is_held, self.skill.edge_weight)
        return self._seen[key]

    def _as_held(self, thing: Thing) -> list[Sighting]:
        sightings = (self._sighting(carry, thing, True) for carry in self.skill.carries)
        return sorted(sightings, key=lambda each: each.unlikeness)

    def _is_rather_target(self, held: Sighting) -> bool:
        if held.carry.relation != ON:
            return False
        return self._sighting(held.carry, held.thing, False).unlikeness < held.unlikeness - _AS_LIKE

    def _fixed_frame(self, carry: Carry) -> Floats:
        """(4, 4) from the demonstration's table to this one: by the arm, or else by the camera."""
        if (link := self.skill.links.get(carry.frame)) is None:
            return np.eye(4)
        frame = self.tabletop.from_cloud @ link @ carry.to_frame
        return rigid(yawed(np.arctan2(frame[1, 0], frame[0, 0])), frame[:3, 3] * [1, 1, 0])

    def _ways(self, held: Sighting, target: Sighting | None) -> Iterator[Placement]:
        carry, shape, match = held.carry, held.thing.shape, held.matches[0]
        anchor = shape.base if carry.stands else match.anchor
        points, own = shape.points - anchor, rigid(yawed(-match.yaw), np.zeros(3))
        adapt = set_down if carry.stands else fit_parts
        frames = [*_target_frames(carry, target)] if target else [self._fixed_frame(carry)]
        obstacles = self.tabletop.around((frames[0] @ carry.way[-1])[:3, 3], held.thing)
        surface = target.thing.field if target else obstacles
        on = target.thing if target and carry.relation == ON else None

        def is_too_low(frame: Floats) -> bool:
            """Whether the object would hang down to the table from there."""
            length = np.linalg.norm(points, axis=1).max()
            return carry.is_threaded and (frame @ carry.way[-1])[2, 3] < length + _HANGING

        for frame in sorted(frames[:_MOST_PARTS], key=is_too_low):
            if carry.stands and np.hypot(*((frame @ carry.way[-1])[:2, 3] - anchor[:2])) < _THERE:
                self.reason = f"{held.thing.name} is already in its place"
                return
            for way in _turned(frame @ carry.way @ own, carry, held.thing):
                if not carry.stands and next(self._searches) >= _MOST_SEARCHES:
                    return
                fit = adapt(carry, points, way, surface, obstacles)
                if fit and fall(obstacles, points, fit.way[-1]) < carry.fall + _LONGER_FALL:
                    yield Placement(held.thing, on, fit.way @ shifted(-anchor), fit.gap, obstacles)


def _target_frames(carry: Carry, target: Sighting) -> Iterator[Floats]:
    """(4, 4) from the demonstration's table to this one, for each part like the shown one."""
    assert carry.target is not None
    if carry.relation == BESIDE:
        yield _beside(carry.target.points, target)
        return
    if carry.is_centred:
        shown = np.append(carry.target.anchor[:2], carry.seat.middle[2])
        for seat in target.seats():
            yield rigid(yawed(target.matches[0].yaw), seat.middle) @ shifted(-shown)
        return
    anchors: list[Floats] = []
    for match in target.matches:
        is_new = all(np.linalg.norm(match.anchor - each) > _ANOTHER_PART for each in anchors)
        if is_new and match.energy < target.matches[0].energy + _AS_GOOD:
            anchors.append(match.anchor)
            yield rigid(yawed(match.yaw), match.anchor) @ shifted(-carry.target.anchor)


def _beside(shown: Floats, neighbour: Sighting) -> Floats:
    """From the `shown` neighbour to this one, by the least turn that its symmetry allows."""
    shape, best = neighbour.thing.shape, neighbour.matches[0]
    yaws = [each.yaw for each in neighbour.matches if each.energy < best.energy + _AS_GOOD / 2]
    yaw = 0.0 if shape.axis is not None and not shape.has_handle else max(yaws, key=np.cos)
    old, new = (np.append(middle_of(each[:, :2]), 0) for each in (shown, shape.points))
    return rigid(yawed(yaw), new) @ shifted(-old)


def _turned(way: Floats, carry: Carry, held: Thing) -> Iterator[Floats]:
    """`way`, and the same with the object turned as its symmetry or its target's allows."""
    if carry.is_threaded:  # a peg enters a handle from either side
        along = unit(way[-1, :3, 3] - way[-2, :3, 3])
        axis = unit(NEARLY_UP - along[2] * along)
        yield way
        yield rigid((2 * np.outer(axis, axis) - np.eye(3)) @ way[:, :3, :3], way[:, :3, 3])
        return
    if not (carry.stands and (carry.is_centred or held.shape.axis is not None)):
        yield way
        return
    shown = np.arctan2(way[-1, 1, 0], way[-1, 0, 0]) if held.shape.has_handle else 0.0
    for spin in _SPINS:
        yield rigid(yawed(shown + spin), way[:, :3, 3])

"""A placing skill: finds the demonstrated object and its target again, and ways between."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing.adaptation import fit_parts, set_down
from mrf_policy_ros.manipulation.placing.carry import FIXED, ON, Carry
from mrf_policy_ros.manipulation.placing.completion import completed
from mrf_policy_ros.manipulation.placing.correspondence import Candidates, Match
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import NEARLY_UP, UP, rigid, shifted, yawed
from mrf_policy_ros.manipulation.placing.stretch import fall
from mrf_policy_ros.manipulation.placing.things import Tabletop, Thing
from mrf_policy_ros.perception.surface import unit
from mrf_policy_ros.storage.archive import Archive

MOST_CARRIES = 5
"""The most demonstrated carries that a skill keeps. Each is matched against every thing."""

# The field's energy beyond which a thing is of another kind. Chosen on simulated tables.
_UNLIKE_HELD, _UNLIKE_TARGET = 1.4, 1.6
_CHECKED = 0.4  # more for a peg, which must also prove to pass through the handle
_AS_LIKE = 0.3  # more than the best thing's, at most
_ANOTHER_PART = 0.03  # m between two matches on one target
_MOST_SEARCHES = 6  # for the way to fit one object's part
_LONGER_FALL = 0.05  # m more than was shown
_SUPPORT_SPREAD = np.array([1.0, 0.5])  # of the logs of a support's height and breadth
_THERE = 0.025  # m from its place
_OFF_CENTRE = 0.07  # m that a match may be from the middle of a plate
_GRASPED, _SIZE_SPREAD = 0.5, 0.7  # less energy for a thing that the policy grasps; of a log size
_MOST_PARTS, _MOST_HELD = 4, 3
_HOLLOW = 0.65  # of its height, a vessel's depth
_THREADED = 0.6  # of enclosure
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


@dataclass(frozen=True, eq=False)
class Sighting:
    """A thing that is like one of a carry's two objects, and its matches, the best first.

    `energy` is the best match's, and more if the two differ in size.
    """

    carry: Carry
    thing: Thing
    matches: list[Match]
    energy: float

    @property
    def is_as_hollow(self) -> bool:
        """False for a target that is closed where the demonstrated one was open, as a can is."""
        shown = self.carry.target
        if shown is None or not self.carry.stands or _depth(shown.points, shown.anchor) < _HOLLOW:
            return True
        return _depth(self.thing.shape.points, self.matches[0].anchor) > _HOLLOW / 2


@dataclass(frozen=True, eq=False)
class Skill:
    """The carries that were shown. With `edge_weight` 0, parts are matched without the field."""

    carries: tuple[Carry, ...] = ()
    edge_weight: float = 1.0

    def __bool__(self) -> bool:
        return bool(self.carries)

    def warm_up(self) -> None:
        """Compiles the kernels that a first cloud would wait for."""
        for carry in self.carries[:1]:
            points, here = carry.held.points, np.eye(4)[None]
            thing = Thing((0,), points, completed(points, points, np.ones(3)))
            carry.held.matches(thing.candidates)
            thing.field.gaps(points, here)
            thing.field.travel(points, here, UP[None], 0.0, 0.01)

    def describe(self) -> str:
        """A line for each carry, after a line break."""
        return "".join(f"\ncarry {n}: {each.describe()}" for n, each in enumerate(self.carries, 1))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Floats]]:
        """Its share of an archive's meta and arrays."""
        parts = [carry.to_parts(f"carry_{n}_") for n, carry in enumerate(self.carries)]
        arrays = {name: array for _, each in parts for name, array in each.items()}
        return {"carries": [meta for meta, _ in parts]} if parts else {}, arrays

    @classmethod
    def from_archive(cls, archive: Archive) -> "Skill":
        metas = enumerate(archive.meta.get("carries", ()))
        return cls(tuple(Carry.from_archive(archive, meta, f"carry_{n}_") for n, meta in metas))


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
        energies = {}
        for thing in self.tabletop.things:
            best = self._as_held(thing)[0]
            energy = best.energy - _GRASPED * any(each in grasped for each in thing.objects)
            if energy < _UNLIKE_HELD and not self._is_rather_target(best):
                energies[best] = energy
        found = sorted(energies, key=energies.__getitem__)[:_MOST_HELD]
        return [each for each in found if energies[each] < energies[found[0]] + _AS_LIKE]

    def placements(self, thing: Thing) -> Iterator[Placement]:
        """Ways to place `thing`, the likest to a demonstration first. They are found on demand."""
        self.reason = "no other object on the table is like the one that it was put on"
        self._searches = count()
        pairs: list[tuple[float, Sighting, Sighting | None]] = []
        for held in self._as_held(thing):
            if held.carry.relation == FIXED:
                pairs.append((2 * held.energy, held, None))
                continue
            others = (other for other in self.tabletop.things if other is not thing)
            targets = [self._sighting(held.carry, other, False) for other in others]
            targets = [each for each in targets if each.is_as_hollow]
            unlike = _UNLIKE_TARGET + _CHECKED * (
                held.carry.enclosure > _THREADED and not held.carry.stands
            )
            limit = min([unlike, *(each.energy + _AS_LIKE for each in targets)])
            pairs += [(held.energy + t.energy, held, t) for t in targets if t.energy < limit]
        for _, held, target in sorted(pairs, key=lambda pair: pair[0])[:_MOST_PARTS]:
            where = f"object {target.thing.objects[0]}" if target else "its place"
            self.reason = f"no clear way leads object {thing.objects[0]} to {where}, as was shown"
            yield from self._ways(held, target)

    def _sighting(self, carry: Carry, thing: Thing, is_held: bool) -> Sighting:
        if (key := (carry, thing, is_held)) not in self._seen:
            self._seen[key] = _sighted(carry, thing, is_held, self.skill.edge_weight)
        return self._seen[key]

    def _as_held(self, thing: Thing) -> list[Sighting]:
        sightings = (self._sighting(carry, thing, True) for carry in self.skill.carries)
        return sorted(sightings, key=lambda each: each.energy)

    def _is_rather_target(self, held: Sighting) -> bool:
        if held.carry.relation != ON:
            return False
        return self._sighting(held.carry, held.thing, False).energy < held.energy - _AS_LIKE

    def _ways(self, held: Sighting, target: Sighting | None) -> Iterator[Placement]:
        carry, shape, match = held.carry, held.thing.shape, held.matches[0]
        anchor = shape.base if carry.stands else match.anchor
        points, own = shape.points - anchor, rigid(yawed(-match.yaw), np.zeros(3))
        adapt = set_down if carry.stands else fit_parts
        near = target.matches[0].anchor if target else carry.way[-1, :3, 3]
        obstacles = self.tabletop.around(near, held.thing)
        surface = target.thing.field if target else obstacles
        on = target.thing if target and carry.relation == ON else None
        for frame in islice(_target_frames(carry, target), _MOST_PARTS):
            if carry.stands and np.hypot(*((frame @ carry.way[-1])[:2, 3] - anchor[:2])) < _THERE:
                self.reason = f"object {held.thing.objects[0]} is already in its place"
                return
            for way in _turned(frame @ carry.way @ own, carry, held.thing):
                if not carry.stands and next(self._searches) >= _MOST_SEARCHES:
                    return
                fit = adapt(carry, points, way, surface, obstacles)
                if fit and fall(obstacles, points, fit.way[-1]) < carry.fall + _LONGER_FALL:
                    yield Placement(held.thing, on, fit.way @ shifted(-anchor), fit.gap, obstacles)


def _sighted(carry: Carry, thing: Thing, is_held: bool, edge_weight: float) -> Sighting:
    """What is set down is matched at the shown size, its support at the shown height."""
    part = carry.held if is_held else carry.target
    assert part is not None
    sizes = np.log(_size(thing.shape.points) / _size(part.points))
    if carry.stands:
        scale = np.exp(np.clip([sizes.mean()] * 3 if is_held else [0, 0, sizes[0]], -1, 1))
        points = thing.shape.points / scale
        found = part.matches(Candidates.on(points, DistanceField(points)), edge_weight)
        matches = [replace(each, anchor=scale * each.anchor) for each in found]
    else:
        matches = part.matches(thing.candidates, edge_weight)
    spread = _SUPPORT_SPREAD if carry.stands and not is_held else _SIZE_SPREAD
    return Sighting(
        carry, thing, matches, matches[0].energy + float(np.mean((sizes / spread) ** 2))
    )


def _size(points: Floats) -> Floats:
    """(2,) an object's height, and its breadth."""
    return np.array([points[:, 2].max(), np.linalg.norm(points[:, :2].std(axis=0))]) + 1e-3


def _depth(points: Floats, place: Floats) -> float:
    """How far the surface at `place` lies below the top of `points`, as a share of their height."""
    is_beneath = np.linalg.norm(points[:, :2] - place[:2], axis=1) < 0.015
    return float(1 - points[is_beneath, 2].max(initial=0.0) / points[:, 2].max())


def _target_frames(carry: Carry, target: Sighting | None) -> Iterator[Floats]:
    """(4, 4) from the demonstration's table to this one, for each part like the shown one."""
    if target is None or carry.target is None:
        yield np.eye(4)
        return
    anchors: list[Floats] = []
    for match in target.matches:
        anchor = match.anchor
        if carry.is_centred:
            middle = target.thing.middle_at(anchor)
            anchor = middle if np.linalg.norm(middle - anchor) < _OFF_CENTRE else anchor
        is_new = all(np.linalg.norm(anchor - each) > _ANOTHER_PART for each in anchors)
        if is_new and match.energy < target.matches[0].energy + _AS_LIKE:
            anchors.append(anchor)
            yield rigid(yawed(match.yaw), anchor) @ shifted(-carry.target.anchor)


def _turned(way: Floats, carry: Carry, held: Thing) -> Iterator[Floats]:
    """`way`, and the same with the object turned as its symmetry or its target's allows."""
    if carry.enclosure > _THREADED and not carry.stands:  # a peg enters a handle from either side
        along = unit(way[-1, :3, 3] - way[-2, :3, 3])
        axis = unit(NEARLY_UP - along[2] * along)
        yield way
        yield rigid((2 * np.outer(axis, axis) - np.eye(3)) @ way[:, :3, :3], way[:, :3, 3])
        return
    if not (carry.stands and (carry.is_centred or held.shape.axis is not None)):
        yield way
        return
    radii = np.linalg.norm(np.cross(held.shape.points - held.shape.base, UP), axis=1)
    has_handle = radii.max() > 1.15 * np.quantile(radii, 0.85)
    shown = np.arctan2(way[-1, 1, 0], way[-1, 0, 0]) if has_handle else 0.0
    for spin in _SPINS:
        yield rigid(yawed(shown + spin), way[:, :3, 3])

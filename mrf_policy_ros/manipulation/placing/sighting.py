"""How like a demonstrated object, or its target, a thing on the table is."""

from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing.carry import Carry
from mrf_policy_ros.manipulation.placing.correspondence import Candidates, Match
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.things import Thing

# Chosen on simulated tables: the spreads of the logs of a height and a breadth.
_SIZE_SPREAD, _SUPPORT_SPREAD = np.array([0.7, 0.7]), np.array([1.0, 0.5])
_HOLLOW = 0.65  # of its height, a vessel's depth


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


def sighted(carry: Carry, thing: Thing, is_held: bool, edge_weight: float) -> Sighting:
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

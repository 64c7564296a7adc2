"""How like a demonstrated object, or its target, a thing on the table is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.placing.carry import Carry
from mrf_policy_ros.manipulation.placing.correspondence import Candidates, Match, Part
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.proportions import Proportions
from mrf_policy_ros.manipulation.placing.seats import Seat
from mrf_policy_ros.manipulation.placing.things import Thing

# Chosen on simulated tables.
_SIZE_SPREAD = 0.7  # of the logs of a height and a breadth
_UNLIKE_HELD, _UNLIKE_TARGET = 1.4, 1.6  # the field's energy for a thing of another kind
_UNLIKE_PEG = 2.2  # since it must also prove to pass through the handle


@dataclass(frozen=True, eq=False)
class Sighting:
    """A thing, taken for a carry's held object or for its target."""

    carry: Carry
    thing: Thing
    is_held: bool
    edge_weight: float

    @cached_property
    def unlikeness(self) -> float:
        """Beyond 1, it is of another kind.

        What is set down is known by its proportions, and what is fitted on by its part.
        """
        carry, shape = self.carry, self.thing.shape
        if carry.is_centred and not self.is_held:
            return min(map(self._unlikeness_at, self.thing.seats))
        if carry.stands:
            shown = carry.held_proportions if self.is_held else carry.target_proportions
            return shown.unlikeness(Proportions.of_whole(shape.points, shape.base))
        target = _UNLIKE_PEG if carry.is_threaded else _UNLIKE_TARGET
        energy = self.matches[0].energy + np.mean((self._sizes / _SIZE_SPREAD) ** 2)
        return float(energy / (_UNLIKE_HELD if self.is_held else target))

    @cached_property
    def matches(self) -> list[Match]:
        """The best first. What is set down is matched at the shown size, its support as high."""
        if not self.carry.stands:
            return self._part.matches(self.thing.candidates, self.edge_weight)
        sizes = [self._sizes.mean()] * 3 if self.is_held else [0, 0, self._sizes[0]]
        scale = np.exp(np.clip(sizes, -1, 1))
        points = self.thing.shape.points / scale
        found = self._part.matches(Candidates.on(points, DistanceField(points)), self.edge_weight)
        return [replace(each, anchor=scale * each.anchor) for each in found]

    def seats(self) -> list[Seat]:
        """Those like the shown one, the nearest to the matched part first."""
        like = (seat for seat in self.thing.seats if self._unlikeness_at(seat) < 1)
        return sorted(like, key=lambda seat: np.linalg.norm(seat.middle - self.matches[0].anchor))

    @property
    def _part(self) -> Part:
        part = self.carry.held if self.is_held else self.carry.target
        assert part is not None
        return part

    @property
    def _sizes(self) -> Floats:
        return np.log(_size(self.thing.shape.points) / _size(self._part.points))

    def _unlikeness_at(self, seat: Seat) -> float:
        found = Proportions.of_seat(self.thing.shape.points, seat)
        return self.carry.target_proportions.unlikeness(found)


def _size(points: Floats) -> Floats:
    """(2,) an object's height, and its breadth."""
    return np.array([points[:, 2].max(), np.linalg.norm(points[:, :2].std(axis=0))]) + 1e-3

"""Finds the angles among a task's observations, so that the planner can join their ends.

An angle shows itself in the data, either as two coordinates that stay on a circle or as one that
jumps from one end of its range to the other. The state has one periodic coordinate for each.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.storage.archive import Archive

_USUAL_TURNS = ((-np.pi, np.pi), (0.0, 2 * np.pi), (-180.0, 180.0), (0.0, 360.0))
_LEAST_ARC = 0.5  # of the radius


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Converts between observations (n, d) and states (n, s), where s is d less the circles."""

    sources: Ints  # (s, 2) each state coordinate's observed one, and its circle's other, or -1
    box: Floats  # (2, d) the limits of each observed coordinate, and of a circle or a turn
    wraps: Bools  # (s,) true where the state coordinate is periodic

    @classmethod
    def of(cls, before: Floats, after: Floats, declared: Floats) -> "Coordinates":
        """From the observations (n, d) around each step, and their declared box (2, d)."""
        seen = np.concatenate([before, after])
        # A bound that the task itself oversteps is none.
        slack = 1e-5 * np.ptp(seen, axis=0) + 1e-6 * np.abs(seen).max(axis=0)
        held = [seen.min(axis=0) >= declared[0] - slack, seen.max(axis=0) <= declared[1] + slack]
        box = np.where(held, declared, [[-np.inf], [np.inf]])
        free, sources, wraps = list(range(seen.shape[1])), [], []
        for pair in map(list, itertools.combinations(range(seen.shape[1]), 2)):
            circle = _circle(seen[:, pair], declared[:, pair])
            if set(pair) <= set(free) and circle is not None:
                box[:, pair], free = circle, [axis for axis in free if axis not in pair]
                sources.append(pair)
                wraps.append(True)
        for axis in free:
            turn = _turn(before[:, axis], after[:, axis], declared[:, axis])
            box[:, axis] = turn or box[:, axis]
            sources.append([axis, -1])
            wraps.append(turn is not None)
        return cls(np.array(sources), box, np.array(wraps))

    def limits(self, box: Floats) -> Floats:
        """(2, s) an observed `box` (2, d) as a box of states. Periodic coordinates get one turn."""
        first, second = self.sources.T
        turns = np.where(second >= 0, [[-np.pi], [np.pi]], self.box[:, first])
        return np.where(self.wraps, turns, box[:, first])

    @property
    def periods(self) -> Floats:
        """(s,) 0 where a coordinate does not wrap."""
        return np.diff(np.where(self.wraps, self.limits(self.box), 0), axis=0)[0]

    def states(self, observations: Floats) -> Floats:
        states = observations[:, self.sources[:, 0]]
        for axis, pair in enumerate(self.sources):
            if pair[1] >= 0:
                low, high = self.box[:, pair]
                x, y = ((2 * observations[:, pair] - low - high) / (high - low)).T
                states[:, axis] = np.arctan2(y, x)
        return states

    def observations(self, states: Floats) -> Floats:
        columns = np.empty((self.box.shape[1], len(states)))
        for (first, second), wraps, values in zip(self.sources, self.wraps, states.T, strict=True):
            low, high = self.box[:, first]
            if second >= 0:
                for axis, wave in ((first, np.cos(values)), (second, np.sin(values))):
                    low, high = self.box[:, axis]
                    columns[axis] = (low + high + (high - low) * wave) / 2
            else:
                columns[first] = low + (values - low) % (high - low) if wraps else values
        return columns.T

    def to_arrays(self) -> dict[str, Any]:
        return {f"coordinate_{name}": np.nan_to_num(array) for name, array in vars(self).items()}

    @classmethod
    def from_archive(cls, archive: Archive) -> "Coordinates":
        sources = archive.array("coordinate_sources", None, 2, dtype=int)
        box = archive.array("coordinate_box", 2, None)
        if sorted(sources[sources >= 0]) != list(range(box.shape[1])) or sources[:, 0].min() < 0:
            raise ValueError("it does not use each observed coordinate once")
        return cls(sources, box, archive.array("coordinate_wraps", len(sources), dtype=bool))


def _circle(points: Floats, declared: Floats) -> Floats | None:
    """The box (2, 2) around the circle that `points` (n, 2) trace: the unit or the declared one."""
    for box in (np.array([[-1.0, -1.0], [1.0, 1.0]]), declared):
        if np.isfinite(box).all() and (box[1] > box[0]).all():
            scaled = (2 * points - box[0] - box[1]) / (box[1] - box[0])
            stray = np.sqrt(np.mean((np.hypot(*scaled.T) - 1) ** 2))
            if np.ptp(scaled, axis=0).max() > _LEAST_ARC and stray < 0.1 * scaled.std(axis=0).min():
                return box
    return None


def _turn(before: Floats, after: Floats, declared: Floats) -> tuple[float, float] | None:
    """The range whose ends are one place, if the steps (n,) are all either short or nearly it."""
    steps, found = np.abs(after - before), []
    for low, high in (tuple(declared), *_USUAL_TURNS):
        period = high - low
        if not 0 < period < np.inf:
            continue
        jumps = steps > period / 4
        inside = low - 0.02 * period <= after.min() and after.max() <= high + 0.02 * period
        short_ways = np.abs(period - steps[jumps])
        # A switch also flips from end to end, but by exactly its range.
        if inside and jumps.any() and 1e-6 * period < short_ways.max() < period / 4:
            found.append((short_ways.mean(), low, high))
    return min(found)[1:] if found else None

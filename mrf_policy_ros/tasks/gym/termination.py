"""Where episodes end, and what ending there pays, from as little as one example.

Most tasks end past a threshold of one coordinate, so such walls are tried first. Where several
explain the same examples, they share the chance. An example that none explains is a small spot.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.storage.archive import Archive

MAX_EXAMPLES = 48

_SPOT_WIDTH = 0.15  # standard deviations of the observations; tuned on benchmarks/gym_tasks.py


@dataclass(frozen=True, eq=False)
class TerminationModel:
    walls: Floats  # (w, 4) axis, side (1 or -1), threshold, and the chance of ending past it
    examples: Floats  # (m, d) observations at which episodes ended
    bonuses: Floats  # (m,) what each paid beyond the usual reward
    spots: Bools  # (m,) the examples that no wall explains
    units: Floats  # (d,)

    @classmethod
    def fit(
        cls, survived: Floats, examples: Floats, bonuses: Floats, good: Bools
    ) -> "TerminationModel":
        """From observations at which episodes went on (n, d), and ended (m, d), well or badly."""
        kept = np.unique(np.linspace(0, len(good) - 1, min(len(good), MAX_EXAMPLES)).astype(int))
        examples, bonuses, good = examples[kept], bonuses[kept], good[kept]
        walls, unexplained = [], np.ones(len(examples), bool)
        ordered = np.sort(survived, axis=0)
        while best := _best_walls(ordered, examples[unexplained], good[unexplained]):
            for axis, side, threshold in best:
                walls.append((axis, side, threshold, 1 / len(best)))
                unexplained &= side * (examples[:, axis] - threshold) < 0
        spread = survived.std(axis=0)
        units = np.where(spread > 0, spread, 1)
        return cls(np.array(walls, float).reshape(-1, 4), examples, bonuses, unexplained, units)

    def predict(self, observations: Floats) -> tuple[Floats, Floats, Floats]:
        """For arriving at `observations` (n, d), each (n,): the chance that the episode ends, the
        nearest example's bonus, and the distance to that example in standard deviations."""
        survival, (bonus, distance) = np.ones(len(observations)), np.zeros((2, len(observations)))
        for axis, side, threshold, chance in self.walls:
            survival *= 1 - chance * (side * (observations[:, int(axis)] - threshold) >= 0)
        if self.spots.any():
            nearest = self._squares(observations, self.examples[self.spots]).min(axis=0)
            survival *= 1 - np.exp(-nearest / _SPOT_WIDTH**2) * (nearest < 9 * _SPOT_WIDTH**2)
        if (ending := survival < 1).any() and self.bonuses.any():
            squares = self._squares(observations[ending], self.examples)
            bonus[ending] = self.bonuses[squares.argmin(axis=0)]
            distance[ending] = np.sqrt(squares.min(axis=0))
        return 1 - survival, bonus, distance

    def _squares(self, observations: Floats, examples: Floats) -> Floats:
        return cdist(examples / self.units, observations / self.units, "sqeuclidean")

    def describe(self) -> str:
        walls = [
            f"[{axis:.0f}] {'>' if side > 0 else '<'} {threshold:.4g}" + " (perhaps)" * (chance < 1)
            for axis, side, threshold, chance in self.walls.tolist()
        ]
        spots = [f"{self.spots.sum()} spots"] if self.spots.any() else []
        return ", ".join(walls + spots) or "never yet"

    def to_arrays(self) -> dict[str, Floats]:
        return {f"termination_{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_archive(cls, archive: Archive, size: int) -> "TerminationModel":
        walls = archive.array("termination_walls", None, 4)
        units = archive.array("termination_units", size)
        examples = archive.array("termination_examples", None, size)
        if not np.isin(walls[:, 0], range(size)).all() or units.min() <= 0:
            raise ValueError("its walls lie along unknown coordinates")
        spots = archive.array("termination_spots", len(examples), dtype=bool)
        return cls(
            walls, examples, archive.array("termination_bonuses", len(examples)), spots, units
        )


def _best_walls(ordered: Floats, examples: Floats, good: Bools) -> list[tuple[int, int, float]]:
    """The walls with most examples, less survivals, beyond them. `ordered` is sorted by axis."""
    best = 1
    found: list[tuple[int, int, float]] = []
    for axis in range(ordered.shape[1] if len(examples) else 0):
        for side in (1, -1):
            survivals, ends = side * ordered[::side, axis], side * examples[:, axis]
            behind = np.searchsorted(survivals, ends)
            scores = (ends >= ends[:, None]).sum(axis=1) - (len(survivals) - behind)
            first = scores.argmax()
            if scores[first] > best:
                best, found = scores[first], []
            if scores[first] == best:
                # The truth lies between the last survival and the first example: assume the worse.
                last = survivals[max(behind[first] - 1, 0)]
                threshold = (
                    ends[first] if good[first] else min(np.nextafter(last, np.inf), ends[first])
                )
                found.append((axis, side, float(side * threshold)))
    return found

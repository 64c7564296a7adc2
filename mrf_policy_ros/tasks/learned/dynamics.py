"""Learned dynamics: one regression for each coordinate's change over a step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.tasks.dynamics import Prediction, Transitions
from mrf_policy_ros.tasks.learned.regression import Regression, doubt

_FEWEST_FREE_STEPS = 10


@dataclass(frozen=True, eq=False)
class LearnedDynamics:
    changes: Sequence[Regression]
    stops: Floats  # (2, d) the least and the most that each coordinate can be

    @classmethod
    def fit(cls, steps: Transitions, periods: Floats, stops: Floats) -> "LearnedDynamics":
        """`periods` (d,) is 0 where a coordinate does not wrap; `stops` may be infinite."""
        points, changes = np.c_[steps.states, steps.actions], steps.next_states - steps.states
        changes -= periods * np.round(changes / np.where(periods > 0, periods, np.inf))
        # A step that ends against a stop says only that the change was at least that large.
        slack = 1e-6 * np.ptp(steps.next_states, axis=0)
        free = (steps.next_states > stops[0] + slack) & (steps.next_states < stops[1] - slack)
        free[:, free.sum(axis=0) < _FEWEST_FREE_STEPS] = True
        fits = [
            Regression.fit(points[rows], change[rows], np.append(periods, 0))
            for change, rows in zip(changes.T, free.T, strict=True)
        ]
        return cls(fits, stops)

    def predict(self, states: Floats, actions: Floats) -> Prediction:
        columns = np.vstack([states.T, actions])
        variances = [change.ignorance(columns) for change in self.changes]
        return Prediction(self.mean(states, actions), doubt(self.changes, variances))

    def mean(self, states: Floats, actions: Floats) -> Floats:
        """(n, d) the expected next states. Periodic coordinates are not wrapped."""
        columns = np.vstack([states.T, actions])
        moved = columns[:-1] + [change.mean(columns) for change in self.changes]
        return np.minimum(np.maximum(moved, self.stops[0, :, None]), self.stops[1, :, None]).T

    def to_arrays(self) -> dict[str, Floats]:
        arrays = {"stops": np.nan_to_num(self.stops)}
        for axis, change in enumerate(self.changes):
            arrays |= change.to_arrays(f"change_{axis}")
        return arrays

    @classmethod
    def from_archive(cls, archive: Archive, size: int) -> "LearnedDynamics":
        fits = [Regression.from_archive(archive, f"change_{i}", size + 1) for i in range(size)]
        return cls(fits, archive.array("stops", 2, size))

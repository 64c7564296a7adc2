"""Dynamics that assume no equations: one regression for each coordinate's rate of change.

A rate depends on the state and the action, and may depend on the rates before it: a directed
model, in which what is hard to learn need be learned only once.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.learned.regression import Regression, uncertainty
from mrf_policy_ros.control.model.prediction import Prediction
from mrf_policy_ros.storage.archive import Archive

_SCALARS = ("substep", "delay", "uncertainty_weight")
_LARGEST_RATE = 1e3  # spreads; far from the data a polynomial would overflow


@dataclass(frozen=True, eq=False)
class LearnedDynamics:
    rates: Sequence[Regression]
    bounds: Floats  # (2, d) the least and the most that each coordinate can be
    substep: float = 0.0  # s, the longest of Heun's method; 0 if the task moves in whole steps
    delay: float = 0.0  # s from a state to the moment its command takes hold
    uncertainty_weight: float = 1.0  # the share of its uncertainty that it reports

    def step(self, state: Floats, action: Floats, dt: Any) -> Prediction:
        if self.substep:
            count = max(math.ceil(np.max(dt) / self.substep - 1e-9), 1)
            path = [*self.path(state, [action] * count, dt)]
            columns, after = path[(count - 1) // 2][0], path[-1][1].T
            # With this many inputs nearly every state is far from the data, so distance would
            # make the uncertainty 1 everywhere and merely shorten the horizon.
            variance = Regression.posterior_variance
        else:
            columns, after = np.vstack([state.T, action.T]), self.next_states(state, action)
            variance = Regression.epistemic_variance
        variances = [variance(rate, columns[: rate.inputs]) for rate in self.rates]
        return Prediction(after, self.uncertainty_weight * uncertainty(self.rates, variances))

    def next_states(self, states: Floats, actions: Floats) -> Floats:
        """(n, d) one whole step later. Periodic coordinates are not wrapped."""
        columns = np.vstack([states.T, actions.T])
        moved = states.T + [rate.mean(columns) for rate in self.rates]
        return np.minimum(np.maximum(moved, self.bounds[0, :, None]), self.bounds[1, :, None]).T

    def path(
        self, states: Floats, actions: Sequence[Floats], durations: Floats | float
    ) -> Iterator[tuple[Floats, Floats]]:
        """Heun's method, a substep for each action. Yields its mean `columns`, and its end."""
        now, substep, size = states.T, durations / len(actions), len(self.rates)
        for action in actions:
            first = self.columns(now, action.T)
            mean = (first + self.columns(now + substep * first[-size:], action.T)) / 2
            now = now + substep * mean[-size:]
            yield mean, now

    def columns(self, states: Floats, actions: Floats) -> Floats:
        """(2 d + m, n) `states` (d, n), `actions` (m, n), and the rates that they cause."""
        given = len(states) + len(actions)
        columns = np.empty((given + len(states), states.shape[1]))
        columns[: len(states)], columns[len(states) : given] = states, actions
        for row, rate in enumerate(self.rates, start=given):
            limit = _LARGEST_RATE * rate.spread
            np.maximum(np.minimum(rate.mean(columns[:row]), limit), -limit, out=columns[row])
        return columns

    def parameters(self) -> dict[str, Floats]:
        return {"delay": np.array([self.delay])}

    def to_arrays(self) -> dict[str, Any]:
        arrays = {name: np.array(getattr(self, name)) for name in _SCALARS}
        for axis, rate in enumerate(self.rates):
            arrays |= rate.to_arrays(f"rate_{axis}")
        return arrays | {"bounds": np.nan_to_num(self.bounds)}

    @classmethod
    def from_archive(cls, archive: Archive, size: int, actions: int = 1) -> "LearnedDynamics":
        substep, delay, weight = (archive.array(name).item() for name in _SCALARS)
        if min(substep, delay, weight) < 0 or delay > 100 * substep or weight > 1:
            raise ValueError(f"one of its {', '.join(_SCALARS)} is out of range")
        rates = [
            Regression.from_archive(archive, f"rate_{axis}", size + actions + axis * (substep > 0))
            for axis in range(size)
        ]
        return cls(rates, archive.array("bounds", 2, size), substep, delay, weight)

    def describe(self, names: Sequence[str]) -> list[str]:
        pairs = zip(names, self.rates, strict=True)
        return [f"rate of {name}: {rate.describe()}" for name, rate in pairs]

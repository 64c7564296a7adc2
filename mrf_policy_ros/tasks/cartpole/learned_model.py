"""The cart-pole as four learned rates of change. All it is told is that theta is an angle.

Each coordinate's rate is a regression on the state, the force, and the rates of the coordinates
before it: a directed model, in which what is hard to learn need be learned only once.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.tasks.cartpole.policy import Cart
from mrf_policy_ros.tasks.dynamics import Prediction
from mrf_policy_ros.tasks.learned.regression import Regression, doubt

NAMES = ("x", "v", "theta", "omega")
GIVEN = 5  # a regression's first inputs: the state and the force
PERIODS = np.array([0, 0, 2 * np.pi, 0, 0, 0, 0, 0])

_SCALARS = ("delay", "step", "max_force", "wariness")
_SUBSTEPS = 3
_LARGEST_RATE = 1e3  # spreads; far from the data a polynomial would overflow


@dataclass(frozen=True, eq=False)
class LearnedModel:
    rates: Sequence[Regression]
    delay: float  # s from a state to the moment its command takes hold
    step: float  # s that `predict` looks ahead
    max_force: float  # N
    wariness: float = 1.0  # the share of its doubt that the model passes on to the planner

    def predict(self, states: Floats, actions: Floats) -> Prediction:
        *_, (middle, _), (_, end) = self.path(states, [actions] * _SUBSTEPS, self.step)
        # With this many inputs nearly every state is far from the data, so distance would make the
        # doubt 1 everywhere and merely shorten the horizon.
        rates = enumerate(self.rates, start=GIVEN)
        variances = [rate.posterior_variance(middle[:inputs]) for inputs, rate in rates]
        return Prediction(end.T, self.wariness * doubt(self.rates, variances))

    def path(
        self, states: Floats, forces: Sequence[Floats], durations: Floats | float
    ) -> Iterator[tuple[Floats, Floats]]:
        """Heun's method, a substep for each force. Yields its inputs (9, n) and its end (4, n)."""
        now, substep = states.T, durations / len(forces)
        for force in forces:
            first = self._with_rates(now, force)
            second = self._with_rates(now + substep * first[GIVEN:], force)
            mean = (first + second) / 2
            now = now + substep * mean[GIVEN:]
            yield mean, now

    def _with_rates(self, states: Floats, forces: Floats) -> Floats:
        """(9, n) `states` (4, n), the forces, and the rates that they cause."""
        columns = np.empty((GIVEN + len(NAMES), len(forces)))
        columns[: GIVEN - 1], columns[GIVEN - 1] = states, forces
        for row, rate in enumerate(self.rates, start=GIVEN):
            limit = _LARGEST_RATE * rate.spread
            np.maximum(np.minimum(rate.mean(columns[:row]), limit), -limit, out=columns[row])
        return columns

    def catch_up(self, state: Floats, previous_force: float) -> Floats:
        """Where the plant will be when a command sent now takes hold."""
        forces = [np.array([previous_force])] * math.ceil(_SUBSTEPS * self.delay / self.step)
        if not forces:
            return state
        *_, (_, end) = self.path(state[None], forces, self.delay)
        return end[:, 0]

    def cart_at(self, x: float) -> Cart:
        """The mass that the model's response to force amounts to. Friction is not counted on."""
        gain = np.diff(self._hanging_rates(x, 0.0, 0.0, np.array([-1.0, 1.0]))[1]).item() / 2
        return Cart(self.max_force / min(max(gain, 1.0), 100.0), 0.0, self.delay)

    def drives(self, half_length: float) -> Floats:
        """What full force does to a moving cart at places along the track, in m/s^2."""
        x = half_length * np.linspace(-0.6, 0.6, 8)
        left, right = (self._hanging_rates(x, side / 2, 0.0, side)[1] for side in (-1.0, 1.0))
        return np.maximum((right - left) / 2, 1.0)

    def swing_frequency(self) -> float:
        """How fast the hanging pole swings in the model, in rad/s."""
        tilts = np.array([-0.2, 0.2])
        stiffness = -np.diff(self._hanging_rates(0.0, 0.0, tilts, 0.0)[3]) / np.diff(tilts)
        return math.sqrt(max(stiffness.item(), 0.0))

    def _hanging_rates(self, x: Any, v: Any, tilt: Any, push: Any) -> Floats:
        """(4, n). `push` is a share of the force limit."""
        *states, forces = np.broadcast_arrays(x, v, np.pi + tilt, 0.0, push * self.max_force)
        return self._with_rates(np.array(states), forces)[GIVEN:]

    def parameters(self) -> dict[str, Floats]:
        return {"delay": np.array([self.delay])}

    def to_arrays(self) -> dict[str, Any]:
        arrays = {name: np.array(getattr(self, name)) for name in _SCALARS}
        for name, rate in zip(NAMES, self.rates, strict=True):
            arrays |= rate.to_arrays(name)
        return arrays

    @classmethod
    def from_archive(cls, archive: Archive) -> "LearnedModel":
        delay, step, force, wariness = (archive.array(name).item() for name in _SCALARS)
        if min(step, force) <= 0 or not 0 <= delay <= step or not 0 <= wariness <= 1:
            raise ValueError(f"one of its {', '.join(_SCALARS)} is out of range")
        rates = [Regression.from_archive(archive, name, GIVEN + i) for i, name in enumerate(NAMES)]
        return cls(rates, delay, step, force, wariness)

    def describe(self) -> str:
        lines = [f"model: learned without equations, delay {1000 * self.delay:.0f} ms"]
        for name, rate in zip(NAMES, self.rates, strict=True):
            lines.append(f"rate of {name}: {rate.describe()}")
        return "\n".join(lines)

"""A task's one action, which the models see as a number, and the noise that explores it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats

MAX_CHOICES = 32

# Tuned on the tasks of benchmarks/gym_tasks.py.
_HOLD = 0.8  # the chance that a random action is held for another step
_DITHER = 0.05  # of the range of actions
_EPSILON = 0.03  # the chance of a random choice

Chooser = Callable[[Floats], float]


@dataclass(frozen=True)
class Actions:
    """The numbers from `low` to `high`; only the whole ones if `discrete`."""

    low: float
    high: float
    discrete: bool
    dtype: str = "float32"

    def __post_init__(self) -> None:
        span = self.high - self.low
        if not 0 <= span < (MAX_CHOICES if self.discrete else np.inf):
            raise ValueError(f"its actions run from {self.low} to {self.high}")
        if self.dtype not in ("float16", "float32", "float64"):
            raise ValueError(f"its actions have type {self.dtype}")

    def spread(self, count: int) -> Floats:
        """(A, 1) every choice; or `count` evenly spaced actions, one moved to 0 if it can be."""
        if self.discrete:
            return np.arange(self.low, self.high + 1, dtype=float)[:, None]
        actions = np.linspace(self.low, self.high, count)
        if self.low < 0 < self.high:
            actions[1 + np.abs(actions[1:-1]).argmin()] = 0
        return actions[:, None]

    def disagreement(self, one: Floats, other: Floats) -> Floats:
        """From 0 for equal actions to 1 for different choices, or half the range apart."""
        unit = 1.0 if self.discrete else (self.high - self.low) / 2
        return np.minimum(np.abs(one - other) / unit, 1)

    def as_action(self, value: float) -> Any:
        """The nearest valid action: an int, or an array (1,) of the space's own type."""
        value = min(max(value, self.low), self.high)
        return round(value) if self.discrete else np.array([value], self.dtype)

    def at_random(self, rng: np.random.Generator) -> Chooser:
        """Holds each random action for a few steps: white noise would barely move a heavy plant."""
        held = self._any(rng)

        def choose(observation: Floats) -> float:
            nonlocal held
            held = self._any(rng) if rng.random() > _HOLD else held
            return held if self.discrete else held + self._dither(rng)

        return choose

    def dithered(self, choose: Chooser, rng: np.random.Generator) -> Chooser:
        """Without a little noise, the effects of state and action could not be told apart."""
        if self.discrete:
            return lambda seen: self._any(rng) if rng.random() < _EPSILON else choose(seen)
        return lambda seen: choose(seen) + self._dither(rng)

    def _any(self, rng: np.random.Generator) -> float:
        if self.discrete:
            return float(rng.integers(int(self.low), int(self.high) + 1))
        return rng.uniform(self.low, self.high)

    def _dither(self, rng: np.random.Generator) -> float:
        return _DITHER * (self.high - self.low) * rng.normal()

    def describe(self) -> str:
        kind = "a whole number" if self.discrete else "a number"
        return f"{kind} from {self.low:g} to {self.high:g}"

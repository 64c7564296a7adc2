"""The data of a policy search, and the functions that a task supplies to it."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.errors import InputError


@dataclass(frozen=True)
class Samples:
    """The paper's D: observed transitions, oldest first."""

    states: Floats  # (n, d)
    actions: Floats  # (n,) or (n, m)
    rewards: Floats  # (n,)
    next_states: Floats  # (n, d)
    terminal: Bools  # (n,) true where no reward can follow; a time limit is not terminal

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            array = np.asarray(given, dtype=bool if name == "terminal" else float)
            if len(array) != len(self.states):
                raise InputError(f"there are {len(self.states)} states, but {len(array)} {name}")
            if not np.isfinite(array).all():
                raise InputError(f"the samples' {name} hold NaN or infinity")
            object.__setattr__(self, name, array)

    def __len__(self) -> int:
        return len(self.states)

    @classmethod
    def join(cls, parts: Sequence["Samples"]) -> "Samples":
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def latest(self, count: int) -> "Samples":
        return Samples(*(array[-count:] for array in vars(self).values()))


# Weights (c, p) of c policies and states (n, d) -> each policy's actions, (c, n) or (c, n, m).
Policy = Callable[[Floats, Floats], Floats]

# Weights (c, p) -> each policy's expected reward per step, (c,).
Value = Callable[[Floats], Floats]

# Step 4 of Algorithm 1: what the samples say of any policy's value.
ValueEstimator = Callable[[Samples, np.random.Generator], Value]

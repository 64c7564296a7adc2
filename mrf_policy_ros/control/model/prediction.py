"""What the grid planner and the rig's checks ask of any model: one step, for many states."""

from dataclasses import dataclass
from typing import Any, Protocol

from mrf_policy_ros.arrays import Floats


@dataclass(frozen=True, eq=False)
class Prediction:
    states: Floats  # (n, d)
    uncertainty: Floats | float = 0.0  # (n,) 0 where the model is sure, to 1 where it knows nothing


class Dynamics(Protocol):
    def step(self, state: Floats, action: Floats, dt: Any) -> Prediction:
        """The outcome of holding each action (n, m) for `dt` s, from each state (n, d)."""

"""What a planner asks of a model of the plant, whether or not it knows any physics."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from mrf_policy_ros.arrays import Floats


@dataclass(frozen=True)
class Transitions:
    """Observed control steps of a plant with d coordinates and one input."""

    states: Floats  # (n, d)
    actions: Floats  # (n,)
    previous_actions: Floats  # (n,) still in force at the start, where the plant has a delay
    next_states: Floats  # (n, d)

    def __len__(self) -> int:
        return len(self.states)


class Prediction(NamedTuple):
    states: Floats  # (n, d) one control step later
    doubt: Floats  # (n,) 0 where the model is sure, towards 1 where it knows nothing


class Dynamics(Protocol):
    def predict(self, states: Floats, actions: Floats) -> Prediction:
        """The outcome of holding `actions` (n,) for one control step from `states` (n, d)."""

"""The five roles of the control stack. A new method is one class behind one of them.

States (n, d) and actions (n, m) come in batches, so a role costs one call for many of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from mrf_policy_ros.arrays import Floats


@dataclass(frozen=True, eq=False)
class Prediction:
    states: Floats  # (n, d)
    uncertainty: Floats | float = 0.0  # (n,) 0 where the model is sure, to 1 where it knows nothing


class Dynamics(Protocol):
    def step(self, state: Floats, action: Floats, dt: Any) -> Prediction:
        """The outcome of holding each action for `dt` s: one number, or one for each (n,)."""


class Cost(Protocol):
    @property
    def weights(self) -> Mapping[str, float]:
        """Of each term. They are saved with the policy."""

    def residuals(self, state: Floats, action: Floats) -> Mapping[str, Floats]:
        """What is wanted, term by term, each (n, ...)."""


class Policy(Protocol):
    def act(self, state: Floats, /) -> Any:
        """The action (m,) for one state (d,)."""


class Planner(Protocol):
    def plan(self, dynamics: Any, cost: Any, previous: Any = None) -> Policy:
        """A policy that does well by `cost` under `dynamics`. `previous` may be a warm start."""


class Learner(Protocol):
    """Keeps no state of its own, so that a run resumes from the saved policy and episodes."""

    def update(self, episodes: Sequence[Any], previous: Any) -> Any:
        """Fits, then plans. `previous` is the policy so far, which may be of any kind."""

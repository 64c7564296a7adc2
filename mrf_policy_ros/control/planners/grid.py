"""Algorithm 2 on a grid of states, and the look-ahead policy that acts on its values."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csr_matrix

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.control.model.prediction import Dynamics
from mrf_policy_ros.fields import iterated_modes
from mrf_policy_ros.policies import Stage, plan_backwards
from mrf_policy_ros.policies.grid import StateGrid
from mrf_policy_ros.storage.archive import Archive

Residuals = Mapping[str, Floats]


class GridCost(Protocol):
    """A `Cost` whose weighted residuals add up as they are. A reward is a negative one."""

    @property
    def weights(self) -> Mapping[str, float]: ...

    def residuals(self, state: Floats, action: Floats, prediction: Any) -> Residuals:
        """Of each state (n, 1, d) under each action (A, m). Each broadcasts to (n, A)."""

    def survival(self, prediction: Any) -> Floats:
        """(n A,) the chance that the episode goes on."""

    def label_penalty(self, plan: "GridPlan", state: Floats, actions: Floats) -> Floats:
        """(A,) what each action pays for departing from the plan's label at one state (d,)."""


def _rewards(cost: GridCost, residuals: Residuals) -> Any:
    return sum(-weight * residuals[name] for name, weight in cost.weights.items())


@dataclass(frozen=True, eq=False)
class GridPlan:
    """What Algorithm 2 found."""

    grid: StateGrid
    dt: float  # of one of its steps
    discount: float  # for each of its steps
    values: Floats  # (grid.size,)
    labels: Floats  # (grid.size, m) each state's action

    def to_arrays(self) -> dict[str, Any]:
        names = "dt", "discount", "values", "labels"
        return {name: np.asarray(getattr(self, name)) for name in names} | self.grid.to_arrays()

    @classmethod
    def from_archive(cls, archive: Archive, size: int, actions: int = 1) -> "GridPlan":
        grid = StateGrid.from_archive(archive)
        dt, discount = archive.array("dt").item(), archive.array("discount").item()
        if len(grid.shape) != size or not (0 < dt <= 1000 and 0 <= discount <= 1):
            raise ValueError(f"its grid has shape {grid.shape}, dt {dt} and discount {discount}")
        precision = np.promote_types(archive.arrays["values"].dtype, np.float32)
        values = archive.array("values", grid.size, dtype=precision)
        labels = archive.array("labels", grid.size, actions, dtype=precision)
        return cls(grid, dt, discount, values, labels)

    def describe(self) -> str:
        return f"Algorithm 2 on a {' x '.join(map(str, self.grid.shape))} grid"


@dataclass(frozen=True, eq=False)
class LookaheadPolicy:
    """Searches a few steps ahead in the model, with finer actions than the plan's."""

    dynamics: Any
    cost: Any  # a GridCost
    plan: GridPlan
    candidates: Sequence[Floats]  # the actions (A, m) to try at each step ahead

    def act(self, state: Floats) -> Floats:
        return self.candidates[0][self.scores(state)[0].argmax()]

    def scores(self, state: Floats) -> tuple[Floats, Floats]:
        """Each first candidate's score (A,), and the chance (A,) that the episode survives it."""
        q, survival = self._q_values(state[None], *self.candidates)
        return q[0] - self.cost.label_penalty(self.plan, state, self.candidates[0]), survival

    def _q_values(self, states: Floats, actions: Floats, *later: Floats) -> tuple[Floats, Floats]:
        plan, cost = self.plan, self.cost
        pairs = states.repeat(len(actions), axis=0), np.tile(actions, (len(states), 1))
        prediction = self.dynamics.step(*pairs, plan.dt)
        if later:
            values = self._q_values(prediction.states, *later)[0].max(axis=1)
        else:
            values = plan.grid.interpolate(plan.values, prediction.states)
        survival = cost.survival(prediction)
        rewards = _rewards(cost, cost.residuals(states[:, None], actions, prediction))
        return rewards + plan.discount * (survival * values).reshape(len(states), -1), survival


@dataclass(frozen=True, eq=False)
class GridPlanner:
    """Labels by iterated conditional modes, under a field that says which states act alike."""

    grid: StateGrid
    actions: Floats  # (A, m)
    dt: float
    discount: float  # for each step of `dt`
    sweeps: int
    edges: Ints  # (e, 2)
    edge_weights: Floats  # (e,)
    disagreement: Floats  # (A, A) from 0 to 1
    candidates: Sequence[Floats]  # of the policy
    final_values: Floats | None = None

    def plan(self, dynamics: Dynamics, cost: GridCost, previous: Any = None) -> LookaheadPolicy:
        return self.solve(dynamics, cost, *self.discretize(dynamics, cost))

    def discretize(self, dynamics: Dynamics, cost: GridCost) -> tuple[csr_matrix, list[Residuals]]:
        """The MDP's transitions, and its residuals in batches of states. Any weights share them."""
        batches = []

        def successors(states: Floats, actions: Floats) -> tuple[Floats, Floats]:
            prediction, distinct = dynamics.step(states, actions, self.dt), len(self.actions)
            batches.append(cost.residuals(states[::distinct, None], self.actions, prediction))
            return prediction.states, cost.survival(prediction)

        return self.grid.transitions(successors, self.actions), batches

    def solve(
        self, dynamics: Dynamics, cost: GridCost, transitions: csr_matrix, batches: list[Residuals]
    ) -> LookaheadPolicy:
        rewards = np.concatenate([_rewards(cost, residuals) for residuals in batches])
        stage = Stage(rewards, transitions, self.edges, self.edge_weights, self.disagreement)
        steps = plan_backwards(
            [stage] * self.sweeps,
            self.discount,
            final_values=self.final_values,
            labelling=partial(iterated_modes, sweeps=1),
        )
        first = deque(steps, maxlen=1).pop()
        # Single precision, as they are saved, so that a policy acts the same once it is loaded.
        tables = first.values.astype(np.float32), self.actions[first.labels].astype(np.float32)
        plan = GridPlan(self.grid, self.dt, self.discount, *tables)
        return LookaheadPolicy(dynamics, cost, plan, self.candidates)

"""A gridworld whose features are measured with noise, for apprenticeship learning."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.fields import checks, grid_edges
from mrf_policy_ros.policies import TabularMDP

MOVES = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
"""Each action's step in rows and columns: up, right, down, left."""

SUCCESS = 0.7
DISCOUNT = 0.95
REWARD_WEIGHTS = np.array([1.0, -1.0, -0.3])
"""For a step on the goal, on a hazard and in mud."""

_PATCHES = ((1, 4), (4, 2), (2, 4))
"""How many squares of each kind a 16 x 16 world has, and their side. They grow with the world."""


@dataclass(frozen=True, eq=False)
class Gridworld:
    """`terrain` (size, size, 3) marks the goal, hazards and mud. States are cells in C order."""

    terrain: Floats
    horizon: int = 30

    @classmethod
    def random(cls, rng: np.random.Generator, size: int = 16, horizon: int = 30) -> "Gridworld":
        size = checks.whole("size", size, 4)
        terrain = np.zeros((size, size, len(_PATCHES)))
        for kind, (count, side) in reversed(list(enumerate(_PATCHES))):
            side = max(1, side * size // 16)
            for row, column in rng.integers(size - side + 1, size=(count, 2)):
                terrain[row : row + side, column : column + side] = np.eye(len(_PATCHES))[kind]
        return cls(terrain, horizon)

    @property
    def size(self) -> int:
        return len(self.terrain)

    @property
    def features(self) -> Floats:
        """(S, 3) the true features."""
        return self.terrain.reshape(self.size**2, -1)

    @property
    def edges(self) -> Ints:
        """(m, 2) cells that share a side."""
        return grid_edges((self.size, self.size))

    def mdp(self, features: ArrayLike) -> TabularMDP:
        """The world as a learner sees it, through `features` (S, k)."""
        return TabularMDP(grid_transitions(self.size), features, self.horizon, DISCOUNT)

    @cached_property
    def optimal_actions(self) -> Ints:
        """(horizon, S) the best policy under the true reward."""
        return self._truth.plan(self._rewards).actions

    def demonstrations(self, count: int, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
        """Episodes of a scripted expert, who acts optimally from random cells."""
        starts = rng.integers(self.size**2, size=count)
        return [self._truth.rollout(self.optimal_actions, start, rng) for start in starts]

    def score(self, actions: ArrayLike) -> float:
        """The true value of `actions` (horizon, S) over all starts: 0 if random, 1 if optimal."""
        uniform = np.full((self.horizon, self.size**2, len(MOVES)), 1 / len(MOVES))
        value, worst, best = (
            self._truth.evaluate(policy, self._rewards).mean()
            for policy in (actions, uniform, self.optimal_actions)
        )
        return float((value - worst) / (best - worst))

    @property
    def _rewards(self) -> Floats:
        return self.features @ REWARD_WEIGHTS

    @cached_property
    def _truth(self) -> TabularMDP:
        return self.mdp(self.features)


def grid_transitions(size: int) -> list[sparse.csr_matrix]:
    """(S, S) for each action. A move that fails goes another way, and a wall stops it."""
    cells = np.indices((size, size)).reshape(2, -1).T
    stay = sparse.identity(size**2, format="csr")
    moves = [stay[np.clip(cells + move, 0, size - 1) @ (size, 1)] for move in MOVES]
    slip = (1 - SUCCESS) / (len(MOVES) - 1)
    return [(SUCCESS - slip) * move + slip * sum(moves) for move in moves]

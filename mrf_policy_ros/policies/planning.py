"""Algorithm 2: dynamic programming in which each step labels a Markov field with actions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.fields import PairwiseField, checks, map_labels
from mrf_policy_ros.fields.field import Coupling
from mrf_policy_ros.policies.stage import Stage

Labelling = Callable[[PairwiseField, Ints | None], Ints]
"""Labels a field. It is also given the following step's labels, where the stage is the same."""


@dataclass(frozen=True, eq=False)
class Step:
    """One step of a plan: the field that was labelled, each state's action (S,) and value (S,)."""

    field: PairwiseField
    labels: Ints
    values: Floats

    @property
    def q(self) -> Floats:
        """(S, A) the value of each action, if the plan is followed afterwards."""
        return -self.field.unary


def plan_backwards(
    stages: Sequence[Stage],
    discount: float = 1.0,
    *,
    final_values: ArrayLike | None = None,
    xi: float = 0.0,
    labelling: Labelling = map_labels,
) -> Iterator[Step]:
    """Yields a Step for each of `stages`, the last one first, so that a caller may keep only one.

    Args:
        stages: in the order of time. `[stage] * horizon` is a stationary MDP.
        discount: gamma, from 0 to 1.
        final_values: the values of the states that follow the last stage. Zero by default.
        xi: the reward for actions that lead to neighbouring states which act alike, as a share
            of the reward for acting alike now.
        labelling: the inference step, such as `partial(iterated_modes, sweeps=1)` on a big grid.
    """
    discount, xi = checks.number("discount", discount, 0, 1), checks.number("xi", xi)
    values = None if final_values is None else checks.finite("final_values", final_values, ("S",))
    reach = lru_cache(maxsize=1)(_edge_transitions_between)
    later: Stage | None = None
    labels = None
    for stage in reversed(stages):
        costs, coupling = stage.costs(values, discount), stage.field.coupling
        if discount * xi and later and labels is not None and stage.transitions is not None:
            bonus = discount * xi * (reach(stage, later) @ _agreement(later, labels))
            coupling = _with_bonus(coupling, bonus)
        field = PairwiseField.trusted(costs, coupling)
        labels = labelling(field, labels if stage is later else None)
        values = -np.take_along_axis(costs, labels[:, None], axis=1)[:, 0]
        later = stage
        yield Step(field, labels, values)


def edge_transitions(
    transitions: sparse.csr_matrix, action_count: int, edges: Ints, next_edges: Ints
) -> sparse.csr_matrix:
    """(m * A * A, m') the chance that an edge's ends, acting (a, b), land on a next edge's ends.

    Applied to the next step's kernel, this is the term T K T^T of Equation 3.
    """
    actions = np.arange(action_count)
    ends = [transitions[:, next_edges[:, side]] for side in (0, 1)]
    rows = len(edges) * action_count**2
    checks.within_limit("the term xi", rows * (1 + ends[0].nnz // max(transitions.shape[0], 1)))
    one = np.repeat(edges[:, :1] * action_count + actions, action_count, axis=1).ravel()
    other = np.tile(edges[:, 1:] * action_count + actions, action_count).ravel()
    return ends[0][one].multiply(ends[1][other]) + ends[1][one].multiply(ends[0][other])


def _edge_transitions_between(stage: Stage, later: Stage) -> sparse.csr_matrix:
    edges, next_edges = stage.field.edges, later.field.edges
    return edge_transitions(stage.transitions, stage.action_count, edges, next_edges)


def _agreement(stage: Stage, labels: Ints) -> Floats:
    """(m,) lambda K on each edge: what `labels` save there against the worst disagreement."""
    coupling = stage.field.coupling
    return coupling.weights * stage.disagreement.max() - coupling.costs(labels)


def _with_bonus(coupling: Coupling, bonus: Floats) -> Coupling:
    tables = coupling.dense()
    tables -= bonus.reshape(tables.shape)
    return Coupling(coupling.node_count, coupling.edges, np.ones(len(tables)), tables)

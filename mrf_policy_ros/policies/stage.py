"""One time step of a finite MDP, with the graph that says which of its states should act alike."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import sparse

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks
from mrf_policy_ros.fields.field import PairwiseField

ROW_SUM_TOLERANCE = 1e-5
"""Wide enough for probabilities kept as float32."""


class Stage:
    """S states with A actions each. It is checked once, and may stand for any number of steps.

    Args:
        rewards: (S, A). -inf forbids an action.
        transitions: sparse (S * A, next stage's S), with state s and action a in row s * A + a.
            What a row lacks of 1 ends the episode, and None ends it everywhere. A CSR matrix of
            float32 or float64 is not copied.
        edges: (m, 2) pairs of states that should act alike.
        weights: (m,) or one number: lambda times the similarity of each pair.
        disagreement: (A, A) what an edge of weight 1 pays for each pair of actions. By default,
            1 where they differ.
    """

    def __init__(
        self,
        rewards: ArrayLike,
        transitions: Any = None,
        edges: ArrayLike = (),
        weights: ArrayLike = 1.0,
        disagreement: ArrayLike | None = None,
    ) -> None:
        rewards = checks.shaped("rewards", rewards, ("states", "actions"))
        checks.require("rewards", rewards, rewards < np.inf, "finite, or -inf to forbid")
        self.state_count, self.action_count = rewards.shape
        if disagreement is None:
            disagreement = 1 - np.eye(self.action_count)
        self.disagreement = checks.finite("disagreement", disagreement, rewards.shape[1:] * 2)
        self.field = PairwiseField.weighted(-1.0 * rewards, edges, weights, self.disagreement)
        self.transitions = None
        if transitions is not None:
            self.transitions = checked_transitions(transitions, *rewards.shape, complete=False)

    def costs(self, next_values: Floats | None, discount: float) -> Floats:
        """(S, A) minus Q, where Q = R + discount * T V."""
        if self.transitions is None or next_values is None:
            return self.field.unary
        if len(next_values) != self.transitions.shape[1]:
            raise InputError(
                f"a stage's transitions lead to {self.transitions.shape[1]} states, but what "
                f"follows it has {len(next_values)}"
            )
        costs = np.empty_like(self.field.unary)
        rows = _unsigned_rows(self.transitions)
        _back_up(self.field.unary.ravel(), *rows, discount * next_values, costs.ravel())
        return costs


def checked_transitions(
    transitions: Any, state_count: int, action_count: int, *, complete: bool
) -> sparse.csr_matrix:
    """(S * A, S') as CSR. Each row must sum to 1 if `complete`, and to at most 1 otherwise."""
    matrix = as_csr("transitions", transitions)
    if matrix.shape[0] != state_count * action_count:
        raise InputError(
            f"transitions has {matrix.shape[0]} rows, but {state_count} states with "
            f"{action_count} actions need {state_count * action_count}"
        )
    sums = _row_sums(*_unsigned_rows(matrix), matrix.shape[1])
    valid = (sums <= 1 + ROW_SUM_TOLERANCE) & (sums >= complete - ROW_SUM_TOLERANCE)
    if not valid.all():
        row = int(np.argmin(valid))
        fault = f"sum to {sums[row]:.7g}, but must sum to {'1' if complete else 'at most 1'}"
        if np.isnan(sums[row]):
            fault = "hold NaN, a negative probability or a successor out of range"
        state, action = divmod(row, action_count)
        raise InputError(f"the transitions of state {state} under action {action} {fault}")
    return matrix


def as_csr(name: str, matrix: Any) -> sparse.csr_matrix:
    """A dense or sparse matrix as CSR of float32 or float64."""
    if not sparse.issparse(matrix):
        matrix = checks.shaped(name, matrix, ("rows", "columns"))
    matrix = sparse.csr_matrix(matrix)
    return matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)


def _unsigned_rows(matrix: sparse.csr_matrix) -> tuple[Ints, Ints, Floats]:
    first, successor = (a.view(f"u{a.itemsize}") for a in (matrix.indptr, matrix.indices))
    return first, successor, matrix.data


@njit(cache=True)
def _row_sums(first: Ints, successor: Ints, chance: Floats, successor_count: int) -> Floats:
    """The sum of each row: NaN if any of its entries is no probability of a known state."""
    sums = np.empty(len(first) - 1)
    for row in range(len(sums)):
        total = 0.0
        for k in range(first[row], first[row + 1]):
            total += chance[k] if chance[k] >= 0 and successor[k] < successor_count else np.nan
        sums[row] = total
    return sums


@njit(cache=True)
def _back_up(
    own: Floats, first: Ints, successor: Ints, chance: Floats, values: Floats, out: Floats
) -> None:
    """out = own - T values, in one pass over T."""
    for row in range(len(out)):
        total = own[row]
        for k in range(first[row], first[row + 1]):
            total -= chance[k] * values[successor[k]]
        out[row] = total

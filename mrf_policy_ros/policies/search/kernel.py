"""The paper's kernel K: which states and actions are alike under a good policy."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mrf_policy_ros.arrays import Bools, Floats


@dataclass(frozen=True)
class Kernel:
    """K((s, a), (s', a')) = states(s, s') * actions(a, a'), with both factors at least 0.

    `states` takes (n, d) and (m, d) and gives (n, m). Its nonzero entries are the field's edges,
    and the work grows with their number. `actions` takes two equal stacks of actions, (c, e) or
    (c, e, m), and compares them pair by pair to give (c, e).
    """

    states: Callable[[Floats, Floats], Floats | Bools]
    actions: Callable[[Floats, Floats], Floats | Bools]


class KernelGraph:
    """The edges between two sets of n states, found once and then weighed for many policies."""

    def __init__(self, kernel: Kernel, row_states: Floats, column_states: Floats) -> None:
        self._compare = kernel.actions
        self._edges = sparse.csr_matrix(kernel.states(row_states, column_states), dtype=float)
        self._rows = self._edges.tocoo().row.astype(np.intp)
        self._columns = self._edges.indices.astype(np.intp)
        self._blocks = self._edges

    def gram(self, row_actions: Floats, column_actions: Floats) -> sparse.csr_matrix:
        """The Gram matrices of c policies with these actions (c, n, ...), down one diagonal."""
        count = len(row_actions)
        if self._blocks.shape[0] != count * self._edges.shape[0]:
            self._blocks = sparse.block_diag([self._edges] * count, format="csr")
        alike = self._compare(
            row_actions.take(self._rows, axis=1), column_actions.take(self._columns, axis=1)
        )
        blocks = self._blocks
        entries = blocks.data * alike.ravel()
        return sparse.csr_matrix((entries, blocks.indices, blocks.indptr), shape=blocks.shape)

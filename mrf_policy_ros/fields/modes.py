"""Iterated conditional modes: the cheapest labeller, for large grids with weak edges."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats, Index, Ints
from mrf_policy_ros.fields import checks
from mrf_policy_ros.fields.field import Adjacency, PairwiseField


def iterated_modes(field: PairwiseField, start: ArrayLike | None = None, sweeps: int = 100) -> Ints:
    """(n,) labels that no change at a single node improves, or those reached after `sweeps`.

    Each sweep gives every node in turn its best label, given its neighbours' labels.
    """
    labels = field.checked_labels(start)
    for _ in range(checks.whole("sweeps", sweeps, 0)):
        if not _sweep(field.unary, field.coupling.adjacency, labels.view(np.uint32)):
            break
    return labels


@njit(cache=True)
def _sweep(unary: Floats, arcs: Adjacency, labels: Ints) -> bool:
    """Relabels in place, and says whether anything changed. A tie keeps the present label."""
    first, head, _, _, weight, table, tables = arcs
    costs = np.empty(unary.shape[1])
    changed = False
    for node in range(len(unary)):
        for label in range(len(costs)):
            costs[label] = unary[node, label]
        for arc in range(first[node], first[node + 1]):
            which, other, scale = table[arc], labels[head[arc]], weight[arc]
            for label in range(len(costs)):
                costs[label] += scale * tables[which, other, label]
        best: Index = np.int64(labels[node])
        lowest = costs[best]
        for label in range(len(costs)):
            if costs[label] < lowest:
                best, lowest = label, costs[label]
        changed |= best != labels[node]
        labels[node] = best
    return changed

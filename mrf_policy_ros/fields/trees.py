"""Exact MAP labels on a forest of any size, by dynamic programming from the leaves."""

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.fields.field import Adjacency, PairwiseField
from mrf_policy_ros.fields.rewrite import breadth_first, component_of


def is_forest(field: PairwiseField) -> bool:
    """Whether the edges close no cycle. Two edges between the same nodes close one."""
    trees = field.node_count - len(field.edges)
    return trees > 0 and trees == component_of(field.node_count, field.edges).max() + 1


def forest_labels(field: PairwiseField) -> Ints:
    """(n,) the labels of lowest energy, for a field that `is_forest`."""
    local, rank = breadth_first(field)
    return _solve(local.unary.copy(), local.coupling.adjacency).take(rank)


@njit(cache=True)
def _solve(below: Floats, arcs: Adjacency) -> Ints:
    """Adds each subtree's best to its parent's row of `below`, then reads labels from the roots."""
    count, label_count = below.shape
    parent, reply = np.full(count, -1), np.zeros(below.shape, np.int32)
    for node in range(count - 1, -1, -1):
        for arc in range(arcs.first[node], arcs.first[node + 1]):
            if arcs.head[arc] < node:
                parent[node] = arcs.head[arc]
                for b in range(label_count):
                    lowest = np.inf
                    for a in range(label_count):
                        cost = (
                            below[node, a] + arcs.weight[arc] * arcs.tables[arcs.table[arc], b, a]
                        )
                        if cost < lowest:
                            lowest, reply[node, b] = cost, a
                    below[parent[node], b] += lowest
    labels = np.empty(count, np.int32)
    for node in range(count):
        is_root = parent[node] < 0
        labels[node] = np.argmin(below[node]) if is_root else reply[node, labels[parent[node]]]
    return labels

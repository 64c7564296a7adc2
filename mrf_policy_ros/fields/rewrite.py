"""Equivalent forms of a field, each of which some solver needs."""

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.fields.field import Coupling, PairwiseField


def breadth_first(field: PairwiseField) -> tuple[PairwiseField, Ints]:
    """The field with its nodes in breadth-first order, and (n,) each old node's new index.

    Neighbours then lie close in memory, which on a large field matters more than anything else.
    In a tree, each node comes after its parent.
    """
    old = field.coupling
    order, rank = _visit(old.adjacency.first, old.adjacency.head)
    coupling = Coupling(field.node_count, rank.take(old.edges), old.weights, old.tables)
    return PairwiseField.trusted(field.unary.take(order, axis=0), coupling), rank


def without_duplicates(field: PairwiseField) -> PairwiseField:
    """The field with one edge for each pair of neighbours."""
    old = field.coupling
    low, high = np.sort(old.edges, axis=1).astype(np.int64).T
    _, kept, group = np.unique(low * field.node_count + high, True, True)
    if len(kept) == len(old.edges):
        return field
    edges = old.edges[kept]
    if len(old.tables) == 1 and np.array_equal(old.tables[0], old.tables[0].T):
        weights, tables = np.bincount(group, old.weights), old.tables
    else:
        each, flipped = old.dense(), old.edges[:, 0] != edges[group, 0]
        each[flipped] = each[flipped].transpose(0, 2, 1)
        weights, tables = np.ones(len(kept)), np.zeros((len(kept), *each.shape[1:]))
        np.add.at(tables, group, each)
    return PairwiseField.trusted(field.unary, Coupling(field.node_count, edges, weights, tables))


def softened(field: PairwiseField, margin: float = 1.0) -> PairwiseField:
    """The field with inf replaced by a penalty that exceeds any finite saving by `margin`."""
    unary, old = field.unary, field.coupling
    hard_pairs = np.isinf(old.tables).any()
    if not (hard_pairs or np.isinf(unary).any()):
        return field
    largest = np.abs(old.weights) * _largest_finite(old.tables, (1, 2))
    penalty = margin + 2 * (_largest_finite(unary, (1,)).sum() + largest.sum())
    if hard_pairs:
        tables = np.minimum(old.tables, penalty / old.weights.min(initial=1.0))
        old = Coupling(field.node_count, old.edges, old.weights, tables)
    return PairwiseField.trusted(np.minimum(unary, penalty), old)


def restricted(field: PairwiseField, members: Bools) -> PairwiseField:
    """The field on the nodes where `members` (n,) is true, with the edges among them."""
    if members.all():
        return field
    old, index = field.coupling, np.cumsum(members, dtype=np.int32) - 1
    inside = members[old.edges].all(axis=1)
    tables = old.tables[inside] if len(old.tables) > 1 else old.tables
    coupling = Coupling(int(members.sum()), index[old.edges[inside]], old.weights[inside], tables)
    return PairwiseField.trusted(field.unary[members], coupling)


@njit(cache=True)
def component_of(node_count: int, edges: Ints) -> Ints:
    """(n,) each node's connected component, numbered from 0, by Rem's union-find."""
    leader = np.arange(node_count)
    for edge in range(len(edges)):
        one, other = np.int64(edges[edge, 0]), np.int64(edges[edge, 1])
        while leader[one] != leader[other]:
            if leader[one] < leader[other]:
                one, other = other, one
            above = leader[one]
            leader[one] = leader[other]
            one = above
    count = 0
    for node in range(node_count):
        is_leader = leader[node] == node
        leader[node] = count if is_leader else leader[leader[node]]
        count += is_leader
    return leader


def _largest_finite(energies: Floats, axes: tuple[int, ...]) -> Floats:
    return np.abs(energies).max(axis=axes, where=np.isfinite(energies), initial=0.0)


@njit(cache=True)
def _visit(first: Ints, head: Ints) -> tuple[Ints, Ints]:
    """The nodes in breadth-first order, component by component, and each node's place in it."""
    count = len(first) - 1
    order, rank = np.empty(count, np.int32), np.full(count, -1, np.int32)
    done = found = 0
    for root in range(count):
        if rank[root] < 0:
            order[found], rank[root] = root, found
            found += 1
        while done < found:
            node = order[done]
            done += 1
            for other in head[first[node] : first[node + 1]]:
                if rank[other] < 0:
                    order[found], rank[other] = other, found
                    found += 1
    return order, rank

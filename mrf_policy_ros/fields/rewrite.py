"""Equivalent forms of a field, each of which some solver needs."""

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.fields.field import Coupling, PairwiseField, first_arcs
from mrf_policy_ros.fields.prefetch import prefetch

_AHEAD = 6
"""How many nodes ahead each dependent load starts, so that it arrives in time."""


def breadth_first(field: PairwiseField) -> tuple[PairwiseField, Ints]:
    """The field with its nodes in breadth-first order, and (n,) each old node's new index.

    Neighbours then lie close in memory, which on a large field matters more than anything else.
    In a tree, each node comes after its parent.
    """
    old = field.coupling
    links = np.empty((old.edges.size, 2), np.uint32)
    edges, source = np.empty_like(old.edges), np.empty(len(old.edges), np.intp)
    order, rank = _visit(_link(field.node_count, old.edges, links), links, edges, source)
    tables = old.tables.take(source, axis=0) if len(old.tables) > 1 else old.tables
    coupling = Coupling(field.node_count, edges, old.weights.take(source), tables)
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
        weights, tables = np.bincount(group, old.weights).astype(float), old.tables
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
def _link(node_count: int, edges: Ints, links: Ints) -> Ints:
    """Fills `links` with each arc's head and side, in one cache line. Returns each node's first."""
    free = first_arcs(node_count, edges)
    first, ends = free.copy(), edges.ravel()
    for side in range(len(ends)):
        if side + 8 * _AHEAD < len(ends):
            prefetch(free, ends[side + 8 * _AHEAD])
            prefetch(links, 2 * free[ends[side + 4 * _AHEAD]])
        node = np.uint32(ends[side])
        links[free[node], 0], links[free[node], 1] = ends[side ^ 1], side
        free[node] += 1
    return first


@njit(cache=True)
def _visit(first: Ints, links: Ints, edges: Ints, source: Ints) -> tuple[Ints, Ints]:
    """The nodes in breadth-first order, component by component, and each node's place in it.

    Fills `edges` with the renumbered edges in the same order, and `source` with their old indices.
    """
    count = len(first) - 1
    order, rank = np.empty(count, np.int32), np.full(count, -1, np.int32)
    done = found = written = 0
    for root in range(count):
        if rank[root] < 0:
            order[found], rank[root] = root, found
            found += 1
        while done < found:
            node = np.uint32(order[done])
            if done + 3 * _AHEAD < found:
                prefetch(first, order[done + 3 * _AHEAD])
                prefetch(links, 2 * first[order[done + 2 * _AHEAD]])
                prefetch(links, 2 * first[order[done + 2 * _AHEAD] + 1] - 1)
                soon = order[done + _AHEAD]
                for arc in range(first[soon], first[soon + 1]):
                    prefetch(rank, links[arc, 0])
            for arc in range(first[node], first[node + 1]):
                other, side = links[arc, 0], links[arc, 1]
                if rank[other] < 0:
                    order[found], rank[other] = other, found
                    found += 1
                if side % 2 == 0:
                    edges[written, 0], edges[written, 1] = done, rank[other]
                    source[written] = side // 2
                    written += 1
            done += 1
    return order, rank

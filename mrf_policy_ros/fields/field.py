"""Pairwise Markov random fields: p(labels) is proportional to exp(-energy(labels))."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks


class Adjacency(NamedTuple):
    """Each edge as two arcs, grouped by the node that they leave.

    Node i owns arcs `first[i]` to `first[i + 1]`. Where arc k's head has label b and its owner
    label a, the edge costs `weight[k] * tables[table[k], b, a]`. `side[k]` is the owner's place
    in the flattened edges. Indices are unsigned, which spares compiled code a test for each.
    """

    first: Ints
    head: Ints
    sister: Ints
    side: Ints
    weight: Floats
    table: Ints
    tables: Floats


@dataclass(frozen=True, eq=False)
class Coupling:
    """The pairwise half of a field, which many fields can share. Its arrays are trusted.

    Edge e = (i, j) costs `weights[e] * tables[e, label_i, label_j]`, where `tables` is (m, L, L),
    or (1, L, L) for one table that all edges share. No edge is a loop and no weight is zero.
    """

    node_count: int
    edges: Ints
    weights: Floats
    tables: Floats

    @property
    def table_of_edge(self) -> Ints:
        """(m,) each edge's index into `tables`."""
        return np.arange(len(self.edges), dtype=np.uint32) * np.uint32(len(self.tables) > 1)

    @cached_property
    def adjacency(self) -> Adjacency:
        head, sister, side = np.empty((3, self.edges.size), np.uint32)
        weight, first = np.empty(self.edges.size), first_arcs(self.node_count, self.edges)
        _place_arcs(self.edges, self.weights, first.copy(), head, sister, side, weight)
        # Side 2e leaves edge e's first end, which indexes the table's rows: it sees the transpose.
        facing = np.stack([self.tables.transpose(0, 2, 1), self.tables], axis=1)
        table = side if len(self.tables) > 1 else side & np.uint32(1)
        tables = np.ascontiguousarray(facing.reshape(-1, *self.tables.shape[1:]))
        return Adjacency(first, head, sister, side, weight, table, tables)

    def costs(self, labels: Ints) -> Floats:
        """(m,) what each edge costs under `labels`."""
        one, other = labels[self.edges[:, 0]], labels[self.edges[:, 1]]
        return self.weights * self.tables[self.table_of_edge, one, other]

    def dense(self) -> Floats:
        """(m, L, L) a table for every edge."""
        checks.within_limit("a table for each edge", len(self.edges) * self.tables.shape[1] ** 2)
        return self.weights[:, None, None] * self.tables


class PairwiseField:
    """Energies on n nodes with L labels each, and on m edges between them. +inf forbids.

    Args:
        unary: (n, L) the energy of each label at each node.
        edges: (m, 2) node indices. Duplicates add up, and a loop adds its diagonal to its node.
        pairwise: (m, L, L) indexed by the labels of the edge's first end, then its second.
    """

    unary: Floats
    coupling: Coupling

    def __init__(self, unary: ArrayLike, edges: ArrayLike, pairwise: ArrayLike) -> None:
        unary, edges = _checked_graph(unary, edges)
        tables = checks.energies("pairwise", pairwise, (len(edges), *unary.shape[1:] * 2))
        self.unary, self.coupling = _assemble(unary, edges, np.ones(len(edges)), tables)

    @classmethod
    def weighted(
        cls, unary: ArrayLike, edges: ArrayLike, weights: ArrayLike, cost: ArrayLike
    ) -> "PairwiseField":
        """Each edge pays its weight (m,) times one shared (L, L) `cost`. Weight 0 is no edge."""
        unary, edges = _checked_graph(unary, edges)
        weights = checks.edge_weights(weights, len(edges))
        cost = checks.energies("cost", cost, unary.shape[1:] * 2)
        if np.isinf(cost).any():
            checks.require("weights", weights, weights >= 0, "at least 0 where cost holds inf")
        return cls.trusted(*_assemble(unary, edges, weights, cost[None]))

    @classmethod
    def potts(cls, unary: ArrayLike, edges: ArrayLike, weights: ArrayLike) -> "PairwiseField":
        """Each edge pays its weight (m,) where its ends differ."""
        label_count = checks.shaped("unary", unary, ("nodes", "labels")).shape[1]
        checks.within_limit("the table of label pairs", label_count**2)
        return cls.weighted(unary, edges, weights, 1 - np.eye(label_count))

    @classmethod
    def trusted(cls, unary: Floats, coupling: Coupling) -> "PairwiseField":
        """A field with no check and no copy, for loops that relabel one graph many times."""
        field = cls.__new__(cls)
        field.unary, field.coupling = unary, coupling
        return field

    @property
    def node_count(self) -> int:
        return self.unary.shape[0]

    @property
    def label_count(self) -> int:
        return self.unary.shape[1]

    @property
    def edges(self) -> Ints:
        """(m, 2) the edges, without loops or those of weight 0."""
        return self.coupling.edges

    def energy(self, labels: ArrayLike) -> float:
        """The total energy of `labels` (n,): inf if they are forbidden."""
        labels = self.checked_labels(labels)
        own = self.unary[np.arange(self.node_count), labels]
        return float(own.sum() + self.coupling.costs(labels).sum())

    def checked_labels(self, labels: ArrayLike | None) -> Ints:
        """An int32 copy of `labels` (n,). None stands for each node's own cheapest label."""
        if labels is None:
            return self.unary.argmin(axis=1).astype(np.int32)
        return checks.indices("labels", labels, (self.node_count,), self.label_count)


def _checked_graph(unary: ArrayLike, edges: ArrayLike) -> tuple[Floats, Ints]:
    unary = checks.energies("unary", unary, ("nodes", "labels"))
    if unary.shape[1] == 0:
        raise InputError(f"unary has shape {unary.shape}, but a field needs at least one label")
    return unary, checks.indices("edges", edges, ("edges", 2), len(unary))


def _assemble(
    unary: Floats, edges: Ints, weights: Floats, tables: Floats
) -> tuple[Floats, Coupling]:
    """Folds loops into `unary`, and drops edges of weight 0."""
    kept = (edges[:, 0] != edges[:, 1]) & (weights != 0)
    if not kept.all():
        loops = np.flatnonzero(~kept & (weights != 0))
        diagonals = tables.diagonal(axis1=1, axis2=2)[loops * (len(tables) > 1)]
        np.add.at(unary, edges[loops, 0], weights[loops, None] * diagonals)
        edges, weights = edges[kept], weights[kept]
        tables = tables[kept] if len(tables) > 1 else tables
    if np.isinf(unary).any():
        for node in np.flatnonzero(np.isinf(unary).all(axis=1)):
            raise InputError(f"every label of node {node} is forbidden")
    return unary, Coupling(len(unary), edges, weights, tables)


@njit(cache=True)
def first_arcs(node_count: int, edges: Ints) -> Ints:
    """(n + 1,) the running total of the nodes' degrees."""
    first = np.zeros(node_count + 1, np.uint32)
    for node in edges.ravel():
        first[np.uint32(node + 1)] += 1
    for k in range(node_count):
        first[k + 1] += first[k]
    return first


@njit(cache=True)
def _place_arcs(
    edges: Ints, weights: Floats, free: Ints, head: Ints, sister: Ints, side: Ints, weight: Floats
) -> None:
    """A counting sort of the edges' ends. `free` is each node's next unused arc."""
    for edge in range(len(edges)):
        one, other = np.uint32(edges[edge, 0]), np.uint32(edges[edge, 1])
        out, back = free[one], free[other]
        free[one] += 1
        free[other] += 1
        head[out], sister[out], side[out] = other, back, 2 * edge
        head[back], sister[back], side[back] = one, out, 2 * edge + 1
        weight[out] = weight[back] = weights[edge]

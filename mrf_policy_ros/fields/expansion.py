"""Graph cuts: alpha-expansion (Boykov, Veksler and Zabih, 2001), and min-cut as its first move.

A move offers one label to every node at once, and a minimum cut says who takes it. Each label
keeps its flow from one move to its next, so later moves redo only what relabelled nodes disturbed.
"""

import itertools

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.fields.field import Adjacency, PairwiseField
from mrf_policy_ros.fields.maxflow import Network, source_side
from mrf_policy_ros.fields.modes import iterated_modes
from mrf_policy_ros.fields.rewrite import breadth_first, softened

KEPT_FLOW_BYTES = 2**31
"""Labels whose flows do not fit in this much memory start each move afresh."""

_ROUNDING = 1e-13


def expansion_labels(field: PairwiseField, start: ArrayLike | None = None) -> Ints:
    """(n,) labels that no expansion move improves, reached from `start`.

    They are optimal for two labels with submodular edges, and within twice the optimum for a
    Potts field. On an edge that is no metric, a move minimises an upper bound of the energy.
    """
    local, rank = breadth_first(softened(field))
    labels: Ints = np.zeros(field.node_count, np.int32)
    if field.label_count == 2 and is_metric(local):
        _Moves(local, labels).expand(1)
        return labels.take(rank)
    if start is None:
        # From a fair guess, the first moves carry a sixth of the flow that a blank start needs.
        labels = iterated_modes(local, sweeps=3)
    else:
        labels[rank] = field.checked_labels(start)
    _Moves(local, labels).expand_until_settled()
    return labels.take(rank)


def is_metric(field: PairwiseField) -> bool:
    """Whether every move is submodular, so that a cut finds the best one. Needs finite energies."""
    coupling = field.coupling
    if len(coupling.tables) > 1:
        return _all_submodular(coupling.tables, coupling.weights)
    signs = [sign for sign in (1.0, -1.0) if (sign * coupling.weights > 0).any()]
    return all(_all_submodular(coupling.tables, np.array([sign])) for sign in signs)


class _Moves:
    """Expansion moves on `labels`, in place."""

    def __init__(self, field: PairwiseField, labels: Ints) -> None:
        self._unary, self._arcs = field.unary, field.coupling.adjacency
        self._labels = labels.view(np.uint32)
        self._kept: dict[int, tuple[Network, Ints]] = {}
        self._room = KEPT_FLOW_BYTES // (8 * len(self._arcs.head) + 12 * len(labels) + 1)

    def expand_until_settled(self) -> None:
        count, untried = self._unary.shape[1], self._unary.shape[1]
        for label in itertools.cycle(range(count)):
            untried = count - 1 if self.expand(label) else untried - 1
            if untried == 0:
                return

    def expand(self, label: int) -> bool:
        """Makes the best move towards `label`, and says whether it lowered the energy."""
        takers = source_side(self._network(label))
        if not _lowers_energy(self._unary, self._arcs, self._labels, label, takers):
            return False
        self._labels[takers] = label
        return True

    def _network(self, label: int) -> Network:
        """The move as a flow network, holding as much of its last flow as still fits."""
        arcs, labels = self._arcs, self._labels
        if label in self._kept:
            network, before = self._kept[label]
            _patch(network, self._unary, arcs, labels, label, before)
            return network
        network = Network(*arcs[:3], np.empty(len(arcs.head)), np.empty(len(labels)))
        _build(network, self._unary, arcs, labels, label)
        if len(self._kept) < self._room:
            self._kept[label] = network, labels.copy()
        return network


@njit(cache=True)
def _terms(arcs: Adjacency, arc: int, own: int, other: int, offer: int) -> tuple[float, float]:
    """What an arc's edge gains in cost if its owner alone moves, and the edge's total capacity.

    A capacity below 0 means that the edge is not submodular. Raising the cost of each end's lone
    move by half of the deficit mends that.
    """
    which, weight = arcs.table[arc], arcs.weight[arc]
    alone = weight * (arcs.tables[which, other, offer] - arcs.tables[which, other, own])
    follow = weight * (arcs.tables[which, offer, offer] - arcs.tables[which, offer, own])
    capacity = alone - follow
    return alone - 0.5 * min(capacity, 0.0), max(capacity, 0.0)


@njit(cache=True)
def _build(net: Network, unary: Floats, arcs: Adjacency, labels: Ints, offer: int) -> None:
    """Fills `net` with no flow: each edge's capacity is split evenly between its two arcs."""
    for node in range(len(labels)):
        gain = unary[node, labels[node]] - unary[node, offer]
        for arc in range(arcs.first[node], arcs.first[node + 1]):
            alone, capacity = _terms(arcs, arc, labels[node], labels[arcs.head[arc]], offer)
            net.residual[arc] = 0.5 * capacity
            gain += 0.5 * capacity - alone
        net.excess[node] = gain


@njit(cache=True)
def _patch(
    net: Network, unary: Floats, arcs: Adjacency, labels: Ints, offer: int, before: Ints
) -> None:
    """Brings `net` and `before`, the labels that it was made for, up to date with `labels`."""
    disturbed = np.zeros(len(labels), np.bool_)
    for node in range(len(labels)):
        if labels[node] != before[node]:
            before[node], disturbed[node] = labels[node], True
            for arc in range(arcs.first[node], arcs.first[node + 1]):
                other, back = arcs.head[arc], arcs.sister[arc]
                _, capacity = _terms(arcs, arc, labels[node], labels[other], offer)
                spare = 0.5 * (capacity + net.residual[arc] - net.residual[back])
                net.residual[arc] = min(max(spare, 0.0), capacity)
                net.residual[back] = capacity - net.residual[arc]
                disturbed[other] = True
    for node in range(len(labels)):
        if disturbed[node]:
            gain = unary[node, labels[node]] - unary[node, offer]
            size = abs(gain)
            for arc in range(arcs.first[node], arcs.first[node + 1]):
                alone, _ = _terms(arcs, arc, labels[node], labels[arcs.head[arc]], offer)
                gain += net.residual[arc] - alone
                size += abs(net.residual[arc] - alone)
            net.excess[node] = gain if abs(gain) > _ROUNDING * size else 0.0


@njit(cache=True)
def _lowers_energy(unary: Floats, arcs: Adjacency, labels: Ints, offer: int, takers: Bools) -> bool:
    """Whether the true energy falls by more than rounding, which guarantees that moves end."""
    change = size = 0.0
    for node in range(len(labels)):
        if takers[node]:
            term = unary[node, offer] - unary[node, labels[node]]
            change, size = change + term, size + abs(term)
            for arc in range(arcs.first[node], arcs.first[node + 1]):
                other, which = arcs.head[arc], arcs.table[arc]
                after = arcs.tables[which, offer if takers[other] else labels[other], offer]
                term = arcs.weight[arc] * (after - arcs.tables[which, labels[other], labels[node]])
                term *= 0.5 if takers[other] else 1.0
                change, size = change + term, size + abs(term)
    return change < -_ROUNDING * size


@njit(cache=True)
def _all_submodular(tables: Floats, weights: Floats) -> bool:
    """The triangle inequality, up to terms of one end alone, for each weighted table."""
    for edge in range(len(tables)):
        table = tables[edge]
        slack = 1e-9 * abs(weights[edge]) * (1.0 + abs(table[0, 0]))
        for offer in range(len(table)):
            for a in range(len(table)):
                for b in range(len(table)):
                    capacity = (table[offer, b] - table[a, b]) + (
                        table[a, offer] - table[offer, offer]
                    )
                    if weights[edge] * capacity < -slack:
                        return False
    return True

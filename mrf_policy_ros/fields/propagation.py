"""Sum-product belief propagation, and the exact gradient of what a fixed number of sweeps gives.

Sweeps run forwards and backwards in turn. Messages are probabilities, so within one edge's
energies a gap of more than 640 counts as 640.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.fields import checks
from mrf_policy_ros.fields.field import Coupling
from mrf_policy_ros.fields.messages import Adjoints, Channels, beliefs, boltzmann, sweep, unsweep

_LARGEST_GAP = 640.0


class Propagation:
    """Sum-product on one coupling, for any number of unary energies.

    A Potts coupling takes time linear in the labels. `dense` gives that up, for the sake of a
    gradient by every entry of every edge's table.
    """

    def __init__(self, coupling: Coupling, dense: bool = False) -> None:
        self.coupling, self.label_count = coupling, coupling.tables.shape[1]
        arcs = coupling.adjacency
        checks.within_limit("the messages", len(arcs.head) * self.label_count)
        self.is_potts = not dense and _is_potts(coupling)
        if self.is_potts:
            leak = np.exp(-np.minimum(arcs.weight, _LARGEST_GAP))
            self.channels = Channels(*arcs[:3], leak, arcs.table, np.empty((0, 0, 0)))
        else:
            self.channels = Channels(*arcs[:3], np.empty(0), *_potentials(coupling))

    def run(self, unary: Floats, sweeps: int) -> "Beliefs":
        """The beliefs after `sweeps` from uniform messages, given `unary` energies (n, L)."""
        prior, messages = boltzmann(unary), self._uniform_messages()
        checks.within_limit("the messages of all sweeps", sweeps * messages.size // 2)
        tape = np.empty((sweeps, len(messages) // 2, self.label_count))
        for turn in range(sweeps):
            sweep(self.channels, prior, messages, turn % 2 == 0, tape[turn])
        return Beliefs(beliefs(self.channels, prior, messages), self, prior, messages, tape)

    def settle(self, unary: Floats, tolerance: float = 1e-6, rounds: int = 100) -> Floats:
        """(n, L) beliefs at a fixed point, or their mean over the later rounds if they swing."""
        prior, messages = boltzmann(unary), self._uniform_messages()
        scratch = np.empty((len(messages) // 2, self.label_count))
        now, total = prior, np.zeros_like(prior)
        for done in range(rounds):
            for forwards in (False, True):
                sweep(self.channels, prior, messages, forwards, scratch)
            before, now = now, beliefs(self.channels, prior, messages)
            if np.abs(now - before).max(initial=0.0) < tolerance:
                return now
            if done >= rounds // 2:
                total += now
        return total / total.sum(axis=1, keepdims=True)

    @cached_property
    def owners(self) -> Ints:
        """(2m,) the node that each arc leaves."""
        return self.channels.head[self.channels.sister]

    @cached_property
    def edge_arcs(self) -> Ints:
        """(2, m) the arcs that leave each edge's first and second end."""
        return np.argsort(self.coupling.adjacency.side).reshape(-1, 2).T

    def _uniform_messages(self) -> Floats:
        return np.ones((len(self.channels.head), self.label_count))


class Gradients(NamedTuple):
    """Derivatives by the unary energies (n, L) and by the edges' weights (m,).

    `costs` (m, L, L) is by each edge's weighted table. It is None for a Potts propagation.
    """

    unary: Floats
    weights: Floats
    costs: Floats | None


@dataclass(frozen=True, eq=False)
class Beliefs:
    """`marginals` (n, L) from `Propagation.run`, with what it takes to differentiate them."""

    marginals: Floats
    _propagation: Propagation
    _prior: Floats
    _messages: Floats
    _tape: Floats

    def pairs(self) -> Floats:
        """(m, L, L) the belief in each pair of labels on each edge."""
        net, arcs = self._propagation.channels, self._propagation.edge_arcs
        cavity = self.marginals[self._propagation.owners[arcs]] / self._messages[arcs]
        cavity /= cavity.sum(axis=2, keepdims=True)
        if self._propagation.is_potts:
            potentials = net.leak[arcs[1], None, None] ** self._propagation.coupling.tables
        else:
            potentials = net.tables[net.table[arcs[1]]]
        joint = cavity[0, :, :, None] * potentials * cavity[1, :, None, :]
        return joint / joint.sum(axis=(1, 2), keepdims=True)

    def gradients(self, d_log_marginals: Floats, d_log_pairs: Floats | None = None) -> Gradients:
        """Backpropagates the derivatives of a loss by log `marginals` and by log `pairs()`."""
        owner, messages = self._propagation, self._messages.copy()
        d_log_marginals = np.asarray(d_log_marginals, np.float64)
        spent = d_log_marginals @ np.ones((owner.label_count, 1))
        d_nodes = d_log_marginals - self.marginals * spent
        side = 1 if owner.is_potts else owner.label_count
        d_potential = np.zeros((len(messages), side, side))
        d_messages: Floats
        if d_log_pairs is None:
            d_messages = d_nodes.take(owner.owners, axis=0)
        else:
            d_messages = self._through_pairs(d_log_pairs, d_nodes, d_potential)
        d = Adjoints(d_nodes, d_messages, d_potential)
        for turn in reversed(range(len(self._tape))):
            unsweep(owner.channels, self._prior, messages, turn % 2 == 0, self._tape[turn], d)
        from_first, from_second = d_potential[owner.edge_arcs]
        d_costs = -(from_first.transpose(0, 2, 1) + from_second)
        if owner.is_potts:
            return Gradients(-d_nodes, d_costs.ravel(), None)
        tables = np.nan_to_num(owner.coupling.tables, posinf=0.0)
        return Gradients(-d_nodes, (d_costs * tables).sum(axis=(1, 2)), d_costs)

    def _through_pairs(self, d_log_pairs: Floats, d_nodes: Floats, d_potential: Floats) -> Floats:
        """Adds the pairs' share to `d_nodes` and `d_potential`. Returns the messages' adjoint."""
        owner, arcs = self._propagation, self._propagation.edge_arcs
        d_joint = d_log_pairs - self.pairs() * d_log_pairs.sum(axis=(1, 2), keepdims=True)
        d_cavity = np.empty_like(self._messages)
        d_cavity[arcs[0]], d_cavity[arcs[1]] = d_joint.sum(axis=2), d_joint.sum(axis=1)
        np.add.at(d_nodes, owner.owners, d_cavity)
        if owner.is_potts:
            d_joint = (d_joint * owner.coupling.tables).sum(axis=(1, 2), keepdims=True)
        d_potential[arcs[1]] = d_joint
        return d_nodes.take(owner.owners, axis=0) - d_cavity


def _is_potts(coupling: Coupling) -> bool:
    differ = 1 - np.eye(coupling.tables.shape[1])
    return np.array_equal(coupling.tables, differ[None]) and bool((coupling.weights >= 0).all())


def _potentials(coupling: Coupling) -> tuple[Ints, Floats]:
    """Each arc's index into the distinct potentials, and those."""
    arcs = coupling.adjacency
    table: Ints
    if len(coupling.tables) == 1:
        weights, kind = np.unique(arcs.weight, return_inverse=True)
        checks.within_limit("a table for each edge", len(weights) * arcs.tables.size)
        table = (2 * kind + arcs.table).astype(np.uint32)
        costs = (weights[:, None, None, None] * arcs.tables).reshape(-1, *arcs.tables.shape[1:])
    else:
        table, costs = arcs.table, np.repeat(coupling.weights, 2)[:, None, None] * arcs.tables
    lowest = np.nan_to_num(costs.min(axis=(1, 2), keepdims=True))
    return table, np.exp(np.maximum(lowest - costs, -_LARGEST_GAP))

"""The compiled half of sum-product: one sweep of messages, and the same sweep in reverse mode.

`messages[arc]` (L,) is what the arc's head tells its owner, as probabilities up to a factor.
Adjoints are derivatives with respect to logarithms.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats, Index, Ints

_RESCALE_BELOW = 1e-20


class Channels(NamedTuple):
    """Arcs as in `Adjacency`, with potentials exp(-energy) scaled to at most 1.

    A Potts field has no `tables`: its potential is 1 where the ends agree, and `leak[arc]` where
    they differ. Otherwise it is `tables[table[arc], head's label, owner's label]`.
    """

    first: Ints
    head: Ints
    sister: Ints
    leak: Floats
    table: Ints
    tables: Floats


class Adjoints(NamedTuple):
    """Derivatives by each node's log prior, and by each arc's log message and log potential.

    `potential` is (arcs, L, L), or (arcs, 1, 1) for the leak of a Potts field.
    """

    prior: Floats
    message: Floats
    potential: Floats


def boltzmann(energies: Floats) -> Floats:
    """Each row of `energies` (n, L) as probabilities, proportional to exp(-energy)."""
    odds = _below_lowest(energies)
    # numpy's exp is vectorised and numba's is not; numpy is slow along a short axis.
    return _normalised(np.exp(odds, out=odds))


@njit(cache=True)
def _below_lowest(energies: Floats) -> Floats:
    gaps = np.empty(energies.shape)
    for row in range(len(energies)):
        lowest = np.inf
        for label in range(energies.shape[1]):
            lowest = min(lowest, energies[row, label])
        for label in range(energies.shape[1]):
            gaps[row, label] = lowest - energies[row, label]
    return gaps


@njit(cache=True, error_model="numpy")
def _normalised(odds: Floats) -> Floats:
    """Scales each row, in place, to a sum of 1."""
    for row in range(len(odds)):
        total = 0.0
        for label in range(odds.shape[1]):
            total += odds[row, label]
        scale = 1.0 / total
        for label in range(odds.shape[1]):
            odds[row, label] *= scale
    return odds


@njit(cache=True, error_model="numpy")
def beliefs(net: Channels, prior: Floats, messages: Floats) -> Floats:
    """(n, L) each node's prior times its messages, normalised."""
    result, product = np.empty_like(prior), np.empty(prior.shape[1])
    for node in range(len(prior)):
        _gather(net, prior, messages, node, product)
        for label in range(len(product)):
            result[node, label] = product[label]
    return _normalised(result)


@njit(cache=True, error_model="numpy")
def sweep(net: Channels, prior: Floats, messages: Floats, forwards: bool, tape: Floats) -> None:
    """Each node in turn writes to the neighbours still to come. `tape` keeps what is replaced."""
    product, cavity = np.empty(prior.shape[1]), np.empty(prior.shape[1])
    written = 0
    for turn in range(len(prior)):
        node = np.uint32(turn if forwards else len(prior) - 1 - turn)
        _gather(net, prior, messages, node, product)
        for arc in range(net.first[node], net.first[node + 1]):
            if (net.head[arc] > node) == forwards:
                _exclude(product, messages, arc, cavity)
                out = net.sister[arc]
                for b in range(len(cavity)):
                    tape[written, b] = messages[out, b]
                    messages[out, b] = _transmit(net, arc, cavity, b)
                written += 1


@njit(cache=True, error_model="numpy")
def unsweep(
    net: Channels, prior: Floats, messages: Floats, forwards: bool, tape: Floats, d: Adjoints
) -> None:
    """Undoes `sweep`, and carries the adjoints from after it to before it."""
    count = prior.shape[1]
    product, cavity, pull = np.empty(count), np.empty(count), np.empty(count)
    d_cavity, d_product = np.empty(count), np.empty(count)
    written = len(tape)
    for turn in range(len(prior) - 1, -1, -1):
        node = np.uint32(turn if forwards else len(prior) - 1 - turn)
        _gather(net, prior, messages, node, product)
        d_product[:] = 0.0
        for back in range(net.first[node + 1] - net.first[node]):
            arc = np.uint32(np.int64(net.first[node + 1]) - 1 - np.int64(back))
            if (net.head[arc] > node) == forwards:
                out = net.sister[arc]
                written -= 1
                for b in range(count):
                    pull[b] = d.message[out, b] / messages[out, b]
                    d.message[out, b], messages[out, b] = 0.0, tape[written, b]
                _exclude(product, messages, arc, cavity)
                # In a helper, this branch makes numba count references at every arc.
                if len(net.tables) == 0:
                    d.potential[arc, 0, 0] += _unleak(net.leak[arc], cavity, pull, d_cavity)
                else:
                    _untransmit(net, arc, cavity, pull, d_cavity, d.potential)
                # The total is 0 but for rounding, which every path through the graph would copy.
                total = 0.0
                for a in range(count):
                    total += d_cavity[a]
                for a in range(count):
                    d_product[a] += d_cavity[a] - total * cavity[a]
                    d.message[arc, a] -= d_cavity[a] - total * cavity[a]
        for a in range(count):
            d.prior[node, a] += d_product[a]
            for heard in range(net.first[node], net.first[node + 1]):
                d.message[heard, a] += d_product[a]


@njit(cache=True, error_model="numpy", forceinline=True)
def _gather(net: Channels, prior: Floats, messages: Floats, node: Index, product: Floats) -> None:
    """The node's prior times all of its messages, rescaled before it can underflow."""
    for label in range(len(product)):
        product[label] = prior[node, label]
    for arc in range(net.first[node], net.first[node + 1]):
        total = 0.0
        for label in range(len(product)):
            product[label] *= messages[arc, label]
            total += product[label]
        if total < _RESCALE_BELOW:
            for label in range(len(product)):
                product[label] /= total


@njit(cache=True, error_model="numpy", forceinline=True)
def _exclude(product: Floats, messages: Floats, arc: Index, cavity: Floats) -> None:
    """What the owner would believe without this arc's message, normalised."""
    total = 0.0
    for label in range(len(product)):
        cavity[label] = product[label] / messages[arc, label]
        total += cavity[label]
    scale = 1.0 / total
    for label in range(len(product)):
        cavity[label] *= scale


@njit(cache=True, error_model="numpy", forceinline=True)
def _transmit(net: Channels, arc: Index, cavity: Floats, b: int) -> float:
    """The owner's message for the head's label b."""
    if len(net.tables) == 0:
        return net.leak[arc] + (1.0 - net.leak[arc]) * cavity[b]
    total = 0.0
    for a in range(len(cavity)):
        total += net.tables[net.table[arc], b, a] * cavity[a]
    return total


@njit(cache=True, error_model="numpy", forceinline=True)
def _untransmit(
    net: Channels, arc: Index, cavity: Floats, pull: Floats, d_cavity: Floats, d_potential: Floats
) -> None:
    """The adjoint of `_transmit` by a table. `pull` is the derivative by the message itself."""
    for a in range(len(cavity)):
        d_cavity[a] = 0.0
    for b in range(len(cavity)):
        for a in range(len(cavity)):
            share = pull[b] * net.tables[net.table[arc], b, a] * cavity[a]
            d_cavity[a] += share
            d_potential[arc, b, a] += share


@njit(cache=True, error_model="numpy", forceinline=True)
def _unleak(leak: float, cavity: Floats, pull: Floats, d_cavity: Floats) -> float:
    """The same for a Potts edge. Returns the derivative by the logarithm of its leak."""
    total = d_leak = 0.0
    for b in range(len(cavity)):
        total += pull[b]
        d_leak += pull[b] * (1.0 - cavity[b])
    for a in range(len(cavity)):
        d_cavity[a] = cavity[a] * (leak * total + (1.0 - leak) * pull[a])
    return leak * d_leak

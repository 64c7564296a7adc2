"""Markov chains whose stationary distribution is a field's, and annealing along one of them."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats, Index, Ints
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.fields import checks
from mrf_policy_ros.fields.field import Adjacency, PairwiseField
from mrf_policy_ros.fields.rewrite import softened

_METHODS = ("gibbs", "metropolis")
_DRAWS_AT_ONCE = 2**18
_NEGLIGIBLE = 36.0


def sample_labels(
    field: PairwiseField,
    count: int,
    rng: np.random.Generator,
    *,
    method: str = "gibbs",
    burn_in: int = 100,
    thinning: int = 5,
    start: ArrayLike | None = None,
) -> Ints:
    """(count, n) labellings from one chain that changes one node at a time.

    Args:
        method: `gibbs` draws each node given its neighbours. `metropolis` proposes a label
            uniformly and accepts it by the Metropolis-Hastings rule, which is cheaper for many.
        burn_in: sweeps before the first sample.
        thinning: sweeps from one sample to the next.
        start: (n,) where the chain starts. By default, at each node's own cheapest label.
    """
    if method not in _METHODS:
        raise unknown_name("sampling method", method, _METHODS)
    checks.within_limit("the samples", checks.whole("count", count, 0) * field.node_count)
    settling, between = checks.whole("burn_in", burn_in, 0), checks.whole("thinning", thinning, 1)
    soft, labels = softened(field, margin=_NEGLIGIBLE), field.checked_labels(start)
    run_chain(soft, labels, np.ones(settling), rng, method)
    samples = np.empty((count, field.node_count), np.int32)
    for sample in samples:
        run_chain(soft, labels, np.ones(between), rng, method)
        sample[:] = labels
    if count and soft is not field and np.isinf(field.energy(samples[0])):
        raise InputError(f"{burn_in} sweeps found no labelling that is allowed: give one as start")
    return samples


def run_chain(
    field: PairwiseField,
    labels: Ints,
    temperatures: Floats,
    rng: np.random.Generator,
    method: str = "gibbs",
) -> None:
    """Advances `labels` in place, by a sweep at each temperature. Energies must be finite."""
    kernel = _gibbs if method == "gibbs" else _metropolis
    step = max(1, _DRAWS_AT_ONCE // max(field.node_count, 1))
    for begin in range(0, len(temperatures), step):
        part = temperatures[begin : begin + step]
        draws = rng.random((len(part), field.node_count))
        kernel(field.unary, field.coupling.adjacency, labels.view(np.uint32), part, draws)


@njit(cache=True, error_model="numpy")
def _gibbs(
    unary: Floats, arcs: Adjacency, labels: Ints, temperatures: Floats, draws: Floats
) -> None:
    """Redraws each node from its conditional, by inverting the distribution at a uniform draw."""
    costs = np.empty(unary.shape[1])
    for turn in range(len(draws)):
        coldness = 1.0 / temperatures[turn]
        for node in range(len(labels)):
            lowest, total = np.inf, 0.0
            for label in range(len(costs)):
                costs[label] = _local_energy(unary, arcs, labels, node, label)
                lowest = min(lowest, costs[label])
            for label in range(len(costs)):
                gap = coldness * (costs[label] - lowest)
                total += 1.0 if gap == 0 else np.exp(-gap) if gap < _NEGLIGIBLE else 0.0
                costs[label] = total
            chosen = 0
            for label in range(len(costs) - 1):
                chosen += costs[label] <= draws[turn, node] * total
            labels[node] = chosen


@njit(cache=True, error_model="numpy")
def _metropolis(
    unary: Floats, arcs: Adjacency, labels: Ints, temperatures: Floats, draws: Floats
) -> None:
    """One draw serves twice: scaled by L, its whole part proposes and its fraction accepts."""
    for turn in range(len(draws)):
        for node in range(len(labels)):
            scaled = draws[turn, node] * unary.shape[1]
            proposal = min(int(scaled), unary.shape[1] - 1)
            rise = _local_energy(unary, arcs, labels, node, proposal)
            rise -= _local_energy(unary, arcs, labels, node, np.int64(labels[node]))
            if scaled - proposal < np.exp(-rise / temperatures[turn]):
                labels[node] = proposal


@njit(cache=True, inline="always")
def _local_energy(unary: Floats, arcs: Adjacency, labels: Ints, node: int, label: Index) -> float:
    """The energy of every term that holds `node`, if it took `label`."""
    energy = unary[node, label]
    for arc in range(arcs.first[node], arcs.first[node + 1]):
        energy += arcs.weight[arc] * arcs.tables[arcs.table[arc], labels[arcs.head[arc]], label]
    return energy

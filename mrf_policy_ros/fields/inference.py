"""The questions that users ask of a field. Each picks a method that suits it."""

import contextlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import rewrite
from mrf_policy_ros.fields.annealing import annealed_labels
from mrf_policy_ros.fields.elimination import EXACT_BUDGET, Elimination, Factor, TooWideError
from mrf_policy_ros.fields.expansion import expansion_labels, is_metric
from mrf_policy_ros.fields.field import PairwiseField
from mrf_policy_ros.fields.ordering import Budget
from mrf_policy_ros.fields.propagation import Propagation
from mrf_policy_ros.fields.trees import forest_labels, is_forest

# What elimination may spend where an approximation stands ready. Expansion on a metric is so good
# and so fast that it yields only to a small elimination.
_FOR_A_METRIC = Budget(table=2**16, work=2**20)
_FOR_MAP = Budget(table=2**24, work=2**26)
_FOR_MARGINALS = Budget(table=2**24, work=2**28)
_NODES_FOR_A_METRIC = 200
_NODES_TO_TRY = 5000
_NODES_TO_PROBE = 2500


def map_labels(field: PairwiseField, start: ArrayLike | None = None) -> Ints:
    """(n,) the labels of lowest energy, or of low energy where the problem is too hard.

    The answer is exact for two labels with submodular edges, for forests and for small or thin
    fields. Otherwise it comes from alpha-expansion, after annealing if the edges are no metric.
    It is the same on every call, and never worse than `start`.
    """
    start = None if start is None else field.checked_labels(start)
    soft = rewrite.softened(field)
    if not len(field.edges):
        labels = field.checked_labels(None)
    elif is_forest(field):
        labels = forest_labels(field)
    elif not is_metric(soft):
        labels = _frustrated_labels(field, start)
    elif field.label_count == 2:
        labels = expansion_labels(soft)
    else:
        labels = _metric_labels(soft, start)
    if soft is not field and np.isinf(field.energy(labels)):
        raise InputError("found no labelling that is allowed: each one tried has infinite energy")
    return labels


def marginals(field: PairwiseField) -> Floats:
    """(n, L) the probability of each label at each node.

    They are exact on trees and on components that take a few seconds to eliminate. Elsewhere
    they are the beliefs of loopy sum-product, which strong edges make overconfident.
    """
    field = rewrite.without_duplicates(field)
    result, rest = np.empty_like(field.unary), np.ones(field.node_count, bool)
    for members, elimination in _thin_components(field, _FOR_MARGINALS):
        result[members], rest[members] = elimination.marginals(), False
    if rest.any():
        part = rewrite.restricted(field, rest)
        if np.isinf(part.coupling.tables).any() and is_forest(part):
            map_labels(part)  # Refuses a field that forbids everything, as elimination does.
        local, rank = rewrite.breadth_first(part)
        result[rest] = Propagation(local.coupling).settle(local.unary)[rank]
    return result


def log_partition(field: PairwiseField) -> float:
    """log Z, the log of the sum of exp(-energy) over all labellings. Exact, or an InputError."""
    if field.node_count > _NODES_TO_PROBE and not is_forest(field):
        # A part that is too wide settles the matter, long before the whole could be ordered.
        local, _ = rewrite.breadth_first(field)
        part = rewrite.restricted(local, np.arange(field.node_count) < _NODES_TO_PROBE)
        _elimination(part, EXACT_BUDGET)
    return -float(_elimination(field, EXACT_BUDGET).remainder())


def factors_of(field: PairwiseField) -> list[Factor]:
    """A factor for each node and for each edge."""
    nodes = [Factor((node,), energies) for node, energies in enumerate(field.unary)]
    return nodes + list(map(Factor, map(tuple, field.edges.tolist()), field.coupling.dense()))


def _elimination(field: PairwiseField, budget: Budget) -> Elimination:
    return Elimination([field.label_count] * field.node_count, factors_of(field), budget)


def _metric_labels(field: PairwiseField, start: Ints | None) -> Ints:
    if field.node_count <= _NODES_FOR_A_METRIC:
        with contextlib.suppress(TooWideError):
            return _elimination(field, _FOR_A_METRIC).minimiser().astype(np.int32)
    return expansion_labels(field, start)


def _frustrated_labels(field: PairwiseField, start: Ints | None) -> Ints:
    labels, rest = np.empty(field.node_count, np.int32), np.ones(field.node_count, bool)
    for members, elimination in _thin_components(field, _FOR_MAP):
        labels[members], rest[members] = elimination.minimiser(), False
    if rest.any():
        part, given = rewrite.restricted(field, rest), None if start is None else start[rest]
        if is_forest(part):
            labels[rest] = forest_labels(part)
        else:
            labels[rest] = annealed_labels(part, np.random.default_rng(0), given)
    return labels


def _thin_components(field: PairwiseField, budget: Budget) -> Iterator[tuple[Bools, Elimination]]:
    """The members and elimination of each component that has cycles and fits `budget`."""
    component = rewrite.component_of(field.node_count, field.edges)
    nodes = np.bincount(component)
    edges = np.bincount(component[field.edges[:, 0]], minlength=len(nodes))
    smallest_first = np.flatnonzero(edges >= nodes)[np.argsort(nodes[edges >= nodes])]
    for which in smallest_first[np.cumsum(nodes[smallest_first]) <= _NODES_TO_TRY]:
        members = component == which
        try:
            elimination = _elimination(rewrite.restricted(field, members), budget)
        except TooWideError:
            continue
        yield members, elimination

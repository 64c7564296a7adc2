"""MAP labels for frustrated fields, on which graph cuts alone stop far from the optimum."""

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Ints
from mrf_policy_ros.fields.expansion import expansion_labels
from mrf_policy_ros.fields.field import PairwiseField
from mrf_policy_ros.fields.rewrite import component_of, softened
from mrf_policy_ros.fields.sampling import run_chain

_RESTARTS = 60
_PATIENCE = 20
_SWEEPS = 300
_WORK = 1e9
"""The table look-ups to spend: a few seconds. Larger fields get fewer and shorter runs."""


def annealed_labels(
    field: PairwiseField, rng: np.random.Generator, start: ArrayLike | None = None
) -> Ints:
    """(n,) the best parts of many runs of simulated annealing, each finished by expansion moves.

    The result is never worse than expansion from `start`.
    """
    scale, soft = _typical_coupling(field), softened(field)
    affordable = _WORK / (field.unary.size + 2 * len(field.edges) * field.label_count + 1)
    sweeps = int(np.clip(affordable, 10, _SWEEPS))
    temperatures = scale * np.geomspace(1.0, 0.03, sweeps)
    best, stale = expansion_labels(soft, start), 0
    for _ in range(int(np.clip(affordable / sweeps, 1, _RESTARTS))):
        labels = rng.integers(field.label_count, size=field.node_count, dtype=np.int32)
        run_chain(soft, labels, temperatures, rng)
        fused = _fuse(soft, best, expansion_labels(soft, labels))
        stale = stale + 1 if np.array_equal(fused, best) else 0
        best = fused
        if stale == _PATIENCE:
            break
    return best


def _typical_coupling(field: PairwiseField) -> float:
    """The root-mean-square pull of a node's edges: about the temperature at which labels freeze."""
    finite = np.isfinite(field.coupling.tables)
    tables = np.where(finite, field.coupling.tables, 0.0)
    tables -= tables.mean(axis=1, keepdims=True)
    tables -= tables.mean(axis=2, keepdims=True)
    pulls = (field.coupling.weights * np.abs(tables).max(axis=(1, 2))) ** 2
    if not pulls.any():
        return float(np.std(field.unary[np.isfinite(field.unary)])) or 1.0
    # The few huge costs that stand in for constraints must not set the scale.
    pulls = np.minimum(pulls, 100 * np.median(pulls[pulls > 0]))
    return float(np.sqrt(2 * pulls.sum() / len(np.unique(field.edges))))


def _fuse(field: PairwiseField, kept: Ints, offered: Ints) -> Ints:
    """Takes `offered` on each connected patch of differences where it lowers the energy."""
    differs, nodes = kept != offered, np.arange(field.node_count)
    one, other = field.edges.T
    patch = component_of(field.node_count, field.edges[differs[one] & differs[other]])
    change = np.bincount(patch, field.unary[nodes, offered] - field.unary[nodes, kept])
    on_edges = field.coupling.costs(offered) - field.coupling.costs(kept)
    change += np.bincount(patch[np.where(differs[one], one, other)], on_edges, len(change))
    return np.where(change[patch] < 0, offered, kept)

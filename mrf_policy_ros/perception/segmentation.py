"""Tells apart objects that touch or are stacked, by a cut through concave creases and gaps.

Smooth regions that could stand by themselves are the seeds. A Potts field gives every other point,
such as a handle's, to the seed that it is best joined to. Where in doubt, things stay together:
no score depends on the cut, only which object a grasp is said to take.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.fields import PairwiseField, expansion_labels
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.surface import Surface

# Chosen on simulated tables and real captures, to leave nine single objects in ten whole.
_LINK = 0.0105  # m: about twice the points' spacing
_CREASE = -28.0  # 1/m of curvature: tighter than the inside of a mug
_FEWEST_POINTS, _MANY_POINTS = 50, 200  # of a seed; of one whose foot is hidden
_SLENDER = 0.012  # m, the standard deviation across a handle or a shaft
_RESTING = 0.022  # m between a seed's lowest point and what it stands on
_ENCLOSED = 0.4  # the share of a seed's footprint within another's, as a pan's floor is
_PULL = 5.0  # per m from a seed, against an edge's weight of 1
_DIRECTIONS = np.linspace(0, 2 * np.pi, 12, endpoint=False)


def object_labels(surface: Surface, edge_weight: float = 1.0) -> Ints:
    """(n,) each point's object, counted from 0. Without a table, everything is one object."""
    points, edges, table = surface.points, surface.edges, surface.table
    if table is None or len(points) < 2 * _FEWEST_POINTS:
        return np.zeros(len(points), int)
    steps = points[edges[:, 1]] - points[edges[:, 0]]
    inward = surface.own_frames[:, :, 2]
    squares = np.einsum("ij,ij->i", steps, steps)
    curvatures = np.einsum("ij,ij->i", inward[edges[:, 0]] - inward[edges[:, 1]], steps) / squares
    linked = squares < _LINK**2
    on_crease = np.zeros(len(points), bool)
    on_crease[edges[linked & (curvatures < _CREASE)]] = True
    pieces = _components(edges[linked], len(points))
    regions = _components(edges[linked & ~on_crease[edges].any(axis=1)], len(points))
    seeds = _seeds(_over_table(points, table), pieces, regions)
    if len(seeds) < 2:
        return np.zeros(len(points), int)
    weights = np.where(linked, np.clip(1 - curvatures / (2 * _CREASE), 0.1, 1), 0.05)
    return _grown(seeds, points, edges, edge_weight * weights)


def _components(edges: Ints, count: int) -> Ints:
    graph = sparse.csr_matrix((np.ones(len(edges), bool), edges.T), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _over_table(points: Floats, table: Plane) -> Floats:
    """(n, 3) two coordinates along the table, and the height."""
    return np.column_stack(
        [points @ np.linalg.svd(table.normal[None])[2][1:].T, table.height(points)]
    )


def _large(labels: Ints) -> list[Ints]:
    """The points of each label that has enough of them, the largest first."""
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")[: np.sum(sizes >= _FEWEST_POINTS)]
    return [np.flatnonzero(labels == label) for label in order]


def _seeds(points: Floats, pieces: Ints, regions: Ints) -> list[Ints]:
    """Bulky regions that rest on something; and whole pieces that have none, but stand alone."""
    bulky = [each for each in _large(regions) if _width(points[each]) > _SLENDER]
    found = [
        each
        for each in bulky
        if points[each, 2].min() < _RESTING
        or any(_rests_on(points[each], points[other]) for other in bulky)
    ]
    seeded = {pieces[each[0]] for each in found}
    found += [
        each
        for each in _large(pieces)
        if pieces[each[0]] not in seeded
        and (points[each, 2].min() < _RESTING / 2 or len(each) > _MANY_POINTS)
    ]
    seeds: list[Ints] = []
    for each in sorted(found, key=len, reverse=True):
        hosts = [k for k, seed in enumerate(seeds) if _are_one(points[each], points[seed])]
        if hosts:
            seeds[hosts[0]] = np.concatenate([seeds[hosts[0]], each])
        else:
            seeds.append(each)
    return seeds


def _width(points: Floats) -> float:
    centred = points - points.mean(axis=0)
    return float(np.sqrt(abs(np.linalg.eigvalsh(centred.T @ centred)[1]) / len(points)))


def _within_footprint(points: Floats, other: Floats) -> Bools:
    directions = np.array([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)])
    return np.all(points[:, :2] @ directions <= (other[:, :2] @ directions).max(axis=0), axis=1)


def _rests_on(upper: Floats, lower: Floats) -> bool:
    """The creases that part the two also hide where they meet, so they need only be near."""
    gap = upper[:, 2].min() - lower[:, 2].max()
    if not (-_RESTING / 2 < gap < _RESTING and lower[:, 2].max() > _RESTING):
        return False
    return bool(
        max(_within_footprint(upper, lower).mean(), _within_footprint(lower, upper).mean()) > 0.1
    )


def _are_one(one: Floats, other: Floats) -> bool:
    enclosed = max(_within_footprint(one, other).mean(), _within_footprint(other, one).mean())
    return bool(enclosed > _ENCLOSED) and not (_rests_on(one, other) or _rests_on(other, one))


def _grown(seeds: list[Ints], points: Floats, edges: Ints, weights: Floats) -> Ints:
    """Labels the points of no seed. An edge to a seed's point becomes part of the unary energy."""
    labels = np.full(len(points), -1)
    for label, seed in enumerate(seeds):
        labels[seed] = label
    free = labels < 0
    if not free.any():
        return labels
    node = np.cumsum(free) - 1
    gaps = [cKDTree(points[seed[::2]]).query(points[free], eps=0.2)[0] for seed in seeds]
    unary = _PULL * np.column_stack(gaps)
    for near, far in (edges.T, edges.T[::-1]):
        held = free[near] & ~free[far]
        np.subtract.at(unary, (node[near[held]], labels[far[held]]), weights[held])
    inner = free[edges].all(axis=1)
    labels[free] = expansion_labels(PairwiseField.potts(unary, node[edges[inner]], weights[inner]))
    return labels

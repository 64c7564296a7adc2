"""Finds a demonstrated part on another object, as the most probable labels of a Markov field.

A node is a keypoint of the demonstrated object, and its labels are points of the new one. The
unary energy compares the shapes around the two. An edge asks that two keypoints keep their offset,
after a turn about the vertical. This is correlated correspondence (Anguelov et al., NIPS 2004).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.fields import PairwiseField, iterated_modes, knn_edges, map_labels
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import yawed

# Chosen on simulated mugs, trees, bowls, pans, stoves, bottles and boxes.
_KEYPOINTS, _LABELS, _MOST_CANDIDATES = 40, 32, 1500
_YAWS, _YAWS_SOLVED = np.linspace(0, 2 * np.pi, 24, endpoint=False), 8
_RINGS = [(0.015, z) for z in (-0.015, 0, 0.015)] + [(0.035, z) for z in (-0.03, 0, 0.03)]
_FAR, _SHAPE_NOISE = 0.022, 0.005  # m: where a descriptor's distances are cut off; their spread
_PLACE_NOISE = 0.45  # of a point's place within its object's bounding box
_SLACK, _STRETCH = 0.008, 0.35  # by which an offset may change: in m, and as a share of it
_OUTLIER = 3.0  # the most that an edge costs, and a node
_HOPELESS = 1.5  # of unary energy, beyond which one turn is enough to tell
_FAR_WEIGHT = 0.12  # of a keypoint away from where the parts meet

_STENCIL = np.array(
    [(r * np.cos(a), r * np.sin(a), z) for r, z in _RINGS for a in _YAWS[::2]]
    + [(0, 0, z) for z in (-0.035, -0.015, 0.015, 0.035)]
)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Points of an object that keypoints may be matched to, and the shape around each."""

    points: Floats
    descriptors: Floats

    @classmethod
    def on(cls, points: Floats, field: DistanceField) -> "Candidates":
        cell, kept = 0.006, points
        while len(kept) > _MOST_CANDIDATES:
            cells = np.floor(points / cell).astype(np.int64) @ [1, 1 << 20, 1 << 40]
            cell, kept = 1.15 * cell, points[np.unique(cells, return_index=True)[1]]
        return cls(kept, _descriptors(field, kept[:, None] + _STENCIL))


@dataclass(frozen=True, eq=False)
class Match:
    """Where a part's anchor, (3,), is on another object, and how that is turned about the vertical.

    `energy` is the field's, for each keypoint: 0 for the same shape.
    """

    anchor: Floats
    yaw: float
    energy: float


@dataclass(frozen=True, eq=False)
class Part:
    """A demonstrated object's `points`, (n, 3), and how much each matters, (n,) from 0 to 1.

    `anchor`, (3,), is where it meets the other object. That may be in the air, within a handle.
    """

    points: Floats
    relevance: Floats
    anchor: Floats

    def matches(self, found: Candidates, edge_weight: float = 1.0) -> list[Match]:
        """For the likeliest turns, the best first. An `edge_weight` of 0 turns edges off."""
        unaries = [self._unary(found, turn) for turn in range(len(_YAWS))]
        bounds = np.array([self._weights @ _robust(unary.min(axis=1)) for unary in unaries])
        matches: list[Match] = []
        for _ in range(_YAWS_SOLVED):
            turn = int(np.argmin(bounds))
            if matches and bounds[turn] > min(_HOPELESS, *(2 * each.energy for each in matches)):
                break  # it would be no rival, since edges only add energy
            bounds[np.arange(turn - 1, turn + 2) % len(_YAWS)] = np.inf
            matches.append(self._solved(found.points, unaries[turn], _YAWS[turn], edge_weight))
        return sorted(matches, key=lambda match: match.energy)

    @cached_property
    def _chosen(self) -> Ints:
        """The keypoints, by farthest-point sampling that is denser where the points matter."""
        density = 0.2 + self.relevance
        chosen, gaps = [int(np.argmax(self.relevance))], np.full(len(self.points), np.inf)
        while len(chosen) < min(_KEYPOINTS, len(self.points)):
            gaps = np.minimum(gaps, np.linalg.norm(self.points - self.points[chosen[-1]], axis=1))
            chosen.append(int(np.argmax(gaps * density)))
        return np.array(chosen)

    @cached_property
    def _keypoints(self) -> Floats:
        return self.points[self._chosen]

    @cached_property
    def _weights(self) -> Floats:
        weights = _FAR_WEIGHT + self.relevance[self._chosen]
        return weights / weights.sum()

    @cached_property
    def _turned_descriptors(self) -> Floats:
        """(yaws, keypoints, d) as they would be if the object were turned."""
        stencils = _STENCIL @ yawed(_YAWS)
        sites = self._keypoints[None, :, None] + stencils[:, None]
        return _descriptors(DistanceField(self.points), sites)

    @cached_property
    def _edges(self) -> tuple[Ints, int]:
        """A spanning tree's edges and then those to further neighbours; and the tree's number."""
        lengths = cdist(self._keypoints, self._keypoints)
        tree = np.sort(np.column_stack(minimum_spanning_tree(lengths).nonzero()), axis=1)
        near = {tuple(sorted(edge)) for edge in knn_edges(self._keypoints, 5).tolist()}
        rest = sorted(near - set(map(tuple, tree.tolist())))
        return np.vstack([tree, np.array(rest, int).reshape(-1, 2)]), len(tree)

    def _unary(self, found: Candidates, turn: int) -> Floats:
        """(keypoints, candidates)"""
        shape = _squared_distances(self._turned_descriptors[turn], found.descriptors)
        back = yawed(_YAWS[turn])
        places = _in_box(self._keypoints, self.points), _in_box(*[found.points @ back] * 2)
        return shape + _squared_distances(*places) / _PLACE_NOISE**2

    def _solved(self, points: Floats, unary: Floats, yaw: float, edge_weight: float) -> Match:
        """Exactly on the spanning tree, and from there by conditional modes on the whole graph."""
        count = min(_LABELS, len(points))
        kept = np.argpartition(unary, count - 1, axis=1)[:, :count]
        costs = np.take_along_axis(unary, kept, axis=1)
        costs = self._weights[:, None] * _robust(costs)
        labels, nodes = costs.argmin(axis=1), np.arange(len(kept))
        energy = float(costs.min(axis=1).sum())
        if edge_weight:
            edges, in_tree = self._edges
            tables = edge_weight * self._pairwise(points[kept], yaw)
            tree = PairwiseField(costs, edges[:in_tree], tables[:in_tree] * len(edges) / in_tree)
            field = PairwiseField(costs, edges, tables)
            labels = iterated_modes(field, map_labels(tree))
            energy = float(field.energy(labels))
        return Match(*self._carried_over(points[kept[nodes, labels]], yaw), energy)

    def _pairwise(self, places: Floats, yaw: float) -> Floats:
        """(edges, labels, labels) for each keypoint's `places`, (keypoints, labels, 3)."""
        one, other = self._edges[0].T
        shifts = (places - (self._keypoints @ yawed(yaw).T)[:, None]).astype(np.float32)
        lengths = np.linalg.norm(self._keypoints[one] - self._keypoints[other], axis=1)
        strains = _squared_distances(shifts[one], shifts[other])
        strains /= ((_SLACK + _STRETCH * lengths) ** 2)[:, None, None]
        weights = self._weights[one] + self._weights[other]
        return (weights / weights.sum())[:, None, None] * np.minimum(strains, _OUTLIER)

    def _carried_over(self, places: Floats, yaw: float) -> tuple[Floats, float]:
        """The anchor and the turn, by a robust affine fit to the keypoints' `places`."""
        offsets = (self._keypoints - self.anchor) @ yawed(yaw).T
        design = np.column_stack([offsets, np.ones(len(offsets))])
        weights = prior = self._weights**2 / (self._weights**2).sum()
        stiffness = np.diag([_SLACK**2] * 3 + [0])
        for _ in range(4):
            weighted = design.T * weights
            fit = np.linalg.solve(weighted @ design + stiffness, weighted @ (places - offsets))
            errors = np.linalg.norm(design @ fit + offsets - places, axis=1)
            weights = prior / (1 + (errors / _SLACK) ** 2)
            weights /= weights.sum()
        (x, y, _), (u, v, _) = (each.T - (weights @ each)[:, None] for each in (offsets, places))
        return fit[3], yaw + float(np.arctan2(weights @ (x * v - y * u), weights @ (x * u + y * v)))


def _descriptors(field: DistanceField, sites: Floats) -> Floats:
    """Scaled so that a squared distance between two is an energy."""
    return np.minimum(field.at(sites), _FAR) / (_SHAPE_NOISE * np.sqrt(len(_STENCIL)))


def _robust(energies: Floats) -> Floats:
    return _OUTLIER * np.tanh(energies / _OUTLIER)


def _in_box(points: Floats, whole: Floats) -> Floats:
    return (points - whole.min(axis=0)) / (np.ptp(whole, axis=0) + _SLACK)


def _squared_distances(one: Floats, other: Floats) -> Floats:
    """(..., n, m) between the rows of (..., n, d) and (..., m, d)."""
    squares = (one**2).sum(axis=-1)[..., None] + (other**2).sum(axis=-1)[..., None, :]
    return squares - 2 * one @ np.swapaxes(other, -1, -2)

"""Similarity graphs as (m, 2) edges, each pair once and in order, and kernels that weigh them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks


def knn_edges(points: ArrayLike, neighbours: int) -> Ints:
    """Joins each of `points` (n, d) to its nearest `neighbours`, or to all others if fewer."""
    tree = _search_tree(points)
    count = min(checks.whole("neighbours", neighbours, 0) + 1, tree.n)
    if count < 2:
        return np.empty((0, 2), np.int32)
    checks.within_limit("the edges", 2 * tree.n * count)
    nearest, own = tree.query(tree.data, count)[1], np.arange(tree.n)[:, None]
    # Among coincident points, a point need not come first in its own list, nor be in it at all.
    others = nearest != own
    others[others.all(axis=1), -1] = False
    return distinct(np.stack([np.repeat(own, count - 1), nearest[others]], axis=1))[0]


def radius_edges(points: ArrayLike, radius: float) -> Ints:
    """Joins every two of `points` (n, d) that lie within `radius` of each other."""
    tree, radius = _search_tree(points), checks.number("radius", radius, 0)
    if tree.n**2 > checks.MAX_ENTRIES:
        sample = tree.data[:: tree.n // 256]
        degree = tree.query_ball_point(sample, radius, return_length=True).mean()
        checks.within_limit(f"the edges within radius {radius:g}", int(tree.n * degree))
    return distinct(tree.query_pairs(radius, output_type="ndarray"))[0]


def grid_edges(shape: Sequence[int], periodic: Sequence[int] = ()) -> Ints:
    """Joins the neighbouring cells of a grid, numbered in C order.

    `periodic` says which axes wrap round: by their numbers, or by True or False for each.
    """
    lengths = [checks.whole("a grid's length", length, 1) for length in shape]
    if np.asarray(periodic).dtype == bool:
        periodic = np.flatnonzero(checks.shaped("periodic", periodic, (len(lengths),))).tolist()
    wrapped = checks.indices("periodic", periodic, ("axes",), len(lengths))
    count = int(np.prod(lengths, dtype=object))
    checks.within_limit("the edges", 2 * len(lengths) * count)
    cells = np.arange(count, dtype=np.int32).reshape(lengths)
    pairs = [np.empty((0, 2), np.int32)]
    for axis in range(len(lengths)):
        pair = np.stack([cells, np.roll(cells, -1, axis)], axis=-1)
        pairs.append((pair if axis in wrapped else np.delete(pair, -1, axis)).reshape(-1, 2))
    return distinct(np.concatenate(pairs))[0]


def matrix_edges(similarity: Any) -> tuple[Ints, Floats]:
    """The edges and (m,) weights of a dense or sparse (n, n) matrix, without its diagonal.

    The matrix may be symmetric or give each pair on one side only.
    """
    from scipy import sparse

    if not sparse.issparse(similarity):
        similarity = checks.finite("similarity", similarity, ("n", "n"))
    matrix = sparse.coo_matrix(similarity, dtype=np.float64, copy=True)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"similarity has shape {matrix.shape}, but must be square")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    values = checks.finite("the stored entries of similarity", matrix.data, ("entries",))
    pairs = np.stack([matrix.row, matrix.col], axis=1)
    edges, weights = distinct(pairs, values)
    lowest = -distinct(pairs, -values)[1]
    for edge in np.flatnonzero(~np.isclose(weights, lowest)):
        raise InputError(
            f"similarity is not symmetric: it holds both {lowest[edge]:g} and {weights[edge]:g} "
            f"for nodes {edges[edge, 0]} and {edges[edge, 1]}"
        )
    return edges, weights


def gaussian_weights(points: ArrayLike, edges: ArrayLike, length: float | None = None) -> Floats:
    """(m,) exp(-d^2 / (2 length^2)) for edges of length d. `length` defaults to their median."""
    points = checks.finite("points", points, ("points", "dimensions"))
    edges = checks.indices("edges", edges, ("edges", 2), len(points))
    distances = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
    if length is None:
        length = float(np.median(distances[distances > 0])) if distances.any() else 1.0
    length = checks.number("length", length, 1e-100)
    return np.exp(-0.5 * (distances / length) ** 2)


def distinct(edges: Ints, weights: Floats | None = None) -> tuple[Ints, Floats]:
    """Each pair of different nodes once, in order, with the largest of its weights."""
    kept = edges[:, 0] != edges[:, 1]
    one, other = edges[kept].astype(np.int64).T
    keys = np.minimum(one, other) << 32 | np.maximum(one, other)
    if weights is None:
        keys, weights = np.sort(keys), np.ones(len(keys))
    else:
        order = np.lexsort((-weights[kept], keys))
        keys, weights = keys[order], weights[kept][order]
    new = np.diff(keys, prepend=-1) != 0
    return np.stack(np.divmod(keys[new], 2**32), axis=1).astype(np.int32), weights[new]


def _search_tree(points: ArrayLike) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(checks.finite("points", points, ("points", "dimensions")))

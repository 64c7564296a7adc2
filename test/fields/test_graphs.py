import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from scipy.spatial.distance import cdist

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import (
    gaussian_weights,
    grid_edges,
    knn_edges,
    matrix_edges,
    radius_edges,
)
from support.small_fields import seeds


def pairs(adjacent):
    return np.argwhere(np.triu(adjacent | adjacent.T, 1))


@given(seeds)
def test_neighbours_match_a_direct_search(seed):
    points = np.random.default_rng(seed).random((20, 3))
    distances = cdist(points, points)
    ranks = distances.argsort(axis=1).argsort(axis=1)
    np.testing.assert_array_equal(knn_edges(points, 3), pairs(ranks <= 3))
    np.testing.assert_array_equal(radius_edges(points, 0.4), pairs(distances <= 0.4))


def test_few_or_coincident_points_make_no_loops():
    assert knn_edges(np.zeros((1, 2)), 6).shape == (0, 2)
    assert len(knn_edges(np.eye(3), 6)) == 3
    edges = knn_edges(np.zeros((9, 2)), 2)
    assert (edges[:, 0] < edges[:, 1]).all()
    assert np.bincount(edges.ravel(), minlength=9).min() >= 2


def test_a_grid_wraps_only_its_periodic_axes():
    flat = [[0, 1], [0, 3], [1, 2], [1, 4], [2, 5], [3, 4], [4, 5]]
    assert grid_edges((2, 3)).tolist() == flat
    assert grid_edges((2, 3), periodic=(0, 1)).tolist() == sorted([*flat, [0, 2], [3, 5]])


def test_a_flag_for_each_axis_says_which_are_periodic():
    assert grid_edges((3, 4), [True, False]).tolist() == grid_edges((3, 4), [0]).tolist()
    assert grid_edges((3, 4), np.zeros(2, bool)).tolist() == grid_edges((3, 4)).tolist()
    with pytest.raises(ValueError, match="periodic has shape"):
        grid_edges((3, 4), [True])


@pytest.mark.parametrize("form", [np.array, np.triu, np.tril, sparse.csr_matrix])
def test_a_matrix_in_any_form(form):
    edges, weights = matrix_edges(form([[1, 0.5, 0], [0.5, 1, 2], [0, 2, 1]]))
    assert (edges.tolist(), weights.tolist()) == ([[0, 1], [1, 2]], [0.5, 2])


def test_a_lopsided_matrix_is_named():
    with pytest.raises(InputError, match="both 1 and 2 for nodes 0 and 1"):
        matrix_edges([[0, 1], [2, 0]])


def test_the_gaussian_kernel_takes_the_median_length():
    weights = gaussian_weights([[0], [1], [3], [7]], grid_edges([4]))
    np.testing.assert_allclose(weights, np.exp([-1 / 8, -1 / 2, -2]))


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(InputError, match="the limit is 268,435,456"):
        grid_edges((10**5, 10**5))
    with pytest.raises(InputError, match="within radius 2"):
        radius_edges(np.random.default_rng(0).random((20_000, 2)), 2)

import itertools

import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from mrf_policy_ros.fields import PairwiseField, expansion, expansion_labels, knn_edges, map_labels
from support.small_fields import enumerated, seeds, small_field


@given(seeds)
def test_a_cut_is_exact_for_two_labels(seed):
    rng = np.random.default_rng(seed)
    unary, edges = rng.normal(size=(10, 2)), rng.integers(10, size=(20, 2))
    pairwise = rng.normal(size=(20, 2, 2))
    deficit = pairwise[:, 0, 0] + pairwise[:, 1, 1] - pairwise[:, 0, 1] - pairwise[:, 1, 0]
    pairwise[:, 0, 1] += np.maximum(deficit, 0) + np.where(rng.random(20) < 0.1, np.inf, 0)
    truth = enumerated(PairwiseField(unary, edges, pairwise), unary, edges, pairwise)
    for start in (None, rng.integers(2, size=10)):
        labels = expansion_labels(truth.field, start)
        assert truth.field.energy(labels) == pytest.approx(truth.energies.min())


@given(seeds)
def test_a_cut_costs_what_an_independent_max_flow_carries(seed):
    rng, count = np.random.default_rng(seed), 400
    edges = knn_edges(rng.random((count, 2)), 5)
    unary, weights = rng.integers(20, size=(count, 2)), rng.integers(1, 2 + seed % 15, len(edges))
    capacity = np.zeros((count + 2, count + 2), np.int32)
    capacity[edges[:, 0], edges[:, 1]] = capacity[edges[:, 1], edges[:, 0]] = weights
    capacity[count, :count], capacity[:count, count + 1] = unary.T
    field = PairwiseField.potts(unary, edges, weights)
    flow = maximum_flow(sparse.csr_matrix(capacity), count, count + 1).flow_value
    assert field.energy(map_labels(field)) == flow


@given(seeds)
def test_no_expansion_move_improves_the_result_on_a_metric(seed):
    field = small_field(seed, ("potts", "linear")[seed % 2], labels=4, nodes=6).field
    labels = expansion_labels(field)
    for offer, takers in itertools.product(range(4), itertools.product((0, 1), repeat=6)):
        assert field.energy(np.where(takers, offer, labels)) >= field.energy(labels) - 1e-9


@given(seeds)
def test_moves_never_raise_the_energy_of_any_field(seed):
    field = small_field(seed).field
    start = np.random.default_rng(seed).integers(field.label_count, size=field.node_count)
    assert field.energy(expansion_labels(field, start)) <= field.energy(start)


@pytest.mark.parametrize("strength", [0.1, 0.4, 2.0])
def test_kept_flows_give_the_labels_that_fresh_ones_do(monkeypatch, strength):
    rng = np.random.default_rng(0)
    edges = knn_edges(rng.random((3000, 2)), 6)
    weights = strength * rng.random(len(edges))
    field = PairwiseField.potts(rng.normal(size=(3000, 6)), edges, weights)
    kept = expansion_labels(field)
    monkeypatch.setattr(expansion, "KEPT_FLOW_BYTES", 0)
    np.testing.assert_array_equal(expansion_labels(field), kept)


def test_which_tables_are_metrics():
    def is_metric(cost, weight=1.0):
        return expansion.is_metric(PairwiseField.weighted(np.zeros((2, 4)), [[0, 1]], weight, cost))

    distance = abs(np.arange(4) - np.arange(4)[:, None])
    assert is_metric(np.minimum(distance, 2))
    assert is_metric(distance == 0, weight=-1.0)
    assert not is_metric(distance, weight=-1.0)
    assert not is_metric(distance > 1)
    assert not is_metric(distance**2)

import json

import numpy as np
import pytest
from hypothesis import given, settings

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import (
    PairwiseField,
    elimination,
    grid_edges,
    knn_edges,
    log_partition,
    map_labels,
    marginals,
)
from support.small_fields import read_uai, seeds, small_field

PUBLIC = ["DBN_11", "Grids_11", "ObjectDetection_74", "Segmentation_11", "Segmentation_12"]


@settings(max_examples=200)
@given(seeds)
def test_every_answer_on_a_small_field_is_exact(seed):
    truth = small_field(seed, scale=(0.5, 3.0, 40.0)[seed % 3])
    assert truth.field.energy(map_labels(truth.field)) == pytest.approx(truth.energies.min())
    assert log_partition(truth.field) == pytest.approx(truth.log_partition)
    np.testing.assert_allclose(marginals(truth.field), truth.marginals, atol=1e-9)


@given(seeds)
def test_forests_are_exact(seed):
    truth = small_field(seed, tree=True)
    assert truth.field.energy(map_labels(truth.field)) == pytest.approx(truth.energies.min())
    np.testing.assert_allclose(marginals(truth.field), truth.marginals, atol=1e-9)


def test_elimination_in_blocks_changes_nothing(monkeypatch):
    monkeypatch.setattr(elimination, "_BLOCK", 4)
    for seed in range(10):
        truth = small_field(seed, "hard", labels=3, nodes=6)
        assert log_partition(truth.field) == pytest.approx(truth.log_partition)


def test_a_field_without_nodes():
    field = PairwiseField.potts(np.zeros((0, 3)), [], [])
    assert map_labels(field).shape == (0,)
    assert marginals(field).shape == (0, 3)
    assert log_partition(field) == 0


@pytest.mark.parametrize("edges", [[[0, 1], [1, 2], [2, 0]], [[0, 1], [1, 2]]])
def test_a_field_that_forbids_everything(edges):
    unary = [[0, np.inf], [0, 0], [np.inf, 0]]
    field = PairwiseField.weighted(unary, edges, 1.0, [[0, np.inf], [np.inf, 0]])
    assert log_partition(field) == -np.inf
    for question in (map_labels, marginals):
        with pytest.raises(InputError, match="labelling"):
            question(field)


def test_a_lattice_is_eliminated_by_a_front():
    """Least fill alone would need 3^17 entries. With no field, Z follows from one label's share."""
    field = PairwiseField.weighted(np.zeros((144, 3)), grid_edges((12, 12)), 0.5, np.ones((3, 3)))
    assert log_partition(field) == pytest.approx(144 * np.log(3) - 0.5 * 264)


@pytest.mark.parametrize("nodes", [300, 30_000])
def test_a_wide_field_is_refused_by_its_treewidth(nodes):
    edges = knn_edges(np.random.default_rng(0).random((nodes, 3)), 8)
    with pytest.raises(InputError, match=r"treewidth of \d+"):
        log_partition(PairwiseField.potts(np.zeros((nodes, 4)), edges, 1.0))


def test_a_thin_component_stays_exact_beside_a_wide_one():
    rng, truth = np.random.default_rng(0), small_field(3, "dense", labels=3, nodes=6, scale=2.0)
    wide = 6 + np.array(np.triu_indices(30, 1)).T
    field = PairwiseField(
        np.vstack([truth.field.unary, rng.normal(size=(30, 3))]),
        np.vstack([truth.field.edges, wide]),
        np.vstack([truth.field.coupling.dense(), 0.1 * rng.normal(size=(len(wide), 3, 3))]),
    )
    np.testing.assert_allclose(marginals(field)[:6], truth.marginals, atol=1e-9)
    np.testing.assert_allclose(marginals(field).sum(axis=1), 1)
    assert truth.field.energy(map_labels(field)[:6]) == pytest.approx(truth.energies.min())


@pytest.mark.parametrize("name", PUBLIC)
def test_public_fields_reach_their_proven_answers(public_data, name):
    manifest = json.loads((public_data / "manifest.json").read_text())
    entries = [entry for part in manifest.values() if isinstance(part, list) for entry in part]
    (known,) = (entry for entry in entries if entry["file"] == f"fields/{name}.uai")
    field = read_uai(public_data / known["file"])
    slack = 1e-9 if name.startswith("Segmentation") else 0.01
    assert field.energy(map_labels(field)) == pytest.approx(known["map_energy"], rel=slack)
    assert log_partition(field) == pytest.approx(known["ln_Z"], abs=1e-6)

import numpy as np
import pytest
from hypothesis import given, settings

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import (
    PairwiseField,
    annealed_labels,
    expansion_labels,
    grid_edges,
    iterated_modes,
    map_labels,
    sample_labels,
)
from support.small_fields import seeds, small_field


@pytest.mark.parametrize("method", ["gibbs", "metropolis"])
@settings(max_examples=10)
@given(seeds)
def test_samples_follow_the_joint_distribution(method, seed):
    truth = small_field(seed, ("dense", "potts")[seed % 2], labels=3, nodes=3, scale=0.7)
    samples = sample_labels(truth.field, 3000, np.random.default_rng(seed), method=method)
    shares = np.bincount(samples @ (9, 3, 1), minlength=27) / len(samples)
    assert abs(shares - truth.chances).max() < 0.04
    assert not shares[np.isinf(truth.energies)].any()


def test_a_misspelt_method_is_corrected():
    with pytest.raises(InputError, match="Did you mean 'gibbs'"):
        sample_labels(small_field(0).field, 1, np.random.default_rng(0), method="gibs")


@given(seeds)
def test_annealing_finds_the_optimum_of_a_small_field(seed):
    truth = small_field(seed)
    labels = annealed_labels(truth.field, np.random.default_rng(seed))
    assert truth.field.energy(labels) == pytest.approx(truth.energies.min())


def test_annealing_solves_a_spin_glass_that_expansion_does_not():
    rng, edges = np.random.default_rng(0), grid_edges((12, 12))
    glass = PairwiseField.potts(rng.normal(0, 0.1, (144, 2)), edges, rng.normal(size=len(edges)))
    exact = glass.energy(map_labels(glass))
    assert glass.energy(annealed_labels(glass, rng)) == pytest.approx(exact, rel=0.01)
    assert glass.energy(expansion_labels(glass)) > exact + 5


@given(seeds)
def test_no_single_change_improves_iterated_modes(seed):
    truth = small_field(seed, "dense")
    labels = iterated_modes(truth.field)
    near = (truth.labellings != labels).sum(axis=1) <= 1
    assert truth.field.energy(labels) == pytest.approx(truth.energies[near].min())

import dataclasses

import numpy as np
import pytest
from hypothesis import given

from mrf_policy_ros.fields import PairwiseField, grid_edges, marginals
from mrf_policy_ros.fields.propagation import Propagation
from support.small_fields import seeds, small_field


@given(seeds)
def test_beliefs_on_a_tree_are_its_marginals(seed):
    truth = small_field(seed, tree=True)
    beliefs = Propagation(truth.field.coupling).run(truth.field.unary, 12)
    np.testing.assert_allclose(beliefs.marginals, truth.marginals, atol=1e-9)
    for (one, other), pair in zip(truth.field.edges, beliefs.pairs(), strict=True):
        exact = np.zeros_like(pair)
        np.add.at(exact, (truth.labellings[:, one], truth.labellings[:, other]), truth.chances)
        np.testing.assert_allclose(pair, exact, atol=1e-9)


def test_beliefs_on_a_weak_lattice_are_close():
    unary = np.random.default_rng(0).normal(size=(36, 3))
    field = PairwiseField.potts(unary, grid_edges((6, 6)), 0.5)
    beliefs = Propagation(field.coupling).settle(field.unary)
    assert 1e-6 < abs(beliefs - marginals(field)).max() < 0.01


def test_a_hub_with_strong_edges_does_not_underflow():
    unary = np.vstack([[0.0, 1.0], np.tile([[0, 50], [50, 0]], (1000, 1))])
    field = PairwiseField.potts(unary, [(0, leaf) for leaf in range(1, 2001)], 30.0)
    assert marginals(field)[0, 0] == pytest.approx(1 / (1 + np.exp(-1)))


@pytest.mark.parametrize("kind", ["potts", "linear", "signed", "dense"])
@pytest.mark.parametrize("sweeps", [0, 1, 4])
def test_gradients_match_finite_differences(kind, sweeps):
    rng, field = np.random.default_rng(1), small_field(5, kind, labels=3, nodes=6).field
    coupling, unary = field.coupling, rng.normal(size=(6, 3))
    on_nodes, on_pairs = rng.normal(size=(6, 3)), rng.normal(size=(len(field.edges), 3, 3))

    def loss(unary=unary, **changes):
        beliefs = Propagation(dataclasses.replace(coupling, **changes)).run(unary, sweeps)
        return np.vdot(on_nodes, np.log(beliefs.marginals)) + np.vdot(
            on_pairs, np.log(beliefs.pairs())
        )

    def check(gradient, name, at):
        step = 1e-6 * rng.normal(size=at.shape)
        change = (loss(**{name: at + step}) - loss(**{name: at - step})) / 2
        assert np.vdot(gradient, step) == pytest.approx(change, rel=1e-5)

    found = Propagation(coupling).run(unary, sweeps).gradients(on_nodes, on_pairs)
    assert len(field.edges) > 6
    check(found.unary, "unary", unary)
    check(found.weights, "weights", coupling.weights)
    if kind == "dense":
        check(found.costs, "tables", coupling.tables)


def test_rounding_does_not_grow_along_the_paths_of_a_large_lattice():
    rng = np.random.default_rng(0)
    unary, on_nodes, step = rng.normal(size=(3, 1600, 4))
    propagation = Propagation(PairwiseField.potts(unary, grid_edges((40, 40)), 1.0).coupling)
    above, below = (propagation.run(unary + h * step, 4).marginals for h in (1e-6, -1e-6))
    found = propagation.run(unary, 4).gradients(on_nodes).unary
    slope = np.vdot(on_nodes, np.log(above / below)) / 2e-6
    assert np.vdot(found, step) == pytest.approx(slope, rel=1e-5)

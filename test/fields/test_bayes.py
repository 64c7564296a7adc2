import itertools

import numpy as np
import pytest
from hypothesis import given

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import (
    BayesianNetwork,
    PairwiseField,
    log_partition,
    marginals,
    separated,
)
from support.small_fields import seeds

FULL = np.array([[0.1, 0.2], [0.2, 0.8]])
CAR = {
    "battery": ((), [0.1, 0.9]),
    "fuel": ((), [0.1, 0.9]),
    "gauge": (("battery", "fuel"), np.stack([1 - FULL, FULL], axis=-1)),
}


def random_network(seed):
    """Five variables, a to e, and their joint distribution by brute force."""
    rng, tables, factors = np.random.default_rng(seed), {}, []
    sizes = rng.integers(2, 4, 5)
    for child, name in enumerate("abcde"):
        parents = [int(k) for k in rng.permutation(child) if rng.random() < 0.5]
        table = rng.dirichlet(np.ones(sizes[child]), tuple(sizes[parents]))
        tables[name] = (["abcde"[k] for k in parents], table)
        factors += [table, [*parents, child]]
    return BayesianNetwork(tables), np.einsum(*factors, list(range(5)))


def test_the_fuel_gauge():
    car = BayesianNetwork(CAR)
    assert car.query("fuel", {"gauge": 0})[0] == pytest.approx(0.257, abs=5e-4)
    assert car.query("fuel", {"gauge": 0, "battery": 0})[0] == pytest.approx(0.111, abs=5e-4)
    assert car.independent("battery", "fuel")
    assert not car.independent("battery", "fuel", given="gauge")


@given(seeds)
def test_queries_match_the_joint(seed):
    network, joint = random_network(seed)
    np.testing.assert_allclose(network.query(list("abcde")), joint)
    part = joint[:, :, 1].sum(axis=(0, 2)).T
    np.testing.assert_allclose(network.query(["e", "b"], {"c": 1}), part / part.sum())


@given(seeds)
def test_d_separation_is_independence(seed):
    network, joint = random_network(seed)
    for one, other, known in itertools.permutations(range(5), 3):
        part = np.einsum(joint, list(range(5)), [known, one, other])
        part /= part.sum(axis=(1, 2), keepdims=True)
        product = part.sum(axis=2, keepdims=True) * part.sum(axis=1, keepdims=True)
        names = "abcde"[one], "abcde"[other], "abcde"[known]
        assert network.independent(*names) == (abs(part - product).max() < 1e-13)


@given(seeds)
def test_its_field_is_the_same_distribution(seed):
    network, joint = random_network(seed)
    field = network.to_field()
    assert log_partition(field) == pytest.approx(0, abs=1e-9)
    for variable, found in enumerate(marginals(field)[:5]):
        expected = np.einsum(joint, list(range(5)), [variable])
        np.testing.assert_allclose(found[: len(expected)], expected)


def test_separation_in_a_field():
    ring = PairwiseField.potts(np.zeros((5, 2)), [(0, 1), (1, 2), (2, 3), (3, 0)], 1.0)
    assert separated(ring, 0, 4)
    assert not separated(ring, 0, 2, given=[1])
    assert separated(ring, 0, 2, given=[1, 3])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fuel": ((), [0.1, 0.8])}, "sum of the table of fuel"),
        ({"fuel": ("gauge", np.eye(2))}, "cycle"),
        ({"fuel": ("batery", np.eye(2))}, "Did you mean 'battery'"),
        ({"fuel": ("battery", [0.5, 0.5])}, "table of fuel has shape"),
    ],
)
def test_a_bad_network_is_named(change, words):
    with pytest.raises(InputError, match=words):
        BayesianNetwork(CAR | change)


def test_bad_evidence_is_named():
    car = BayesianNetwork(CAR | {"battery": ((), [0, 1])})
    with pytest.raises(InputError, match="probability 0"):
        car.query("fuel", {"battery": 0})
    with pytest.raises(InputError, match="its values are 0 to 1"):
        car.query("fuel", {"gauge": 2})

import numpy as np
import pytest
from hypothesis import given

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import PairwiseField
from support.small_fields import seeds, small_field

GOOD = {"unary": np.zeros((3, 2)), "edges": [[0, 1]], "pairwise": np.zeros((1, 2, 2))}


@given(seeds)
def test_the_energy_is_the_sum_of_the_terms_as_they_were_given(seed):
    truth = small_field(seed)
    some = slice(None, None, 37)
    found = [truth.field.energy(labels) for labels in truth.labellings[some]]
    np.testing.assert_allclose(found, truth.energies[some], atol=1e-9)


def test_the_users_arrays_are_copied():
    unary = np.zeros((2, 2))
    field = PairwiseField.potts(unary, [[0, 0], [0, 1]], [-1.0, 2.0])
    unary += 5
    assert field.energy([0, 1]) == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"unary": np.zeros(3)}, r"unary has shape \(3,\)"),
        ({"unary": [[0, 0], [0, np.nan], [0, 0]]}, r"unary\[1, 1\] is NaN"),
        ({"unary": [[0, 0], [0, -np.inf], [0, 0]]}, r"unary\[1, 1\] is -inf"),
        ({"unary": [[0, 0], [np.inf, np.inf], [0, 0]]}, "every label of node 1 is forbidden"),
        ({"edges": [[0, 3]]}, r"edges\[0, 1\] is 3, but must be in the range 0 to 2"),
        ({"edges": [[-1, 0]]}, r"edges\[0, 0\] is -1"),
        ({"edges": [[0, 1.5]]}, "a whole number"),
        ({"pairwise": np.zeros((2, 2))}, r"must have shape \(1, 2, 2\)"),
        ({"pairwise": np.full((1, 2, 2), np.nan)}, r"pairwise\[0, 0, 0\] is NaN"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(InputError, match=words):
        PairwiseField(**GOOD | change)


def test_a_field_past_the_limit_is_refused_before_it_is_copied():
    with pytest.raises(InputError, match="the limit is 268,435,456"):
        PairwiseField.potts(np.broadcast_to(0.0, (10**9, 4)), [], 1.0)

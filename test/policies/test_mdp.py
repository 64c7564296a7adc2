import numpy as np
import pytest
from scipy import sparse

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies import TabularMDP
from support.small_mdps import small_mdp

GOOD = {"transitions": [np.eye(2), sparse.eye(2)], "features": np.eye(2), "horizon": 3}


def test_counts_get_a_dirichlet_prior():
    experience = [(0, 0, 1), (0, 0, 1), (0, 0, 2), (1, 1, 0)]
    flat = TabularMDP.from_experience(experience, np.eye(3), 2, 5, prior=np.ones((3, 3)))
    np.testing.assert_allclose(flat.transitions.toarray()[:2], [[1 / 6, 3 / 6, 2 / 6], [1 / 3] * 3])
    local = TabularMDP.from_experience(experience, np.eye(3), 2, 5, prior=2.0)
    np.testing.assert_allclose(local.transitions.toarray()[3:5], [[2 / 3, 1 / 3, 0], [0, 0, 1]])
    with pytest.raises(InputError, match="no experience and no prior"):
        TabularMDP.from_experience(experience, np.eye(3), 2, 5, prior=0)


def test_rollouts_follow_the_transitions():
    rng = np.random.default_rng(0)
    mdp, dense = small_mdp(rng, horizon=2)
    seconds = [mdp.rollout(np.full((2, 4), 2), 1, rng)[0][1] for _ in range(1000)]
    np.testing.assert_allclose(np.bincount(seconds, minlength=4) / 1000, dense[2, 1], atol=0.05)


def test_a_repeated_edge_counts_once_and_a_loop_not_at_all():
    edges, weights = TabularMDP(**GOOD).graph([(1, 0), (0, 1), (1, 1)], [0.5, 2, 3])
    assert (edges.tolist(), weights.tolist()) == ([[0, 1]], [2])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"transitions": [np.eye(2), [[1, 0], [0.5, 0.4]]]}, "state 1 under action 1 sum to 0.9"),
        ({"transitions": [[[1.5, -0.5], [0, 1]]]}, "state 0 under action 0 hold NaN, a negative"),
        ({"transitions": [[[np.nan, 1], [0, 1]]]}, "hold NaN"),
        ({"transitions": [np.eye(2), np.eye(3)]}, r"transitions\[1\] has shape \(3, 3\)"),
        ({"transitions": sparse.eye(2)}, "a list with an"),
        ({"features": np.eye(3)}, r"features has shape \(3, 3\)"),
        ({"features": [[0], [np.nan]]}, r"features\[1, 0\] is NaN"),
        ({"horizon": 0}, "horizon is 0"),
        ({"discount": 1.5}, "discount is 1.5"),
    ],
)
def test_bad_input_is_named(change, words):
    with pytest.raises(InputError, match=words):
        TabularMDP(**GOOD | change)

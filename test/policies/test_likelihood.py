import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.special import softmax

from mrf_policy_ros.policies.demonstrations import Demonstrations
from mrf_policy_ros.policies.likelihood import Parameters, PolicyField
from support.small_fields import seeds
from support.small_mdps import RING, random_episodes, small_mdp


@pytest.mark.parametrize(("edges", "with_xi"), [(RING[:0], False), (RING, False), (RING, True)])
@settings(max_examples=10)
@given(seeds)
def test_the_gradient_matches_finite_differences(edges, with_xi, seed):
    rng = np.random.default_rng(seed)
    mdp, _ = small_mdp(rng, features=((2,), (3, 2))[seed % 2])
    field = PolicyField(mdp, *mdp.graph(edges, rng.random(len(edges))), 4, with_xi)
    shown = Demonstrations.checked(random_episodes(mdp, rng), mdp)

    def at(point):
        return field.loss_and_gradient(Parameters(point[:2], *point[2:]), shown)

    point = np.r_[rng.normal(size=2), rng.uniform(0.1, 1.5, 2)]
    slopes = [(at(point + step)[0] - at(point - step)[0]) / 2e-6 for step in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(np.hstack(at(point)[1]), slopes, atol=1e-6)


@given(seeds)
def test_on_a_chain_the_beliefs_are_equation_3s_marginals(seed):
    rng, chain, strength, xi = np.random.default_rng(seed), RING[:3], 0.8, 0.6
    (mdp, dense), theta = small_mdp(rng), rng.normal(size=2)
    field = PolicyField(mdp, *mdp.graph(chain), 2, with_xi=True)
    every = np.array(list(itertools.product(range(3), repeat=4)))
    values, agreement = np.zeros(4), np.zeros((4, 4))
    for step in field.steps(Parameters(theta, strength, xi)):
        q = mdp.rewards(theta) + mdp.discount * (dense @ values).T
        scores = q[np.arange(4), every].sum(axis=1)
        for i, j in chain:
            pair = np.eye(3) + mdp.discount * xi * dense[:, i] @ agreement @ dense[:, j].T
            scores += strength * pair[every[:, i], every[:, j]]
        chances = softmax(scores)
        exact = np.einsum("k,ksa->sa", chances, np.eye(3)[every])
        np.testing.assert_allclose(step.probabilities, exact, atol=1e-9)
        values = (exact * q).sum(axis=1)
        for i, j in chain:
            agreement[i, j] = agreement[j, i] = chances @ (every[:, i] == every[:, j])

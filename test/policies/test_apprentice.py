import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.optimize import minimize
from scipy.special import expit

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import grid_edges
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.policies import Apprentice, ApprenticeSettings, TabularMDP
from mrf_policy_ros.tasks.gridworld import Gridworld
from support.small_mdps import RING, random_episodes, small_mdp

TEST = Path(__file__).parents[1]


def lesson(seed):
    rng = np.random.default_rng(seed)
    world = Gridworld.random(rng, size=12, horizon=20)
    noisy = world.features + rng.normal(0, 0.5, world.features.shape)
    return world, world.mdp(noisy), world.demonstrations(8, rng)


def classification(inputs, labels):
    """Table 1's supervised row: one step, in which action 1 earns theta . inputs."""
    features = np.stack([0 * inputs, inputs], axis=1)
    mdp = TabularMDP([np.eye(len(inputs))] * 2, features, horizon=1, discount=0)
    return mdp, [([state], [label]) for state, label in enumerate(labels)]


def test_one_step_without_a_graph_is_logistic_regression():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(200, 2))
    labels = (rng.random(200) < expit(inputs @ (2, -1))).astype(int)
    expected = minimize(lambda w: np.logaddexp(0, (1 - 2 * labels) * (inputs @ w)).sum(), [0, 0]).x
    unpenalised = ApprenticeSettings(reward_penalty=1e-9)
    fitted = Apprentice.fit(*classification(inputs, labels), settings=unpenalised)
    np.testing.assert_allclose(fitted.reward_weights, expected, atol=0.01)


def test_one_step_with_a_graph_is_an_associative_markov_network():
    labels, edges = np.arange(200) // 25 % 2, grid_edges([200])
    inputs = 2 * labels[:, None] - 1 + np.random.default_rng(0).normal(0, 1.2, (200, 1))
    mdp, shown = classification(inputs, labels)
    plans = [Apprentice.fit(mdp, shown, each).plan(mdp, each) for each in (None, edges)]
    alone, together = (np.mean(plan.actions[0] == labels) for plan in plans)
    assert alone < 0.85 < 0.9 < together


def test_the_true_graph_helps_and_a_random_one_does_not_hurt():
    scores = []
    for seed in range(4):
        world, mdp, shown = lesson(seed)
        shuffled = np.random.default_rng(seed).permutation(mdp.state_count)[world.edges]
        plans = [Apprentice.fit(mdp, shown, g).plan(mdp, g) for g in (None, world.edges, shuffled)]
        scores.append([world.score(plan.actions) for plan in plans])
    maxent, true_graph, random_graph = np.mean(scores, axis=0)
    assert true_graph > maxent + 0.08
    assert random_graph > maxent - 0.02


def test_xi_is_learned_on_request_and_saved():
    world, mdp, shown = lesson(0)
    settings = ApprenticeSettings(learn_xi=True, folds=0, sweeps=2)
    fitted = Apprentice.fit(mdp, shown, world.edges, settings=settings)
    loaded = load_policy(fitted.to_bytes())
    assert loaded.xi == fitted.xi != 0
    for method in ("marginals", "map"):
        plans = [each.plan(mdp, world.edges, method=method) for each in (fitted, loaded)]
        np.testing.assert_array_equal(plans[0].actions, plans[1].actions)


def test_the_features_units_do_not_matter():
    world, mdp, shown = lesson(1)
    units = np.array([1e4, 1, 1e-3])
    usual, scaled = (Apprentice.fit(m, shown) for m in (mdp, world.mdp(mdp.features * units)))
    np.testing.assert_allclose(scaled.reward_weights * units, usual.reward_weights, atol=0.01)


def test_sampled_policies_have_the_planned_marginals():
    rng = np.random.default_rng(0)
    mdp, _ = small_mdp(rng, horizon=1, features=(3, 2))
    apprentice, chain = Apprentice(np.array([1.0, -1.0]), edge_weight=1.0), RING[:3]
    drawn = [apprentice.sample(mdp, chain, rng=rng).actions for _ in range(600)]
    expected = apprentice.plan(mdp, chain).probabilities
    np.testing.assert_allclose(np.eye(3)[drawn].mean(axis=0), expected, atol=0.06)


@pytest.mark.parametrize(
    ("shown", "edges", "words"),
    [
        ([([0], [0]), ([0, 4], [0, 0])], None, r"demonstration 1: states\[1\] is 4"),
        ([([0], [3])], None, r"demonstration 0: actions\[0\] is 3"),
        ([([0, 1, 2], [0])], None, "3 states but 1 actions"),
        ([([0] * 4, [0] * 4)], None, "4 steps, but the horizon is 3"),
        ([], None, "no step"),
        ([([0], [0])], [(0, 4)], r"edges\[0, 1\] is 4"),
    ],
)
def test_bad_demonstrations_and_edges_are_named(shown, edges, words):
    with pytest.raises(InputError, match=words):
        Apprentice.fit(small_mdp(np.random.default_rng(0))[0], shown, edges)


def test_another_mdp_needs_the_same_features():
    rng = np.random.default_rng(0)
    mdp, _ = small_mdp(rng)
    with pytest.raises(InputError, match="has 5 features, but the apprentice learned from 2"):
        Apprentice.fit(mdp, random_episodes(mdp, rng)).plan(small_mdp(rng, features=(5,))[0])


def test_a_file_of_format_1_opens():
    saved = load_policy(TEST / "formats/v1/apprentice.npz")
    assert saved.reward_weights.tolist() == [1.5, -0.5, 0.25]
    assert (saved.edge_weight, saved.xi, saved.map_scale) == (1.25, 0.5, 0.12)
    assert (saved.held_out_gain, saved.settings.sweeps) == (0.1, 6)


def test_the_example_gains_from_its_graph_and_draws_the_policy(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(TEST.parent / "examples/own_mdp.py"))
    without, with_graph = map(int, re.findall(r"agrees in (\d+)%", capsys.readouterr().out))
    assert with_graph > without + 5
    assert load_policy("apprentice.npz").edge_weight > 0
    assert Image.open("policy.png").width == 800

import itertools

import numpy as np
import pytest
from hypothesis import given

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import map_labels
from mrf_policy_ros.policies import Stage, plan_backwards
from support.small_fields import seeds
from support.small_mdps import RING, small_mdp


def by_enumeration(dense, rewards, weights, xi, horizon, discount):
    """Algorithm 2 as the paper writes it, with every labelling tried at each step."""
    actions, count, _ = dense.shape
    every = np.array(list(itertools.product(range(actions), repeat=count)))
    values, later, plan = np.zeros(count), np.zeros((count, count)), []
    for _ in range(horizon):
        q = rewards + discount * (dense @ values).T
        scores = q[np.arange(count), every].sum(axis=1)
        for (i, j), weight in zip(RING, weights, strict=True):
            pair = weight * np.eye(actions) + discount * xi * dense[:, i] @ later @ dense[:, j].T
            scores += pair[every[:, i], every[:, j]]
        labels = every[scores.argmax()]
        values, later = q[np.arange(count), labels], np.zeros((count, count))
        later[tuple(RING.T)] = weights * (labels[RING[:, 0]] == labels[RING[:, 1]])
        later += later.T
        plan.insert(0, labels)
    return np.array(plan), values


@pytest.mark.parametrize("xi", [0.0, 0.4, -2.0])
@given(seeds)
def test_each_step_is_the_best_joint_labelling(xi, seed):
    rng = np.random.default_rng(seed)
    (mdp, dense), rewards, weights = small_mdp(rng), rng.normal(size=(4, 3)), rng.random(4)
    plan = mdp.plan(rewards, RING, weights, xi=xi, labelling=map_labels)
    actions, values = by_enumeration(dense, rewards, weights, xi, mdp.horizon, mdp.discount)
    np.testing.assert_array_equal(plan.actions, actions)
    np.testing.assert_allclose(plan.values[0], values)
    np.testing.assert_allclose(mdp.evaluate(plan.actions, rewards), values)


@given(seeds)
def test_without_a_graph_no_policy_does_better(seed):
    rng = np.random.default_rng(seed)
    (mdp, _), rewards = small_mdp(rng, states=3, actions=2, horizon=2), rng.normal(size=(3, 2))
    every = np.reshape(list(itertools.product((0, 1), repeat=6)), (-1, 2, 3))
    best = np.max([mdp.evaluate(policy, rewards) for policy in every], axis=0)
    np.testing.assert_allclose(mdp.plan(rewards).values[0], best)


def test_stages_may_differ_in_size_forbid_actions_and_end_the_episode():
    choose = Stage([[0.0, 1.0, -np.inf]], [[0, 1], [0.5, 0], [1, 0]])
    collect = Stage([[10.0], [5.5]])
    last, first = plan_backwards([choose, collect])
    assert last.values.tolist() == [10, 5.5]
    assert (first.labels.tolist(), first.q.tolist()) == ([1], [[5.5, 6, -np.inf]])


def test_stages_that_do_not_fit_together_are_named():
    with pytest.raises(InputError, match="lead to 2 states, but what follows it has 3"):
        list(plan_backwards([Stage([[0.0]], [[0.5, 0.5]]), Stage(np.zeros((3, 1)))]))


def test_a_labelling_that_names_no_action_does_not_borrow_another_states_value():
    steps = plan_backwards([Stage(np.eye(2))], labelling=lambda field, start: np.array([2, 0]))
    with pytest.raises(IndexError):
        next(steps)

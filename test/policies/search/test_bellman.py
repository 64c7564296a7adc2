import numpy as np
import pytest

from mrf_policy_ros.policies.search import Kernel, Samples
from mrf_policy_ros.policies.search.bellman import BellmanOperator, descend_dual, fit_value_weights
from support import corridor

RIGHT = np.ones((1, corridor.CELLS))


def corridor_backup(kernel=corridor.IDENTITY, slips=1):
    samples = corridor.every_transition(slips)
    return BellmanOperator(corridor.policy, kernel, samples, corridor.DISCOUNT)(RIGHT), samples


def random_problem():
    """Two inputs, a graded kernel, and some states at which no sampled action matches."""
    rng = np.random.default_rng(0)
    states, next_states, actions = rng.normal(size=(3, 30, 2))
    samples = Samples(states, actions, rng.normal(size=30), next_states, rng.random(30) < 0.2)
    kernel = Kernel(
        states=lambda a, b: np.maximum(1 - np.linalg.norm(a[:, None] - b, axis=-1), 0),
        actions=lambda a, b: np.maximum(1.5 - np.linalg.norm(a - b, axis=-1), 0),
    )
    return (lambda w, s: w[:, None] * s), kernel, samples, rng.normal(size=(3, 2))


def test_residuals_equal_the_dense_formula():
    policy, kernel, samples, weights = random_problem()
    w = np.random.default_rng(1).normal(size=30)

    def gram(states, actions, other_actions):
        return kernel.states(states, samples.states) * kernel.actions(
            actions[:, None], other_actions
        )

    operator = BellmanOperator(policy, kernel, samples, 0.9)
    for one, found in zip(weights, operator(weights).residuals(w), strict=True):
        actions, next_actions = one * samples.states, one * samples.next_states
        matches = gram(samples.states, actions, samples.actions)
        assert 0 < (matches.sum(axis=1) == 0).sum() < 30
        matches += np.diag(matches.sum(axis=1) == 0)
        transitions = matches / matches.sum(axis=1, keepdims=True)
        ahead = 0.9 * ~samples.terminal * (gram(samples.next_states, next_actions, actions) @ w)
        here = gram(samples.states, actions, actions) @ w
        assert found == pytest.approx(here - transitions @ (samples.rewards + ahead))
        assert operator(one[None]).residuals(w)[0] == pytest.approx(found)


def test_the_gradient_matches_finite_differences():
    policy, kernel, samples, weights = random_problem()
    backup = BellmanOperator(policy, kernel, samples, 0.9)(weights)
    slopes = np.random.default_rng(1).normal(size=(3, 30))
    changes = [backup.residuals(unit) - backup.residuals(0 * unit) for unit in np.eye(30)]
    assert backup.gradient(slopes) == pytest.approx([(slopes * each).sum() for each in changes])


def test_the_exact_value_has_no_error_and_no_value_has_error_one():
    backup, samples = corridor_backup()
    exact = corridor.exact_values(RIGHT[0], slips=1)[samples.states[:, 0].astype(int)]
    assert backup.errors(exact / 8) == pytest.approx(0, abs=1e-12)  # each cell has 8 samples
    assert backup.errors(0 * exact) == pytest.approx(1)


def test_gradient_steps_remove_the_error_only_if_the_kernel_spans_the_value():
    spanning, _ = corridor_backup()
    blind, _ = corridor_backup(Kernel(lambda a, b: np.ones((len(a), len(b))) * (a == 0), np.equal))
    assert spanning.errors(fit_value_weights(spanning)) < 0.01
    assert blind.errors(fit_value_weights(blind)) > 0.5


def test_a_multiplier_grows_only_against_a_residual_beyond_the_threshold():
    backup, samples = corridor_backup(slips=0)
    zeros, unit = np.zeros(len(samples)), samples.rewards.mean()
    multipliers = descend_dual(zeros, backup, zeros, threshold=1, rate=0.5)
    last_cell = samples.states[:, 0] == 3
    assert multipliers == pytest.approx(last_cell * 0.5 * (1 / unit - 1))

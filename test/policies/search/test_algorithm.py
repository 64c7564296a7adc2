import dataclasses

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.policies.search import (
    LSTD,
    FieldPrior,
    Kernel,
    PolicySearch,
    SearchSchedule,
)
from mrf_policy_ros.policies.search.bellman import BellmanOperator, fit_value_weights
from support import corridor

PRIOR = FieldPrior(np.ones(corridor.CELLS))
NEIGHBOURS = Kernel(states=lambda a, b: np.abs(a - b.T) <= 1, actions=np.equal)


def indifferent(samples, rng):
    return lambda weights: np.zeros(len(weights))


def search(value=indifferent, kernel=NEIGHBOURS, **schedule):
    return PolicySearch(corridor.policy, PRIOR, value, kernel, SearchSchedule(**schedule))


def one_update(searcher, seed=0):
    rng = np.random.default_rng(seed)
    start = searcher.start(rng)
    return start, searcher.update(start, [corridor.every_transition()], rng)


def test_finds_the_optimal_policy_while_it_cools():
    executed = []

    def execute(weights):
        executed.append(weights)
        return corridor.every_transition()

    lstd = LSTD(corridor.policy, corridor.one_hot, corridor.DISCOUNT)
    searcher = search(lstd, start_temperature=0.1, end_temperature=1e-4, cooling=0.1)
    states = list(searcher.run(execute, 5, np.random.default_rng(0)))
    best = corridor.exact_values(-np.ones(corridor.CELLS))
    assert corridor.exact_values(states[-1].weights) == pytest.approx(best)
    assert states[-1].value == pytest.approx(0.1 * best.mean(), rel=0.01)
    assert [state.temperature for state in states] == pytest.approx([0.01, 1e-3, 1e-4, 1e-4, 1e-4])
    assert np.array_equal(executed[1:], [state.weights for state in states[:-1]])


def test_a_policy_beyond_the_threshold_is_never_executed():
    options = {"dual_rate": 0, "sampler_steps": 2, "chains": 32}
    for seed in range(10):
        _, loose = one_update(search(bellman_threshold=100, **options), seed)
        threshold = np.median(loose.errors)
        _, state = one_update(search(bellman_threshold=threshold, **options), seed)
        assert state.errors.max() > threshold
        assert state.errors[(state.chains == state.weights).all(axis=1)] <= threshold


def test_an_unattainable_threshold_keeps_the_best_quarter():
    for seed in range(5):
        _, state = one_update(search(bellman_threshold=1e-9, sampler_steps=2), seed)
        assert state.errors[(state.chains == state.weights).all(axis=1)] <= np.sort(state.errors)[3]


def test_the_multipliers_tilt_the_policies_as_equation_2_says():
    options = {"chains": 1000, "sampler_steps": 60, "start_temperature": 0.3, "dual_rate": 4}
    start, state = one_update(search(bellman_threshold=0.1, **options))
    samples = corridor.every_transition()
    operator = BellmanOperator(corridor.policy, NEIGHBOURS, samples, 0.95)
    w = fit_value_weights(operator(start.chains))
    bits = 2 ** np.arange(4)
    every = np.pad((np.arange(16)[:, None] & bits > 0) - 0.5, ((0, 0), (0, 1)))
    exact = np.exp(operator(every).residuals(w) @ state.multipliers / len(samples) / 0.3)
    exact /= exact.sum()
    found = np.bincount((state.chains[:, :4] > 0) @ bits, minlength=16) / 1000
    assert np.abs(exact - 1 / 16).sum() > 0.3
    assert np.abs(found - exact).sum() < 0.15


def test_each_multiplier_stays_with_its_sample_as_the_window_moves():
    searcher = search(bellman_threshold=1, bellman_samples=6, dual_rate=0, sampler_steps=1)
    _, state = one_update(searcher)
    state = dataclasses.replace(state, multipliers=np.arange(1.0, 7))
    episodes = [corridor.every_transition(), corridor.every_transition().latest(2)]
    moved = searcher.update(state, episodes, np.random.default_rng(0))
    assert moved.multipliers.tolist() == [3, 4, 5, 6, 0, 0]


def test_samples_without_any_reward_discard_nothing():
    samples = corridor.every_transition()
    samples = dataclasses.replace(samples, rewards=0 * samples.rewards)
    searcher, rng = search(bellman_threshold=0.5, sampler_steps=1), np.random.default_rng(0)
    assert not searcher.update(searcher.start(rng), [samples], rng).errors.any()


def test_contradictory_settings_are_named():
    with pytest.raises(InputError, match="needs a kernel"):
        search(kernel=None, bellman_threshold=1)
    with pytest.raises(InputError, match="end_temperature is 1,"):
        search(end_temperature=1)

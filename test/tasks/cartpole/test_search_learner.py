import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pytest

from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.simulation import learn_online
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole import search_values
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.search import SearchLearner
from mrf_policy_ros.tasks.cartpole.search_basis import basis_forces, neighbour_kernel
from mrf_policy_ros.tasks.cartpole.search_values import rollout_value, samples_of
from mrf_policy_ros.tasks.cartpole.settings import CartPole, SearchSettings
from support.cartpole import EXPLORER, HANGING, TASK, explored, true_model

PAPER_MODEL = BatchedModel.of(true_model())
SAVED = Path(__file__).parents[2] / "formats/v1/cartpole_search.npz"


def updated(previous=EXPLORER, seed=0, **settings):
    learner = SearchLearner(TASK, SearchSettings(sampler_steps=3, **settings), seed)
    return learner.update([explored()], previous)


def test_the_basis_is_the_papers_and_scales_with_the_track():
    weights = np.array([[1.0, 2, 4, *range(10, 20)]])
    states = np.array([[0.3, 0, 0.5, -1], [-5, 9, 2 * np.pi - 0.5, 1], [1, 0, 7, 1]])
    expected = [1 - 2 + 4 * np.exp(-0.5) + 16, -1 + 2 + 10, 1 + 2 + 4 * np.exp(-1 / 0.18) + 19]
    assert basis_forces(CartPole(), weights, states)[0] == pytest.approx(expected)
    small = CartPole(track_half_length=0.5, max_force=20)
    assert basis_forces(small, weights, states / [2, 1, 1, 1])[0] == pytest.approx(
        [*expected[:2], 20]
    )


def test_the_kernel_is_the_papers():
    kernel, state = neighbour_kernel(CartPole()), np.array([[0, 0, 1, 1.0]])
    others = [[0.19, 5, 3, 9], [0, 0, 7, 1], [0.21, 0, 1, 1], [0, 0, 4, 1], [0, 0, 1, -1]]
    assert kernel.states(state, np.array(others)).tolist() == [[True, True, False, False, False]]
    assert kernel.actions(np.zeros(2), np.array([-5, 5.1])).tolist() == [True, False]


def test_compiled_rollouts_equal_plain_ones(monkeypatch):
    monkeypatch.setattr(search_values, "START_SPREAD", 0)
    monkeypatch.setattr(search_values, "FORCE_SPREAD", 0)
    task, rng = CartPole(), np.random.default_rng(0)
    policies = load_policy(SAVED).search.chains

    def reward(weights):
        state, earned = np.array([HANGING]), 0
        for _ in range(50):
            state = PAPER_MODEL.step(state, basis_forces(task, weights[None], state), 0.1, 3).states
            if abs(state[0, 0]) >= 0.9 or abs(state[0, 1]) >= 3:
                break
            earned += np.cos(state[0, 2]) > 0
        return earned / 50

    expected = [reward(weights) for weights in policies]
    assert max(expected) > 0.1
    assert rollout_value(PAPER_MODEL, task, rng)(policies) == pytest.approx(expected)


def test_samples_carry_the_episodes_reward_and_a_crash_is_terminal():
    episode = dataclasses.replace(explored(), states=0 * explored().states, terminated=True)
    samples = samples_of(episode)
    assert samples.rewards.sum() / 50 == episode.outcome().reward_per_step == 0.98
    assert np.flatnonzero(samples.terminal).tolist() == [49]


@pytest.mark.parametrize(
    ("plant", "task"),
    [
        (Plant(), CartPole().task()),
        (
            Plant(cart_mass=1, pole_mass=0.2, friction=4, force_noise=0.2, track_half_length=1.5),
            CartPole(max_force=10, track_half_length=1.5).task(),
        ),
    ],
)
def test_learns_to_swing_the_pole_over_the_horizon(plant, task):
    world, rng = cartpole_world(plant), np.random.default_rng(0)
    run = learn_online(world, SearchLearner(task), CartPolePolicy(task=task), rng)
    episodes = [episode for episode, _ in itertools.islice(run, 7)]
    world.close()
    assert np.mean([episode.outcome().reward_per_step for episode in episodes[-4:]]) > 0.35


@pytest.mark.parametrize("value", ["rollouts", "lstd"])
def test_a_search_goes_on_from_its_saved_policy_as_if_never_stopped(value):
    settings = {"search_value": value, "bellman_threshold": 0.6}
    first = updated(**settings)
    reopened = load_policy(first.to_bytes())
    assert reopened.describe() == first.describe()
    straight, resumed = updated(first, 1, **settings), updated(reopened, 1, **settings)
    for name, array in straight.to_archive().arrays.items():
        np.testing.assert_array_equal(resumed.to_archive().arrays[name], array)
    assert resumed.search.temperature == pytest.approx(0.02 * 0.88**2)


def test_a_saved_search_adapts_to_new_settings():
    policy = updated(updated(), chains=5, search_value="lstd", start_temperature=0.01)
    assert load_policy(policy.to_bytes()).search.chains.shape == (5, 13)
    assert policy.search.temperature == pytest.approx(0.0088)
    assert policy.model is None


def test_too_little_experience_explores_again():
    episode = explored()
    brief = dataclasses.replace(
        episode, times=episode.times[:4], states=episode.states[:4], actions=episode.actions[:3]
    )
    assert not SearchLearner(TASK).update([brief], EXPLORER).is_learned


def test_acts_on_where_the_cart_will_be_after_the_delay():
    policy = updated()
    search = dataclasses.replace(policy.search, weights=np.array([0.0, 0, 0, *range(10)]))
    model = dataclasses.replace(PAPER_MODEL, delay=0.1)
    late = dataclasses.replace(policy, search=search, model=model)
    assert late.act([-0.5, 2, np.pi, 0]).item() == 3
    assert dataclasses.replace(late, model=None).act([-0.5, 2, np.pi, 0]).item() == 2


def test_weights_of_the_wrong_length_are_refused():
    archive = updated().to_archive()
    short = dataclasses.replace(archive, arrays={**archive.arrays, "weights": np.zeros(5)})
    with pytest.raises(InputError, match="weights has shape"):
        load_policy(short.to_bytes())


def test_a_file_of_format_1_still_acts_the_same():
    policy = load_policy(SAVED)
    forces = [policy.act(state).item() for state in ([0.1, 0, 3, 1], [-0.3, 1, -1, -2])]
    assert forces == pytest.approx([60.0, -37.7391], abs=1e-3)

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.simulation import learn_online, run_episode
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner, fit_physics
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import CartPole
from support.cartpole import EXPLORER, TASK, explored, paper_policy
from support.workbench import Bench, PybulletCart

SMALL = Plant(
    cart_mass=0.6,
    pole_mass=0.15,
    pole_length=0.3,
    track_half_length=0.4,
    friction=1,
    force_noise=0.1,
)


@pytest.mark.parametrize(
    ("plant", "task"),
    [
        (Plant(delay=0.13), CartPole().task()),
        (Plant(cart_mass=9, pole_mass=2, pole_length=0.7), CartPole().task()),
        (SMALL, CartPole(max_force=8, track_half_length=0.4, control_period=0.05).task()),
    ],
    ids=["later than a period", "heavy", "small"],
)
def test_balances_after_two_episodes_and_finds_the_plant(plant, task):
    run = learn_online(
        cartpole_world(plant),
        PhysicsLearner(task),
        CartPolePolicy(task=task),
        np.random.default_rng(0),
    )
    episode, policy = list(islice(run, 3))[-1]
    assert episode.outcome().balanced
    learned = policy.parameters()
    assert learned["cart_mass"] == pytest.approx(plant.cart_mass, rel=0.05)
    assert learned["pole_length"] == pytest.approx(plant.pole_length, rel=0.05)
    assert policy.model.delay == pytest.approx(plant.delay, abs=0.005)


def test_a_cart_driven_in_amperes_from_positions_alone():
    bench = Bench(PybulletCart(told={"max_force": 2.0}), motor=30.0)
    assert bench.check() is None
    faults = [bench.episode()[1] for _ in range(3)]
    assert faults == [None] * 3
    assert bench.truly_balanced()


def test_a_balanced_cart_stays_near_the_middle_with_no_friction_to_hold_it():
    world, rng = cartpole_world(Plant(friction=0)), np.random.default_rng(0)
    _, policy = list(islice(learn_online(world, PhysicsLearner(TASK), EXPLORER, rng), 2))[-1]
    episode = run_episode(world, CartPole(episode_duration=120).task(), rng, policy)
    assert episode.outcome().balanced
    assert np.abs(episode.states[episode.times > 10, 0]).max() < 0.4


def test_the_field_fills_in_the_friction_where_the_cart_has_not_been():
    truth = np.repeat([0, 30], 32)
    with_field, without = (
        np.abs(fit_physics(TASK, [explored()], field).model.dry_friction[0] - truth).mean()
        for field in (0.3, 0.0)
    )
    assert with_field < 3 < without


def test_goes_on_exploring_after_too_few_steps():
    episode = explored()
    short = replace(
        episode, times=episode.times[:4], states=episode.states[:4], actions=episode.actions[:3]
    )
    assert not PhysicsLearner(TASK).update([short], EXPLORER).is_learned


def test_a_loaded_policy_acts_the_same_and_within_its_limit():
    policy = paper_policy()
    loaded = load_policy(policy.to_bytes())
    for state in np.random.default_rng(0).normal(size=(50, 4)) * [1, 3, 10, 10]:
        assert loaded.act(state, [5.0]) == policy.act(state, 5.0)
        assert abs(loaded.act(state).item()) <= 60


def test_a_policy_allows_for_the_force_that_is_still_acting():
    policy = paper_policy(delay=0.05)
    upright = [-0.3, 0, 0, 0]
    assert policy.act(upright, 40) < policy.act(upright) < policy.act(upright, -40)


@pytest.mark.parametrize("observation", [[0, 0, 0], [0, 0, np.nan, 0]])
def test_a_bad_observation_is_named(observation):
    with pytest.raises(InputError, match="must be 4 finite"):
        paper_policy().act(observation)

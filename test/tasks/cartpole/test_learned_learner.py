import itertools
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from mrf_policy_ros.control.episode import Transitions
from mrf_policy_ros.control.model.learned.fit import fit_continuous
from mrf_policy_ros.experiments.simulation import learn_online, run_episode
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.learners import RegressionLearner
from mrf_policy_ros.tasks.cartpole.settings import CartPole
from support.cartpole import EXPLORER, HANGING, TASK, explored


def steps_of(episodes):
    return Transitions.of(episodes).unwrapped(TASK), TASK


def test_balances_without_the_equations_also_once_saved():
    rng = np.random.default_rng(0)
    with closing(cartpole_world(Plant())) as world:
        *_, (_, policy) = itertools.islice(
            learn_online(world, RegressionLearner(TASK), EXPLORER, rng), 5
        )
        loaded = load_policy(policy.to_bytes())
        outcomes = [run_episode(world, CartPole().task(), rng, loaded).outcome() for _ in range(5)]
    assert sum(outcome.balanced for outcome in outcomes) >= 4


def test_it_is_uncertain_of_what_it_has_not_seen():
    model = fit_continuous(*steps_of([explored()]))
    known, unknown = model.step(
        np.array([HANGING, (0, 2, 1, 9)]), np.zeros((2, 1)), 0.1
    ).uncertainty
    assert 0 < 10 * known < unknown < 1


@pytest.mark.parametrize("delay", [0.0, 0.06])
def test_it_finds_a_delay_roughly(delay):
    episodes = [explored(seed, delay=delay) for seed in range(2)]
    assert fit_continuous(*steps_of(episodes)).delay == pytest.approx(delay, abs=0.02)


def test_a_file_of_format_1_pushes_under_a_leaning_pole():
    policy = load_policy(Path(__file__).parents[2] / "formats/v1/cartpole_learned.npz")
    assert "learned without equations" in policy.describe()
    assert policy.act([0, 0, -0.15, 0]) < -20 < 20 < policy.act([0, 0, 0.15, 0])

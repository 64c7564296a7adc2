import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.rig.limiter import Limiter
from mrf_policy_ros.control.rollout import Homing, RateLimiter
from mrf_policy_ros.experiments.simulation import run_episode
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import CartPole
from support.cartpole import TASK, paper_policy

LIMITER = Limiter(TASK, RigidBodyModel.from_urdf(TASK).smooth, 0.1, trust=0.9, approach=1.0)


@pytest.mark.parametrize("rate", [10, 25, 33, 200, 1000])
def test_one_tick_a_period_at_any_rate_despite_jitter(rate):
    times = (
        1.7e9
        + (np.arange(5 * rate + 1) + np.random.default_rng(0).uniform(0, 0.1, 5 * rate + 1)) / rate
    )
    limiter = RateLimiter(0.1)
    ticks = np.array([time - times[0] for time in times if limiter.due(time)])
    np.testing.assert_allclose(ticks, np.arange(51) / 10, atol=0.7 / rate)


def scripted(angles, crashed=False):
    states = np.outer([math.pi, *angles], [0, 0, 1, 0])
    return Episode(np.arange(len(states)) / 10, states, np.zeros((len(angles), 1)), crashed, TASK)


@pytest.mark.parametrize(
    ("episode", "reward", "balanced"),
    [
        (scripted([3] * 10 + [1.5] * 19 + [2 * math.pi + 0.19] * 21), 0.8, True),
        (scripted([0] * 29 + [0.21] + [0] * 20), 1.0, False),
        (scripted([0] * 41, crashed=True), 0.8, False),
    ],
)
def test_reward_and_balance_as_defined(episode, reward, balanced):
    outcome = episode.outcome()
    assert (outcome.reward_per_step, outcome.balanced, outcome.duration) == (reward, balanced, 5)


def test_reaching_an_end_is_a_crash_that_ends_the_episode():
    world, task = (
        cartpole_world(Plant(cart_mass=0.3, pole_mass=0.1)),
        CartPole(track_half_length=0.2).task(),
    )
    episode = run_episode(world, task, np.random.default_rng(0), CartPolePolicy(task=task))
    assert episode.outcome().crashed
    assert len(episode) < task.steps


@given(
    st.lists(st.sampled_from([-1e3, -60, 0, 60, 1e3]), min_size=5, max_size=10), st.floats(0, 0.06)
)
def test_no_sequence_of_efforts_gets_a_frictionless_cart_past_the_limiter(efforts, delay):
    x = v = previous = 0.0
    for wanted in np.repeat(efforts, 6):
        x, v = x + v * delay + previous / 12 * delay**2, v + previous / 6 * delay
        previous, held = LIMITER(np.array([x, v, np.pi, 0]), np.array([wanted])).item(), 0.1 - delay
        x, v = x + v * held + previous / 12 * held**2, v + previous / 6 * held
        assert abs(previous) <= 60
        assert abs(x) < 0.99


def test_the_limiter_leaves_a_safe_force_alone():
    assert LIMITER(np.array([0.2, 0.5, np.pi, 0]), np.array([55.0])) == 55


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize("start", [(0.7, 0, 0.05, 0), (-0.6, -0.5, 2.0, 3)])
@pytest.mark.parametrize("plant", [Plant(), Plant(delay=0.05, pole_damping=0.05)])
def test_homing_brings_the_cart_to_the_middle_and_the_pole_to_rest(plant, start, learned):
    policy = paper_policy(plant.delay) if learned else CartPolePolicy(task=TASK)
    world, estimator, homing = (
        cartpole_world(plant),
        StateEstimator(TASK),
        Homing(policy.homing(TASK)),
    )
    world.place(np.array(start))
    while not homing.finished:
        estimator.add(world.time, TASK.joints, *world.read_sensors())
        world.command(homing.step(estimator))
        world.advance(0.1)
        assert abs(world.state()[0]) < 0.99
        assert world.time < 40
    assert homing.fault is None
    x, v, theta, omega = world.state()
    assert (np.abs([x, v, math.sin(theta), omega]) < [0.1, 0.2, 0.15, 0.7]).all()

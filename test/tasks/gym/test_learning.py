import runpy
from pathlib import Path

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

from gymnasium import spaces  # noqa: E402

from mrf_policy_ros.errors import InputError  # noqa: E402
from mrf_policy_ros.loading import load_policy  # noqa: E402
from mrf_policy_ros.tasks.gym.environment import Environment  # noqa: E402
from mrf_policy_ros.tasks.gym.learning import learn  # noqa: E402
from support.gym_tasks import Heater, Ledge, Spaces  # noqa: E402


def score(env, policy, starts=3, steps=1000):
    total = 0.0
    for seed in range(starts):
        observation, _ = env.reset(seed=seed)
        for _ in range(steps):
            action = policy.act(observation)
            assert env.action_space.contains(action)
            observation, reward, terminated, truncated, _ = env.step(action)
            total += reward
            if terminated or truncated:
                break
    return total / starts


@pytest.mark.parametrize(
    ("name", "episodes", "starts", "least"),
    [
        ("Pendulum-v1", 5, 10, -200),
        ("MountainCarContinuous-v0", 4, 2, 90),
        ("CartPole-v1", 8, 2, 475),
        ("Ledge-v0", 6, 3, 16),
    ],
)
def test_the_same_settings_learn_different_tasks(name, episodes, starts, least):
    policy = load_policy(learn(gymnasium.make(name), episodes=episodes).to_bytes())
    assert score(gymnasium.make(name), policy, starts) >= least


def test_it_runs_exactly_the_episodes_asked_and_repeats_with_the_seed():
    Heater.resets = 0
    policy, same, other = (learn(Heater(), episodes=3, max_steps=50, seed=s) for s in (1, 1, 2))
    assert Heater.resets == 9
    assert np.array_equal(policy.lookahead.plan.values, same.lookahead.plan.values)
    assert not np.array_equal(policy.lookahead.plan.values, other.lookahead.plan.values)
    assert [policy.act([kelvin]) for kelvin in (310, 380, 1e300)] == [7, 5, 5]


def test_a_time_limit_holds_without_a_spec():
    long = gymnasium.wrappers.TimeLimit(Heater(), 1500)
    assert len(Environment(long, 0).run_episode(lambda _: 5, seed=0)) == 1500
    assert Environment(gymnasium.wrappers.TimeLimit(long, 2000), 0).time_limit == 1500


def test_a_single_step_is_enough_for_a_valid_policy():
    assert learn(Heater(), episodes=1, max_steps=1).act([300]) in (5, 6, 7)


def test_bounds_set_the_grid_and_infinite_ones_come_from_the_data():
    knots = learn(
        Heater(), episodes=1, max_steps=50, bounds=([250], [np.inf])
    ).lookahead.plan.grid.axes[0]
    assert knots[0] == 250 and 340 < knots[-1] < 500


def test_a_strong_graph_makes_its_states_act_alike():
    def all_like_the_coldest(observations):
        warmer = np.arange(1, len(observations))
        return np.c_[0 * warmer, warmer], np.full(len(warmer), 2.0)

    free, tied = (
        learn(Heater(), episodes=3, max_steps=50, graph=all_like_the_coldest, action_field=weight)
        for weight in (0, 10)
    )
    assert len({free.act([kelvin]) for kelvin in (310, 380)}) == 2
    assert len({tied.act([kelvin]) for kelvin in (310, 380)}) == 1


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Spaces(spaces.Box(0, 1, (5,))), "5 dimensions.*1 to 4.*TransformObservation"),
        (Spaces(spaces.Box(0, 255, (96, 96, 3), np.uint8)), "an image.*1 to 4"),
        (Spaces(spaces.Discrete(16)), "Discrete space.*a Box"),
        (Spaces(action_space=spaces.Box(-1, 1, (2,))), "one action.*TransformAction"),
        (Spaces(action_space=spaces.MultiBinary(1)), "one action"),
        (Spaces(action_space=spaces.Discrete(33)), "33 actions; the limit is 32"),
        (Spaces(action_space=spaces.Box(-np.inf, 1, (1,))), "finite range"),
    ],
)
def test_a_task_past_the_limits_is_refused_before_it_is_touched(env, message):
    with pytest.raises(InputError, match=message):
        learn(env)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episode": 3}, "Did you mean 'episodes'"),
        ({"bounds": ([0, 0], [1, 1])}, r"bounds.*\(2, 1\)"),
        ({"bounds": ([1], [np.nan])}, "each low must be below"),
        ({"graph": [[0, 1]]}, "graph must be a function"),
        ({"graph": lambda states: [[0, len(states)]]}, "graph's edges"),
        ({"graph": lambda states: ([[0, 1]], [-1])}, "graph's weights"),
    ],
)
def test_bad_options_are_named_before_any_episode_is_spent(options, message):
    Heater.resets = 0
    with pytest.raises(InputError, match=message):
        learn(Heater(), **options)
    assert Heater.resets == 0


def test_a_reward_that_is_no_number_is_named():
    broken = gymnasium.wrappers.TransformReward(Ledge(), lambda reward: np.nan)
    with pytest.raises(InputError, match="Ledge returned the reward nan at step 1"):
        learn(broken)


def test_the_example_turns_its_wheel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "own_task.py"))
    assert names["observation"][0] == pytest.approx(1, abs=0.05)

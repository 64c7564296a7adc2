"""The paper's Figure 1: reward per step against learning time on the cart-pole swing-up."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.training import Learner, Training
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.cartpole_methods import DEFAULT_METHODS, METHODS
from mrf_policy_ros.experiments.protocol import Experiment, Report, Trial, estimate
from mrf_policy_ros.experiments.simulation import run_episode
from mrf_policy_ros.plots.experiment_cartpole import draw_learning_curves, draw_rewards
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import BALANCED_FROM, CartPole

LAST = slice(-5, None)
EARLY = slice(1, 5)  # episodes 2 to 5; the first only explores


@dataclass(frozen=True)
class CartPoleComparison(Settings):
    methods: tuple[str, ...] = setting(DEFAULT_METHODS, "what to compare", choices=tuple(METHODS))
    episodes: int = setting(20, "episodes of 5 s in a trial", low=2, high=1000)
    refit_after: tuple[int, ...] = setting(
        (1, 3, 15), "the episodes after which models are refitted and the planner replans", low=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.methods:
            raise InputError(f"methods is empty, but must name some of: {', '.join(METHODS)}")


def run_trial(settings: CartPoleComparison, seed: int) -> Trial:
    return {
        name: _learn(METHODS[name](settings.refit_after, seed), settings.episodes, seed)
        for name in settings.methods
    }


def _learn(learner: Learner, count: int, seed: int) -> Trial:
    """Every method meets the same starts and noise in each episode, so comparisons are paired."""
    task = CartPole().task()
    training = Training(learner, CartPolePolicy(task=task))
    with contextlib.closing(cartpole_world(Plant())) as world:

        def collect(policy: Any) -> Episode:
            return run_episode(
                world, task, np.random.default_rng([seed, training.count, 0]), policy
            )

        episodes = [*itertools.islice(training.run(collect), count - 1), collect(training.policy)]
    outcomes = [episode.outcome() for episode in episodes]
    return {
        "reward": [outcome.reward_per_step for outcome in outcomes],
        "balanced": [int(outcome.balanced) for outcome in outcomes],
        "crashed": [int(outcome.crashed) for outcome in outcomes],
        "chatter": [_chatter(episode) for episode in episodes],
    }


def _chatter(episode: Episode) -> float:
    """The mean change of force, in N a step, once the pole should be balanced."""
    changes = np.abs(np.diff(episode.actions[episode.times[:-1] >= BALANCED_FROM, 0]))
    return float(changes.mean()) if changes.size else 0.0


def report(settings: CartPoleComparison, trials: Sequence[Trial]) -> Report:
    def table(name: str, measure: str) -> Floats:
        return np.array([trial[name][measure] for trial in trials])

    rewards = {name: table(name, "reward") for name in settings.methods}
    final = {name: reward[:, LAST].mean(axis=1) for name, reward in rewards.items()}
    methods = {
        name: {
            **estimate(final[name]),
            "early": estimate(reward[:, EARLY].mean(axis=1)),
            "balanced": estimate(table(name, "balanced")[:, LAST].mean(axis=1)),
            "balanced_in_episode_2": estimate(table(name, "balanced")[:, 1]),
            "crashed": estimate(table(name, "crashed").mean(axis=1)),
            "chatter": estimate(table(name, "chatter")[:, LAST].mean(axis=1)),
            "curve": reward.mean(axis=0).tolist(),
        }
        for name, reward in rewards.items()
    }
    differences = {
        f"{name} - {_control(name)}": estimate(final[name] - final[_control(name)])
        for name in final
        if _control(name) in final.keys() - {name}
    }
    figures = {
        "learning_curves.png": draw_learning_curves(rewards, CartPole().episode_duration),
        "rewards.png": draw_rewards(final),
    }
    return Report({"methods": methods, "differences": differences}, figures)


def _control(name: str) -> str:
    """The method with which this one is compared, trial by trial."""
    if name.startswith("planner"):
        return "planner"
    return "search_lstd" if name.startswith("search_lstd_") else "search_plain"


EXPERIMENT = Experiment(
    name="cartpole",
    measure="reward per step in the last five episodes",
    settings=CartPoleComparison,
    default_trials=50,
    run_trial=run_trial,
    report=report,
)

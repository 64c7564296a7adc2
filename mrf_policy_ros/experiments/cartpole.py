"""The paper's Figure 1: reward per step against learning time on the cart-pole swing-up."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.cartpole_methods import DEFAULT_METHODS, METHODS, Method
from mrf_policy_ros.experiments.cartpole_rollout import run_episode
from mrf_policy_ros.experiments.protocol import Experiment, Report, Trial, estimate
from mrf_policy_ros.plots.experiment_cartpole import draw_learning_curves, draw_rewards
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.sim.plants.cartpole import CartPoleWorld
from mrf_policy_ros.sim.plants.cartpole_settings import Plant
from mrf_policy_ros.tasks.cartpole.episode import BALANCED_FROM, Episode
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import Task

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
        name: _learn(METHODS[name](settings.refit_after), settings.episodes, seed)
        for name in settings.methods
    }


def _learn(method: Method, count: int, seed: int) -> Trial:
    """Every method meets the same starts and noise in each episode, so comparisons are paired."""
    task, episodes = Task(), list[Episode]()
    policy: CartPolePolicy = Explorer.of(task)
    with contextlib.closing(CartPoleWorld(Plant())) as world:
        for number in range(count):
            plant_rng, learner_rng = (np.random.default_rng([seed, number, k]) for k in (0, 1))
            if episodes:
                policy = method(episodes, learner_rng)
            episodes.append(run_episode(world, policy, task, plant_rng))
    outcomes = [episode.outcome() for episode in episodes]
    return {
        "reward": [outcome.reward_per_step for outcome in outcomes],
        "balanced": [int(outcome.balanced) for outcome in outcomes],
        "crashed": [int(outcome.crashed) for outcome in outcomes],
        "chatter": [_chatter(episode) for episode in episodes],
    }


def _chatter(episode: Episode) -> float:
    """The mean change of force, in N a step, once the pole should be balanced."""
    changes = np.abs(np.diff(episode.forces[episode.times[:-1] >= BALANCED_FROM]))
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
        "learning_curves.png": draw_learning_curves(rewards, Task().episode_duration),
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

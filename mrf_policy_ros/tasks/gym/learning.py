"""Learns a Gymnasium task: run an episode, refit the model, replan."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Env
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks
from mrf_policy_ros.tasks.gym import attitudes, exploration
from mrf_policy_ros.tasks.gym.actions import Actions
from mrf_policy_ros.tasks.gym.environment import Environment
from mrf_policy_ros.tasks.gym.episode import Experience, GymEpisode
from mrf_policy_ros.tasks.gym.layout import Layout
from mrf_policy_ros.tasks.gym.model import TaskModel
from mrf_policy_ros.tasks.gym.planner import Graph, Planner, similarities
from mrf_policy_ros.tasks.gym.policy import GymPolicy
from mrf_policy_ros.tasks.gym.settings import LearnSettings

# Learning keeps the first episodes, which roam the most, and the newest, to bound its cost.
_EARLIEST, _NEWEST = 16, 32
_FEWEST_STEPS = 30  # to plan the next episode from; and to fit within the user's bounds alone


def learn(
    env: Env[Any, Any],
    *,
    bounds: ArrayLike | None = None,
    graph: Graph | None = None,
    **settings: Any,
) -> GymPolicy:
    """Learns `env` from exactly `episodes` episodes, and returns a policy with `act` and `save`.

    Args:
        env: observes a Box of up to 4 numbers, and takes a Discrete action or one real number.
        bounds: (lows, highs) of the observations to plan for. An infinite one comes from the data.
        graph: given the planner's states as observations (n, d), says which should act alike:
            edges (m, 2), or a tuple of edges and weights (m,). By default, neighbours should.
        settings: `episodes`, `seed`, `max_steps`, `horizon` and `action_field`.
    """
    chosen = LearnSettings.from_mapping(settings)
    learner = GymLearner(Environment(env, chosen.max_steps), chosen, bounds, graph)
    for _ in range(chosen.episodes - 1):
        learner.run_episode()
        learner.update()
    learner.run_episode()
    return learner.update(explore=False)


class GymLearner:
    """Call `run_episode` and `update` in turn."""

    def __init__(
        self,
        environment: Environment,
        settings: LearnSettings,
        bounds: ArrayLike | None = None,
        graph: Graph | None = None,
    ) -> None:
        self.settings, self.environment = settings, environment
        self._bounds, self._graph = _checked_bounds(bounds, environment.box.shape[1]), graph
        if graph is not None:  # a fault in it should not cost an episode
            low, high = environment.box.clip(-1e3, 1e3)
            similarities(graph, np.linspace(low, high, 50))
        self._episodes: list[GymEpisode] = []
        self._explorer: exploration.Chooser | None = None
        self.count = 0

    def remember(self, episode: GymEpisode) -> None:
        self.count += 1
        self._episodes.append(episode)
        del self._episodes[_EARLIEST:-_NEWEST]

    def run_episode(self) -> GymEpisode:
        rng = np.random.default_rng([self.settings.seed, self.count])
        actions = self.environment.actions
        if self._explorer is None:
            choose = exploration.at_random(actions, rng)
        else:
            choose = exploration.dithered(self._explorer, actions, rng)
        episode = self.environment.run_episode(choose, int(rng.integers(2**31)))
        self.remember(episode)
        return episode

    def experience(self) -> Experience:
        return Experience.of(self._episodes, self.environment.time_limit)

    def update(self, *, explore: bool = True) -> GymPolicy:
        """The policy to keep. With `explore`, it also plans the bolder one of the next episode."""
        task, settings, seen = self.environment, self.settings, self.experience()
        seen = seen.without_runaways()
        inside = ((seen.before >= self._bounds[0]) & (seen.before <= self._bounds[1])).all(axis=1)
        if inside.sum() >= _FEWEST_STEPS:
            seen = seen.where(inside)
        # The matrices are small, so more threads would only spin.
        with threadpool_limits(1):
            model = TaskModel.fit(seen, task.box)
            layout = Layout.over(seen, model.chart, task.actions, self._bounds, settings.horizon)
            planner = Planner(model, layout, task.actions, settings.action_field, self._graph)
            plan = planner.plan(attitudes.wary)
            policy = GymPolicy(task.name, self.count, settings, task.actions, model, plan)
            if explore and len(seen.actions) >= _FEWEST_STEPS:
                attitude = attitudes.for_learning(seen, model.rewards)
                bolder = replace(policy, plan=planner.plan(attitude))
                self._explorer = partial(bolder.choose, attitude=attitude)
        return policy


def warm_up() -> None:
    """Compiles the kernels, so that the first update is as quick as the rest."""
    steps, actions, box = np.arange(3.0), Actions(0, 2, discrete=False), _checked_bounds(None, 1)
    seen = Experience.of([GymEpisode("", np.arange(4.0)[:, None], steps, steps, False)], 3)
    model = TaskModel.fit(seen, box)
    layout = Layout.over(seen, model.chart, actions, box, horizon=2)
    Planner(model, layout, actions, 0.0, None).plan(attitudes.wary)


def _checked_bounds(bounds: ArrayLike | None, size: int) -> Floats:
    if bounds is None:
        return np.repeat([[-np.inf], [np.inf]], size, axis=1)
    box = checks.shaped("bounds, as (lows, highs),", bounds, (2, size)).astype(float)
    if not (box[0] < box[1]).all():
        raise InputError(f"bounds are {box.tolist()}, but each low must be below its high")
    return box

"""Learns a Gymnasium task: run an episode, refit the model, replan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import Env
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.control.episode import Episode, Outcome
from mrf_policy_ros.control.planners.grid import GridPlanner
from mrf_policy_ros.control.run_folder import RunFolder
from mrf_policy_ros.control.training import Training
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.fields import checks, grid_edges
from mrf_policy_ros.tasks.gym.cost import PESSIMISTIC, LearnedCost, exploring_weights
from mrf_policy_ros.tasks.gym.environment import Environment
from mrf_policy_ros.tasks.gym.experience import Experience
from mrf_policy_ros.tasks.gym.layout import Layout
from mrf_policy_ros.tasks.gym.model import HeldActionDynamics, TaskModel
from mrf_policy_ros.tasks.gym.policy import CANDIDATES, GymPolicy
from mrf_policy_ros.tasks.gym.settings import LearnSettings

Graph = Callable[[Floats], Any]
"""Given observations (n, d), says which should act alike: edges (m, 2), or (edges, weights)."""

_MEMORY = 16, 32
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
    *_, training = GymLearner(Environment(env, chosen.max_steps), chosen, bounds, graph).train()
    return training.policy


class GymLearner:
    def __init__(
        self,
        environment: Environment,
        settings: LearnSettings,
        bounds: ArrayLike | None = None,
        graph: Graph | None = None,
    ) -> None:
        self._settings, self._environment = settings, environment
        self._bounds, self._graph = _checked_bounds(bounds, environment.box.shape[1]), graph
        self._last_number = 0  # no exploring policy is planned after that episode
        if graph is not None:  # a fault in it should not cost an episode
            low, high = environment.box.clip(-1e3, 1e3)
            _similarities(graph, np.linspace(low, high, 50))

    def train(self, folder: RunFolder | None = None) -> Iterator[Training]:
        """Yields after each of the settings' episodes, which follow those that `folder` holds."""
        training = Training(self, None, folder, memory=_MEMORY, judge=self._judge)
        training.relearn(None)  # for the exploring policy, which is not saved
        self._last_number = training.count + self._settings.episodes
        episodes = training.run(lambda policy: self._collect(policy, training.count))
        while training.count < self._last_number:
            next(episodes)
            yield training

    def update(self, episodes: Sequence[Episode], previous: Any) -> GymPolicy:
        environment, settings = self._environment, self._settings
        seen = Experience.within(episodes, environment.time_limit).without_runaways()
        inside = ((seen.states >= self._bounds[0]) & (seen.states <= self._bounds[1])).all(axis=1)
        if inside.sum() >= _FEWEST_STEPS:
            seen = seen.where(inside)
        with threadpool_limits(1):  # the matrices are small, so more threads would only spin
            model, actions = TaskModel.fit(seen, environment.box), environment.actions
            layout = Layout.over(seen, model.coordinates, actions, self._bounds, settings.horizon)
            planner, grid = self._planner(model, layout), layout.grid
            weights = np.bincount(planner.edges.ravel(), planner.edge_weights.repeat(2), grid.size)
            dynamics = HeldActionDynamics(model, grid, layout.discount)
            cost = LearnedCost(model.rewards, actions, weights.astype(float), PESSIMISTIC)
            mdp = planner.discretize(dynamics, cost)
            policy = GymPolicy(environment.name, settings, planner.solve(dynamics, cost, *mdp))
            if len(seen) < _FEWEST_STEPS or episodes[-1].number == self._last_number:
                return policy
            bolder = replace(cost, weights=exploring_weights(seen, model.rewards))
            return replace(policy, explorer=planner.solve(dynamics, bolder, *mdp))

    def _planner(self, model: TaskModel, layout: Layout) -> GridPlanner:
        grid, actions = layout.grid, self._environment.actions
        if self._graph is None:
            edges = grid_edges(grid.shape, grid.periodic)
            weights: Floats = np.ones(len(edges))
        else:
            observations = model.coordinates.observations(grid.points())
            edges, weights = _similarities(self._graph, observations)
        return GridPlanner(
            grid,
            layout.actions,
            dt=layout.stride,
            discount=layout.discount**layout.stride,
            sweeps=layout.sweeps,
            edges=edges,
            edge_weights=weights
            * self._settings.action_field
            * model.rewards.range
            * layout.stride,
            disagreement=actions.disagreement(layout.actions, layout.actions.T),
            candidates=[actions.spread(CANDIDATES)],
        )

    def _collect(self, policy: GymPolicy | None, count: int) -> Episode:
        rng = np.random.default_rng([self._settings.seed, count])
        actions = self._environment.actions
        if policy and policy.explorer:
            choose = actions.dithered(partial(policy.choose, policy.explorer), rng)
        else:
            choose = actions.at_random(rng)
        return self._environment.run_episode(choose, int(rng.integers(2**31)))

    def _judge(self, episodes: Sequence[Episode]) -> Outcome:
        seen, last = Experience.within(episodes, self._environment.time_limit), episodes[-1]
        ended, well = bool(seen.terminal[-1]), bool(seen.ended_well()[-1])
        reward = float(seen.rewards[-len(last) :].mean())
        return Outcome(float(last.times[-1]), reward, well, ended and not well)


def _similarities(graph: Graph, observations: Floats) -> tuple[Ints, Floats]:
    """The edges (m, 2) and weights (m,) that a user's `graph` gives `observations` (n, d)."""
    if not callable(graph):
        raise InputError("graph must be a function from observations (n, d) to edges (m, 2)")
    answer = graph(observations)
    edges, weights = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, 1.0)
    edges = checks.indices("the graph's edges", edges, ("edges", 2), len(observations))
    weights = checks.edge_weights(weights, len(edges))
    checks.require("the graph's weights", weights, weights >= 0, "at least 0")
    return edges, weights


def _checked_bounds(bounds: ArrayLike | None, size: int) -> Floats:
    if bounds is None:
        return np.repeat([[-np.inf], [np.inf]], size, axis=1)
    box = checks.shaped("bounds, as (lows, highs),", bounds, (2, size)).astype(float)
    if not (box[0] < box[1]).all():
        raise InputError(f"bounds are {box.tolist()}, but each low must be below its high")
    return box

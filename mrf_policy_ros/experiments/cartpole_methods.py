"""The learners that the cart-pole experiment compares, by name."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.experiments.cmaes import CMAES
from mrf_policy_ros.policies.search import SearchState
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.identification import fit_physics
from mrf_policy_ros.tasks.cartpole.physics_learner import PhysicsLearner
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.search_basis import WEIGHTS, weight_prior
from mrf_policy_ros.tasks.cartpole.search_learner import SearchLearner
from mrf_policy_ros.tasks.cartpole.search_policy import SearchPolicy
from mrf_policy_ros.tasks.cartpole.search_settings import SearchSettings
from mrf_policy_ros.tasks.cartpole.search_values import rollout_value
from mrf_policy_ros.tasks.cartpole.settings import PlannerSettings, Task

THRESHOLDS = (2, 1, 0.6)  # those of the paper's Figure 1
LSTD = {"search_value": "lstd", "sampler_steps": 20}  # its steps are dearer than rollouts
RESTART_STEP = 0.5  # of the prior's spread

# Takes the episodes so far and returns the next policy. It serves one run, and may keep state.
Method = Callable[[Sequence[Episode], np.random.Generator], CartPolePolicy]


@dataclass
class _Planner:
    refit_after: Collection[int]
    settings: PlannerSettings
    policy: CartPolePolicy = Explorer.of(Task())  # noqa: RUF009 (it is frozen)

    def __call__(self, episodes: Sequence[Episode], rng: np.random.Generator) -> CartPolePolicy:
        if isinstance(self.policy, Explorer) or len(episodes) in self.refit_after:
            self.policy = PhysicsLearner(self.settings).update(self.policy, episodes, rng)
        return self.policy


@dataclass
class _Search:
    """Samples after every episode, whether or not the model is refitted."""

    refit_after: Collection[int]
    settings: SearchSettings
    policy: CartPolePolicy = Explorer.of(Task())  # noqa: RUF009

    def __call__(self, episodes: Sequence[Episode], rng: np.random.Generator) -> CartPolePolicy:
        learner, last = SearchLearner(self.settings), self.policy
        if isinstance(last, SearchPolicy) and len(episodes) not in self.refit_after:
            self.policy = learner.search(last.model, last, episodes, rng)
        else:
            self.policy = learner.update(last, episodes, rng)
        return self.policy


class _EvolutionOnPlant:
    """Each candidate costs an episode, so the generations are small."""

    def __init__(self, refit_after: Collection[int]) -> None:
        self._strategy = CMAES(np.zeros(WEIGHTS), 1.0, population=6)
        self._generation: Floats = np.empty((0, WEIGHTS))
        self._tried = 0

    def __call__(self, episodes: Sequence[Episode], rng: np.random.Generator) -> CartPolePolicy:
        if self._tried == len(self._generation):
            if self._tried:
                rewards = [each.outcome().reward_per_step for each in episodes[-self._tried :]]
                self._strategy.tell(np.array(rewards))
            self._generation, self._tried = self._strategy.ask(rng), 0
        self._tried += 1
        return _policy_of(self._generation[self._tried - 1], episodes[-1].task, None)


class _EvolutionInModel:
    """Has the model and the number of rollouts of `search_plain`. Restarts from its best so far."""

    def __init__(self, refit_after: Collection[int]) -> None:
        self._refit_after = refit_after
        self._model: PhysicsModel | None = None
        self._best = np.zeros(WEIGHTS)

    def __call__(self, episodes: Sequence[Episode], rng: np.random.Generator) -> CartPolePolicy:
        if self._model is None or len(episodes) in self._refit_after:
            self._model = fit_physics(episodes, self._model)
        task, budget = episodes[-1].task, SearchSettings()
        prior, value = weight_prior(task, 0), rollout_value(self._model, task, rng)
        strategy = CMAES(self._best, RESTART_STEP, budget.chains)
        record = value(prior.weights(self._best[None])).item()
        for _ in range(budget.sampler_steps):
            generation = strategy.ask(rng)
            strategy.tell(scores := value(prior.weights(generation)))
            if scores.max() > record:
                self._best, record = generation[scores.argmax()], scores.max()
        return _policy_of(self._best, task, self._model)


def _draw_from_prior(episodes: Sequence[Episode], rng: np.random.Generator) -> CartPolePolicy:
    return _policy_of(rng.standard_normal(WEIGHTS), episodes[-1].task, None)


def _policy_of(whitened: Floats, task: Task, model: PhysicsModel | None) -> SearchPolicy:
    weights = weight_prior(task, 0).weights(whitened[None])
    search = SearchState(weights[0], 0.0, weights, 1.0, np.empty(0), np.zeros(1))
    return SearchPolicy(task=task, settings=SearchSettings(chains=1), search=search, model=model)


def _plain(**changes: Any) -> Callable[[Collection[int]], Method]:
    return partial(_Search, settings=SearchSettings(weight_field=0, **changes))


# Each makes a method from the episodes after which it is to refit its model.
METHODS: dict[str, Callable[[Collection[int]], Method]] = {
    "planner": partial(_Planner, settings=PlannerSettings()),
    "planner_no_friction_field": partial(_Planner, settings=PlannerSettings(friction_field=0)),
    "planner_no_action_field": partial(_Planner, settings=PlannerSettings(action_field=0)),
    "search_field": partial(_Search, settings=SearchSettings()),
    "search_plain": _plain(),
    **{f"search_bellman_{eps}": _plain(bellman_threshold=eps) for eps in THRESHOLDS},
    "search_lstd": _plain(**LSTD),
    "cmaes": _EvolutionOnPlant,
    "cmaes_model": _EvolutionInModel,
    "random": lambda refit_after: _draw_from_prior,
}
DEFAULT_METHODS = tuple(METHODS)
METHODS |= {
    **{f"search_lstd_bellman_{eps}": _plain(**LSTD, bellman_threshold=eps) for eps in THRESHOLDS},
    "search_discard_only": _plain(bellman_threshold=0.6, dual_rate=0),
    # Hardly any policy's error reaches 1.5, so this one acts through lambda alone.
    "search_dual_only": _plain(bellman_threshold=1.5, dual_rate=2),
}

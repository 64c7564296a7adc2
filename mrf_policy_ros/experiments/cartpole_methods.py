"""The learners that the cart-pole experiment compares, by name."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.control.training import Learner
from mrf_policy_ros.policies.search.algorithm import SearchState
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner, fit_physics
from mrf_policy_ros.tasks.cartpole.search import SearchLearner, SearchPolicy
from mrf_policy_ros.tasks.cartpole.search_basis import WEIGHTS, weight_prior
from mrf_policy_ros.tasks.cartpole.search_values import rollout_value
from mrf_policy_ros.tasks.cartpole.settings import CartPole, PlannerSettings, SearchSettings

THRESHOLDS = (2, 1, 0.6)  # those of the paper's Figure 1
LSTD = {"search_value": "lstd", "sampler_steps": 20}  # its steps are dearer than rollouts
RESTART_STEP = 0.5  # of the prior's spread

RIG = CartPole()
TASK = RIG.task()


@dataclass
class _Method:
    """A `Learner` that serves one run, and so may keep state."""

    refit_after: Collection[int]
    seed: int

    def refits(self, episodes: Sequence[Episode], previous: Any) -> bool:
        return not previous.is_learned or episodes[-1].number in self.refit_after

    def rng(self, episodes: Sequence[Episode]) -> np.random.Generator:
        return np.random.default_rng([self.seed, episodes[-1].number, 1])


@dataclass
class _Planner(_Method):
    settings: PlannerSettings

    def update(self, episodes: Sequence[Episode], previous: Any) -> Any:
        if not self.refits(episodes, previous):
            return previous
        return PhysicsLearner(TASK, self.settings).update(episodes, previous)


@dataclass
class _Search(_Method):
    """Samples after every episode, whether or not the model is refitted."""

    settings: SearchSettings

    def update(self, episodes: Sequence[Episode], previous: Any) -> Any:
        learner = SearchLearner(TASK, self.settings, self.seed)
        if self.refits(episodes, previous):
            return learner.update(episodes, previous)
        return learner.search(previous.fitted, episodes, previous)


class _EvolutionOnPlant(_Method):
    """Each candidate costs an episode, so the generations are small."""

    _strategy: Any = None
    _generation: Sequence[Floats] = ()
    _tried = 0

    def update(self, episodes: Sequence[Episode], previous: Any) -> SearchPolicy:
        if self._strategy is None:
            self._strategy = _cma_es(np.zeros(WEIGHTS), 1.0, 6, self.rng(episodes))
        if self._tried == len(self._generation):
            if self._tried:
                costs = [-each.outcome().reward_per_step for each in episodes[-self._tried :]]
                self._strategy.tell(self._generation, costs)
            self._generation, self._tried = self._strategy.ask(), 0
        self._tried += 1
        return _policy_of(self._generation[self._tried - 1])


class _EvolutionInModel(_Method):
    """Has the model and the number of rollouts of `search_plain`. Restarts from its best so far."""

    _best: Floats = np.zeros(WEIGHTS)

    def update(self, episodes: Sequence[Episode], previous: Any) -> SearchPolicy:
        refits, rng, budget = self.refits(episodes, previous), self.rng(episodes), SearchSettings()
        fitted = fit_physics(TASK, episodes) if refits else previous.fitted
        if fitted is None:
            return previous
        model = BatchedModel.of(fitted.model)
        prior, value = weight_prior(RIG, 0), rollout_value(model, RIG, rng)
        strategy = _cma_es(self._best, RESTART_STEP, budget.chains, rng)
        record = value(prior.weights(self._best[None])).item()
        for _ in range(budget.sampler_steps):
            generation = strategy.ask()
            scores = value(prior.weights(np.array(generation)))
            strategy.tell(generation, (-scores).tolist())
            if scores.max() > record:
                self._best, record = generation[scores.argmax()], scores.max()
        return _policy_of(self._best, fitted)


class _DrawFromPrior(_Method):
    def update(self, episodes: Sequence[Episode], previous: Any) -> SearchPolicy:
        return _policy_of(self.rng(episodes).standard_normal(WEIGHTS))


def _cma_es(mean: Floats, step: float, population: int, rng: np.random.Generator) -> Any:
    import cma  # it takes a second, which the other experiments need not wait

    def randn(*shape: int) -> Floats:
        return rng.standard_normal(shape)

    options = {"popsize": population, "verbose": -9, "seed": np.nan, "randn": randn}
    return cma.CMAEvolutionStrategy(mean, step, options)


def _policy_of(whitened: Floats, fitted: Any = None) -> SearchPolicy:
    weights = weight_prior(RIG, 0).weights(whitened[None])
    search = SearchState(weights[0], 0.0, weights, 1.0, np.empty(0), np.zeros(1))
    settings = SearchSettings(chains=1)
    model = fitted and BatchedModel.of(fitted.model)
    return SearchPolicy(task=TASK, settings=settings, search=search, fitted=fitted, model=model)


def _plain(**changes: Any) -> Callable[[Collection[int], int], Learner]:
    return partial(_Search, settings=SearchSettings(weight_field=0, **changes))


# Each makes a learner from the episodes after which it is to refit its model, and a seed.
METHODS: dict[str, Callable[[Collection[int], int], Learner]] = {
    "planner": partial(_Planner, settings=PlannerSettings()),
    "planner_no_friction_field": partial(_Planner, settings=PlannerSettings(friction_field=0)),
    "planner_no_action_field": partial(_Planner, settings=PlannerSettings(action_field=0)),
    "search_field": partial(_Search, settings=SearchSettings()),
    "search_plain": _plain(),
    **{f"search_bellman_{eps}": _plain(bellman_threshold=eps) for eps in THRESHOLDS},
    "search_lstd": _plain(**LSTD),
    "cmaes": _EvolutionOnPlant,
    "cmaes_model": _EvolutionInModel,
    "random": _DrawFromPrior,
}
DEFAULT_METHODS = tuple(METHODS)
METHODS |= {
    **{f"search_lstd_bellman_{eps}": _plain(**LSTD, bellman_threshold=eps) for eps in THRESHOLDS},
    "search_discard_only": _plain(bellman_threshold=0.6, dual_rate=0),
    # Hardly any policy's error reaches 1.5, so this one acts through lambda alone.
    "search_dual_only": _plain(bellman_threshold=1.5, dual_rate=2),
}

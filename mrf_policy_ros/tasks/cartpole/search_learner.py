"""`learner:=search`: Algorithm 1 on the cart-pole."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.policies.search import PolicySearch, SearchState
from mrf_policy_ros.policies.search.samples import ValueEstimator
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.equations import Body
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.identification import fit_physics
from mrf_policy_ros.tasks.cartpole.physics_learner import MIN_TRANSITIONS
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.search_basis import (
    WEIGHTS,
    basis_forces,
    neighbour_kernel,
    weight_prior,
)
from mrf_policy_ros.tasks.cartpole.search_policy import SearchPolicy
from mrf_policy_ros.tasks.cartpole.search_settings import SearchSettings
from mrf_policy_ros.tasks.cartpole.search_values import lstd_estimator, rollout_value, samples_of
from mrf_policy_ros.tasks.cartpole.settings import Task


@dataclass(frozen=True)
class SearchLearner:
    settings: SearchSettings = SearchSettings()  # noqa: RUF009

    def update(
        self, previous: CartPolePolicy, episodes: Sequence[Episode], rng: np.random.Generator
    ) -> CartPolePolicy:
        if sum(len(episode.forces) - episode.crashed for episode in episodes) < MIN_TRANSITIONS:
            return Explorer.of(episodes[-1].task)
        if self.settings.search_value == "lstd":
            return self.search(None, previous, episodes, rng)
        known = getattr(previous, "model", None)
        model = fit_physics(episodes, known if isinstance(known, PhysicsModel) else None)
        return self.search(model, previous, episodes, rng)

    def search(
        self,
        model: PhysicsModel | None,
        previous: CartPolePolicy,
        episodes: Sequence[Episode],
        rng: np.random.Generator,
    ) -> SearchPolicy:
        """One round of Algorithm 1, with values by rollouts in `model`, or by LSTD without one."""
        task, settings = episodes[-1].task, self.settings
        algorithm = PolicySearch(
            policy=functools.partial(basis_forces, task),
            prior=weight_prior(task, settings.weight_field),
            estimate_value=_estimator(model, task),
            kernel=neighbour_kernel(task),
            schedule=settings,
        )
        resumed = self._carried_over(previous) if isinstance(previous, SearchPolicy) else None
        state = resumed or algorithm.start(rng)
        state = algorithm.update(state, [samples_of(episode) for episode in episodes], rng)
        return SearchPolicy(task=task, settings=settings, search=state, model=model)

    def warm_up(self) -> None:
        model = PhysicsModel(Body(1.0, 1.0, 1.0), np.zeros(1), 0.0, 1.0, 0.1)
        weights, states = np.zeros((1, WEIGHTS)), np.zeros((1, 4))
        rollout_value(model, Task(), np.random.default_rng(0))(weights)
        basis_forces(Task(), weights, model.advance(states, np.zeros(1), 0.1))

    def _carried_over(self, previous: SearchPolicy) -> SearchState:
        """The saved search, fitted to settings that may have changed since."""
        settings, state = self.settings, previous.search
        coolest, warmest = settings.end_temperature, settings.start_temperature
        return replace(
            state,
            chains=np.resize(state.chains, (settings.chains, WEIGHTS)),
            temperature=min(max(state.temperature, coolest), warmest),
        )


def _estimator(model: PhysicsModel | None, task: Task) -> ValueEstimator:
    if model is None:
        return lstd_estimator(task)
    return lambda samples, rng: rollout_value(model, task, rng)

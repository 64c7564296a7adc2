"""`learner:=search`: Algorithm 1 on the cart-pole, and the policy that it samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.batched import BatchedModel
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.policies.search import PolicySearch
from mrf_policy_ros.policies.search.algorithm import SearchState
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.cartpole import search_basis as basis
from mrf_policy_ros.tasks.cartpole.learners import validated_physics, warm_up
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.search_values import samples_of, value_estimator
from mrf_policy_ros.tasks.cartpole.settings import CartPole, SearchSettings


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchPolicy(CartPolePolicy):
    """Of the paper's form. With values by LSTD it has no model, and cannot allow for delay."""

    kind: ClassVar[str] = "cartpole_weights"

    settings: SearchSettings
    search: SearchState

    def _force(self, state: Floats, sent: Floats, place: float) -> float:
        state = self._after_delay(state, sent)
        return basis.basis_forces(self.rig, self.search.weights[None], state[None]).item()

    def parameters(self) -> dict[str, Floats]:
        names = "angle_sign_weight", "spin_sign_weight", "centre_weight", "segment_weights"
        return dict(zip(names, np.split(self.search.weights, [1, 2, 3]), strict=True))

    def _saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        arrays = {name: np.asarray(value) for name, value in vars(self.search).items()}
        return {"settings": self.settings.as_dict()}, arrays

    @classmethod
    def _fields(cls, archive: Archive) -> dict[str, Any]:
        settings = SearchSettings(**archive.meta["settings"])
        search = SearchState(
            weights=archive.array("weights", basis.WEIGHTS),
            value=archive.array("value").item(),
            chains=archive.array("chains", settings.chains, basis.WEIGHTS),
            temperature=archive.array("temperature").item(),
            multipliers=archive.array("multipliers", None),
            errors=archive.array("errors", settings.chains),
        )
        return super()._fields(archive) | {"settings": settings, "search": search}

    def describe(self) -> str:
        search = self.search
        return self._described(
            f"Cart-pole search: Algorithm 1, with values by {self.settings.search_value}",
            f"estimated reward per step {search.value:.3f}, temperature {search.temperature:.2g}",
            *(
                f"{name.replace('_', ' ')}, N: {' '.join(f'{weight:.3g}' for weight in weights)}"
                for name, weights in self.parameters().items()
            ),
        )


@dataclass(frozen=True, eq=False)
class SearchLearner:
    task: Task
    settings: SearchSettings = SearchSettings()  # noqa: RUF009 (it is frozen)
    seed: int = 0

    def update(self, episodes: Sequence[Episode], previous: Any = None) -> CartPolePolicy:
        fitted, _ = validated_physics(self.task, episodes)
        return (
            self.search(fitted, episodes, previous)
            if fitted and episodes
            else CartPolePolicy(task=self.task)
        )

    def warm_up(self) -> None:
        warm_up(self)

    def search(
        self, fitted: Identification, episodes: Sequence[Episode], previous: Any
    ) -> SearchPolicy:
        """One round of Algorithm 1, with values by rollouts in the model, or by LSTD.

        With LSTD the fit serves only to brake and to return to the start.
        """
        task, settings = self.task, self.settings
        model = None if settings.search_value == "lstd" else BatchedModel.of(fitted.model)
        rig, rng = CartPole.of(task), np.random.default_rng([self.seed, episodes[-1].number])
        algorithm = PolicySearch(
            policy=partial(basis.basis_forces, rig),
            prior=basis.weight_prior(rig, settings.weight_field),
            estimate_value=value_estimator(model, rig),
            kernel=basis.neighbour_kernel(rig),
            schedule=settings,
        )
        state = self._resumed(previous) if isinstance(previous, SearchPolicy) else None
        state = algorithm.update(state or algorithm.start(rng), [*map(samples_of, episodes)], rng)
        return SearchPolicy(task=task, fitted=fitted, model=model, settings=settings, search=state)

    def _resumed(self, previous: SearchPolicy) -> SearchState:
        """The saved search, fitted to settings that may have changed since."""
        settings, state = self.settings, previous.search
        coolest, warmest = settings.end_temperature, settings.start_temperature
        chains = np.resize(state.chains, (settings.chains, basis.WEIGHTS))
        return replace(
            state, chains=chains, temperature=np.clip(state.temperature, coolest, warmest)
        )

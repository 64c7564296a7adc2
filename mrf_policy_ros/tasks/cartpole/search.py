"""`learner:=search`: Algorithm 1 on the cart-pole, and the policy that it samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.model.cartpole import CartPoleDynamics
from mrf_policy_ros.policies.search import PolicySearch, SearchState
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.cartpole import search_basis as basis
from mrf_policy_ros.tasks.cartpole.learners import MIN_TRANSITIONS, fit_physics, steps_of
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy, Explorer
from mrf_policy_ros.tasks.cartpole.search_values import samples_of, value_estimator
from mrf_policy_ros.tasks.cartpole.settings import CartPole, SearchSettings


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchPolicy(CartPolePolicy):
    """Of the paper's form. With values by LSTD it has no model, and cannot allow for delay."""

    kind: ClassVar[str] = "cartpole_basis"

    settings: SearchSettings
    search: SearchState

    def _force(self, state: Floats, previous: Floats) -> float:
        state = self._after_delay(state, previous)
        return basis.basis_forces(self.rig, self.search.weights[None], state[None]).item()

    def parameters(self) -> dict[str, Floats]:
        names = "angle_sign_weight", "spin_sign_weight", "centre_weight", "segment_weights"
        return dict(zip(names, np.split(self.search.weights, [1, 2, 3]), strict=True))

    def to_archive(self) -> Archive:
        arrays = {name: np.asarray(value) for name, value in vars(self.search).items()}
        return self._archive({"settings": self.settings.as_dict()}, arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> "SearchPolicy":
        settings = SearchSettings(**archive.meta["settings"])
        search = SearchState(
            weights=archive.array("weights", basis.WEIGHTS),
            value=archive.array("value").item(),
            chains=archive.array("chains", settings.chains, basis.WEIGHTS),
            temperature=archive.array("temperature").item(),
            multipliers=archive.array("multipliers", None),
            errors=archive.array("errors", settings.chains),
        )
        return cls(**cls._fields(archive), settings=settings, search=search)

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


@dataclass(frozen=True)
class SearchLearner:
    settings: SearchSettings = SearchSettings()  # noqa: RUF009 (it is frozen)
    seed: int = 0

    def update(self, episodes: Sequence[Episode], previous: Any) -> Any:
        steps, task = steps_of(episodes)
        if len(steps) < MIN_TRANSITIONS:
            return Explorer.of(task)
        by_lstd = self.settings.search_value == "lstd"
        return self.search(None if by_lstd else fit_physics(episodes, previous), episodes, previous)

    def search(
        self, model: CartPoleDynamics | None, episodes: Sequence[Episode], previous: Any
    ) -> SearchPolicy:
        """One round of Algorithm 1, with values by rollouts in `model`, or by LSTD without one."""
        task, settings = episodes[-1].task, self.settings
        assert task is not None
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
        return SearchPolicy(task=task, settings=settings, search=state, model=model)

    def _resumed(self, previous: SearchPolicy) -> SearchState:
        """The saved search, fitted to settings that may have changed since."""
        settings, state = self.settings, previous.search
        coolest, warmest = settings.end_temperature, settings.start_temperature
        chains = np.resize(state.chains, (settings.chains, basis.WEIGHTS))
        return replace(
            state, chains=chains, temperature=np.clip(state.temperature, coolest, warmest)
        )

"""A policy of the paper's form, with the state of the search that sampled it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.policies.search import SearchState
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.policy import Cart, CartPolePolicy
from mrf_policy_ros.tasks.cartpole.search_basis import WEIGHTS, basis_forces
from mrf_policy_ros.tasks.cartpole.search_settings import SearchSettings


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchPolicy(CartPolePolicy):
    kind: ClassVar[str] = "cartpole_search"

    settings: SearchSettings
    search: SearchState
    model: PhysicsModel | None  # LSTD fits none, and so cannot allow for delay

    def force(self, state: Floats, previous_force: float) -> float:
        if self.model is not None:
            state = self.model.catch_up(state, previous_force)
        return basis_forces(self.task, self.search.weights[None], state[None]).item()

    def parameters(self) -> dict[str, Floats]:
        names = "angle_sign_weight", "spin_sign_weight", "centre_weight", "segment_weights"
        return dict(zip(names, np.split(self.search.weights, [1, 2, 3]), strict=True))

    def cart_at(self, x: float) -> Cart:
        return super().cart_at(x) if self.model is None else self.model.cart_at(x)

    def to_archive(self) -> Archive:
        meta = {**self.common_meta(), "settings": self.settings.as_dict()}
        arrays = {name: np.asarray(value) for name, value in vars(self.search).items()}
        return Archive(self.kind, meta, arrays | (self.model.to_arrays() if self.model else {}))

    @classmethod
    def from_archive(cls, archive: Archive) -> "SearchPolicy":
        settings = SearchSettings.from_mapping(archive.meta["settings"])
        search = SearchState(
            weights=archive.array("weights", WEIGHTS),
            value=archive.array("value").item(),
            chains=archive.array("chains", settings.chains, WEIGHTS),
            temperature=archive.array("temperature").item(),
            multipliers=archive.array("multipliers", None),
            errors=archive.array("errors", settings.chains),
        )
        model = PhysicsModel.from_archive(archive) if "friction" in archive.arrays else None
        return cls(**cls.common_fields(archive), settings=settings, search=search, model=model)

    def describe(self) -> str:
        search = self.search
        lines = [
            f"Cart-pole search: Algorithm 1, with values by {self.settings.search_value}",
            *self.common_lines(),
            f"estimated reward per step {search.value:.3f}, temperature {search.temperature:.2g}",
            *(
                f"{name.replace('_', ' ')}, N: {' '.join(f'{weight:.3g}' for weight in weights)}"
                for name, weights in self.parameters().items()
            ),
        ]
        return "\n".join([*lines, self.model.describe()] if self.model else lines)

"""The planner's policy: Algorithm 2's values and labels, refined by two steps of look-ahead."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.policies.grid import StateGrid
from mrf_policy_ros.tasks.cartpole.estimator import Forecast
from mrf_policy_ros.tasks.cartpole.learned_model import LearnedModel
from mrf_policy_ros.tasks.cartpole.objective import Objective, uprightness
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.policy import Cart, CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import PlannerSettings
from mrf_policy_ros.tasks.dynamics import Dynamics

_FIRST_FORCES = np.linspace(-1, 1, 61)
_SECOND_FORCES = np.linspace(-1, 1, 25)
_LOYALTY = 10  # times the field's strength; without it the force chatters


class CartPoleModel(Dynamics, Protocol):
    """A model that the planner can plan with, act with and save."""

    def catch_up(self, state: Floats, previous_force: float) -> Floats:
        """Where the plant will be when a command sent now takes hold."""

    def cart_at(self, x: float) -> Cart: ...

    def parameters(self) -> dict[str, Floats]: ...

    def to_arrays(self) -> dict[str, Any]: ...

    def describe(self) -> str: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannerPolicy(CartPolePolicy):
    kind: ClassVar[str] = "cartpole_planner"

    settings: PlannerSettings
    model: CartPoleModel
    grid: StateGrid
    values: Floats  # (grid.size,)
    labels: Floats  # (grid.size,) each state's force, as a share of the limit
    discount: float
    tempo: float

    def force(self, state: Floats, previous_force: float) -> float:
        objective, limit = Objective(self.task, self.tempo), self.task.max_force
        lean = np.array([0, 0, objective.homeward_lean(state), 0])
        now = self.model.catch_up(state - lean, previous_force)[None]
        forces = limit * _FIRST_FORCES
        first = self.model.predict(now.repeat(len(forces), axis=0), forces)
        label = self.grid.interpolate(self.labels, now)
        loyalty = _LOYALTY * self.settings.action_field * np.abs(_FIRST_FORCES - label)
        outlook = objective.reward(first.states) + self.discount * self._best_next(first.states)
        survival = objective.survival(first)
        if not survival.any():
            return -limit * np.sign(state[1])
        scores = survival * outlook - uprightness(now) * (objective.effort(forces) + loyalty)
        return float(forces[np.argmax(np.where(survival > 0, scores, -np.inf))])

    def _best_next(self, states: Floats) -> Floats:
        objective, forces = Objective(self.task, self.tempo), self.task.max_force * _SECOND_FORCES
        second = self.model.predict(
            states.repeat(len(forces), axis=0), np.tile(forces, len(states))
        )
        values = objective.survival(second) * self.grid.interpolate(self.values, second.states)
        costs = np.outer(uprightness(states), objective.effort(forces))
        return (values.reshape(costs.shape) - costs).max(axis=1)

    def value(self, state: Floats) -> float:
        return self.grid.interpolate(self.values, state[None]).item()

    def forecast(self, state: Floats, previous_force: float, force: float) -> Forecast | None:
        if not isinstance(model := self.model, PhysicsModel):
            return None

        def expected(offsets: Floats) -> Floats:
            ones = np.ones(len(offsets))
            return model.follow(np.outer(ones, state), previous_force * ones, force * ones, offsets)

        return expected

    def parameters(self) -> dict[str, Floats]:
        return self.model.parameters()

    def cart_at(self, x: float) -> Cart:
        return self.model.cart_at(x)

    def to_archive(self) -> Archive:
        dynamics = "physics" if isinstance(self.model, PhysicsModel) else "learned"
        meta = {**self.common_meta(), "dynamics": dynamics, "settings": self.settings.as_dict()}
        plan: dict[str, Any] = {
            "values": self.values.astype(np.float32),
            "labels": self.labels.astype(np.float16),
            "discount": np.array(self.discount),
            "tempo": np.array(self.tempo),
        }
        return Archive(self.kind, meta, plan | self.grid.to_arrays() | self.model.to_arrays())

    @classmethod
    def from_archive(cls, archive: Archive) -> "PlannerPolicy":
        grid, tempo = StateGrid.from_archive(archive), archive.array("tempo").item()
        if len(grid.shape) != 4 or tempo <= 0:
            raise ValueError(f"its grid has shape {grid.shape} and its tempo is {tempo}")
        return cls(
            **cls.common_fields(archive),
            settings=PlannerSettings.from_mapping(archive.meta["settings"]),
            model=_MODELS[archive.meta["dynamics"]].from_archive(archive),
            grid=grid,
            values=archive.array("values", grid.size, dtype=np.float32),
            labels=archive.array("labels", grid.size, dtype=np.float16),
            discount=archive.array("discount").item(),
            tempo=tempo,
        )

    def describe(self) -> str:
        title = f"Cart-pole planner: Algorithm 2 on a {' x '.join(map(str, self.grid.shape))} grid"
        return "\n".join([title, *self.common_lines(), self.model.describe()])


_MODELS: dict[str, Any] = {"physics": PhysicsModel, "learned": LearnedModel}

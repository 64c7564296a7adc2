"""The cart-pole's policies: what they share, the explorer, and the planner's."""

import abc
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.cartpole import Body, CartPoleDynamics
from mrf_policy_ros.control.model.learned.model import LearnedDynamics
from mrf_policy_ros.control.model.local import LocalModel
from mrf_policy_ros.control.planners.grid import GridPlan, LookaheadPolicy
from mrf_policy_ros.control.policy import Controller, ControlPolicy, finite_vector
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.storage.archive import Archive
from mrf_policy_ros.tasks.cartpole.controllers import Centring, StateFeedback, drive_at
from mrf_policy_ros.tasks.cartpole.cost import Shaping, SwingUpCost
from mrf_policy_ros.tasks.cartpole.settings import CartPole, PlannerSettings

COORDINATES = ("x", "v", "theta", "omega")


@dataclass(frozen=True, eq=False, kw_only=True)
class CartPolePolicy(ControlPolicy):
    model: Any = None  # CartPoleDynamics, LearnedDynamics, or None if it has fitted none

    @cached_property
    def rig(self) -> CartPole:
        return CartPole.of(self.task)

    @cached_property
    def dynamics(self) -> Any:
        """Without a model, full force accelerates the cart at about g, and the pole is light."""
        mass, rig = self.rig.max_force / 10, self.rig
        guess = CartPoleDynamics(Body(mass, mass / 7, 0.5), np.zeros(1), 0.0, rig.track_half_length)
        return self.model or guess

    @property
    def is_learned(self) -> bool:
        return not isinstance(self, Explorer)

    def act(self, observation: ArrayLike, previous_action: ArrayLike | None = None) -> Floats:
        """The force (1,) in N for (x, v, theta, omega). The last force lets it allow for delay."""
        state, limit = finite_vector("observation", observation, COORDINATES), self.rig.max_force
        previous = 0.0 if previous_action is None else previous_action
        force = self._force(state, finite_vector("previous_action", previous, ["force"]))
        return np.array([min(max(force, -limit), limit)])

    @abc.abstractmethod
    def _force(self, state: Floats, previous: Floats) -> float: ...

    def _after_delay(self, state: Floats, previous: Floats) -> Floats:
        """Where the plant will be when a command sent now takes hold."""
        return self.dynamics.step(state[None], previous[None], self.dynamics.delay).states[0]

    def _controller(self, task: Task, rng: np.random.Generator | None) -> Controller:
        return StateFeedback(self, task, rng or np.random.default_rng(self.progress.episodes))

    def homing(self, task: Task) -> Controller:
        return Centring(self, task)

    def local_model(self, task: Task) -> LocalModel:
        if not isinstance(self.model, LearnedDynamics):
            return super().local_model(task)
        # Learned terms mean nothing away from their data, so only the cart's mass is taken over.
        guess = Explorer.of(self.task).dynamics
        strength = np.array([guess.body.cart_mass / drive_at(self, 0.0).inertia])
        return LocalModel(task, guess, fitted=False, strength=strength)

    def parameters(self) -> dict[str, Floats]:
        return self.model.parameters() if self.model else {}

    def _archive(self, meta: dict[str, Any], arrays: dict[str, Any]) -> Archive:
        meta = {"task": self.rig.as_dict(), **self.run_meta(), **meta}
        return Archive(self.kind, meta, arrays | (self.model.to_arrays() if self.model else {}))

    @classmethod
    def _fields(cls, archive: Archive) -> dict[str, Any]:
        fields = cls.run_fields(archive) | {"task": CartPole(**archive.meta["task"]).task()}
        if "friction" in archive.arrays:
            fields["model"] = CartPoleDynamics.from_archive(archive)
        elif "substep" in archive.arrays:
            fields["model"] = LearnedDynamics.from_archive(archive, len(COORDINATES))
        return fields

    def _described(self, title: str, *details: str) -> str:
        limits = ", ".join(f"{name} {value:g}" for name, value in self.rig.as_dict().items())
        lines = [title, f"episodes: {self.progress.episodes}", f"task: {limits}", *details]
        if isinstance(self.model, LearnedDynamics):
            delay = f"delay {1000 * self.model.delay:.0f} ms"
            lines += [
                f"model: learned without equations, {delay}",
                *self.model.describe(COORDINATES),
            ]
        elif self.model:
            lines += self.model.describe()
        return "\n".join(lines)


@dataclass(frozen=True, eq=False, kw_only=True)
class Explorer(CartPolePolicy):
    """The policy of the first episode: random pushes, with a spring towards mid-track."""

    kind: ClassVar[str] = "cartpole_explorer"

    @classmethod
    def of(cls, task: Task) -> "Explorer":
        return cls(task=task, exploration=task.effort_limits.item() / 2)

    def _force(self, state: Floats, previous: Floats) -> float:
        x, v = state[:2]
        return float(-self.rig.max_force * (x / self.rig.track_half_length / 2 + v / 6))

    def to_archive(self) -> Archive:
        return self._archive({}, {})

    @classmethod
    def from_archive(cls, archive: Archive) -> "Explorer":
        return cls(**cls._fields(archive))

    def describe(self) -> str:
        return self._described("Cart-pole explorer: it has learned nothing yet")


def candidate_forces(rig: CartPole) -> list[Floats]:
    """Those (A, 1) that the look-ahead tries at its first step, and at its second."""
    return [rig.max_force * np.linspace(-1, 1, count)[:, None] for count in (61, 25)]


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannerPolicy(CartPolePolicy):
    """Algorithm 2's values and labels, refined by two steps of look-ahead."""

    kind: ClassVar[str] = "cartpole_lookahead"

    settings: PlannerSettings
    cost: SwingUpCost
    plan: GridPlan

    @cached_property
    def _lookahead(self) -> LookaheadPolicy:
        return LookaheadPolicy(self.model, self.cost, self.plan, candidate_forces(self.rig))

    def _force(self, state: Floats, previous: Floats) -> float:
        leaning = state - [0, 0, self.cost.lean(state), 0]
        scores, survival = self._lookahead.scores(self._after_delay(leaning, previous))
        if not survival.any():
            return -self.rig.max_force * np.sign(state[1])
        return self._lookahead.candidates[0][np.where(survival > 0, scores, -math.inf).argmax(), 0]

    def value(self, state: Floats) -> float:
        return self.plan.grid.interpolate(self.plan.values, state[None]).item()

    def to_archive(self) -> Archive:
        cost = {"shaping": self.cost.shaping.as_dict(), "weights": dict(self.cost.weights)}
        return self._archive({"settings": self.settings.as_dict(), **cost}, self.plan.to_arrays())

    @classmethod
    def from_archive(cls, archive: Archive) -> "PlannerPolicy":
        fields, meta = cls._fields(archive), archive.meta
        weights = {name: float(meta["weights"][name]) for name in ("swing_up", "effort")}
        cost = SwingUpCost(CartPole.of(fields["task"]), Shaping(**meta["shaping"]), weights)
        plan, settings = GridPlan.from_archive(archive, 4), PlannerSettings(**meta["settings"])
        return cls(model=fields.pop("model"), settings=settings, cost=cost, plan=plan, **fields)

    def describe(self) -> str:
        return self._described(f"Cart-pole planner: {self.plan.describe()}")

"""The policy of a Gymnasium task. It runs without Gymnasium."""

from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.controller import finite_vector
from mrf_policy_ros.control.planners.grid import GridPlan, LookaheadPolicy
from mrf_policy_ros.control.progress import Progress
from mrf_policy_ros.storage.archive import Archive, Saved
from mrf_policy_ros.tasks.gym.actions import Actions
from mrf_policy_ros.tasks.gym.cost import PESSIMISTIC, LearnedCost
from mrf_policy_ros.tasks.gym.model import HeldActionDynamics, TaskModel
from mrf_policy_ros.tasks.gym.settings import LearnSettings

CANDIDATES = 81  # actions that the look-ahead tries


@dataclass(frozen=True, eq=False)
class GymPolicy(Saved):
    """Algorithm 2's values and labels, refined by looking one stride ahead in the learned model."""

    kind: ClassVar[str] = "gym_lookahead"

    environment: str
    settings: LearnSettings
    lookahead: LookaheadPolicy
    explorer: LookaheadPolicy | None = None  # for the next episode of learning; it is not saved
    progress: Progress = field(default_factory=Progress)

    def act(self, observation: ArrayLike, previous_action: ArrayLike | None = None) -> Any:
        """An int for a Discrete action, else an array (1,). `previous_action` is not needed."""
        names = [f"[{axis}]" for axis in range(self.model.coordinates.box.shape[1])]
        seen = finite_vector("observation", observation, names)
        return self.lookahead.cost.actions.as_action(self.choose(self.lookahead, seen))

    def choose(self, policy: LookaheadPolicy, observation: Floats) -> float:
        return policy.act(self.model.coordinates.states(observation[None])[0]).item()

    @property
    def model(self) -> TaskModel:
        return self.lookahead.dynamics.model

    def to_archive(self) -> Archive:
        cost = self.lookahead.cost
        meta = {
            "environment": self.environment,
            "progress": asdict(self.progress),
            "settings": self.settings.as_dict(),
            "actions": asdict(cost.actions),
            "weights": dict(cost.weights),
        }
        arrays = self.model.to_arrays() | self.lookahead.plan.to_arrays()
        return Archive(self.kind, meta, arrays | {"label_weights": cost.label_weights})

    @classmethod
    def from_archive(cls, archive: Archive) -> "GymPolicy":
        meta, model = archive.meta, TaskModel.from_archive(archive)
        plan = GridPlan.from_archive(archive, len(model.coordinates.sources))
        if plan.dt < 1:
            raise ValueError(f"it plans {plan.dt} steps at a time")
        actions = Actions(**meta["actions"])
        label_weights = archive.array("label_weights", plan.grid.size)
        weights = {name: float(meta["weights"][name]) for name in PESSIMISTIC}
        cost = LearnedCost(model.rewards, actions, label_weights, weights)
        dynamics = HeldActionDynamics(model, plan.grid, plan.discount ** (1 / plan.dt))
        lookahead = LookaheadPolicy(dynamics, cost, plan, [actions.spread(CANDIDATES)])
        settings, progress = LearnSettings(**meta["settings"]), Progress.from_archive(archive)
        return cls(str(meta["environment"]), settings, lookahead, progress=progress)

    def describe(self) -> str:
        plan = self.lookahead.plan
        lines = [
            f"Policy for {self.environment}: {plan.describe()}",
            f"episodes: {self.progress.episodes}",
            f"observation: {self.model.coordinates.box.shape[1]} numbers",
            f"action: {self.lookahead.cost.actions.describe()}",
            f"discount {plan.discount ** (1 / plan.dt):.4g}, planned {plan.dt:g} steps at a time",
        ]
        return "\n".join([*lines, *self.model.describe()])

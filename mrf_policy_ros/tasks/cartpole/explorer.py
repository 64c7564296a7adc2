"""The policy of the first episode: random pushes, with a spring towards mid-track."""

from dataclasses import dataclass
from typing import ClassVar

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.policies.archive import Archive
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import Task


@dataclass(frozen=True, eq=False, kw_only=True)
class Explorer(CartPolePolicy):
    kind: ClassVar[str] = "cartpole_explorer"

    @classmethod
    def of(cls, task: Task) -> "Explorer":
        return cls(task=task, exploration=task.max_force / 2)

    def force(self, state: Floats, previous_force: float) -> float:
        x, v = state[:2]
        return float(-self.task.max_force * (x / self.task.track_half_length / 2 + v / 6))

    def to_archive(self) -> Archive:
        return Archive(self.kind, self.common_meta(), {})

    @classmethod
    def from_archive(cls, archive: Archive) -> "Explorer":
        return cls(**cls.common_fields(archive))

    def describe(self) -> str:
        return "\n".join(["Cart-pole explorer: it has learned nothing yet", *self.common_lines()])

"""What every objective supplies, and the simplest: to come to rest at a pose."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.joint_space import JointSpace


@dataclass(frozen=True, eq=False)
class Objective(abc.ABC):
    """Its methods take an episode's times (n,) and positions (n, joints), and judge each row."""

    kind: ClassVar[str]

    goal: Floats  # (joints,) the pose that it ends in or keeps about; NaN where any will do

    @abc.abstractmethod
    def rewards(self, space: JointSpace, times: Floats, positions: Floats) -> Floats:
        """(n,) from 0 to 1."""

    @abc.abstractmethod
    def is_met(self, space: JointSpace, times: Floats, positions: Floats) -> Bools:
        """(n,). An episode succeeds if this holds from the task's `hold_from` on."""

    def as_dict(self) -> dict[str, Any]:
        """The entries of a saved task."""
        return {"goal": self.goal.tolist()}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Objective":
        return cls(np.array(saved["goal"], float))


@dataclass(frozen=True, eq=False)
class Rest(Objective):
    kind: ClassVar[str] = "pose"

    def rewards(self, space: JointSpace, times: Floats, positions: Floats) -> Floats:
        """1 on the goal's side: within a quarter of a turn, or of a slider's travel."""
        return 1.0 * space.near(positions, self.goal, np.pi / 2, 0.25)

    def is_met(self, space: JointSpace, times: Floats, positions: Floats) -> Bools:
        return space.near(positions, self.goal)

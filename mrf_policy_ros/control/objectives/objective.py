"""What every objective supplies, and the simplest: to come to rest at a pose."""

import abc
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.joint_space import JointSpace

_SHOWN_ROWS = 300


@dataclass(frozen=True, eq=False)
class JointDemonstration:
    name: str
    times: Floats  # (rows,) s from 0
    positions: Floats  # (rows, joints) in the task's coordinates, with no jumps of a turn

    def thinned(self) -> "JointDemonstration":
        """Enough to draw it."""
        rows = slice(None, None, 1 + len(self.times) // _SHOWN_ROWS)
        return JointDemonstration(
            self.name, self.times[rows].round(3), self.positions[rows].round(4)
        )


@dataclass(frozen=True, eq=False)
class Objective(abc.ABC):
    """Its methods take an episode's times (n,) and positions (n, joints), and judge each row."""

    kind: ClassVar[str]

    goal: Floats  # (joints,) the pose that it ends in or keeps about; NaN where any will do
    shown: tuple[JointDemonstration, ...] = ()  # from which it was inferred, if it was

    @property
    def motion(self) -> Any:
        """The `ShownMotion` that a plan must follow. None leaves the way to the goal free."""
        return None

    @abc.abstractmethod
    def describe(self, space: JointSpace) -> str: ...

    @abc.abstractmethod
    def rewards(self, space: JointSpace, times: Floats, positions: Floats) -> Floats:
        """(n,) from 0 to 1."""

    @abc.abstractmethod
    def is_met(self, space: JointSpace, times: Floats, positions: Floats) -> Bools:
        """(n,). An episode succeeds if this holds from the task's `hold_from` on."""

    def _pose(self, space: JointSpace) -> str:
        given = zip(space.joints, self.goal.round(3) + 0.0, strict=True)
        return ", ".join(f"{name} {at:g}" for name, at in given if not np.isnan(at))


@dataclass(frozen=True, eq=False)
class Rest(Objective):
    kind: ClassVar[str] = "pose"

    def rewards(self, space: JointSpace, times: Floats, positions: Floats) -> Floats:
        """1 on the goal's side: within a quarter of a turn, or of a slider's travel."""
        return 1.0 * space.near(positions, self.goal, np.pi / 2, 0.25)

    def is_met(self, space: JointSpace, times: Floats, positions: Floats) -> Bools:
        return space.near(positions, self.goal)

    def describe(self, space: JointSpace) -> str:
        return f"a pose to hold, {self._pose(space)}"

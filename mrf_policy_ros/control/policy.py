"""What every policy for a plant with joints has in common, and the controllers that run them."""

import abc
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.local import DriveEstimate, LocalModel
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.storage.archive import Archive, Saved


def finite_vector(name: str, values: ArrayLike, entries: Sequence[str]) -> Floats:
    """A user's `values` as a vector with a finite number for each of `entries`."""
    try:
        vector = np.asarray(values, dtype=float).reshape(len(entries))
    except (TypeError, ValueError):
        vector = np.array([np.nan])
    if not np.isfinite(vector).all():
        wanted = f"{len(entries)} finite number{'s' * (len(entries) > 1)}"
        raise InputError(f"{name} is {values!s}, but must be {wanted}: {', '.join(entries)}")
    return vector


class Controller(abc.ABC):
    """Feedback for one episode. Unlike a policy, it remembers what it has seen and commanded."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.state: Floats = np.zeros(2 * len(task.joints))  # what `command` last acted on
        self._estimator = StateEstimator(task)

    def step(
        self, time: float, positions: ArrayLike, velocities: ArrayLike | None = None
    ) -> Floats:
        """The commands (actuators,) for the rig's readings (joints,) at `time` s."""
        joints = self.task.joints
        readings = finite_vector("positions", positions, joints)
        rates = () if velocities is None else finite_vector("velocities", velocities, joints)
        if not (math.isfinite(time) and time >= self._estimator.time):
            raise InputError(
                f"time is {time}, but must not fall: each episode needs its own policy.controller()"
            )
        self._estimator.add(float(time), joints, readings.tolist(), rates)
        return self.task.wiring.commands(self.command(self._estimator))

    @abc.abstractmethod
    def command(self, estimator: StateEstimator) -> Floats:
        """The efforts (actuators,) to hold for the next control period. Sets `state`."""


@dataclass(frozen=True)
class Progress:
    """Where in which run a policy stands. It acknowledges the episode with this `token`."""

    run: str = ""
    episodes: int = 0
    token: str = ""
    learned_wiring: str = ""  # of the episodes that it was learned from, if any
    checked_wiring: str = ""  # the last that passed the rig check, if any
    refusal: str = ""  # why the model of these episodes must not be run, so that this one explores

    @classmethod
    def from_archive(cls, archive: Archive) -> "Progress":
        saved = {name: str(value) for name, value in archive.meta["progress"].items()}
        return cls(**saved | {"episodes": int(saved["episodes"])})  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, kw_only=True)
class ControlPolicy(Saved):
    """A subclass adds its fields, its controllers, and the conversions to and from an Archive."""

    task: Task  # the one that it was learned for
    fitted: Identification | None = None
    exploration: float = 0.0  # the spread of the noise that an episode adds to its efforts
    progress: Progress = Progress()
    warnings: tuple[str, ...] = ()  # what its learner wants the user to know
    drives: DriveEstimate | None = None  # from the rig check, until there is a fit; never saved

    @property
    @abc.abstractmethod
    def dynamics(self) -> Any:
        """Its model of the plant, or a first guess at one: a `Dynamics` with a `delay` in s."""

    @property
    @abc.abstractmethod
    def is_learned(self) -> bool:
        """False for a policy that only explores."""

    @property
    def robot(self) -> Robot:
        """To draw."""
        return self.task.robot

    @property
    def is_fitted(self) -> bool:
        """Whether `dynamics` is more than a first guess."""
        return self.is_learned

    def controller(
        self, rng: np.random.Generator | None = None, task: Task | None = None
    ) -> Controller:
        """A new one for each episode. `task` may give other limits and wiring than the policy's."""
        return self._controller(task or self.task, rng)

    @abc.abstractmethod
    def _controller(self, task: Task, rng: np.random.Generator | None) -> Controller: ...

    @abc.abstractmethod
    def homing(self, task: Task) -> Controller:
        """Settles the plant to the task's start, from anywhere."""

    def local_model(self, task: Task) -> LocalModel:
        """The physics by which to check a rig, watch it and stop it."""
        if self.drives:
            return LocalModel(task, self.dynamics, False, self.drives.strength, self.drives.delay)
        return LocalModel(task, self.dynamics, self.is_fitted)

    def value(self, state: Floats) -> float | None:
        return None

    def parameters(self) -> dict[str, Floats]:
        """What was learned, by name, in SI units."""
        return {}

    def run_meta(self) -> dict[str, Any]:
        return {"exploration": self.exploration, "progress": dataclasses.asdict(self.progress)}

    @staticmethod
    def run_fields(archive: Archive) -> dict[str, Any]:
        """The way back from `run_meta`, as keyword arguments."""
        exploration = archive.meta["exploration"]
        if not 0 <= exploration < np.inf:
            raise ValueError(f"exploration is {exploration}")
        return {"exploration": float(exploration), "progress": Progress.from_archive(archive)}

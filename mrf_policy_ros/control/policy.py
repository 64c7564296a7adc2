"""What every policy for a plant with joints has in common, and the controllers that run them."""

import abc
import contextlib
import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.conversion import CommandConverter
from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.local import DriveEstimate, LocalModel
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.control.objectives.objective import Objective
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


class Feedback(abc.ABC):
    """Chooses efforts for a task of calibrated efforts, and remembers what it saw and chose."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.state: Floats = np.zeros(2 * len(task.joints))  # what `efforts` last acted on

    @abc.abstractmethod
    def efforts(self, estimator: StateEstimator) -> Floats:
        """(actuators,) to hold for the next control period. Sets `state`."""

    def move_goal(self, objective: Objective) -> None:  # noqa: B027 (an explorer has no goal)
        """Makes for another resting goal, or raises InputError and goes on as before."""


class Controller:
    """For one episode: feedback, and the commands that its efforts come to."""

    def __init__(self, feedback: Feedback, converter: CommandConverter) -> None:
        self.feedback, self.converter, self.task = feedback, converter, converter.task
        self._estimator = StateEstimator(self.task)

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
        efforts, period = self.feedback.efforts(self._estimator), self.task.control_period
        return self.task.rig_commands(self.converter.commands(self._estimator, efforts, period))

    def move_goal(self, positions: Mapping[str, float]) -> None:
        """Moves a resting goal in the named joints. One that it cannot hold is a ValueError."""
        moved = self.task.moved_to(positions)
        self.feedback.move_goal(moved.objective)
        self.task = moved

    def stop(self) -> Floats:
        """In place of `step`: the safe commands. Send them each period, until they settle."""
        positions = self._estimator.positions[self.task.driven]
        commands = self.converter.gate.safe(positions, self.task.control_period)
        if commands is None:
            raise InputError("a servo is stopped where it was last read, so call `step` first")
        return self.task.rig_commands(commands)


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
        """A new one for each episode. `task` may give other limits, wiring and goal."""
        converter = self.local_model(task or self.task).converter()
        feedback, ours, asked = (
            self._feedback(converter.effort_task, rng),
            self.task.objective,
            converter.task.objective,
        )
        if not (
            ours.motion or asked.motion or np.array_equal(ours.goal, asked.goal, equal_nan=True)
        ):
            with contextlib.suppress(InputError):  # then the next plan is made for it
                feedback.move_goal(asked)
        return Controller(feedback, converter)

    def homing(self, task: Task) -> Controller:
        """Settles the plant to the task's start, from anywhere."""
        converter = self.local_model(task).converter()
        return Controller(self._homing_feedback(converter.effort_task), converter)

    @abc.abstractmethod
    def _feedback(self, task: Task, rng: np.random.Generator | None) -> Feedback: ...

    @abc.abstractmethod
    def _homing_feedback(self, task: Task) -> Feedback: ...

    def local_model(self, task: Task) -> LocalModel:
        """The physics by which to check a rig, watch it and stop it."""
        return LocalModel(task, self._best_model, self.is_fitted, self.drives is not None)

    @cached_property
    def _best_model(self) -> RigidBodyModel:
        return self.drives.applied(self.dynamics) if self.drives else self.dynamics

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

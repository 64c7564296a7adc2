"""What runs a policy for one episode: its feedback, and the commands that this comes to."""

import abc
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.model.conversion import CommandConverter
from mrf_policy_ros.control.objectives.objective import Objective
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError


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

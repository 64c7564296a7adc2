"""What any model of a plant with joints says of small motions about one state."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.conversion import CommandConverter, effort_model, effort_task
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY, RigidBodyModel
from mrf_policy_ros.control.task import Task, states_at

_STEP = 0.005  # s over which an acceleration is taken
_DISPLACEMENT = 0.02  # of a joint's travel, for a finite difference


@dataclass(frozen=True, eq=False)
class DriveEstimate:
    """How a rig's motors were seen to differ from a first guess."""

    strength: Floats  # (actuators,) times as hard as it says; NaN where that is not yet known
    delay: float  # s

    def applied(self, urdf: RigidBodyModel) -> RigidBodyModel:
        """With this delay, and as much lighter as the motors are stronger on the whole."""
        pushes = ~urdf.task.following[urdf.task.driven]
        share = np.exp(-np.log(self.strength[pushes]).mean()) if pushes.any() else 1.0
        scaled = {
            name: share * getattr(urdf, name)
            for name in ("inertials", "springs", "damping", "friction")
        }
        factors = share * np.where(pushes, self.strength, 1.0)
        drives = tuple(
            drive._replace(gain=factor * drive.gain, speed_gain=factor * drive.speed_gain)
            for drive, factor in zip(urdf.drives, factors.tolist(), strict=True)
        )
        return replace(urdf, drives=drives, delay=min(self.delay, MAX_DELAY), **scaled)


@dataclass(frozen=True, eq=False)
class LocalModel:
    """Of a `model` that is `fitted` to this plant, or a first guess that the rig check may have
    `measured`. It works in efforts, whatever the actuators.
    """

    task: Task
    model: RigidBodyModel
    fitted: bool
    measured: bool = False

    @cached_property
    def dynamics(self) -> RigidBodyModel:
        return effort_model(self.model)

    @cached_property
    def effort_task(self) -> Task:
        return effort_task(self.model, self.task)

    @property
    def effort_limits(self) -> Floats:
        return self.effort_task.effort_limits

    @property
    def delay(self) -> float:
        return self.dynamics.delay

    def converter(self) -> CommandConverter:
        return CommandConverter(self.model, self.task, self.fitted)

    def accelerations(self, states: Floats, efforts: Floats) -> Floats:
        """(n, joints), for states (n, 2 * joints) and efforts (n, actuators)."""
        return (self.dynamics.step(states, efforts, _STEP).states - states)[:, 1::2] / _STEP

    def mobility(self, state: Floats) -> Floats:
        """(joints, actuators): acceleration for a unit of effort, once friction is overcome."""
        limits = self.effort_limits
        efforts = np.vstack([2 * np.diag(limits), np.diag(limits)])
        both = self.accelerations(np.tile(state, (len(efforts), 1)), efforts)
        return (both[: len(limits)] - both[len(limits) :]).T / limits

    def drive(self, state: Floats) -> Floats:
        """(actuators,): the mobility of each one's own joint."""
        return np.diag(self.mobility(state)[self.task.driven])

    def coupling(self, state: Floats) -> Floats:
        """(joints, actuators): each joint's acceleration for a unit of each driven joint's."""
        mobility = self.mobility(state)
        return mobility @ np.linalg.pinv(mobility[self.task.driven])

    def stiffness(self, positions: Floats) -> Floats:
        """(joints, joints): minus the derivative of acceleration by position, in 1/s²."""
        shifts = np.diag(_DISPLACEMENT * self.task.travel)
        states = states_at(np.vstack([positions - shifts, positions + shifts]))
        both = self.accelerations(states, np.zeros((len(states), len(self.task.actuators))))
        return (both[: len(shifts)] - both[len(shifts) :]).T / (2 * shifts.diagonal())

    @cached_property
    def frequency(self) -> float:
        """rad/s, of the quickest swing about the start."""
        return float(np.sqrt(np.abs(np.linalg.eigvals(self.stiffness(self.task.start))).max()))

    @property
    def short_time(self) -> float:
        """s, short beside any swing."""
        return 0.7 / max(self.frequency, 1e-3)

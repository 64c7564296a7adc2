"""What any model of a plant with joints says of small motions about one state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.rigid_body import MAX_DELAY, RigidBodyModel
from mrf_policy_ros.control.task import Task, states_at

_STEP = 0.005  # s over which an acceleration is taken
_DISPLACEMENT = 0.02  # of a joint's travel, for a finite difference


@dataclass(frozen=True, eq=False)
class DriveEstimate:
    """How a rig's motors were seen to differ from a first guess."""

    strength: Floats  # (actuators,) effort for a unit of command; NaN where it is not yet known
    delay: float  # s

    def applied(self, urdf: RigidBodyModel) -> RigidBodyModel:
        """With this delay, and as much lighter as the motors are stronger."""
        share = np.exp(-np.log(self.strength).mean())
        scaled = {
            name: share * getattr(urdf, name) for name in ("inertials", "damping", "friction")
        }
        return replace(urdf, delay=min(self.delay, MAX_DELAY), **scaled)


@dataclass(frozen=True, eq=False)
class LocalModel:
    """`dynamics` is a `Dynamics` with a `delay`, either `fitted` to this plant or a first guess.

    `strength` (actuators,) is how much harder each really drives than the model says, and
    `measured_delay` how late it answers, if the rig check has shown them.
    """

    task: Task
    dynamics: Any
    fitted: bool
    strength: Floats | None = None
    measured_delay: float | None = None

    @property
    def delay(self) -> float:
        return float(self.dynamics.delay if self.measured_delay is None else self.measured_delay)

    def accelerations(self, states: Floats, efforts: Floats) -> Floats:
        """(n, joints), for states (n, 2 * joints) and efforts (n, actuators)."""
        return (self.dynamics.step(states, efforts, _STEP).states - states)[:, 1::2] / _STEP

    def mobility(self, state: Floats) -> Floats:
        """(joints, actuators): acceleration for a unit of effort, once friction is overcome."""
        limits = self.task.effort_limits
        efforts = np.vstack([2 * np.diag(limits), np.diag(limits)])
        both = self.accelerations(np.tile(state, (len(efforts), 1)), efforts)
        return (both[: len(limits)] - both[len(limits) :]).T / limits

    def drive(self, state: Floats) -> Floats:
        """(actuators,): the mobility of each one's own joint, with `strength` allowed for."""
        own = np.diag(self.mobility(state)[self.task.driven])
        return own if self.strength is None else own * self.strength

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

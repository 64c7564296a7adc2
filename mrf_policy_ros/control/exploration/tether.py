"""The gentlest feedback that keeps a mechanism within its limits, though its URDF is wrong."""

import math
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation
from mrf_policy_ros.control.task import states_at

LAG = 0.06  # s, allowed for estimating speeds, and for the delay that is not predicted away
_WEIGHT_ERROR = 0.6  # by which the links may be heavier than the URDF says
_SAG = 0.5  # of the room to a limit, that this error may take
_BALANCING = Regulation(3.0, 1.0, 0.3)  # soft, since the delay is not allowed for


@dataclass(frozen=True, eq=False)
class Tether:
    gains: Floats  # (actuators, 2 * joints) on the state's offset from the centre
    integral: Floats  # (actuators, joints) on the integral of the positions' offset

    @property
    def bears_a_load(self) -> bool:
        """Whether the mechanism would sink or topple without it."""
        return bool(self.integral.any())

    @classmethod
    def around(cls, scales: Scales, centre: Floats, room: Floats) -> "Tether":
        """A spring and a damper on the driven joints, or LQR if a passive one would run off.

        So would one that swings from a stepper or a servo, which takes none of its energy.
        """
        task, driven = scales.task, scales.task.driven
        among, mobility = np.ix_(driven, driven), scales.model.mobility(centre[None])[0]
        inertia, stiffness = np.linalg.inv(mobility[among]), scales.stiffness(centre)
        spring, damper = np.zeros((2, len(driven), len(centre)))
        rate, loaded = _rate(scales, centre, room, inertia)
        spring[:, driven] = rate**2 * inertia + (1 + _WEIGHT_ERROR) * _toppling(stiffness[among])
        spring[:, scales.cyclic], damper[:, driven] = 0.0, 1.4 * rate * inertia
        stiffness[driven] += spring
        falls = np.linalg.eigvals(mobility @ stiffness).real.min() < -((0.05 * scales.rate) ** 2)
        if (falls or task.exact.any()) and np.isfinite(task.limits[task.passive]).any():
            regulator = _BALANCING.steady(scales, scales.start, scales.knot_period(0.0))
            return cls(regulator.gains, 0 * spring)
        return cls(-states_at(spring, damper), -loaded * rate / 5 * spring)


def _rate(scales: Scales, centre: Floats, room: Floats, inertia: Floats) -> tuple[float, bool]:
    """The spring's, in rad/s, and whether it is a load that makes it so stiff."""
    task, driven = scales.task, scales.task.driven
    safe = 0.3 / (LAG + task.control_period)
    loads = scales.model.gravity(np.array([task.start, centre]))[:, driven]
    sinking = _WEIGHT_ERROR * np.abs(np.linalg.solve(inertia, loads.T)).max(axis=1)
    toppling = np.linalg.solve(inertia, _toppling(scales.stiffness(centre)[np.ix_(driven, driven)]))
    needed = max(
        math.sqrt((sinking / (_SAG * room[driven])).max()),
        (0.6 * sinking / task.speed_limits[driven]).max(),
        math.sqrt(_WEIGHT_ERROR * np.abs(np.linalg.eigvals(toppling)).max()),
    )
    weak = min(0.7 * scales.rate, safe)
    return max(weak, min(needed, 2 * safe)), needed > weak / 2


def _toppling(stiffness: Floats) -> Floats:
    """The part of gravity's stiffness that pushes away, as a positive one."""
    values, axes = np.linalg.eigh(stiffness)
    return axes * np.maximum(-values, 0) @ axes.T

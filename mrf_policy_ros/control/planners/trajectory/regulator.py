"""Linear quadratic regulators about an equilibrium."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.scales import Equilibrium, Scales
from mrf_policy_ros.control.planners.trajectory.cost import cost_record
from mrf_policy_ros.control.planners.trajectory.ilqr import finite_horizon_lqr
from mrf_policy_ros.control.task import states_at

_STEADY = 4.0  # periods of the slowest swing, over which the gains reach their steady values


@dataclass(frozen=True, eq=False)
class Regulator:
    gains: Floats  # (m, 2n)
    cost: Floats  # (2n, 2n) to go
    remainder: float  # of a disturbance, after two periods of the slowest swing


@dataclass(frozen=True)
class Regulation:
    """The weights of a quadratic cost, relative to that on a driven joint's position."""

    effort: float
    passive: float  # on the state of a joint with no motor
    speed: float

    def record(self, scales: Scales, target: Equilibrium, dt: float, **fields: Any) -> Any:
        """Its COST record, about `target`."""
        joints = np.full(len(scales.speeds), self.passive)
        joints[scales.task.driven] = 1.0
        state = scales.state_weights * states_at(joints, self.speed * joints)
        effort = self.effort / scales.efforts**2
        return cost_record(scales, target, dt, state=state, effort=effort, **fields)

    def steady(self, scales: Scales, target: Equilibrium, dt: float) -> Regulator:
        """Iterates the Riccati equation: unlike solving it, that bears uncontrollable modes."""
        rows = (min(math.ceil(_STEADY * scales.period / dt), 2000), 1)
        states, efforts = np.tile(target.state, rows), np.tile(target.efforts, rows)
        costs = self.record(scales, target, dt, max_effort=np.full(efforts.shape[1], np.inf))
        gains, values, jacobians = finite_horizon_lqr(
            scales.model.smooth.bodies, costs, states, efforts
        )
        by_state, by_effort = np.split(jacobians[0], [states.shape[1]], axis=1)
        loop = by_state + by_effort[:, scales.task.driven] @ gains[0]
        units = states_at(scales.positions, scales.speeds)
        left = np.linalg.matrix_power(loop, round(2 * scales.period / dt)) * units
        return Regulator(gains[0], values[0], float(scales.state_weights @ (left**2).sum(axis=1)))

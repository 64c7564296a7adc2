"""Chooses how hard the tracker and the observer work, by holding the goal in simulation.

Stiff feedback overcomes friction, and soft feedback ignores the encoders' steps. Which of the two
matters more differs from rig to rig.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.model.integration import compensate, follow, working_space
from mrf_policy_ros.control.model.observer import Observer
from mrf_policy_ros.control.model.rigid_body import STEP, RigidBodyModel
from mrf_policy_ros.control.model.scales import Scales
from mrf_policy_ros.control.planners.trajectory.cost import COMPENSATION
from mrf_policy_ros.control.planners.trajectory.regulator import Regulation

_WEIGHTS = [
    Regulation(effort, 1.0, speed) for effort, speed in ((0.15, 0.1), (0.15, 2), (1, 0.5), (8, 0.5))
]
_DISTURBANCES = (0.007, 0.03)  # that the observer expects in each STEP, of a joint's typical effort
_CAUTION = 1.5  # a model does worse in new motions than in those that it was fitted to
_CHATTER = 6.0  # the efforts' deviation, as a share of their limits, counts this many tolerances
_STEPS = 250


@dataclass(frozen=True, eq=False)
class Tuning:
    weights: Regulation
    noise: Floats  # (2, joints) for the observer
    rocking: float  # the greatest error while holding the goal, in tolerances
    chatter: float  # the efforts' deviation meanwhile, as a share of their limits

    @property
    def penalty(self) -> float:
        """Near the tolerance, rocking is all that matters."""
        return self.rocking + 2 * self.rocking**2 + _CHATTER * self.chatter


def observer_noise(
    model: RigidBodyModel, fitted: Floats, least: float = _DISTURBANCES[0]
) -> Floats:
    floor = least * model.typical_efforts * math.sqrt(STEP)
    return np.array([fitted[0], np.maximum(_CAUTION * fitted[1], floor)])


def tune(scales: Scales, fitted_noise: Floats, plant: RigidBodyModel) -> Tuning:
    """`plant` stands in for the real one, so it should differ a little from the model."""
    dt = scales.knot_period(0.0)
    gains = {weights: weights.steady(scales, scales.goal, dt).gains for weights in _WEIGHTS}
    tunings = []
    for weights, least in itertools.product(_WEIGHTS, _DISTURBANCES):
        noise = observer_noise(scales.model, fitted_noise, least)
        tunings.append(Tuning(weights, noise, *_hold(scales, plant, gains[weights], noise, dt)))
    return min(tunings, key=lambda tuning: tuning.penalty)


def _hold(
    scales: Scales, plant: RigidBodyModel, gains: Floats, noise: Floats, dt: float
) -> tuple[float, float]:
    """The rocking and the chatter, after a start that is slightly off the goal."""
    task, goal, limits = scales.task, scales.goal.state, scales.task.effort_limits
    observer, work = Observer(scales.model, noise), working_space()
    resolution, times = math.sqrt(12 * task.control_period / dt) * noise[0], dt * np.arange(_STEPS)
    acting, states = times + plant.delay, np.tile(goal, (_STEPS + 1, 1))
    efforts, unknown = np.tile(scales.goal.efforts, (_STEPS, 1)), np.full(len(resolution), np.nan)
    states[0, ::2] += 0.03 * task.tolerance
    for step, time in enumerate(times):
        observer.observe(time, resolution * np.rint(states[step, ::2] / resolution), unknown)
        ahead, effort = observer.ahead(), efforts[step]
        effort += gains @ (ahead - goal)
        compensate(scales.model.bodies, ahead, goal, COMPENSATION, effort)
        effort[:] = np.minimum(np.maximum(effort, -limits), limits)
        observer.sent(effort)
        states[step + 1] = states[step]
        follow(plant.bodies, states[step + 1], time, time + dt, acting, efforts, STEP, work)
    errors = np.abs(states - goal)[_STEPS // 4 :, ::2] / task.tolerance * ~scales.cyclic
    chatter = (efforts[_STEPS // 4 :].std(axis=0) / limits).max()
    return float(np.fmin(errors.max(), 99.0)), float(np.fmin(chatter, 1.0))

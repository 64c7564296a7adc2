"""Fits the physics model to transitions, with a Markov field prior on the friction map.

The cost is a Student-t likelihood of the one-step errors, a total-variation field that ties each
friction cell to its neighbours, and a weak prior. Forces are scaled by the force limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.episode import Episode, transitions_of
from mrf_policy_ros.tasks.cartpole.equations import Body
from mrf_policy_ros.tasks.cartpole.physics_model import PhysicsModel
from mrf_policy_ros.tasks.cartpole.settings import Task
from mrf_policy_ros.tasks.dynamics import Transitions

FRICTION_CELLS = 20
MAX_TRANSITIONS = 500

_ERROR_SCALE = np.array([0.005, 0.04, 0.012, 0.1])
# The unknowns: log cart mass, log pole mass, log length, two dampings, delay, then the friction.
# Masses, cart damping and friction are those of a similar rig with a force limit of 60 N.
_REFERENCE_FORCE = 60.0
_PRIOR_MEAN = np.array([*np.log([3.0, 0.5, 1.0]), 0.0, 0.0, 0.0, *np.zeros(FRICTION_CELLS)])
_PRIOR_SPREAD = np.array([1.0, 1.0, 1.0, 2.0, 0.2, 0.05, *np.full(FRICTION_CELLS, 50.0)])
_DELAY = 5


def fit_physics(
    episodes: Sequence[Episode], previous: PhysicsModel | None = None, field: float = 0.3
) -> PhysicsModel:
    """The most probable model, searched for from the prior and from `previous`."""
    fit = _Fit(episodes[-1].task, *_spread_out(*transitions_of(episodes)), field)
    starts = [_PRIOR_MEAN] if previous is None else [_PRIOR_MEAN, fit.unknowns(previous)]
    best = min((fit.solve(start) for start in starts), key=fit.cost)
    return fit.model(best)


def _spread_out(steps: Transitions, durations: Floats) -> tuple[Transitions, Floats]:
    """The newest MAX_TRANSITIONS, evenly of each kind: balancing must not crowd out the swings."""
    x, v, theta, _ = steps.states.T
    kinds = np.column_stack(
        [np.round(5 * x / (np.abs(x).max() + 1e-9)), v > 0, np.abs(theta) < 0.5]
    )
    _, kind = np.unique(kinds, axis=0, return_inverse=True)
    age = np.zeros(len(steps), int)
    for members in (np.flatnonzero(kind == each) for each in range(kind.max() + 1)):
        age[members] = np.arange(len(members))[::-1]
    kept = np.argsort(age, kind="stable")[:MAX_TRANSITIONS]
    return Transitions(**{name: part[kept] for name, part in vars(steps).items()}), durations[kept]


@dataclass(frozen=True)
class _Fit:
    task: Task
    steps: Transitions
    durations: Floats
    field: float

    def model(self, unknowns: Floats) -> PhysicsModel:
        scale = self.task.max_force / _REFERENCE_FORCE
        cart, pole, length = np.exp(unknowns[:3]).tolist()
        cart_damping, pole_damping, delay = unknowns[3:6].tolist()
        body = Body(scale * cart, scale * pole, length, scale * cart_damping, pole_damping)
        half_length, period = self.task.track_half_length, self.task.control_period
        return PhysicsModel(body, scale * unknowns[6:], delay, half_length, period)

    def unknowns(self, model: PhysicsModel) -> Floats:
        scale, body = self.task.max_force / _REFERENCE_FORCE, model.body
        sizes = np.log([body.cart_mass / scale, body.pole_mass / scale, body.pole_length])
        rest = [body.cart_damping / scale, body.pole_damping, model.delay]
        return np.concatenate([sizes, rest, model.friction / scale])

    def errors(self, unknowns: Floats) -> Floats:
        model, steps = self.model(unknowns), self.steps
        states = model.follow(steps.states, steps.previous_actions, steps.actions, self.durations)
        return np.maximum(np.fmin(states - steps.next_states, 1e3), -1e3)  # fmin drops NaN too

    def residuals(self, unknowns: Floats) -> Floats:
        """Half their sum of squares is the cost."""
        e = (self.errors(unknowns) / _ERROR_SCALE).ravel()
        jumps = np.diff(unknowns[6:])
        return np.concatenate(
            [
                np.copysign(np.sqrt(5 * np.log1p(e**2 / 4)), e),
                jumps * np.sqrt(2 * self.field / (np.hypot(jumps, 0.5) + 0.5)),
                (unknowns - _PRIOR_MEAN) / _PRIOR_SPREAD,
            ]
        )

    def cost(self, unknowns: Floats) -> float:
        return float(np.sum(self.residuals(unknowns) ** 2) / 2)

    def solve(self, start: Floats) -> Floats:
        low, high = np.zeros(len(start)), np.full(len(start), np.inf)
        low[:3], high[:3] = _PRIOR_MEAN[:3] - 5, _PRIOR_MEAN[:3] + 5
        high[_DELAY] = self.task.control_period
        inside = np.clip(start, low + 1e-3 * _PRIOR_SPREAD, high - 1e-3 * _PRIOR_SPREAD)
        return least_squares(
            self.residuals,
            inside,
            bounds=(low, high),
            x_scale=_PRIOR_SPREAD,
            ftol=1e-4,
            max_nfev=40,
        ).x

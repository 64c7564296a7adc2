"""Fits the cart-pole's equations to transitions, with a Markov field prior on the friction map.

The cost is a Student-t likelihood of the one-step errors, a total-variation field that ties each
friction cell to its neighbours, and a weak prior. Forces are scaled by the force limit.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Transitions
from mrf_policy_ros.control.model.cartpole import Body, CartPoleDynamics
from mrf_policy_ros.control.task import Task

FRICTION_CELLS = 20
MAX_TRANSITIONS = 500

# The unknowns: log cart mass, log pole mass, log length, two dampings, delay, then the friction.
# Masses, cart damping and friction are those of a similar rig with the paper's force limit. The
# spreads are wide enough for any cart that full force accelerates at 2 to 50 m/s^2.
_REFERENCE_FORCE = 60.0
_PRIOR_MEAN = np.array([*np.log([3.0, 0.5, 1.0]), 0.0, 0.0, 0.0, *np.zeros(FRICTION_CELLS)])
_PRIOR_SPREAD = np.array([1.0, 1.0, 1.0, 2.0, 0.2, 0.05, *np.full(FRICTION_CELLS, 50.0)])
_DELAY = 5
# The errors' scale is first guessed as a share of how much a step changes the state, and then
# measured. Friction that comes in cells is never exact, so it stays above a smaller share.
_GUESSED_ERROR, _LEAST_ERROR = 0.1, 0.02
_ERRORS_PER_MEDIAN = 2.2  # 1.5 standard deviations: a fit this flexible absorbs some of the noise


def fit_cartpole(
    steps: Transitions, task: Task, previous: CartPoleDynamics | None = None, field: float = 0.3
) -> CartPoleDynamics:
    """The most probable model, searched for from the prior and from `previous`."""
    steps = _stratified(steps)
    changes = (steps.next_states - steps.states).std(axis=0) + 1e-6
    fit = _Fit(task, steps, field, _GUESSED_ERROR * changes)
    starts = [_PRIOR_MEAN] if previous is None else [_PRIOR_MEAN, fit.unknowns(previous)]
    best = min((fit.solve(start, tolerance=1e-3) for start in starts), key=fit.cost)
    measured = _ERRORS_PER_MEDIAN * np.median(np.abs(fit.errors(best)), axis=0)
    fit = replace(fit, error_scale=np.maximum(measured, _LEAST_ERROR * changes))
    return fit.model(fit.solve(best, tolerance=1e-3))


def _stratified(steps: Transitions) -> Transitions:
    """The newest MAX_TRANSITIONS, evenly of each kind: balancing must not crowd out the swings."""
    x, v, theta, _ = steps.states.T
    kinds = np.c_[np.round(5 * x / (np.abs(x).max() + 1e-9)), v > 0, np.abs(theta) < 0.5]
    _, kind = np.unique(kinds, axis=0, return_inverse=True)
    age = np.zeros(len(steps), int)
    for members in (np.flatnonzero(kind == each) for each in range(kind.max() + 1)):
        age[members] = np.arange(len(members))[::-1]
    return steps.where(np.argsort(age, kind="stable")[:MAX_TRANSITIONS])


@dataclass(frozen=True)
class _Fit:
    task: Task
    steps: Transitions
    field: float
    error_scale: Floats  # (4,)

    def model(self, unknowns: Floats) -> CartPoleDynamics:
        scale = self.task.effort_limits.item() / _REFERENCE_FORCE
        cart, pole, length = np.exp(unknowns[:3]).tolist()
        cart_damping, pole_damping, delay = unknowns[3:6].tolist()
        body = Body(scale * cart, scale * pole, length, scale * cart_damping, pole_damping)
        return CartPoleDynamics(body, scale * unknowns[6:], delay, self.task.limits[0, 1])

    def unknowns(self, model: CartPoleDynamics) -> Floats:
        scale, body = self.task.effort_limits.item() / _REFERENCE_FORCE, model.body
        sizes = np.log([body.cart_mass / scale, body.pole_mass / scale, body.pole_length])
        rest = [body.cart_damping / scale, body.pole_damping, model.delay]
        return np.concatenate([sizes, rest, model.friction / scale])

    def errors(self, unknowns: Floats) -> Floats:
        steps = self.steps
        states = self.model(unknowns).delayed_step(
            steps.states, steps.previous_actions, steps.actions, steps.durations
        )
        return np.maximum(np.fmin(states - steps.next_states, 1e3), -1e3)  # fmin drops NaN too

    def residuals(self, unknowns: Floats) -> Floats:
        """Half their sum of squares is the cost."""
        e = (self.errors(unknowns) / self.error_scale).ravel()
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

    def solve(self, start: Floats, tolerance: float) -> Floats:
        low, high = np.zeros(len(start)), np.full(len(start), np.inf)
        low[:3], high[:3] = _PRIOR_MEAN[:3] - 5, _PRIOR_MEAN[:3] + 5
        high[_DELAY] = self.task.control_period
        inside = np.clip(start, low + 1e-3 * _PRIOR_SPREAD, high - 1e-3 * _PRIOR_SPREAD)
        options = {"x_scale": _PRIOR_SPREAD, "ftol": tolerance, "max_nfev": 40}
        return least_squares(self.residuals, inside, bounds=(low, high), **options).x

"""Fits learned dynamics, to a task that moves in whole steps or to a plant in continuous time."""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.episode import Transitions
from mrf_policy_ros.control.model.learned.model import LearnedDynamics
from mrf_policy_ros.control.model.learned.regression import Regression
from mrf_policy_ros.control.task import Task

_FEWEST_FREE_STEPS = 10
_NODES = 4  # points along a step at which the rates are averaged
_SHARES = (np.arange(_NODES)[:, None] + 0.5) / _NODES
# Both were tuned on the simulated cart-pole.
_REDUNDANT = 0.9  # a rate that follows the state this closely tells later rates nothing new
_LEAST_DELAY = 0.1  # of a step


def fit_discrete(steps: Transitions, periods: Floats, bounds: Floats) -> LearnedDynamics:
    """`periods` (d,) is 0 where a coordinate does not wrap; `bounds` (2, d) may be infinite."""
    points, changes = np.c_[steps.states, steps.actions], steps.next_states - steps.states
    changes -= periods * np.round(changes / np.where(periods > 0, periods, np.inf))
    # A step that ends against a bound says only that the change was at least that large.
    slack = 1e-6 * np.ptp(steps.next_states, axis=0)
    free = (steps.next_states > bounds[0] + slack) & (steps.next_states < bounds[1] - slack)
    free[:, free.sum(axis=0) < _FEWEST_FREE_STEPS] = True
    periods = np.pad(periods, (0, steps.actions.shape[1]))
    pairs = zip(changes.T, free.T, strict=True)
    rates = [Regression.fit(points[rows], change[rows], periods) for change, rows in pairs]
    return LearnedDynamics(rates, bounds)


def fit_continuous(steps: Transitions, task: Task) -> LearnedDynamics:
    """A step's change is its duration times the mean rate along its path, which is not observed.

    The first fit takes the path to be straight, and the second bends it as the first one does.
    """
    change, size = steps.next_states - steps.states, steps.states.shape[1]
    rates, given = change / steps.durations[:, None], size + len(task.actuators)
    periods = np.zeros(given + size)
    periods[:size:2] = 2 * np.pi * task.wraps
    late = _late_share(steps, rates[:, 2 * task.driven[0] + 1], periods)
    lags = np.clip(late * _NODES - np.arange(_NODES), 0, 1)
    actions = [steps.actions + lag * (steps.previous_actions - steps.actions) for lag in lags]
    news = np.repeat(_without_redundant(rates, steps.states + change / 2)[:, None], _NODES, axis=1)

    def fit(path: Floats) -> LearnedDynamics:
        points = np.concatenate([path, np.stack(actions, axis=1), news], axis=2)
        regressions = [
            Regression.fit(points[..., :inputs], rate, periods[:inputs])
            for inputs, rate in enumerate(rates.T, start=given)
        ]
        unbounded, period = np.outer([-np.inf, np.inf], np.ones(size)), task.control_period
        return LearnedDynamics(regressions, unbounded, period / _NODES, late * period)

    straight = fit(steps.states[:, None] + _SHARES * change[:, None])
    middles, ends = zip(*straight.path(steps.states, actions, steps.durations), strict=True)
    bent = np.transpose(middles, (2, 0, 1))[..., :size]
    return fit(bent + _SHARES * (steps.next_states - ends[-1].T)[:, None])


def _without_redundant(rates: Floats, states: Floats) -> Floats:
    """`rates` (n, d), zeroed where they merely repeat a coordinate of `states` (n, d)."""
    rates_c, states_c = rates - rates.mean(axis=0), states - states.mean(axis=0)
    norms = np.outer(np.linalg.norm(rates_c, axis=0), np.linalg.norm(states_c, axis=0))
    return rates * (np.abs(rates_c.T @ states_c) < _REDUNDANT * norms).all(axis=1)


def _late_share(steps: Transitions, accelerations: Floats, periods: Floats) -> float:
    """The share of a step that the first actuator's previous effort still rules.

    It comes out low: the previous effort also stands in for terms that this quick fit lacks.
    """
    middle = (steps.states + steps.next_states) / 2
    points = np.c_[middle, steps.actions[:, 0], steps.previous_actions[:, 0]]
    rate = Regression.fit(points, accelerations, periods[: points.shape[1]])
    nudges = 0.5 * steps.actions[:, 0].std() * np.eye(points.shape[1])[-2:, :, None]
    now, before = (np.mean(rate.mean(points.T + by) - rate.mean(points.T - by)) for by in nudges)
    share = float(before / (now + before)) if now + before > 0 else 0.0
    return min(share, 1.0) if share > _LEAST_DELAY else 0.0

"""Fits the learned model. A step's change is its length times the mean rate along its path.

The path between two readings is not observed. The first fit takes it to be straight, and the second
bends it as the first fit's model does.
"""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.tasks.cartpole.learned_model import GIVEN, PERIODS, LearnedModel
from mrf_policy_ros.tasks.cartpole.settings import Task
from mrf_policy_ros.tasks.dynamics import Transitions
from mrf_policy_ros.tasks.learned.regression import Regression

_NODES = 4  # points along a step at which the rates are averaged
_SHARES = (np.arange(_NODES)[:, None] + 0.5) / _NODES
_REDUNDANT = 0.9  # a rate that follows the state this closely tells later rates nothing new
_LEAST_DELAY = 0.1  # of a step


def fit_model(steps: Transitions, durations: Floats, task: Task) -> LearnedModel:
    change = steps.next_states - steps.states
    rates = change / durations[:, None]
    late = _late_share(steps, rates)
    forces = [
        steps.actions
        + np.clip(late * _NODES - node, 0, 1) * (steps.previous_actions - steps.actions)
        for node in range(_NODES)
    ]
    news = np.repeat(_without_redundant(rates, steps.states + change / 2)[:, None], _NODES, axis=1)

    def fit(path: Floats) -> LearnedModel:
        points = np.concatenate([path, np.transpose(forces)[..., None], news], axis=2)
        regressions = [
            Regression.fit(points[..., :inputs], rate, PERIODS[:inputs])
            for inputs, rate in enumerate(rates.T, start=GIVEN)
        ]
        period = task.control_period
        return LearnedModel(regressions, late * period, max(period, 0.1), task.max_force)

    straight = fit(steps.states[:, None] + _SHARES * change[:, None])
    middles, ends = zip(*straight.path(steps.states, forces, durations), strict=True)
    bent = np.transpose(middles, (2, 0, 1))[..., : len(change.T)]
    return fit(bent + _SHARES * (steps.next_states - ends[-1].T)[:, None])


def _without_redundant(rates: Floats, states: Floats) -> Floats:
    """`rates` (n, 4), zeroed where they merely repeat a coordinate of `states` (n, 4)."""
    rates_c, states_c = rates - rates.mean(axis=0), states - states.mean(axis=0)
    norms = np.outer(np.linalg.norm(rates_c, axis=0), np.linalg.norm(states_c, axis=0))
    return rates * (np.abs(rates_c.T @ states_c) < _REDUNDANT * norms).all(axis=1)


def _late_share(steps: Transitions, rates: Floats) -> float:
    """The share of a step that the previous force still rules, judged by its effect on v.

    It comes out low: the previous force also stands in for terms that this quick fit lacks.
    """
    middle = (steps.states + steps.next_states) / 2
    points = np.c_[middle, steps.actions, steps.previous_actions]
    rate = Regression.fit(points, rates[:, 1], PERIODS[: GIVEN + 1])
    nudges = 0.5 * steps.actions.std() * np.eye(GIVEN + 1)[-2:, :, None]
    now, before = (np.mean(rate.mean(points.T + by) - rate.mean(points.T - by)) for by in nudges)
    share = float(before / (now + before)) if now + before > 0 else 0.0
    return min(share, 1.0) if share > _LEAST_DELAY else 0.0

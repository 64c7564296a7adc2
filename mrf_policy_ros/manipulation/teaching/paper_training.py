"""Fits the paper's linear reward, alone or together with the field's lambda (Equation 3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.grasping import mdp
from mrf_policy_ros.manipulation.grasping.network import Perceptron
from mrf_policy_ros.manipulation.grasping.paper_features import SCATTER_COUNT
from mrf_policy_ros.manipulation.grasping.policy import METHOD_BY_NAME, Method, Policy
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.manipulation.teaching.examples import Example, ShareDone
from mrf_policy_ros.manipulation.teaching.threshold import calibrated

_NEAR, _FAR = 0.015, 0.04  # m from a grasp: nearer points share it, and farther ones restart
_MOST_EXAMPLES, _MOST_FIELDS = 24, 6  # a linear reward needs few
_PRIOR = 1.0  # the precision of the weights and of lambda
_FIELD_ITERATIONS = 15
_LAMBDA_RANGE = (0.01, 5.0)


@dataclass(frozen=True, eq=False)
class _Labelled:
    """An example's features (n, o, d), and how often the teacher took each action (n, o + 1)."""

    features: Floats
    taken: Floats
    edges: Ints


def fit_paper_policy(
    examples: Sequence[Example], name: str, hand: Hand, rng: Generator, progress: ShareDone
) -> Policy:
    """Maximum entropy gives theta; a method with a field then refits it together with lambda."""
    method = METHOD_BY_NAME[name]
    shuffled = [examples[index] for index in rng.permutation(len(examples))]
    chosen = sorted(shuffled, key=lambda example: len(example.positions) == 0)[:_MOST_EXAMPLES]
    views = [_labelled(example, method, hand) for example in chosen]
    middles, spreads = _standardise(views)
    fitted = _fit(np.zeros(len(middles) + 2), views, (0.0, 0.0), tol=1e-5)
    progress(0.5)
    if method.has_field:
        fitted[-1], options = _LAMBDA_RANGE[0], {"maxfun": _FIELD_ITERATIONS}
        fitted = _fit(fitted, views[:_MOST_FIELDS], _LAMBDA_RANGE, options=options)
    theta, edge_weight = fitted[:-1], float(fitted[-1])
    network = Perceptron((theta[:-1, None],), (theta[-1:],)).for_raw_inputs(middles, spreads)
    return calibrated(Policy(name, network, edge_weight, 0.5, hand), chosen)


def _fit(
    start: Floats, views: Sequence[_Labelled], lambdas: tuple[float, float], **stopping: Any
) -> Floats:
    bounds = [(None, None)] * (len(start) - 1) + [lambdas]
    return minimize(_loss, start, (views,), "L-BFGS-B", jac=True, bounds=bounds, **stopping).x


def _labelled(example: Example, method: Method, hand: Hand) -> _Labelled:
    """A grasp labels its best-aligned orientation and the opposite one, half each."""
    points, turns = example.surface.points, len(method.orientations)
    frames = example.surface.own_frames
    near, far = example.split(_NEAR, _FAR)
    taken = np.zeros((len(points), turns + 1))
    taken[far, -1] = 1
    if len(near):
        best = np.round(example.angles(points[near], frames[near]) * turns / (2 * np.pi))
        for turn in (0, turns // 2):
            taken[near, (best.astype(int) + turn) % turns] += 0.5
    return _Labelled(method.features(points, points, frames, hand), taken, example.surface.edges)


def _standardise(views: Sequence[_Labelled]) -> tuple[Floats, Floats]:
    """Scales the scatter features in place. Returns each feature's former middle and spread."""
    first = np.vstack([view.features[:, 0] for view in views])
    middles, spreads = first.mean(axis=0), first.std(axis=0) + 1e-6
    middles[SCATTER_COUNT:], spreads[SCATTER_COUNT:] = 0, 1
    for view in views:
        view.features[:] = (view.features - middles) / spreads
    return middles, spreads


def _rewards(theta: Floats, view: _Labelled) -> Floats:
    flat = view.features.reshape(-1, len(theta) - 1) @ theta[:-1].astype(np.float32)
    return flat.reshape(len(view.features), -1).astype(float) + theta[-1]


def _by_theta(by_rewards: Floats, view: _Labelled) -> Floats:
    flat = by_rewards.ravel().astype(np.float32)
    return np.append(flat @ view.features.reshape(len(flat), -1), by_rewards.sum())


def _loss(parameters: Floats, views: Sequence[_Labelled]) -> tuple[float, Floats]:
    """Minus the log posterior of theta and then lambda, and its gradient."""
    loss, gradient = _PRIOR * parameters @ parameters / 2, _PRIOR * parameters
    for view in views:
        rewards = _rewards(parameters[:-1], view)
        nats, by_rewards, by_lambda = mdp.likelihood(
            rewards, view.taken, view.edges, parameters[-1]
        )
        loss, gradient = loss + nats, gradient + np.append(_by_theta(by_rewards, view), by_lambda)
    return float(loss), gradient

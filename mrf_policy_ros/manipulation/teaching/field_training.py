"""Learns the default method's two lambdas, by the likelihood of the field's marginals (Equation 3).

The network is right on what it was trained on, where a field has nothing to mend. So lambda is
fitted on variants of the examples that the network has not seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.grasping import mdp
from mrf_policy_ros.manipulation.grasping.field_policy import FieldPolicy, Reward
from mrf_policy_ros.manipulation.grasping.network import Perceptron
from mrf_policy_ros.manipulation.teaching.examples import Example
from mrf_policy_ros.perception.shape_features import Surroundings

_RESTART_WEIGHT = 6.0  # an example's restarts against its grasps, as in the network's samples
# Left free, the fit ignores the reward and spreads each large handle, which erases the small ones.
_SCALES, _LAMBDAS = (0.4, 1.0), (0.01, 1.0)
_EVALUATIONS = 15


@dataclass(frozen=True, eq=False)
class _Step:
    """One step of the MDP: the rewards (n, o), the actions taken (n, o + 1), the kernel."""

    rewards: Floats
    taken: Floats
    edges: Ints

    @classmethod
    def joined(cls, steps: Sequence["_Step"]) -> "_Step":
        starts = np.cumsum([0, *(len(step.taken) for step in steps)])
        return cls(
            np.vstack([step.rewards for step in steps]),
            np.vstack([step.taken for step in steps]),
            np.vstack([step.edges + start for step, start in zip(steps, starts, strict=False)]),
        )


def fit_field(
    closing: Perceptron, turning: Perceptron, unseen: Sequence[Example], near: float, far: float
) -> FieldPolicy:
    """A policy from shape, with no threshold yet."""
    plain = FieldPolicy(closing, turning, Reward(1.0, 0.0, np.empty(0)), None, 0.0, 0.0)
    closings, turnings = zip(*(_steps(plain, each, near, far) for each in unseen), strict=True)
    scale, edge_weight = _fit(_Step.joined(closings), _SCALES)
    _, turn_edge_weight = _fit(_Step.joined(turnings), (1.0, 1.0))
    return FieldPolicy(
        closing, turning, Reward(scale, 0.0, np.empty(0)), None, edge_weight, turn_edge_weight
    )


def _steps(policy: FieldPolicy, example: Example, near: float, far: float) -> tuple[_Step, _Step]:
    """Closing, at every point; and turning, at those that were grasped."""
    surface, around = example.surface, Surroundings(example.surface.points)
    closing = policy.rewards(surface, around, None)
    grasped, others = example.split(near, far)
    taken = np.zeros((len(closing), 2))
    # A small handle counts as much as a large one, as it did for the network.
    taken[grasped, 0] = 1 / max(len(grasped), 1)
    taken[others, 1] = _RESTART_WEIGHT / max(len(others), 1)
    sites, frames = surface.points[grasped], surface.own_frames[grasped]
    shares = example.orientation_shares(sites, frames)
    turning = policy.turning(around.features(sites, frames)).astype(float)
    edges = mdp.edges_among(surface.edges, taken[:, 0] > 0)
    return (
        _Step(closing[:, None], taken, surface.edges),
        _Step(mdp.must_turn(turning), np.pad(shares, ((0, 0), (0, 1))), edges),
    )


def _fit(step: _Step, scales: tuple[float, float]) -> tuple[float, float]:
    """The rewards' scale, and lambda. A field favours the commoner action, which a bias undoes."""
    if not len(step.edges):
        return 1.0, 0.0
    count = step.taken.sum()

    def loss(parameters: Floats) -> tuple[float, Floats]:
        scale, bias, edge_weight = parameters
        rewards = scale * step.rewards + bias
        nats, by_rewards, by_lambda = mdp.likelihood(rewards, step.taken, step.edges, edge_weight)
        gradient = [np.vdot(by_rewards, step.rewards), by_rewards.sum(), by_lambda]
        return nats / count, np.array(gradient) / count

    bounds, options = [scales, (-10, 10), _LAMBDAS], {"maxfun": _EVALUATIONS}
    fitted = minimize(
        loss, [scales[0], 0, 0.3], jac=True, bounds=bounds, tol=1e-7, options=options
    ).x
    return float(fitted[0]), float(fitted[2])

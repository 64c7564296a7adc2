"""The three-step MDP of grasping, and its solution by Algorithm 2.

At t = 0 the robot reaches for a point, at t = 1 it turns the hand, and at t = 2 it closes the
fingers. It may restart at t = 1 or 2, which forfeits all reward; so R1 + R2 is paid on closing.
"""

import numpy as np
from scipy import sparse

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.fields.graphs import grid_edges
from mrf_policy_ros.policies import Stage, plan_backwards
from mrf_policy_ros.policies.likelihood import stage_loss_and_gradient, stage_marginals

RESTART = -1

_CERTAIN = 30.0  # log odds
_SWEEPS = 2  # of sum-product: one each way
_CLOSE = 1  # the other action at t = 2 is to restart
_TURN_COST = 1e-6  # so that a robot which is going to restart does so at once


def disagreement(orientation_count: int) -> Floats:
    """What neighbours pay for each pair of actions at t = 1: the orientations, then restart.

    Orientations one step apart pay half, which keeps the table a metric.
    """
    turns = np.arange(orientation_count)
    steps = np.abs(turns[:, None] - turns)
    table = 1 - np.eye(orientation_count + 1)
    table[:-1, :-1] = np.minimum(np.minimum(steps, orientation_count - steps), 2) / 2
    return table


def solve(rewards: Floats, edges: Ints, edge_weight: float) -> tuple[Ints, Floats]:
    """Each point's orientation or RESTART, (n,), and the Q-value of reaching for it, (n,).

    Args:
        rewards: (n, o) for closing the fingers at each point and orientation.
        edges: The kernel over points.
        edge_weight: lambda, the reward for each pair of neighbours that act alike.
    """
    count, turns = rewards.shape
    if rewards.max() <= 0:
        return np.full(count, RESTART), np.zeros(count)
    stages = [_turning(count, turns, edges, edge_weight), _closing(rewards, edges, edge_weight)]
    closing, turning = plan_backwards(stages)
    closes = np.pad(closing.labels.reshape(count, turns) == _CLOSE, ((0, 0), (0, 1)))
    grasps = closes[np.arange(count), turning.labels]
    return np.where(grasps, turning.labels, RESTART), np.where(grasps, turning.values, 0.0)


def likelihood(
    rewards: Floats, taken: Floats, edges: Ints, edge_weight: float
) -> tuple[float, Floats, float]:
    """Minus the log likelihood of the actions at t = 1; its derivatives by `rewards` and lambda.

    Args:
        rewards: (n, o) for each point and orientation. Restarting earns 0.
        taken: (n, o + 1) how often the teacher took each orientation, and restarted.
    """
    stage = _choice(rewards, edges, edge_weight)
    loss, by_rewards, by_lambda = stage_loss_and_gradient(stage, taken, _SWEEPS)
    return loss, by_rewards[:, :-1], by_lambda


def marginals(rewards: Floats, edges: Ints, edge_weight: float) -> Floats:
    """(n, o + 1) the probability of each orientation and of restarting, as `likelihood` has it."""
    return stage_marginals(_choice(rewards, edges, edge_weight), _SWEEPS)


def must_turn(rewards: Floats) -> Floats:
    """`rewards`, (n, o), raised until restarting is out of the question."""
    return rewards - rewards.max(axis=1, keepdims=True) + _CERTAIN


def edges_among(edges: Ints, kept: Bools) -> Ints:
    """The kernel over the `kept` points alone, which are numbered anew."""
    return (np.cumsum(kept) - 1)[edges[kept[edges].all(axis=1)]]


def _choice(rewards: Floats, edges: Ints, edge_weight: float) -> Stage:
    """One step, in which a point takes an orientation or restarts."""
    table, with_restart = disagreement(rewards.shape[1]), np.pad(rewards, ((0, 0), (0, 1)))
    return Stage(with_restart, None, edges if edge_weight else (), edge_weight, table)


def _turning(count: int, turns: int, edges: Ints, edge_weight: float) -> Stage:
    """t = 1. A state is a point; an orientation leads to the state (point, orientation)."""
    rewards = np.pad(np.full((count, turns), -_TURN_COST), ((0, 0), (0, 1)))
    transitions = sparse.kron(sparse.identity(count), sparse.eye(turns + 1, turns), format="csr")
    return Stage(rewards, transitions, edges, edge_weight, disagreement(turns))


def _closing(rewards: Floats, edges: Ints, edge_weight: float) -> Stage:
    """t = 2. Neighbours share an orientation at adjacent points, or a point at adjacent turns."""
    count, turns = rewards.shape
    across = (edges[:, None] * turns + np.arange(turns)[:, None]).reshape(-1, 2)
    around = (np.arange(count)[:, None, None] * turns + grid_edges((turns,), (0,))).reshape(-1, 2)
    choices = np.column_stack([np.zeros(rewards.size), rewards.ravel()])
    return Stage(choices, None, np.vstack([across, around]), edge_weight / 4)

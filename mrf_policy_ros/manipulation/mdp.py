"""The three-step MDP of grasping, and its solution by Algorithm 2.

At t = 0 the robot reaches for a point, at t = 1 it turns the hand, and at t = 2 it closes the
fingers. It may restart at t = 1 or 2, which forfeits all reward; so R1 + R2 is paid on closing.
"""

import numpy as np
from scipy import sparse

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.fields.graphs import grid_edges, knn_edges
from mrf_policy_ros.policies import Stage, plan_backwards
from mrf_policy_ros.policies.likelihood import stage_loss_and_gradient

RESTART = -1

_NEIGHBOURS = 6  # as in the paper
_SWEEPS = 2  # of sum-product: one each way
_CLOSE = 1  # the other action at t = 2 is to restart
_TURN_COST = 1e-6  # so that a robot which is going to restart does so at once


def point_edges(points: Floats) -> Ints:
    """(m, 2) the kernel over points: each is joined to its six nearest."""
    return knn_edges(points, _NEIGHBOURS)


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
    table = disagreement(rewards.shape[1])
    stage = Stage(
        np.pad(rewards, ((0, 0), (0, 1))), None, edges if edge_weight else (), edge_weight, table
    )
    loss, by_rewards, by_lambda = stage_loss_and_gradient(stage, taken, _SWEEPS)
    return loss, by_rewards[:, :-1], by_lambda


def neighbourhood_mean(values: Floats, edges: Ints, rounds: int) -> Floats:
    """`values`, (n, k), averaged `rounds` times over each point and its neighbours."""
    links = sparse.coo_matrix((np.ones(len(edges)), edges.T), shape=(len(values),) * 2)
    links = (links + links.T + sparse.identity(len(values))).tocsr()
    sizes = np.diff(links.indptr)[:, None]
    for _ in range(rounds):
        values = links @ values / sizes
    return values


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

"""A corridor of five cells whose values are known exactly. A policy has a weight for each cell."""

import numpy as np

from mrf_policy_ros.policies.search import Kernel, Samples

CELLS = 5
REWARDS = np.array([0.2, 0, 0, 0.1, 1])  # of the cell reached; the last one ends the episode
DISCOUNT = 0.9
IDENTITY = Kernel(states=lambda a, b: a == b.T, actions=np.equal)


def policy(weights, states):
    return np.where(weights[:, states[:, 0].astype(int)] > 0, 1.0, -1.0)


def step(states, actions):
    reached = np.clip(states[:, 0] + actions, 0, CELLS - 1).astype(int)
    return reached[:, None].astype(float), REWARDS[reached], reached == CELLS - 1


def one_hot(states, actions):
    return np.eye(2 * CELLS)[2 * states[:, 0].astype(int) + (actions > 0)]


def every_transition(slips=0):
    """Each move three times as meant, and `slips` times in the opposite direction."""
    states = np.repeat(np.arange(CELLS - 1.0), 2)[:, None]
    actions = np.tile([-1.0, 1.0], CELLS - 1)
    outcomes = [step(states, sign * actions) for sign in [1] * 3 + [-1] * slips]
    return Samples.join([Samples(states, actions, r, s, end) for s, r, end in outcomes])


def exact_values(weights, slips=0):
    """The discounted values of the first four cells."""
    states = np.arange(CELLS - 1.0)[:, None]
    actions = policy(weights[None], states)[0]
    transitions = sum(
        count / (3 + slips) * np.eye(CELLS)[step(states, sign * actions)[0][:, 0].astype(int)]
        for sign, count in [(1, 3), (-1, slips)]
    )
    return np.linalg.solve(
        np.eye(CELLS - 1) - DISCOUNT * transitions[:, :-1], transitions @ REWARDS
    )

"""MDPs small enough to solve by enumeration."""

import numpy as np

from mrf_policy_ros.policies import TabularMDP

RING = np.array([(0, 1), (1, 2), (2, 3), (0, 3)])


def small_mdp(rng, states=4, actions=3, horizon=3, discount=0.9, features=(2,)):
    """The MDP, and its dense transitions (A, S, S)."""
    dense = rng.dirichlet(np.full(states, 0.5), (actions, states))
    return TabularMDP(dense, rng.normal(size=(states, *features)), horizon, discount), dense


def random_episodes(mdp, rng, count=5):
    policies = rng.integers(mdp.action_count, size=(count, mdp.horizon, mdp.state_count))
    return [mdp.rollout(policy, rng.integers(mdp.state_count), rng) for policy in policies]

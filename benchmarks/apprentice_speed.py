"""The cost of apprenticeship learning on a gridworld with 50 features and 50 steps, in CPU seconds.

python benchmarks/apprentice_speed.py gradient   # beside `imitation`, which must be installed
python benchmarks/apprentice_speed.py fit        # a whole AL-MRF fit at 64 x 64
"""

import argparse
import resource
import time
from types import SimpleNamespace

import numpy as np

from mrf_policy_ros.policies import Apprentice, TabularMDP
from mrf_policy_ros.policies.demonstrations import Demonstrations
from mrf_policy_ros.policies.likelihood import Parameters, PolicyField
from mrf_policy_ros.tasks.gridworld import Gridworld, grid_transitions

FEATURES, HORIZON = 50, 50


def problem(size, seed):
    """Three noisy features mark the terrain. The others are noise alone."""
    rng = np.random.default_rng(seed)
    world = Gridworld.random(rng, size, HORIZON)
    features = rng.normal(0, 0.5, (size**2, FEATURES))
    features[:, :3] += world.features
    return world, features, world.demonstrations(16, rng)


def seconds(work, repeats):
    work()
    began = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began) / repeats


def gradient_seconds(seed, size=32):
    """Ours and theirs, both at discount 1: its occupancy routine does not discount its policy."""
    from imitation.algorithms.mce_irl import mce_occupancy_measures

    _, features, episodes = problem(size, seed)
    mdp = TabularMDP(grid_transitions(size), features, HORIZON, 1.0)
    field, shown = PolicyField(mdp, *mdp.graph(None), 4), Demonstrations.checked(episodes, mdp)
    weights = np.random.default_rng(seed).normal(0, 0.1, FEATURES)
    dense = SimpleNamespace(
        horizon=HORIZON,
        state_dim=mdp.state_count,
        action_dim=mdp.action_count,
        transition_matrix=mdp.transitions.toarray().reshape(size**2, -1, size**2),
        initial_state_dist=np.full(size**2, 1 / size**2),
    )
    return (
        seconds(lambda: field.loss_and_gradient(Parameters(weights), shown), 50),
        seconds(lambda: mce_occupancy_measures(dense, reward=features @ weights)[1] @ features, 2),
    )


def gradient(seeds):
    ours, theirs = np.transpose([gradient_seconds(seed) for seed in seeds])
    ratios = theirs / ours
    print(f"MaxEnt gradient, 32 x 32: {1e3 * np.median(ours):.1f} ms")
    print(f"imitation: {1e3 * np.median(theirs):.0f} ms")
    print(f"{np.median(ratios):.0f} times as fast ({ratios.min():.0f} to {ratios.max():.0f})")


def fit(seeds):
    for seed in seeds:
        world, features, episodes = problem(64, seed)
        began = time.process_time()
        apprentice = Apprentice.fit(world.mdp(features), episodes, world.edges)
        spent = time.process_time() - began
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(
            f"seed {seed}: {spent:.1f} s, peak {peak:.0f} MB, lambda {apprentice.edge_weight:.2f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["gradient", "fit"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    options = parser.parse_args()
    {"gradient": gradient, "fit": fit}[options.what](options.seeds)

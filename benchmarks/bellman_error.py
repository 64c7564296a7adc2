"""Does the Bellman error say anything of a cart-pole policy that its estimated value does not?

    python benchmarks/bellman_error.py [--seeds N]

A threshold can only help if, among sampled policies of equal estimated value, those with the lower
error earn more. This prints that partial correlation, which would have to be negative. What a
policy earns is its mean over 64 fresh rollouts in the fitted model. For scale, the last row
replaces the error with the loss in 8 more rollouts.
"""

import argparse
import contextlib
import functools
import itertools

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.experiments.protocol import estimate
from mrf_policy_ros.experiments.simulation import learn_online
from mrf_policy_ros.policies.search import Kernel, Samples
from mrf_policy_ros.policies.search.bellman import BellmanOperator, fit_value_weights
from mrf_policy_ros.policies.search.sampler import metropolis_hastings
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.search import SearchLearner
from mrf_policy_ros.tasks.cartpole.search_basis import basis_forces, neighbour_kernel, weight_prior
from mrf_policy_ros.tasks.cartpole.search_values import rollout_value, samples_of
from mrf_policy_ros.tasks.cartpole.settings import CartPole, SearchSettings

RIG, SETTINGS = CartPole(), SearchSettings(weight_field=0)


def gaussian_states(some, others):
    def embed(states):
        x, v, theta, omega = states.T
        return np.column_stack([x / 0.4, v, 2 * np.sin(theta), 2 * np.cos(theta), omega / 2.5])

    return np.exp(-cdist(embed(some), embed(others), "sqeuclidean") / 2)


KERNELS = {
    "paper's kernel": neighbour_kernel(RIG),
    "Gaussian kernel": Kernel(gaussian_states, lambda a, b: np.exp(-(((a - b) / 20) ** 2) / 2)),
}


def signals(chains, samples):
    for name, kernel in KERNELS.items():
        operator = BellmanOperator(functools.partial(basis_forces, RIG), kernel, samples, 0.95)
        backup = operator(chains)
        yield f"{name}, one w", backup.errors(fit_value_weights(backup))
        backups = [operator(weights[None]) for weights in chains]
        yield f"{name}, a w each", np.concatenate([b.errors(fit_value_weights(b)) for b in backups])


def partial_correlation(a, b, given):
    a, b = (each - np.polyval(np.polyfit(given, each, 1), given) for each in (a, b))
    return np.corrcoef(a, b)[0, 1]


def trial(seed):
    """Each signal's median and partial correlation, over the chains after six episodes."""
    rng = np.random.default_rng(seed)
    with contextlib.closing(cartpole_world(Plant())) as world:
        run = learn_online(
            world, SearchLearner(RIG.task(), SETTINGS, seed), CartPolePolicy(task=RIG.task()), rng
        )
        episodes, (*_, policy) = zip(*itertools.islice(run, 6), strict=True)
    fresh_value = functools.partial(rollout_value, policy.model, RIG, rng)
    state, steps = policy.search, SETTINGS.sampler_steps
    chains, estimated = metropolis_hastings(
        state.chains, weight_prior(RIG, 0), fresh_value(), state.temperature, steps, rng
    )
    earned = np.mean([fresh_value()(chains) for _ in range(8)], axis=0)
    samples = Samples.join([*map(samples_of, episodes)]).latest(SETTINGS.bellman_samples)
    found = {**dict(signals(chains, samples)), "8 more rollouts": 1 - fresh_value()(chains)}
    return {
        name: (np.median(signal), partial_correlation(signal, earned, estimated))
        for name, signal in found.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=24)
    trials = [trial(seed) for seed in range(parser.parse_args().seeds)]
    print(f"{'signal':28}median  partial correlation with reward")
    for name in trials[0]:
        medians, correlations = np.transpose([each[name] for each in trials])
        r = estimate(correlations)
        print(f"{name:28}{medians.mean():6.2f}  {r['mean']:+.2f} +- {r['stderr']:.2f}")


if __name__ == "__main__":
    main()

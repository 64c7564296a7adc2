"""`dynamics:=learned` on the pybullet cart-pole, as experience grows. Times are CPU time."""

import argparse
import resource
import time
from contextlib import closing

import numpy as np
from cartpole import PLANTS
from threadpoolctl import threadpool_limits

from mrf_policy_ros.experiments.simulation import learn_online, run_episode
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.world import PlantWorld
from mrf_policy_ros.tasks.cartpole.cost import Shaping
from mrf_policy_ros.tasks.cartpole.learners import RegressionLearner
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import CartPole

EPISODES, STARTS = 7, 5


def trial(world: PlantWorld, learner: RegressionLearner, seed: int) -> list[list[float]]:
    """After each episode: reward, balanced and crashed over fresh starts, and the update's time."""
    task, rng = CartPole().task(), np.random.default_rng(seed)
    policy, episodes, rows = CartPolePolicy(task=task), [], []
    for _ in range(EPISODES):
        episodes.append(run_episode(world, task, rng, policy))
        started = time.process_time()
        policy = learner.update(episodes, policy)
        seconds = time.process_time() - started
        outcomes = [run_episode(world, task, rng, policy).outcome() for _ in range(STARTS)]
        scores = [(each.reward_per_step, each.balanced, each.crashed) for each in outcomes]
        rows.append([*np.mean(scores, axis=0), seconds])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plant", choices=PLANTS, default="paper")
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--no-lean", action="store_true", help="turn off the lean to mid-track")
    arguments = parser.parse_args()
    threadpool_limits(1)
    learner = RegressionLearner(
        CartPole().task(), shaping=Shaping(max_lean=0) if arguments.no_lean else Shaping()
    )
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with closing(cartpole_world(PLANTS[arguments.plant])) as world:
        next(
            learn_online(
                world, learner, CartPolePolicy(task=CartPole().task()), np.random.default_rng(0)
            )
        )  # compiles
        table = np.array([trial(world, learner, seed) for seed in seeds])
    print("| experience | reward per step | balanced | crashed | update: median, worst |")
    print("| --- " * 5 + "|")
    for number, (reward, balanced, crashed, update) in enumerate(table.transpose(1, 2, 0), 1):
        error = balanced.std(ddof=1) / np.sqrt(len(balanced))
        print(
            f"| {5 * number} s | {reward.mean():.2f} | {balanced.mean():.0%} ± {error:.0%} "
            f"| {crashed.mean():.0%} | {np.median(update):.2f} s, {update.max():.2f} s |"
        )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    main()

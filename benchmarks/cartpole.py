"""The default learner on pybullet plants, with the same settings for all. Times are CPU time."""

import argparse
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from mrf_policy_ros.experiments.simulation import run_episode
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.sim.plants.world import PlantWorld
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import CartPole

PLANTS = {
    "paper": Plant(),
    "friction moved": Plant(friction_start=-0.75, friction_end=-0.15),
    "smooth friction": Plant(friction_blend=0.8),
    "light": Plant(cart_mass=3, pole_mass=0.5, pole_length=0.35),
    "20 ms of delay": Plant(delay=0.02),
    "130 ms of delay": Plant(delay=0.13),
    "heavy": Plant(cart_mass=9, pole_mass=2, pole_length=0.7),
}
STARTS = 5


def trial(world: PlantWorld, seed: int) -> list[float]:
    """After two episodes: reward, balanced, held for 30 s, the slower update, and one action."""
    task, rng = CartPole().task(), np.random.default_rng(seed)
    learner = PhysicsLearner(task)
    policy, episodes, updates = CartPolePolicy(task=task), [], []
    for _ in range(2):
        episodes.append(run_episode(world, task, rng, policy))
        started = time.process_time()
        policy = learner.update(episodes, policy)
        updates.append(time.process_time() - started)
    outcomes = [run_episode(world, task, rng, policy).outcome() for _ in range(STARTS)]
    long = run_episode(world, replace(task, episode_duration=35), rng, policy)
    started = time.process_time()
    for state in long.states:
        policy.act(state)
    action = (time.process_time() - started) / len(long.states)
    scores = np.mean([(each.reward_per_step, each.balanced) for each in outcomes], axis=0)
    return [*scores, long.outcome().balanced, max(updates), 1000 * action]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("plants", nargs="*", default=PLANTS)
    arguments = parser.parse_args()
    threadpool_limits(1)
    trial(cartpole_world(Plant()), 0)  # compiles
    print("| plant | reward per step | balanced | holds 30 s | update: median, worst | action |")
    print("| --- " * 6 + "|")
    for name in arguments.plants:
        world, first = cartpole_world(PLANTS[name]), arguments.first_seed
        rows = [trial(world, seed) for seed in range(first, first + arguments.seeds)]
        reward, balanced, held, update, action = np.array(rows).T
        error = reward.std(ddof=1) / np.sqrt(len(reward))
        print(
            f"| {name} | {reward.mean():.3f} ± {error:.3f} | {balanced.mean():.0%} "
            f"| {held.mean():.0%} | {np.median(update):.2f} s, {update.max():.2f} s "
            f"| {np.median(action):.2f} ms |",
            flush=True,
        )


if __name__ == "__main__":
    main()

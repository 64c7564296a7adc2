"""Episodes on the pybullet cart-pole without ROS, through the same logic as the nodes."""

from collections.abc import Iterator

import numpy as np

from mrf_policy_ros.sim.plants.cartpole import JOINT_NAMES, CartPoleWorld
from mrf_policy_ros.tasks.cartpole.episode import Episode
from mrf_policy_ros.tasks.cartpole.estimator import StateEstimator
from mrf_policy_ros.tasks.cartpole.explorer import Explorer
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy, Learner
from mrf_policy_ros.tasks.cartpole.rollout import Rollout
from mrf_policy_ros.tasks.cartpole.settings import Joints, Task


def run_episode(
    world: CartPoleWorld, policy: CartPolePolicy, task: Task, rng: np.random.Generator
) -> Episode:
    world.reset(rng)
    estimator, rollout = StateEstimator(Joints()), Rollout(policy, task, rng)
    while not rollout.finished:
        x, v, theta, omega = world.read_sensors()
        estimator.add(world.time, JOINT_NAMES, (x, theta), (v, omega))
        if (force := rollout.step(estimator)) is not None:
            world.command(force)
        world.advance(task.control_period)
    return rollout.episode()


def learn_online(
    world: CartPoleWorld, learner: Learner, task: Task, rng: np.random.Generator
) -> Iterator[tuple[Episode, CartPolePolicy]]:
    """Yields each episode with the policy learned from it, for as long as the caller asks."""
    policy: CartPolePolicy = Explorer.of(task)
    episodes: list[Episode] = []
    while True:
        episodes.append(run_episode(world, policy, task, rng))
        policy = learner.update(policy, episodes, rng)
        yield episodes[-1], policy

"""Episodes on a simulated plant without ROS, through the same logic as the nodes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.rollout import Motion, Rollout
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.training import Learner, Training


def run_motion(world: Any, motion: Motion) -> None:
    """In lockstep: the plant is read once a control period."""
    task, estimator = motion.task, StateEstimator(motion.task)
    while not motion.finished:
        estimator.add(world.time, task.joints, *world.read_sensors())
        if (commands := motion.step(estimator)) is not None:
            world.command(task.rig_commands(commands))
        world.advance(task.control_period)


def run_episode(
    world: Any, task: Task, rng: np.random.Generator, policy: MechanismPolicy
) -> Episode:
    world.reset(rng)
    rollout = Rollout(policy.controller(rng, task))
    run_motion(world, rollout)
    return rollout.episode()


def learn_online(
    world: Any, learner: Learner, explorer: MechanismPolicy, rng: np.random.Generator
) -> Iterator[tuple[Episode, Any]]:
    """Yields each episode with the policy learned from it, for as long as the caller asks."""
    training = Training(learner, explorer)
    for episode in training.run(partial(run_episode, world, explorer.task, rng)):
        yield episode, training.policy

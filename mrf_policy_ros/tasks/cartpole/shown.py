"""The cart-pole, when it is shown its task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.demonstrations import shown_task
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.tasks.cartpole.learners import validated_physics
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy

PACKAGED = {"scripted": Path(__file__).parent / "data/scripted"}
_ANYWHERE = 0.3  # of the half length, within which a balanced cart's place is taken for chance
_TO_GET_THERE = 10.0  # s of an episode, if it is further


def shown_cartpole(task: Task, names: Sequence[str], is_timed: bool) -> Task:
    """`names` are paths, or those of packaged bags."""
    paths = [PACKAGED.get(name) or Path(name).expanduser() for name in names]
    task = shown_task(task, paths, None, is_timed)
    if not is_swing_up(task):
        return task
    place = task.goal[0] if abs(task.goal[0]) > _ANYWHERE * task.limits[0, 1] else np.nan
    task = replace(task, objective=replace(task.objective, goal=np.array([place, 0.0])))
    return task if np.isnan(place) or is_timed else task.lasting(_TO_GET_THERE)


def is_swing_up(task: Task) -> bool:
    """Whether it is the task that the paper's methods serve."""
    return not task.objective.motion and bool(np.cos(task.goal[1]) > 0.9)


@dataclass(frozen=True, eq=False)
class TrajectoryLearner(MechanismLearner):
    """For any other task: the cart-pole's exploration and fit, and a mechanism's plan."""

    def update(self, episodes: Sequence[Episode], previous: object = None) -> MechanismPolicy:
        fitted, left_out = validated_physics(self.task, episodes)
        if fitted is None:
            return CartPolePolicy(task=self.task, warnings=tuple(left_out))
        return self.plan(
            fitted, left_out, np.random.default_rng([self.seed, len(episodes)]), previous
        )

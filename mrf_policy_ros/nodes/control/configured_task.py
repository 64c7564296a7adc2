"""The task that a node's parameters describe, with the methods that learn it."""

import json
from dataclasses import replace
from typing import Any

from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.rig.fault import rounded
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_entries import changed_entries
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import (
    CartPoleLearning,
    MechanismChoice,
    RunParameters,
    Shown,
    cartpole_task,
)
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner, RegressionLearner
from mrf_policy_ros.tasks.cartpole.search import SearchLearner
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints, PlannerSettings, SearchSettings
from mrf_policy_ros.tasks.cartpole.shown import TrajectoryLearner, is_swing_up


class ConfiguredTask:
    """A task file if the node was given a `task`, or else the cart-pole's own parameters."""

    def __init__(self, node: BaseNode) -> None:
        self._node, self._seed, self._is_warm = node, RunParameters.pick(node.given).seed, False
        self._has_file = "task" in node.given
        if self._has_file:
            self.name, self.task = "mechanism", node.declare(MechanismChoice).load()
        else:
            declared = node.declare(CartPole), node.declare(Joints), node.declare(Shown)
            self.name, self.task = "cartpole", cartpole_task(*declared, node.given)

    def explorer(self) -> MechanismPolicy:
        task = replace(self.task, demonstrated={})
        learner = MechanismLearner(task, self._seed) if self._has_file else PhysicsLearner(task)
        return learner.update([], None)

    def learner(self) -> Any:
        """Declares the learner's parameters, so call it once."""
        if self._has_file:
            return MechanismLearner(self.task, self._seed)
        choice, planner, search = (
            self._node.declare(CartPoleLearning),
            self._node.declare(PlannerSettings),
            self._node.declare(SearchSettings),
        )
        if not is_swing_up(self.task):
            if choice != CartPoleLearning():
                raise InputError("learner:=search and dynamics:=learned only swing the pole up")
            return TrajectoryLearner(self.task, self._seed)
        if choice.learner == "search":
            return SearchLearner(self.task, search, self._seed)
        kind = RegressionLearner if choice.dynamics == "learned" else PhysicsLearner
        return kind(self.task, planner)

    def prepare_to_run(self) -> None:
        """Loads the kernels that would otherwise hold up a controller's step."""
        if not self._is_warm:
            MechanismLearner(self.task).warm_up()
            self._is_warm = True

    def owns(self, task: Task | None) -> bool:
        """Whether a saved task is this plant's, whatever its limits and wiring."""
        if task is None:
            return False
        if not self._has_file:  # whose joints' names are part of the wiring
            return task.robot.name == self.task.robot.name and len(task.joints) == 2
        return (task.joints, {*task.actuators}) == (self.task.joints, {*self.task.actuators})

    def settings_for(self, task: Task) -> str:
        """What the user must set to turn this task into that one."""
        worded = changed_entries if self._has_file else _changed_arguments
        return worded(self.task, task)

    def checked(self, policy: Any, source: object) -> MechanismPolicy:
        """`policy` as this plant will run it, or an InputError that names its `source`."""
        kinds = (
            (self.name,) if self._has_file or is_swing_up(self.task) else ("cartpole", "mechanism")
        )
        if not (policy.kind.startswith(kinds) and self.owns(policy.task)):
            raise InputError(f"{source} holds a {policy.kind}, not a policy for this {self.name}")
        if not (policy.is_learned or policy.fitted):  # it knows nothing, so this task is the one
            return replace(policy, task=self.task)
        ours, theirs = (
            {name: kind.name for name, kind in each.actuators.items()}
            for each in (self.task, policy.task)
        )
        if self._has_file and ours != theirs and not policy.progress.learned_wiring:
            raise InputError(
                f"{source} was learned for the commands {theirs}, and the task has {ours}"
            )
        return policy

    def require_period(self, policy: MechanismPolicy) -> None:
        """A policy's gains suit the period that it was learned for, and no other."""
        if policy.task.control_period != self.task.control_period:
            raise InputError(
                f"control_period is {self.task.control_period:g}, but the policy was learned for "
                f"{policy.task.control_period:g}"
            )


def _changed_arguments(task: Task, mended: Task) -> str:
    """Of the cart-pole's launch file."""
    old, new = (CartPole.of(each).as_dict() | Joints.of(each).as_dict() for each in (task, mended))
    return " ".join(
        f"{name}:={json.dumps(rounded(new[name]))}" for name in new if new[name] != old[name]
    )

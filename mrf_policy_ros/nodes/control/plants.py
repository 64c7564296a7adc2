"""All that the controller and the learner need to know of the kind of plant that they serve."""

import abc
from dataclasses import replace
from typing import Any

import numpy as np

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.protocols import Learner
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import CartPoleLearning
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner, RegressionLearner
from mrf_policy_ros.tasks.cartpole.policy import Explorer
from mrf_policy_ros.tasks.cartpole.search import SearchLearner
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints, PlannerSettings, SearchSettings


class PlantSetup(abc.ABC):
    """Declares the plant's own parameters on the node."""

    name: str
    task: Task

    @abc.abstractmethod
    def explorer(self) -> ControlPolicy: ...

    @abc.abstractmethod
    def learner(self) -> Learner: ...

    @abc.abstractmethod
    def warm_up(self, learner: Any) -> None:
        """Compiles the kernels, so that the first update is as quick as the rest."""

    @abc.abstractmethod
    def owns(self, task: Task | None) -> bool:
        """Whether a saved task is this plant's, whatever its limits and wiring."""

    def checked(self, policy: Any, source: object) -> ControlPolicy:
        """`policy` as this plant will run it, or an InputError that names its `source`."""
        if not (isinstance(policy, ControlPolicy) and self.owns(policy.task)):
            raise InputError(f"{source} holds a {policy.kind}, not a policy for this {self.name}")
        return policy

    def require_period(self, policy: ControlPolicy) -> None:
        """A policy's gains suit the period that it was learned for, and no other."""
        if policy.task.control_period != self.task.control_period:
            raise InputError(
                f"control_period is {self.task.control_period:g}, but the policy was learned for "
                f"{policy.task.control_period:g}"
            )


class CartPoleSetup(PlantSetup):
    name = "cartpole"

    def __init__(self, node: BaseNode, seed: int) -> None:
        self._node, self._seed = node, seed
        self.task = node.declare(CartPole).task(node.declare(Joints))

    def explorer(self) -> ControlPolicy:
        return Explorer.of(self.task)

    def learner(self) -> Learner:
        choice, planner = self._node.declare(CartPoleLearning), self._node.declare(PlannerSettings)
        search = self._node.declare(SearchSettings)
        if choice.learner == "search":
            return SearchLearner(search, self._seed)
        return (RegressionLearner if choice.dynamics == "learned" else PhysicsLearner)(planner)

    def warm_up(self, learner: Any) -> None:
        states, task = np.random.default_rng(0).normal(size=(21, 4)), CartPole().task()
        episode = Episode(np.arange(21) / 10, states, states[1:, :1], task=task)
        learner.update([episode], None).act(states[0])

    def owns(self, task: Task | None) -> bool:
        return task is not None and task.robot is None

    def checked(self, policy: Any, source: object) -> ControlPolicy:
        if isinstance(policy, Explorer):  # it knows nothing, so this rig's limits are the ones
            return replace(self.explorer(), progress=policy.progress)
        return super().checked(policy, source)


def declare_plant(node: BaseNode, seed: int) -> PlantSetup:
    return CartPoleSetup(node, seed)

"""The cart-pole, as the controller and the learner see it."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from mrf_policy_ros.compat.wiring import agrees_with_wiring
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.protocols import Learner
from mrf_policy_ros.control.rig.fault import rounded
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import CartPoleLearning
from mrf_policy_ros.nodes.control.plants import PlantSetup
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner, RegressionLearner
from mrf_policy_ros.tasks.cartpole.policy import Explorer
from mrf_policy_ros.tasks.cartpole.search import SearchLearner
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints, PlannerSettings, SearchSettings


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

    def admits(self, episode: Episode) -> bool:
        return agrees_with_wiring(episode)

    def owns(self, task: Task | None) -> bool:
        return task is not None and task.robot is None

    def settings_for(self, task: Task) -> str:
        old, new = (
            CartPole.of(each).as_dict() | Joints.of(each).as_dict() for each in (self.task, task)
        )
        return " ".join(
            f"{name}:={json.dumps(rounded(new[name]))}" for name in new if new[name] != old[name]
        )

    def checked(self, policy: Any, source: object) -> ControlPolicy:
        if isinstance(policy, Explorer):  # it knows nothing, so this rig's limits are the ones
            return replace(self.explorer(), progress=policy.progress)
        return super().checked(policy, source)

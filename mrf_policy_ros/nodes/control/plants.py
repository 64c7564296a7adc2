"""All that the controller and the learner need to know of the kind of plant that they serve."""

import abc
from typing import Any

from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.protocols import Learner
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode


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

    @abc.abstractmethod
    def settings_for(self, task: Task) -> str:
        """What the user must set to turn this plant's task into that one."""

    def admits(self, episode: Episode) -> bool:
        """Whether an episode that does not record its wiring may count as of the present one."""
        return True

    def prepare_to_run(self) -> None:  # noqa: B027
        """Loads whatever would otherwise hold up a controller's step."""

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


def declare_plant(node: BaseNode, seed: int) -> PlantSetup:
    """A mechanism if the node was given a `task`. Only the plant in use is imported."""
    if "task" in node.given:
        from mrf_policy_ros.nodes.control.mechanism_setup import MechanismSetup

        return MechanismSetup(node, seed)
    from mrf_policy_ros.nodes.control.cartpole_setup import CartPoleSetup

    return CartPoleSetup(node, seed)

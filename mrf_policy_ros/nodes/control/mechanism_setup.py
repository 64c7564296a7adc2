"""A mechanism from a task file, as the controller and the learner see it."""

import math
from typing import Any

import yaml

from mrf_policy_ros.control.mechanism.learner import MechanismLearner
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.rig.fault import rounded
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import MechanismChoice
from mrf_policy_ros.nodes.control.plants import PlantSetup


class MechanismSetup(PlantSetup):
    name = "mechanism"

    def __init__(self, node: BaseNode, seed: int) -> None:
        self.task = node.declare(MechanismChoice).load()
        self._learner, self._is_warm = MechanismLearner(self.task, seed), False

    def explorer(self) -> ControlPolicy:
        return self._learner.update([], None)

    def learner(self) -> MechanismLearner:
        return self._learner

    def warm_up(self, learner: Any) -> None:
        learner.warm_up()

    def prepare_to_run(self) -> None:
        if not self._is_warm:
            self._learner.warm_up()
            self._is_warm = True

    def owns(self, task: Task | None) -> bool:
        return (
            task is not None
            and task.robot is not None
            and (task.joints, {*task.actuators}) == (self.task.joints, {*self.task.actuators})
        )

    def settings_for(self, task: Task) -> str:
        old, new = _entries(self.task), _entries(task)
        changed = {key: new[key] for key in new if repr(new[key]) != repr(old[key])}
        if not changed:
            return ""
        text = yaml.safe_dump(changed, default_flow_style=True, sort_keys=False, width=math.inf)
        return f"`{text.strip()[1:-1]}` in the task file"


def _entries(task: Task) -> dict[str, Any]:
    """The keys of a task file that a fault may change. Each is whole, so that it can be pasted."""
    wiring, plain = task.wiring, {"sign": 1, "offset": 0, "scale": 1}
    joints: dict[str, Any] = {
        name: {key: value for key in plain if (value := _at(wiring, key, joint)) != plain[key]}
        for joint, name in enumerate(task.joints)
    }
    signs = zip(task.actuators, wiring.actuator_sign, strict=True)
    joints["actuators"] = {name: {"sign": -1} for name, sign in signs if sign < 0}
    mapped = {name: entry for name, entry in joints.items() if entry}
    ends = [
        [rounded(end) if math.isfinite(end) else None for end in row]
        for row in task.limits.tolist()
    ]
    return {
        "actuators": {name: rounded(limit) for name, limit in task.actuators.items()},
        "limits": {
            name: row for name, row in zip(task.joints, ends, strict=True) if row != [None] * 2
        },
        "wiring": mapped if wiring.use_velocities else mapped | {"use_velocities": False},
    }


def _at(wiring: Any, key: str, joint: int) -> float:
    return rounded(getattr(wiring, key)[joint].item())

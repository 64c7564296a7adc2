"""The nodes of every control run: a controller, a learner and, unless it is a rig, a simulator."""

from collections.abc import Callable

from mrf_policy_ros.bringup.description import NodeSpec, Values, viewer
from mrf_policy_ros.nodes.control.parameters import (
    ControllerParameters,
    LearnerParameters,
    RunParameters,
    SimParameters,
)
from mrf_policy_ros.recordings.settings import RecorderSettings
from mrf_policy_ros.settings import Settings

Kinds = tuple[type[Settings], ...]


def control_nodes(
    name: str,
    *,
    controller: Kinds,
    learner: Kinds,
    simulator: Kinds,
    derived: Callable[[Values], Values] = lambda _: {},
) -> tuple[NodeSpec, ...]:
    """With each node's settings for this kind of plant."""
    return (
        NodeSpec("policy_controller", (ControllerParameters, *controller), derived=derived),
        NodeSpec("policy_learner", (LearnerParameters, *learner), derived=derived),
        NodeSpec(f"{name}_sim", (SimParameters, *simulator), lambda values: values["sim"], derived),
        viewer("control_viewer", RunParameters, *controller, derived=derived),
        NodeSpec("recorder", (RecorderSettings,), lambda values: values["record"], _recorded),
    )


def _recorded(values: Values) -> Values:
    plant = values["joint_states_topic"], values["command_topic"]
    names = "action", "value", "reward", "parameters", "episode"
    return {"topics": (*plant, *(f"policy/{name}" for name in names))}

"""The nodes of every control run: a controller, a learner, and a simulator or a rig's watchdog."""

from collections.abc import Callable

from mrf_policy_ros.bringup.description import NodeSpec, Values, recorder, viewer
from mrf_policy_ros.nodes.control.parameters import (
    ControllerParameters,
    LearnerParameters,
    RunParameters,
    SimParameters,
    WatchdogParameters,
)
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

    def relayed(values: Values) -> Values:
        return derived(values) | ({"watchdog": True} if _has_watchdog(values) else {})

    return (
        NodeSpec("policy_controller", (ControllerParameters, *controller), derived=relayed),
        NodeSpec("watchdog", (), _has_watchdog, _watchdog_parameters),
        NodeSpec("policy_learner", (LearnerParameters, *learner), derived=derived),
        NodeSpec(f"{name}_sim", (SimParameters, *simulator), lambda values: values["sim"], derived),
        viewer("control_viewer", RunParameters, *controller, derived=derived),
        recorder(_recorded),
    )


def _has_watchdog(values: Values) -> bool:
    return ControllerParameters.pick(values).uses_watchdog


def _watchdog_parameters(values: Values) -> Values:
    """What it would not work out from the task itself."""
    parameters: Values = {
        name: values[name] for name in ("task", "joint_states_topic") if name in values
    }
    parameters["output_topic"] = values["command_topic"]
    if ControllerParameters.pick(values).lockstep:  # the simulator waits for its controller
        parameters["timeout"] = 60.0
    elif "control_period" in values:
        parameters["timeout"] = max(WatchdogParameters.timeout, 2.5 * values["control_period"])
    return parameters


def _recorded(values: Values) -> Values:
    plant = values["joint_states_topic"], values["command_topic"]
    names = "action", "value", "reward", "parameters", "episode"
    return {"topics": (*plant, *(f"policy/{name}" for name in names))}

"""The cart-pole demo: a controller, a learner and, unless the rig is real, the simulator."""

from mrf_policy_ros.bringup.description import Demo, NodeSpec, Values
from mrf_policy_ros.nodes.control.parameters import (
    CartPoleLearning,
    ControllerParameters,
    LearnerParameters,
    SimParameters,
    require_force_limit,
)
from mrf_policy_ros.recordings.settings import RecorderSettings
from mrf_policy_ros.sim.plants.cartpole_settings import Plant
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints, PlannerSettings, SearchSettings


def _recorded(values: Values) -> Values:
    plant = values["joint_states_topic"], values["command_topic"]
    names = "action", "value", "reward", "parameters", "episode"
    return {"topics": (*plant, *(f"policy/{name}" for name in names))}


DEMO = Demo(
    "cartpole",
    (
        NodeSpec("policy_controller", (ControllerParameters, CartPole, Joints)),
        NodeSpec(
            "policy_learner",
            (
                LearnerParameters,
                CartPoleLearning,
                CartPole,
                Joints,
                PlannerSettings,
                SearchSettings,
            ),
        ),
        NodeSpec(
            "cartpole_sim", (SimParameters, CartPole, Plant), wanted=lambda values: values["sim"]
        ),
        NodeSpec(
            "recorder",
            (RecorderSettings,),
            wanted=lambda values: values["record"],
            derived=_recorded,
        ),
    ),
    check=require_force_limit,
)

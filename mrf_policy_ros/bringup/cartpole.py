"""The cart-pole demo."""

from mrf_policy_ros.bringup.control import control_nodes
from mrf_policy_ros.bringup.description import Demo
from mrf_policy_ros.nodes.control.parameters import CartPoleLearning, require_cart_limits
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints, PlannerSettings, SearchSettings

DEMO = Demo(
    "cartpole",
    control_nodes(
        "cartpole",
        controller=(CartPole, Joints),
        learner=(CartPoleLearning, CartPole, Joints, PlannerSettings, SearchSettings),
        simulator=(CartPole, Plant),
    ),
    check=require_cart_limits,
)

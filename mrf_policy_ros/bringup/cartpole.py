"""The cart-pole demo."""

from mrf_policy_ros.bringup.control import control_nodes
from mrf_policy_ros.bringup.description import Demo, Values
from mrf_policy_ros.nodes.control.parameters import (
    CartPoleLearning,
    Shown,
    cartpole_task,
    require_cart_limits,
)
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.settings import CartPole, Joints, PlannerSettings, SearchSettings


def _check(given: Values) -> None:
    require_cart_limits(given)
    if given.get("demonstration"):
        cartpole_task(CartPole.pick(given), Joints.pick(given), Shown.pick(given), given)


DEMO = Demo(
    "cartpole",
    control_nodes(
        "cartpole",
        controller=(CartPole, Joints, Shown),
        learner=(CartPoleLearning, CartPole, Joints, Shown, PlannerSettings, SearchSettings),
        simulator=(CartPole, Plant),
    ),
    check=_check,
)

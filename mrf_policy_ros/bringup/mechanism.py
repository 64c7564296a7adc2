"""The demo of any mechanism that has a task file."""

from mrf_policy_ros.bringup.control import control_nodes
from mrf_policy_ros.bringup.description import Demo, Values
from mrf_policy_ros.control.rig.clearance import check_clearance
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.control.parameters import ControllerParameters, MechanismChoice
from mrf_policy_ros.sim.plants.settings import Imperfections


def _check_task(given: Values) -> Values:
    if not ControllerParameters.pick(given).sim and "task" not in given:
        raise InputError("sim:=false needs task:=FILE, which describes your rig")
    task = MechanismChoice.pick(given).load()
    if ControllerParameters.pick(given).is_rig:
        check_clearance(task)
    return {"command_topic": task.command_topic}


DEMO = Demo(
    "mechanism",
    control_nodes(
        "mechanism",
        controller=(MechanismChoice,),
        learner=(MechanismChoice,),
        simulator=(MechanismChoice, Imperfections),
        derived=lambda values: {"task": values["task"]},  # without it, a node serves the cart-pole
    ),
    check=_check_task,
)

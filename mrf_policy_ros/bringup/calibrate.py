"""The calibration run: a calibrator and, in simulation, the arm."""

from mrf_policy_ros.bringup.description import Demo, NodeSpec, Values, recorder
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.nodes.grasping.arm_parameters import (
    ArmChoice,
    CalibratorParameters,
    calibrator_defaults,
)
from mrf_policy_ros.nodes.grasping.grasp_parameters import CameraParameters
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.tasks.arms import arm_path


def _recorded(values: Values) -> Values:
    return {"topics": (*CameraParameters.pick(values).topics, values["joint_states_topic"])}


def _check(given: Values) -> None:
    if not given.get("sim", True) and "arm" not in given:
        raise InputError("sim:=false needs arm:=FILE, which describes your arm")
    if given.get("sim", True) and (given.get("depth_topic") or given.get("scale", 1) != 1):
        raise InputError("the simulated camera gives clouds in metres. For yours, add sim:=false")
    if given.get("view"):
        raise InputError("calibration has no page; it draws arm.png in its `out`")
    calibrator_defaults({"sim": True, **given})
    arm_path(ArmChoice.pick(given).arm)


DEMO = Demo(
    "calibrate",
    (
        NodeSpec(
            "calibrator",
            (CalibratorParameters, MotionSettings, MonitorSettings, SceneSettings),
            derived=lambda values: {"sim": values["sim"]},
        ),
        NodeSpec("arm_sim", (ArmSimSettings, ArmChoice), wanted=lambda values: values["sim"]),
        recorder(_recorded),
    ),
    check=_check,
)

"""The pick demo: an executor and, in simulation, the arm. With a bag, it is taught first."""

from dataclasses import replace

from mrf_policy_ros.bringup import grasp
from mrf_policy_ros.bringup.description import Demo, NodeSpec, Values, recorder, viewer
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.nodes.grasping.arm_parameters import (
    ArmChoice,
    ExecutorParameters,
    SkillChoice,
    executor_defaults,
)
from mrf_policy_ros.nodes.grasping.grasp_parameters import (
    PACKAGED_MODEL,
    CameraParameters,
    GraspViewerParameters,
)
from mrf_policy_ros.sim.tabletop.arm_settings import ArmSimSettings
from mrf_policy_ros.tasks.arms import arm_path
from mrf_policy_ros.tasks.grasping.skills import skill_sources


def _teaching(name: str) -> NodeSpec:
    """One of the grasping demo's nodes, which runs here only if a bag is given."""
    (node,) = (node for node in grasp.DEMO.nodes if node.executable == name)
    return replace(node, wanted=lambda values: bool(values["bag"]) and node.wanted(values))


def _executing(values: Values) -> Values:
    return {"sim": values["sim"]} | ({} if values["bag"] else {"model": PACKAGED_MODEL})


def _recorded(values: Values) -> Values:
    arm = (values[f"{name}_topic"] for name in ("joint_states", "trajectory", "gripper"))
    shared = (topic for topic in grasp.RECORDED if not topic.startswith("hand/"))
    return {"topics": (*CameraParameters.pick(values).topics, *arm, *shared)}


def _check(given: Values) -> None:
    if given.get("hand"):
        raise InputError("hand:= would be ignored: an arm's hand is named in its arm file")
    if not given.get("sim", True) and "arm" not in given:
        raise InputError("sim:=false needs arm:=FILE, which says where your camera is")
    executor_defaults({"sim": True, **given})
    arm_path(ArmChoice.pick(given).arm)
    skill_sources(SkillChoice.pick(given).skills)
    grasp.DEMO.check(given)


DEMO = Demo(
    "pick",
    (
        NodeSpec(
            "arm_executor",
            (ExecutorParameters, MotionSettings, MonitorSettings, PlanSettings),
            derived=_executing,
        ),
        NodeSpec(
            "arm_sim", (ArmSimSettings, ArmChoice, SkillChoice), wanted=lambda values: values["sim"]
        ),
        _teaching("demonstration_player"),
        _teaching("apprentice"),
        viewer("arm_viewer", GraspViewerParameters, ArmChoice, PlanSettings),
        recorder(_recorded),
    ),
    check=_check,
)

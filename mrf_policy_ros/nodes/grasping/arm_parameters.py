"""The parameters of the arm's nodes. A launch file reads them too, so this imports no ROS."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.grasping.grasp_parameters import PACKAGED_MODEL, CameraParameters
from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class ArmChoice(Settings):
    """An arm, and its topics."""

    arm: str = setting(
        "panda", "an arm file; hobby; or panda or iiwa_barrett, with _wrist for a wrist camera"
    )
    joint_states_topic: str = setting("joint_states", "where the arm and gripper report")
    trajectory_topic: str = setting(
        "joint_trajectory_controller/joint_trajectory", "where the arm takes its motions"
    )
    gripper_topic: str = setting("gripper_controller/commands", "where the gripper takes positions")


@dataclass(frozen=True)
class SkillChoice(Settings):
    skills: tuple[str, ...] = setting(
        (), "models that place, each served as pick/NAME; or the packaged hang, stack, cook, pack"
    )


@dataclass(frozen=True)
class LinkParameters(ArmChoice, CameraParameters):
    """Of any node that watches an arm and its camera, and may move it."""

    sim: bool = setting(True, "false: your arm and your camera provide the topics")
    autostart: bool = setting(True, "false: nothing moves until `enable`; as sim by default")
    trajectory_action: str = setting("", "the arm's action, where the graph has several")
    gripper_action: str = setting("", "the gripper's action, where the graph has several")
    state_timeout: float = setting(0.5, "silence that stops the arm, in s", low=0.01, high=600)
    cloud_timeout: float = setting(10.0, "the longest wait for a cloud, in s", low=0.1, high=600)
    out: str = setting("", "the folder for results; empty is a new one under runs/")


@dataclass(frozen=True)
class ExecutorParameters(SkillChoice, LinkParameters):
    model: str = setting("", f"a saved model, or '{PACKAGED_MODEL}', which serves with no bag")
    repeat: bool = setting(
        True, "pick unasked while enabled; by default with autostart, in sim or with episodes"
    )
    episodes: int = setting(0, "exit after this many attempts; 0 runs until stopped", low=0)


@dataclass(frozen=True)
class CalibratorParameters(LinkParameters):
    postures: int = setting(10, "it ends with a good fit of at least so many", low=5, high=24)


def calibrator_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """A real arm moves more slowly than for a pick, since its camera is known less well."""
    return {"speed_scale": 0.1} | executor_defaults(given)


def executor_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that depend on other parameters. An executor that is started alone has a real arm."""
    options = ExecutorParameters.pick({"sim": False, **given})
    for part in "trajectory", "gripper":
        if given.get(f"{part}_action") and (options.sim or f"{part}_topic" in given):
            other = "the simulator" if options.sim else f"{part}_topic"
            raise InputError(f"{part}_action and {other} cannot both take the commands; give one")
    autostart = options.autostart if "autostart" in given else options.sim
    defaults = {
        "sim": options.sim,
        "autostart": autostart,
        "repeat": autostart and (options.sim or options.episodes > 0),
    }
    # The simulator stalls while it draws, and may run far ahead of a message that is on its way.
    lenient = {"speed_scale": 1.0, "state_timeout": 120.0, "cloud_timeout": 120.0, "max_lag": 10.0}
    return defaults | lenient if options.sim else defaults

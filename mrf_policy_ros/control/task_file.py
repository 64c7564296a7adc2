"""The few lines that a user writes beside their URDF. docs/mechanism.md lists the keys."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.control.actuators import ActuatorKeys, actuator_from
from mrf_policy_ros.control.objectives.objective import Rest
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_checks import check_robot, check_task
from mrf_policy_ros.control.wiring import Wiring
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.kinematics import with_followers_limits
from mrf_policy_ros.robots.robot import Joint, Robot
from mrf_policy_ros.robots.urdf import read_urdf, warn_of_zero_limits
from mrf_policy_ros.settings import Settings, check_names, converted, required, setting
from mrf_policy_ros.storage.yaml_file import read_yaml

COST_TERMS = ("time", "effort", "work", "speed", "smoothness")

_DURATION = 5.0  # s, unless a shown motion needs more
_HELD_SHARE = 0.3  # of an episode, at its end


@dataclass(frozen=True)
class TaskKeys(Settings):
    urdf: str = required("a URDF or xacro file, or robot_description")
    xacro_args: dict[str, str] = setting({}, "the xacro file's arguments")
    actuators: dict[str, float | ActuatorKeys] = required(
        "each driven joint's largest effort, or its kind of command", above=0
    )
    goal: dict[str, float | None] = setting({}, "the positions to hold")
    demonstrations: tuple[str, ...] = setting(
        (), "logs or bags that show the task, in place of goal"
    )
    objective: str = setting("auto", "what they show", choices=("auto", "pose", "path", "cycle"))
    start: dict[str, float | None] = setting({}, "where each joint rests")
    limits: dict[str, tuple[float | None, float | None] | None] = setting({}, "lowest and highest")
    speed_limits: dict[str, float | None] = setting({}, "in place of the URDF's", above=0)
    control_period: float = setting(0.01, "in s", low=0.001, high=0.1)
    episode_duration: float | None = setting(None, "in s", low=0.5, high=600)
    weights: dict[str, float] = setting({}, "of the cost's terms", low=0)
    wiring: dict[str, Any] = setting({}, "how the rig's readings and commands differ")
    ignore_collisions: tuple[tuple[str, str], ...] = setting((), "links that cannot really meet")


@dataclass(frozen=True)
class _ReadingKeys(Settings):
    sign: float = setting(1.0, "-1 if the encoder counts the other way", choices=(1, -1))
    offset: float = setting(0.0, "the reading at position 0")
    scale: float = setting(1.0, "m or rad for one unit of the reading", above=0)
    reads: str = setting("", "the joint under whose name the rig reports it, if two are swapped")


@dataclass(frozen=True)
class _CommandKeys(Settings):
    sign: float = setting(1.0, "-1 if the motor turns the other way", choices=(1, -1))


@dataclass(frozen=True)
class _WiringKeys(Settings):
    """Those beside the joints' own entries."""

    actuators: dict[str, _CommandKeys] = setting({}, "each motor's")
    use_velocities: bool = setting(True, "false ignores those that the rig reports")


class FileTask(Task):
    """A task that is read from a file. `mrf_policy_ros.control` exports it as `Task`."""

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Task:
        """Reads and checks a task file and its URDF."""
        return read_task(Path(path).expanduser())


def read_task(path: Path, demonstrations: Sequence[Path] = ()) -> Task:
    """`demonstrations` take the place of the file's goal, or of its own."""
    try:
        keys = TaskKeys.from_mapping(read_yaml(path), "key")
        robot = with_followers_limits(read_urdf(keys.urdf, path.parent, keys.xacro_args))
        check_robot(robot)
        task = _with_objective(_task(keys, robot), keys, path.parent, demonstrations)
        check_task(task, robot)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    for limit, key in (("position", "limits"), ("speed", "speed_limits")):
        unstated = [joint for joint in robot.movable if joint.name not in getattr(keys, key)]
        warn_of_zero_limits(
            unstated, limit, f"give the real ones, or null, under '{key}' in {path}"
        )
    return task


def _task(keys: TaskKeys, robot: Robot) -> Task:
    joints = tuple(joint.name for joint in robot.movable)
    for key in ("actuators", "start", "goal", "limits", "speed_limits"):
        _check_joints(getattr(keys, key), key, robot)
    check_names(keys.weights, "term in weights:", COST_TERMS)
    for pair in keys.ignore_collisions:
        check_names(dict.fromkeys(pair), "link to ignore:", [link.name for link in robot.links])
    speeds = {joint.name: joint.speed_limit for joint in robot.movable} | keys.speed_limits
    actuators = {
        name: actuator_from(f"actuators: {name}", each) for name, each in keys.actuators.items()
    }
    duration = keys.episode_duration or _DURATION
    return FileTask(
        joints=joints,
        actuators=actuators,
        sliders=np.array([joint.kind == "slider" for joint in robot.movable]),
        start=np.array([keys.start.get(name) or 0.0 for name in joints]),
        objective=Rest(np.array([keys.goal.get(name) for name in joints], float)),
        limits=np.array([_limits(keys, joint) for joint in robot.movable]),
        speed_limits=np.array([speeds[name] or math.inf for name in joints]),
        control_period=keys.control_period,
        episode_duration=duration,
        hold_from=(1 - _HELD_SHARE) * duration,
        wiring=_wiring(keys.wiring, joints, list(keys.actuators)),
        weights=keys.weights,
        ignored_collisions=keys.ignore_collisions,
        robot=robot,
    )


def _with_objective(task: Task, keys: TaskKeys, folder: Path, given: Sequence[Path]) -> Task:
    if keys.goal and keys.demonstrations:
        raise InputError("give 'goal' or 'demonstrations', not both")
    if not (keys.goal or keys.demonstrations or given):
        raise InputError("'goal' is missing; give it, or 'demonstrations'")
    if not (given or keys.demonstrations):
        if keys.objective not in ("auto", "pose"):
            raise InputError(f"objective: a {keys.objective} needs 'demonstrations'")
        return task
    from mrf_policy_ros.control.demonstrations import shown_task  # a goal needs none of its imports

    paths = given or [folder / Path(name).expanduser() for name in keys.demonstrations]
    kind = None if keys.objective == "auto" else keys.objective
    return shown_task(task, paths, kind, is_timed=keys.episode_duration is not None)


def _check_joints(entries: dict[str, Any], key: str, robot: Robot) -> None:
    for joint in robot.joints:
        if joint.name in entries and joint.mimic:
            raise InputError(f"{key}: {joint.name} only mimics {joint.mimic.joint}; name that one")
        if joint.name in entries and joint.kind == "fixed":
            raise InputError(
                f"{key}: {joint.name} cannot move: the URDF fixes it, or locks it by equal limits"
            )
    check_names(entries, f"movable joint in {key}:", [joint.name for joint in robot.movable])


def _limits(keys: TaskKeys, joint: Joint) -> tuple[float, float]:
    low, high = keys.limits.get(joint.name, (joint.lower, joint.upper)) or (None, None)
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if low >= high:
        raise InputError(
            f"limits: {joint.name} is [{low:g}, {high:g}], but the lowest must come first"
        )
    return low, high


def _wiring(given: dict[str, Any], joints: Sequence[str], actuators: Sequence[str]) -> Wiring:
    """Each joint's entry maps its reading, and those under `actuators` map the commands."""
    check_names(given, "movable joint in wiring:", [*joints, *_WiringKeys.names()])
    shared = {name: value for name, value in given.items() if name not in joints}
    keys: _WiringKeys = converted("wiring", shared, _WiringKeys)
    check_names(keys.actuators, "actuator in wiring: actuators:", actuators)
    readings = [converted(f"wiring: {name}", given.get(name), _ReadingKeys) for name in joints]
    commands = [keys.actuators.get(name, _CommandKeys()) for name in actuators]
    sources = [each.reads or name for each, name in zip(readings, joints, strict=True)]
    check_names(dict.fromkeys(sources), "joint to read in wiring:", joints)
    return Wiring(
        sign=np.array([each.sign for each in readings]),
        offset=np.array([each.offset for each in readings]),
        scale=np.array([each.scale for each in readings]),
        actuator_sign=np.array([each.sign for each in commands]),
        use_velocities=keys.use_velocities,
    ).reading_from([*map(joints.index, sources)])

"""The few lines that a user writes beside their URDF. docs/mechanism.md lists the keys."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_checks import check_robot, check_task
from mrf_policy_ros.control.wiring import Wiring
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.robots.urdf import read_urdf
from mrf_policy_ros.storage.yaml_file import read_yaml

COST_TERMS = ("time", "effort", "work", "speed", "smoothness")

_REQUIRED = ("urdf", "actuators", "goal")
_OPTIONAL = ("start", "limits", "speed_limits", "weights", "wiring")
_TIMES = {"control_period": (0.01, 0.001, 0.1), "episode_duration": (5.0, 0.5, 600.0)}
_HELD_SHARE = 0.3  # of an episode, at its end
_NULLS = ("", "~", "null", "Null", "NULL")


def read_task(path: Path) -> Task:
    try:
        document = _mapping(read_yaml(path), "the file", "key", (*_REQUIRED, *_OPTIONAL, *_TIMES))
        for key in _REQUIRED:
            if not document.get(key) or document[key] in _NULLS:
                raise InputError(f"'{key}' is missing; a task needs {', '.join(_REQUIRED)}")
        robot = read_urdf(str(document["urdf"]), path.parent)
        check_robot(robot)
        task = _task(document, robot)
        check_task(task, robot)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return task


def _task(document: dict[str, Any], robot: Robot) -> Task:
    joints = tuple(joint.name for joint in robot.movable)
    actuators, start, goal, limits, speeds = (
        _mapping(document.get(key), key, "movable joint", joints)
        for key in ("actuators", "start", "goal", "limits", "speed_limits")
    )
    limits = {joint.name: [joint.lower, joint.upper] for joint in robot.movable} | limits
    speeds = {joint.name: joint.speed_limit for joint in robot.movable} | speeds
    period, duration = (_time(document, key) for key in _TIMES)
    return Task(
        joints=joints,
        actuators={
            name: _positive(value, f"actuators: {name}") for name, value in actuators.items()
        },
        sliders=np.array([joint.kind == "slider" for joint in robot.movable]),
        start=np.array([_number(start.get(name), f"start: {name}", 0.0) for name in joints]),
        goal=np.array([_number(goal.get(name), f"goal: {name}", math.nan) for name in joints]),
        limits=np.array([_range(limits[name], f"limits: {name}") for name in joints]),
        speed_limits=np.array(
            [_positive(speeds[name], f"speed_limits: {name}", math.inf) for name in joints]
        ),
        control_period=period,
        episode_duration=duration,
        hold_from=(1 - _HELD_SHARE) * duration,
        wiring=_wiring(document.get("wiring"), joints, list(actuators)),
        weights=_weights(document.get("weights")),
        robot=robot,
    )


def _time(document: dict[str, Any], key: str) -> float:
    default, low, high = _TIMES[key]
    seconds = _number(document.get(key), key, default)
    if not low <= seconds <= high:
        raise InputError(f"{key} is {seconds:g}, but must be from {low:g} to {high:g} seconds")
    return seconds


def _weights(given: Any) -> dict[str, float]:
    weights = {}
    for term, value in _mapping(given, "weights", "term", COST_TERMS).items():
        weights[term] = _number(value, f"weights: {term}")
        if weights[term] < 0:
            raise InputError(f"weights: {term} is {value}, but must not be negative")
    return weights


def _wiring(given: Any, joints: Sequence[str], actuators: Sequence[str]) -> Wiring:
    """Each joint's entry maps its reading, and those under `actuators` map the commands."""
    entries = _mapping(given, "wiring", "movable joint", (*joints, "actuators", "use_velocities"))
    motors = _mapping(entries.get("actuators"), "wiring: actuators", "actuator", actuators)
    wiring = Wiring.identity(len(joints), len(actuators))
    for index, name in enumerate(joints):
        where = f"wiring: {name}"
        entry = _mapping(entries.get(name), where, "key", ("sign", "offset", "scale"))
        wiring.sign[index] = _sign(entry, where)
        wiring.offset[index] = _number(entry.get("offset"), f"{where}: offset", 0.0)
        wiring.scale[index] = _positive(entry.get("scale"), f"{where}: scale", 1.0)
    for index, name in enumerate(actuators):
        where = f"wiring: actuators: {name}"
        wiring.actuator_sign[index] = _sign(
            _mapping(motors.get(name), where, "key", ("sign",)), where
        )
    use_velocities = str(entries.get("use_velocities", "true")).lower()
    if use_velocities not in ("true", "false"):
        raise InputError(f"wiring: use_velocities is {use_velocities!r}, but must be true or false")
    return replace(wiring, use_velocities=use_velocities == "true")


def _mapping(given: Any, where: str, what: str, valid: Collection[str]) -> dict[str, Any]:
    if given is None or given in _NULLS:
        return {}
    if not isinstance(given, dict):
        raise InputError(f"{where} must hold entries such as '{next(iter(valid))}: ...'")
    for name, value in given.items():
        if name in valid:
            continue
        if name.isdigit() and not value:
            raise InputError(f"{where} has a decimal comma before '{name}'; write a point")
        raise unknown_name(f"{what} in {where}:", name, valid)
    return given


def _number(given: Any, where: str, default: float | None = None) -> float:
    """Text as a finite number. A float is the URDF's, and may be infinite."""
    if isinstance(given, float):
        return given
    if default is not None and (given is None or given in _NULLS):
        return default
    try:
        if math.isfinite(float(given)):
            return float(given)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{where} is {given!r}, but must be a number, such as 1.5")


def _positive(given: Any, where: str, default: float | None = None) -> float:
    number = _number(given, where, default)
    if number <= 0:
        raise InputError(f"{where} is {number:g}, but must be above 0")
    return number


def _sign(entry: dict[str, Any], where: str) -> float:
    sign = _number(entry.get("sign"), f"{where}: sign", 1.0)
    if abs(sign) != 1:
        raise InputError(f"{where}: sign is {sign:g}, but must be 1 or -1")
    return sign


def _range(given: Any, where: str) -> Floats:
    ends = [None, None] if given in _NULLS else given
    if not isinstance(ends, list) or len(ends) != 2:
        raise InputError(f"{where} is {given!r}, but must be [lowest, highest] or null")
    low, high = _number(ends[0], where, -math.inf), _number(ends[1], where, math.inf)
    if low >= high:
        raise InputError(f"{where} is [{low:g}, {high:g}], but the lowest must come first")
    return np.array([low, high])

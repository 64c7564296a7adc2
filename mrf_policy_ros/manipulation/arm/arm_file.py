"""The few lines that describe an arm beside its URDF. docs/arm.md lists the keys."""

import importlib.util
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.manipulation.arm.arm import Arm, CameraMount
from mrf_policy_ros.manipulation.arm.gripper import Gripper
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.robots.packages import locate
from mrf_policy_ros.robots.robot import Joint, Robot
from mrf_policy_ros.robots.urdf import read_urdf
from mrf_policy_ros.settings import Settings, setting
from mrf_policy_ros.storage.yaml_file import read_yaml

_REQUIRED = ("urdf", "tool_link", "home", "gripper_joints")
_EXTRA = ("ompl", "toppra", "xacro", "yourdfpy")


@dataclass(frozen=True)
class _ArmKeys(Settings):
    urdf: str = setting("", "the arm's description")
    tool_link: str = setting("", "the hand's base")
    tool_offset: tuple[float, ...] = setting((), "the grasp frame's axes in tool_link")
    home: tuple[float, ...] = setting((), "the joints from the root to tool_link")
    hand: str = setting("", "the hand's geometry; empty is the Barrett hand")
    hand_urdf: str = setting("", "a description of the hand, where the arm's has none")
    gripper_joints: tuple[str, ...] = setting((), "in the order of the gripper's command")
    place: tuple[float, ...] = setting((), "where objects are let go")
    speed_limit: float = setting(0.0, "lowers the URDF's limits; 0 leaves them", low=0)
    table_height: float = setting(0.0, "roughly where the table is, over the arm's base")


@dataclass(frozen=True)
class _CameraKeys(Settings):
    link: str = setting("", "what carries the camera")
    pose: tuple[float, ...] = setting((), "the cloud's frame in that link")
    frame: str = setting("", "the only frame_id that this pose is for")


def read_arm_file(path: Path) -> Arm:
    if missing := [package for package in _EXTRA if not importlib.util.find_spec(package)]:
        raise InputError(f"an arm needs our extra 'arm': pip install {' '.join(missing)}")
    try:
        document = _mapping(read_yaml(path), "the file", [*_ArmKeys.names(), "camera"])
        for key in _REQUIRED:
            if not document.get(key):
                raise InputError(f"'{key}' is missing; an arm needs {', '.join(_REQUIRED)}")
        return _arm(_ArmKeys.pick(document), document.get("camera"), path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _arm(keys: _ArmKeys, camera: Any, folder: Path) -> Arm:
    robot = read_urdf(keys.urdf, folder)
    robot.link(keys.tool_link)
    offset = _pose(keys.tool_offset, "tool_offset")
    if keys.hand_urdf:
        robot = _mounted(robot, read_urdf(keys.hand_urdf, folder), keys.tool_link, offset)
    if keys.speed_limit:
        robot = _slowed(robot, keys.tool_link, keys.speed_limit)
    if len(keys.place) not in (0, 3):
        raise InputError(f"place has {len(keys.place)} numbers, but must be x, y, z")
    hand = read_hand(keys.hand and str(locate(keys.hand, folder)))
    return Arm(
        robot,
        keys.tool_link,
        offset,
        np.array(keys.home),
        Gripper.find(robot, keys.gripper_joints, hand, keys.tool_link, offset),
        _camera(camera) if camera else None,
        np.array(keys.place) if keys.place else None,
        keys.table_height,
    )


def _camera(given: Any) -> CameraMount:
    keys = _CameraKeys.pick(_mapping(given, "camera", _CameraKeys.names()))
    return CameraMount(keys.link, _pose(keys.pose, "the camera's pose"), keys.frame)


def _mapping(given: Any, where: str, valid: list[str]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"{where} must hold entries such as '{valid[0]}: ...'")
    for name in given:
        if name not in valid:
            raise unknown_name(f"key in {where}:", name, valid)
    return {name: value for name, value in given.items() if value not in ("", "~", "null")}


def _pose(numbers: tuple[float, ...], where: str) -> Floats:
    pose, turn = np.eye(4), numbers[3:]
    if len(numbers) not in (0, 3, 6, 7):
        raise InputError(
            f"{where} has {len(numbers)} numbers, but must be x, y, z, and then either "
            "roll, pitch, yaw or qx, qy, qz, qw"
        )
    pose[:3, 3] = numbers[:3] or 0
    if len(turn) == 3:
        pose[:3, :3] = Rotation.from_euler("xyz", turn).as_matrix()
    elif turn:
        if not 0.9 < (length := math.hypot(*turn)) < 1.1:
            raise InputError(f"the quaternion of {where} has the length {length:.3g}, not 1")
        pose[:3, :3] = Rotation.from_quat(turn).as_matrix()
    return pose


def _mounted(arm: Robot, hand: Robot, link: str, pose: Floats) -> Robot:
    for ours, theirs in ((arm.links, hand.links), (arm.joints, hand.joints)):
        if shared := {part.name for part in ours} & {part.name for part in theirs}:
            raise InputError(f"urdf and hand_urdf both have {', '.join(sorted(shared))}")
    mount = Joint(f"{hand.root}_mount", "fixed", link, hand.root, pose, np.zeros(3))
    return Robot(arm.name, arm.links + hand.links, (*arm.joints, mount, *hand.joints))


def _slowed(robot: Robot, tool_link: str, limit: float) -> Robot:
    chain = robot.chain(tool_link)
    joints = (
        replace(joint, speed_limit=min(joint.speed_limit, limit)) if joint in chain else joint
        for joint in robot.joints
    )
    return replace(robot, joints=tuple(joints))

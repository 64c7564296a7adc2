"""The few lines that describe an arm beside its URDF. docs/arm.md lists the keys."""

import importlib.util
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm, Box, CameraMount
from mrf_policy_ros.manipulation.arm.gripper import Gripper
from mrf_policy_ros.manipulation.hand_file import read_hand
from mrf_policy_ros.robots.packages import locate
from mrf_policy_ros.robots.robot import Joint, Robot
from mrf_policy_ros.robots.urdf import read_urdf, warn_of_zero_limits
from mrf_policy_ros.settings import Settings, required, setting
from mrf_policy_ros.storage.yaml_file import read_yaml

_BARRETT = "barrett"
_EXTRA = ("ompl", "toppra")


@dataclass(frozen=True)
class _CameraKeys(Settings):
    link: str = setting("", "what carries the camera")
    pose: tuple[float, ...] = setting((), "the cloud's frame in that link")
    frame: str = setting("", "the only frame_id that this pose is for")


@dataclass(frozen=True)
class _BoxKeys(Settings):
    size: tuple[float, float, float] = required("its sides", above=0)
    pose: tuple[float, ...] = required("of its middle, in the root's frame")


@dataclass(frozen=True)
class _ArmKeys(Settings):
    urdf: str = required("the arm's description")
    xacro_args: dict[str, str] = setting({}, "its arguments, if it is a xacro file")
    tool_link: str = required("the hand's base")
    tool_offset: tuple[float, ...] = setting((), "the grasp frame's axes in tool_link")
    home: tuple[float, ...] = required("the joints from the root to tool_link")
    hand: str = setting("", "the hand's file, or barrett")
    hand_urdf: str = setting("", "a description of the hand, where the arm's has none")
    gripper_joints: tuple[str, ...] = required("in the order of the gripper's command")
    place: tuple[float, ...] = setting((), "where objects are let go")
    speed_limit: float = setting(0.0, "lowers the URDF's limits; 0 leaves them", low=0)
    table_height: float = setting(0.0, "where the table is, over the arm's base")
    table_normal: tuple[float, float, float] = setting(
        (0.0, 0.0, 1.0), "of a table that is not level"
    )
    camera: _CameraKeys | None = setting(None, "where the camera is")
    obstacles: tuple[_BoxKeys, ...] = setting((), "boxes to keep out of")
    joint_offsets: dict[str, float] = setting({}, "true position less reading", low=-7, high=7)
    grip_effort: float = setting(0.0, "for a gripper that takes one; 0 is its default", low=0)


def read_arm_file(path: Path, is_real: bool = False) -> Arm:
    """An arm that `is_real` must name its hand. Otherwise a missing one is the Barrett hand."""
    if missing := [package for package in _EXTRA if not importlib.util.find_spec(package)]:
        raise InputError(f"an arm needs our extra 'arm': pip install {' '.join(missing)}")
    try:
        keys = _ArmKeys.from_mapping(read_yaml(path), "key")
        if is_real and not keys.hand:
            raise InputError(
                f"'hand' is missing, and a real arm needs it: its hand file, or {_BARRETT}"
            )
        return _arm(keys, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _arm(keys: _ArmKeys, folder: Path) -> Arm:
    robot = read_urdf(keys.urdf, folder, keys.xacro_args)
    chain = robot.chain(keys.tool_link)
    warn_of_zero_limits(chain, "position", "write the real ones there")
    warn_of_zero_limits(() if keys.speed_limit else chain, "speed", "give a speed_limit")
    offset = _pose(keys.tool_offset, "tool_offset")
    if keys.hand_urdf:
        robot = _mounted(robot, read_urdf(keys.hand_urdf, folder), keys.tool_link, offset)
    if keys.speed_limit:
        robot = _slowed(robot, keys.tool_link, keys.speed_limit)
    if len(keys.place) not in (0, 3):
        raise InputError(f"place has {len(keys.place)} numbers, but must be x, y, z")
    if keys.table_normal[2] <= 3 * math.hypot(*keys.table_normal[:2]):
        raise InputError(f"table_normal is {keys.table_normal}, but must be close to 0, 0, 1")
    hand = read_hand("" if keys.hand in ("", _BARRETT) else str(locate(keys.hand, folder)))
    return Arm(
        robot,
        keys.tool_link,
        offset,
        np.array(keys.home),
        Gripper.find(robot, keys.gripper_joints, hand, keys.tool_link, offset),
        _camera(keys.camera) if keys.camera else None,
        np.array(keys.place) if keys.place else None,
        keys.table_height,
        tuple(
            Box(np.array(box.size), _pose(box.pose, "an obstacle's pose")) for box in keys.obstacles
        ),
        keys.joint_offsets,
        keys.grip_effort,
        table_normal=np.array(keys.table_normal) / math.hypot(*keys.table_normal),
    )


def _camera(keys: _CameraKeys) -> CameraMount:
    return CameraMount(keys.link, _pose(keys.pose, "the camera's pose"), keys.frame)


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

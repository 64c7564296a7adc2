"""An arm, its hand and its camera. Poses are (4, 4), in the frame of the URDF's root."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.manipulation.arm.gripper import Gripper
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.robots.kinematics import coupling, link_poses
from mrf_policy_ros.robots.robot import Joint, Robot

_UNSTATED_SPEED = 1.0  # rad/s, for a joint whose URDF gives no limit
_ENDLESS = 6 * np.pi  # rad: a hinge with a wider range has none
_FULL_SIZE = 0.85  # m from the shoulder to the grasp, of the arms that our distances were set on


@dataclass(frozen=True, eq=False)
class CameraMount:
    """The cloud's frame is at `pose` in `link`. With `frame`, no other frame_id is taken for it."""

    link: str
    pose: Floats
    frame: str = ""


@dataclass(frozen=True, eq=False)
class Box:
    """Its sides, (3,), and the pose of its middle."""

    size: Floats
    pose: Floats


@dataclass(frozen=True, eq=False)
class Arm:
    """Positions are (..., joints), and fingers (len(gripper.joints),).

    Attributes:
        tool_offset: The hand's base, with the grasp frame's axes, in `tool_link`.
        place: (3,) where the middle of a picked object is let go.
        table_height: Where the table lies, in m over the arm's base.
        table_normal: (3,) of unit length.
        boxes: To keep out of, for what the camera cannot see.
        joint_offsets: By name, a joint's true position less its reading.
        grip_effort: For a gripper that takes one; 0 is its own default.
        other_positions: By name, those of `other_joints`.
    """

    robot: Robot
    tool_link: str
    tool_offset: Floats
    home: Floats
    gripper: Gripper
    camera: CameraMount | None = None
    place: Floats | None = None
    table_height: float = 0.0
    boxes: tuple[Box, ...] = ()
    joint_offsets: Mapping[str, float] = field(default_factory=dict)
    grip_effort: float = 0.0
    other_positions: Mapping[str, float] = field(default_factory=dict)
    table_normal: Floats = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))

    def __post_init__(self) -> None:
        if len(self.home) != len(self.joints):
            raise InputError(
                f"home has {len(self.home)} numbers, but {len(self.joints)} joints lead to "
                f"{self.tool_link}: {', '.join(self.joints)}"
            )
        for joint, position in zip(self.chain.movable, self.home, strict=True):
            if not joint.lower <= position <= joint.upper:
                raise InputError(
                    f"home puts {joint.name} at {position:g}, outside its limits, "
                    f"{joint.lower:g} to {joint.upper:g}"
                )
        movable = [joint.name for joint in self.robot.movable]
        for name in self.joint_offsets:
            if name not in movable:
                raise unknown_name("joint in joint_offsets:", name, movable)
        if self.camera:
            self._check_carrier(self.camera.link)

    @property
    def hand(self) -> Hand:
        return self.gripper.hand

    @cached_property
    def chain(self) -> Robot:
        """The arm alone, from the root to `tool_link`."""
        joints = self.robot.chain(self.tool_link)
        names = [self.robot.root, *(joint.child for joint in joints)]
        return Robot(self.robot.name, tuple(map(self.robot.link, names)), joints)

    @cached_property
    def joints(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.chain.movable)

    @cached_property
    def other_joints(self) -> tuple[Joint, ...]:
        """Those that are neither the arm's nor the gripper's, such as a head's or a door's."""
        robot = self.robot
        fingers = [robot.movable[coupling(robot, robot.joint(n))[0]] for n in self.gripper.joints]
        return tuple(
            joint for joint in robot.movable if joint not in (*self.chain.joints, *fingers)
        )

    @cached_property
    def is_endless(self) -> Bools:
        hinges = [joint.kind == "hinge" for joint in self.chain.movable]
        return np.array([j.upper - j.lower > _ENDLESS for j in self.chain.movable]) & hinges

    @cached_property
    def limits(self) -> Floats:
        """(2, joints) the lowest and highest positions; a turn either way for an endless joint."""
        stated = np.array([[joint.lower, joint.upper] for joint in self.chain.movable]).T
        is_stated = np.isfinite(stated) & ~self.is_endless
        return np.where(is_stated, stated, self.home + 2 * np.pi * np.array([[-1], [1]]))

    @cached_property
    def speed_limits(self) -> Floats:
        stated = np.array([joint.speed_limit for joint in self.chain.movable])
        return np.where(np.isfinite(stated), stated, _UNSTATED_SPEED)

    @cached_property
    def base(self) -> Floats:
        """(3,) the origin of the link on which the first joint stands."""
        return self.link_poses(self.home)[self.chain.movable[0].parent][:3, 3]

    @cached_property
    def reach(self) -> float:
        """m from the shoulder, which is the second joint, to the grasp, with the arm stretched."""
        chain = self.chain
        beyond = chain.joints[chain.joints.index(chain.movable[:2][-1]) + 1 :]
        offsets = [self.tool_offset[:3, 3], *(joint.origin[:3, 3] for joint in beyond)]
        slides = sum(joint.upper - joint.lower for joint in chain.movable if joint.kind == "slider")
        return float(np.linalg.norm(offsets, axis=1).sum() + slides + self.hand.standoff)

    @property
    def scale(self) -> float:
        """1, or less for a small arm, whose distances shrink with it."""
        return min(self.reach / _FULL_SIZE, 1.0)

    @property
    def has_every_orientation(self) -> bool:
        """With five joints or fewer, a hand can take only some of them at each position."""
        return len(self.joints) >= 6

    @property
    def camera_frame(self) -> str:
        """The frame_id of a cloud from the arm file's camera."""
        if not self.camera:
            return self._optical_link()
        return self.camera.frame or ("depth_camera" if self._is_link("camera") else "camera")

    def joints_to_read(self) -> list[str]:
        """Those of `other_joints` that move the camera, or any solid but a wheel or the hand."""
        robot, hand = self.robot, self.chain.movable[-1]
        solid = [robot.chain(link.name) for link in robot.links if link.collisions or link.visuals]
        moving = {j for chain in solid if hand not in chain for j in chain if np.isfinite(j.upper)}
        moving.update(robot.chain(self.camera.link) if self.camera else ())
        return [joint.name for joint in self.other_joints if joint in moving]

    def offsets(self, joints: tuple[str, ...]) -> Floats:
        return np.array([self.joint_offsets.get(name, 0.0) for name in joints])

    def turns_between(self, start: Floats, end: Floats) -> Floats:
        """The whole turns, in rad, by which each endless joint of `end` is past `start`."""
        return 2 * np.pi * np.rint((end - start) / (2 * np.pi)) * self.is_endless

    def hand_pose(self, positions: Floats) -> Floats:
        """(..., 4, 4) of the hand's base."""
        return link_poses(self.chain, positions)[self.tool_link] @ self.tool_offset

    def link_poses(self, positions: Floats, fingers: Floats | None = None) -> dict[str, Floats]:
        return link_poses(self.robot, self.all_positions(positions, fingers))

    def all_positions(self, positions: Floats, fingers: Floats | None = None) -> Floats:
        """Those of `robot.movable`. The hand is open by default. An unknown joint is at 0."""
        robot = self.robot
        rest = [
            self.other_positions.get(j.name, min(max(j.lower, 0.0), j.upper)) for j in robot.movable
        ]
        full = np.tile(rest, (*np.shape(positions)[:-1], 1))
        full[..., [robot.movable.index(joint) for joint in self.chain.movable]] = positions
        fingers = self.gripper.opened if fingers is None else fingers
        for name, position in zip(self.gripper.joints, fingers, strict=True):
            index, multiplier, offset = coupling(robot, robot.joint(name))
            full[..., index] = (position - offset) / multiplier
        return full

    def cloud_pose(self, frame: str, positions: Floats) -> Floats:
        """From a cloud's frame to the root's. `frame` is its frame_id, or empty for a file."""
        poses, frame = self.link_poses(positions), frame.strip("/")
        if self.camera and self._is_cameras(frame):
            return poses[self.camera.link] @ self.camera.pose
        frame = frame or self._optical_link()
        if frame not in poses:
            known = [*poses, self.camera.frame] if self.camera else list(poses)
            error = unknown_name("frame of the cloud:", frame, known)
            raise InputError(f"{error}. Or give its pose as `camera` in the arm file")
        self._check_carrier(frame)
        return poses[frame]

    def check_frame(self, frame: str) -> None:
        """A real camera has several frames, centimetres apart, so none is taken on trust."""
        frame = frame.strip("/")
        if not frame:
            raise InputError("the cloud has no frame_id, so it is not known where it was taken")
        if self.camera and not self.camera.frame and not self._is_link(frame):
            raise InputError(
                f"the arm file does not say which frame its camera's pose is for. If that is the "
                f"cloud's, add `frame: {frame}` to `camera`"
            )
        for joint in self.robot.chain(frame) if self._is_link(frame) else ():
            if joint in self.other_joints and joint.name not in self.other_positions:
                raise InputError(f"{joint.name} moves the cloud's frame, but is in no joint state")

    def _is_cameras(self, frame: str) -> bool:
        """A cloud that names one of the URDF's links has been moved to that frame."""
        assert self.camera is not None
        if self.camera.frame:
            return frame in ("", self.camera.frame)
        return not self._is_link(frame)

    def _is_link(self, name: str) -> bool:
        return any(link.name == name for link in self.robot.links)

    @property
    def has_camera(self) -> bool:
        return bool(self.camera or self._optical_links())

    def _optical_links(self) -> list[str]:
        """The URDF's one link that may be a cloud's frame, if it has just one."""
        names = [link.name for link in self.robot.links]
        found = ([name for name in names if word in name] for word in ("optical", "camera"))
        return next((each for each in found if len(each) == 1), [])

    def _optical_link(self) -> str:
        if found := self._optical_links():
            return found[0]
        raise InputError(
            "the cloud names no frame, so the arm file must say where it was taken: "
            "camera: {link: LINK, pose: [x, y, z, qx, qy, qz, qw]}"
        )

    def _check_carrier(self, link: str) -> None:
        for joint in self.robot.chain(link):
            if joint.name in self.gripper.joints:
                raise InputError(f"the camera is moved by {joint.name}, which is a finger's")

"""An arm, its hand and its camera. Poses are (4, 4), in the frame of the URDF's root."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.manipulation.arm.gripper import Gripper
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.robots.kinematics import coupling, link_poses
from mrf_policy_ros.robots.robot import Robot

_UNSTATED_SPEED = 1.0  # rad/s, for a joint whose URDF gives no limit


@dataclass(frozen=True, eq=False)
class CameraMount:
    """The cloud's frame is at `pose` in `link`. With `frame`, no other frame_id is taken for it."""

    link: str
    pose: Floats
    frame: str = ""


@dataclass(frozen=True, eq=False)
class Arm:
    """Positions are (..., joints), and fingers (len(gripper.joints),).

    Attributes:
        tool_offset: The hand's base, with the grasp frame's axes, in `tool_link`.
        place: (3,) where the middle of a picked object is let go.
        table_height: Roughly where the table lies, in m over the arm's base.
    """

    robot: Robot
    tool_link: str
    tool_offset: Floats
    home: Floats
    gripper: Gripper
    camera: CameraMount | None = None
    place: Floats | None = None
    table_height: float = 0.0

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
    def limits(self) -> Floats:
        """(2, joints) the lowest and highest positions; a turn either way for an endless joint."""
        stated = np.array([[joint.lower, joint.upper] for joint in self.chain.movable]).T
        return np.where(np.isfinite(stated), stated, self.home + 2 * np.pi * np.array([[-1], [1]]))

    @cached_property
    def speed_limits(self) -> Floats:
        stated = np.array([joint.speed_limit for joint in self.chain.movable])
        return np.where(np.isfinite(stated), stated, _UNSTATED_SPEED)

    @cached_property
    def base(self) -> Floats:
        """(3,) the origin of the link on which the first joint stands."""
        return self.link_poses(self.home)[self.chain.movable[0].parent][:3, 3]

    @property
    def camera_frame(self) -> str:
        """The frame_id of a cloud from the arm file's camera."""
        return (self.camera.frame or "camera") if self.camera else self._optical_link()

    def hand_pose(self, positions: Floats) -> Floats:
        """(..., 4, 4) of the hand's base."""
        return link_poses(self.chain, positions)[self.tool_link] @ self.tool_offset

    def link_poses(self, positions: Floats, fingers: Floats | None = None) -> dict[str, Floats]:
        return link_poses(self.robot, self.all_positions(positions, fingers))

    def all_positions(self, positions: Floats, fingers: Floats | None = None) -> Floats:
        """Those of `robot.movable`. The hand is open by default, and other joints are at zero."""
        robot = self.robot
        rest = [min(max(joint.lower, 0.0), joint.upper) for joint in robot.movable]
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

    def _is_cameras(self, frame: str) -> bool:
        """A cloud that names one of the arm's own links has been moved to that frame."""
        assert self.camera is not None
        if self.camera.frame:
            return frame in ("", self.camera.frame)
        return frame not in [link.name for link in self.chain.links]

    def _optical_link(self) -> str:
        names = [link.name for link in self.robot.links]
        for word in ("optical", "camera"):
            if len(found := [name for name in names if word in name]) == 1:
                return found[0]
        raise InputError(
            "the cloud names no frame, so the arm file must say where it was taken: "
            "camera: {link: LINK, pose: [x, y, z, qx, qy, qz, qw]}"
        )

    def _check_carrier(self, link: str) -> None:
        for joint in self.robot.chain(link):
            if joint.kind != "fixed" and joint not in self.chain.joints:
                raise InputError(f"the camera is moved by {joint.name}, no joint of the arm")

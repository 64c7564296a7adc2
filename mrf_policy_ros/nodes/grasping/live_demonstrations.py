"""Turns the messages of a live teacher into saved demonstrations. Times `now` are steady, in s."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.manipulation.teaching.demonstration_folder import DemonstrationFolder
from mrf_policy_ros.nodes.grasping.live_transforms import LiveTransforms
from mrf_policy_ros.nodes.grasping.pose_pairing import KEPT_MESSAGES, CloudSource, LivePose, Pairing
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.decoding import (
    Cloud,
    decode_carry,
    decode_cloud,
    decode_place,
    decode_pose,
)
from mrf_policy_ros.recordings.images import CameraFrame
from mrf_policy_ros.recordings.schemas import SECOND, frame_name, stamp_of
from mrf_policy_ros.recordings.transforms import NoTransform, as_matrix

SETTLING_TIME = 0.5
"""How long a pose waits for a better cloud before it is first saved, in s."""
PATIENCE = 2.0
"""How long a pose waits for any cloud, or for its transform, before the teacher is warned, in s."""


class LiveDemonstrations:
    """Fills `folder`. A bad message raises InputError; a fault found later goes to `warn`.

    `scene` gives the unit of depth images. Without `transforms`, a pose needs its cloud's frame.
    """

    def __init__(
        self,
        folder: DemonstrationFolder,
        warn: Callable[[str], None],
        scene: SceneSettings | None = None,
        transforms: LiveTransforms | None = None,
    ) -> None:
        self._folder, self._warn, self._transforms = folder, warn, transforms
        self._scene = scene or SceneSettings()
        self._pairing = Pairing()
        self._cameras: dict[int, tuple[Floats, str]] = {}
        self._arrivals: dict[int, float] = {}
        self._unsettled: dict[LivePose, CloudSource] = {}
        self._cloudless: deque[LivePose] = deque(maxlen=KEPT_MESSAGES)

    @property
    def is_settled(self) -> bool:
        return not self._unsettled

    def add_cloud(self, message: Any, now: float) -> None:
        cloud = decode_cloud(message)
        if not np.isfinite(cloud.points).any():
            raise InputError("the cloud is empty: it has no finite point")
        self.add_picture(cloud, now)

    def add_picture(self, picture: CloudSource, now: float) -> None:
        """A camera's frame is decoded only if a grasp is shown on it."""
        _remember(self._arrivals, picture.stamp, now)
        self._unsettle(self._pairing.add_cloud(picture, now))

    def add_grasp(self, message: Any, now: float) -> None:
        pose = decode_pose(message.pose.position, message.pose.orientation)
        self._add_pose(message, pose, now, negative=False)

    def add_carry(self, message: Any, now: float) -> None:
        """A PoseArray from a closing, which is a grasp like any other, to a release."""
        carry = decode_carry(message)
        self._add_pose(message, carry[0], now, negative=False, carry=carry)

    def add_avoided(self, message: Any, now: float) -> None:
        """A PointStamped at a place that must not be grasped."""
        self._add_pose(message, decode_place(message.point), now, negative=True)

    def add_camera_pose(self, message: Any, _now: float) -> None:
        """Where the cloud of the same stamp was taken from, in a frame that stands still."""
        pose = decode_pose(message.pose.position, message.pose.orientation)
        _remember(self._cameras, stamp_of(message), (as_matrix(pose), message.header.frame_id))

    def settle(self, now: float, hurry: bool = False) -> None:
        """Hands the folder each pose that has its own cloud, or has waited long enough for it."""
        for live, picture in list(self._unsettled.items()):
            if hurry or picture.stamp == live.stamp or now - live.arrived > SETTLING_TIME:
                try:
                    self._keep(live, picture)
                except InputError as error:
                    if isinstance(error, NoTransform) and now - live.arrived < PATIENCE:
                        continue
                    self._warn(f"left out {_name(live)}: {error}")
                del self._unsettled[live]
        while self._cloudless and now - self._cloudless[0].arrived > PATIENCE:
            if not (live := self._cloudless.popleft()).cloud:
                self._warn(f"{_name(live)} is waiting: no cloud is stamped at or before it")
        for live in self._pairing.expire(now):
            self._warn(f"left out {_name(live)}: no cloud stamped at or before it has arrived")

    def clear(self) -> None:
        """Forgets every grasp. The clouds stay, for the teacher may go on with the last one."""
        self._pairing.forget_poses()
        self._unsettled.clear()
        self._cloudless.clear()
        self._folder.clear()

    def _add_pose(
        self, message: Any, pose: Pose, now: float, negative: bool, carry: tuple[Pose, ...] = ()
    ) -> None:
        frame = frame_name(message.header.frame_id)
        live = LivePose(pose, frame, stamp_of(message), now, negative=negative, carry=carry)
        self._unsettle(self._pairing.add_pose(live))
        if not live.cloud:
            self._cloudless.append(live)

    def _unsettle(self, poses: list[LivePose]) -> None:
        self._unsettled.update((live, live.cloud) for live in poses if live.cloud)

    def _keep(self, live: LivePose, picture: CloudSource) -> None:
        if live.saved_as:
            self._folder.remove(live.saved_as)
            live.saved_as = None
        cloud = picture.decode(self._scene) if isinstance(picture, CameraFrame) else picture
        (pose, *carry), source, to_fixed = self._into_cloud(live, cloud)
        to_fixed, source = self._cameras.get(cloud.stamp, (to_fixed, source))
        found = Demonstration(
            _name(live),
            cloud.points,
            pose,
            None,
            to_fixed,
            source,
            cloud.colors,
            live.negative,
            carry,
        )
        live.saved_as = self._folder.add(found)

    def _into_cloud(self, live: LivePose, cloud: Cloud) -> tuple[list[Pose], str, Floats]:
        """The grasp and then its carry; a frame that stands still, and the matrix to it."""
        frame, poses = live.frame or cloud.frame, [live.pose, *live.carry]
        if self._transforms:
            arrived = self._arrivals.get(cloud.stamp, live.arrived)
            tree = self._transforms.tree(cloud.stamp, arrived)
            found = [tree.into_cloud(as_matrix(pose), frame, cloud) for pose in poses]
            return [pose for pose, _, _ in found], *found[0][1:]
        if frame != cloud.frame:
            raise InputError(
                f"it is in the frame '{frame}', but its cloud is in '{cloud.frame}'; "
                "publish it in the cloud's frame, or install tf2_msgs so that /tf is read"
            )
        return poses, frame, np.eye(4)


def _remember(by_stamp: dict[int, Any], stamp: int, value: Any) -> None:
    by_stamp[stamp] = value
    if len(by_stamp) > KEPT_MESSAGES:
        del by_stamp[next(iter(by_stamp))]


def _name(live: LivePose) -> str:
    return f"the {'place to avoid' if live.negative else 'grasp'} stamped {live.stamp / SECOND:.3f}"

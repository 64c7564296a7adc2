"""Turns the messages of a live teacher into saved demonstrations. Times `now` are steady, in s."""

from collections import deque
from collections.abc import Callable
from typing import Any

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.demonstration import Demonstration
from mrf_policy_ros.recordings.decoding import Cloud, decode_cloud, decode_pose
from mrf_policy_ros.recordings.demonstration_folder import DemonstrationFolder
from mrf_policy_ros.recordings.pairing import KEPT_MESSAGES, LivePose, Pairing
from mrf_policy_ros.recordings.schemas import SECOND, frame_name, stamp_of
from mrf_policy_ros.recordings.transforms import as_matrix

SETTLING_TIME = 0.5
"""How long a pose waits for a better cloud before it is first saved, in s."""
PATIENCE = 2.0
"""How long a pose waits for any cloud before the teacher is warned, in s."""


class LiveDemonstrations:
    """Fills `folder`. A bad message raises InputError; a fault found later goes to `warn`."""

    def __init__(self, folder: DemonstrationFolder, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        self._pairing = Pairing()
        self._cameras: dict[int, tuple[Floats, str]] = {}
        self._unsettled: dict[LivePose, Cloud] = {}
        self._cloudless: deque[LivePose] = deque(maxlen=KEPT_MESSAGES)

    @property
    def is_settled(self) -> bool:
        return not self._unsettled

    def add_cloud(self, message: Any, now: float) -> None:
        cloud = decode_cloud(message)
        if not len(cloud.points):
            raise InputError("the cloud is empty: it has no finite point")
        self._unsettle(self._pairing.add_cloud(cloud, now))

    def add_grasp(self, message: Any, now: float) -> None:
        pose = decode_pose(message.pose.position, message.pose.orientation)
        live = LivePose(pose, frame_name(message.header.frame_id), stamp_of(message), now)
        self._unsettle(self._pairing.add_pose(live))
        if not live.cloud:
            self._cloudless.append(live)

    def add_camera_pose(self, message: Any, _now: float) -> None:
        """Where the cloud of the same stamp was taken from, in a frame that stands still."""
        pose = decode_pose(message.pose.position, message.pose.orientation)
        self._cameras[stamp_of(message)] = as_matrix(pose), message.header.frame_id
        if len(self._cameras) > KEPT_MESSAGES:
            del self._cameras[next(iter(self._cameras))]

    def settle(self, now: float, hurry: bool = False) -> None:
        """Hands the folder each pose that has its own cloud, or has waited long enough for it."""
        for live, cloud in list(self._unsettled.items()):
            if hurry or cloud.stamp == live.stamp or now - live.arrived > SETTLING_TIME:
                del self._unsettled[live]
                try:
                    self._keep(live, cloud)
                except InputError as error:
                    self._warn(f"left out {_name(live)}: {error}")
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

    def _unsettle(self, poses: list[LivePose]) -> None:
        self._unsettled.update((live, live.cloud) for live in poses if live.cloud)

    def _keep(self, live: LivePose, cloud: Cloud) -> None:
        if live.saved_as:
            self._folder.remove(live.saved_as)
            live.saved_as = None
        if live.frame not in ("", cloud.frame):
            raise InputError(
                f"it is in the frame '{live.frame}', but its cloud is in '{cloud.frame}'; "
                "publish it in the cloud's frame"
            )
        to_fixed, source = self._cameras.get(cloud.stamp, (None, cloud.frame))
        found = Demonstration(_name(live), cloud.points, live.pose, None, to_fixed, source)
        live.saved_as = self._folder.add(found)


def _name(live: LivePose) -> str:
    return f"the grasp stamped {live.stamp / SECOND:.3f}"

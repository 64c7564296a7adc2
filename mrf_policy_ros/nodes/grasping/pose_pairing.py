"""Pairs live poses with live clouds, whichever of the two arrives first."""

from collections import deque
from dataclasses import dataclass

from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.images import CameraFrame

CloudSource = Cloud | CameraFrame
"""A cloud, or the messages from which one can be decoded."""

KEPT_CLOUD_BYTES = 256 * 2**20
KEPT_MESSAGES = 1000
OPEN_TIME = 10.0
"""The seconds by which a pose may overtake its cloud."""
CROSSING_TIME = 2.0
"""The seconds by which a pose may overtake the cloud that shows that time has jumped back."""


@dataclass(eq=False)
class LivePose:
    """A demonstrated grasp, and the best cloud for it so far. `arrived` is steady time, in s."""

    pose: Pose
    frame: str
    stamp: int
    arrived: float
    cloud: CloudSource | None = None
    saved_as: str | None = None
    negative: bool = False
    carry: tuple[Pose, ...] = ()


class Pairing:
    """Gives each pose the latest cloud stamped at or before it.

    That cloud may still be on its way, so a pose takes the best one there is and stays open to a
    better. Adding either returns the poses whose cloud has changed.
    """

    def __init__(self) -> None:
        self._clouds: deque[CloudSource] = deque(maxlen=KEPT_MESSAGES)
        self._poses: deque[LivePose] = deque(maxlen=KEPT_MESSAGES)
        self._jumped: list[LivePose] = []  # those since the poses' stamps last went back
        self._last_stamp = -1

    def add_pose(self, live: LivePose) -> list[LivePose]:
        if live.stamp < self._last_stamp:
            self._jumped = [live]
        elif self._jumped and live.arrived - self._jumped[0].arrived < CROSSING_TIME:
            self._jumped.append(live)
        self._last_stamp = live.stamp
        if live.stamp == 0 and self._clouds:  # unstamped, which in ROS means the latest
            live.cloud = self._clouds[-1]
            return [live]
        self._poses.append(live)
        live.cloud = next((c for c in reversed(self._clouds) if c.stamp <= live.stamp), None)
        return [live] if live.cloud else []

    def add_cloud(self, cloud: CloudSource, now: float) -> list[LivePose]:
        if self._clouds and cloud.stamp <= self._clouds[-1].stamp:
            self._start_again(now)
        self._clouds.append(cloud)
        while sum(kept.nbytes for kept in self._clouds) > KEPT_CLOUD_BYTES:
            self._clouds.popleft()
        changed = [live for live in self._poses if cloud.stamp <= live.stamp]
        for live in changed:
            live.cloud = cloud
        still_open = [live for live in self._poses if live.cloud in (None, cloud)]
        self._poses = deque(still_open, maxlen=KEPT_MESSAGES)
        return changed

    def expire(self, now: float) -> list[LivePose]:
        """Closes the poses that have been open too long, and returns those with no cloud."""
        expired = []
        while self._poses and now - self._poses[0].arrived > OPEN_TIME:
            expired.append(self._poses.popleft())
        return [live for live in expired if not live.cloud]

    def forget_poses(self) -> None:
        self._poses.clear()

    def _start_again(self, now: float) -> None:
        """Time has jumped back, as when a bag loops: only poses that ran ahead are kept."""
        early = [live for live in self._jumped if now - live.arrived < CROSSING_TIME]
        kept = [live for live in self._poses if not live.cloud or live in early]
        self._poses = deque(kept, maxlen=KEPT_MESSAGES)
        self._clouds.clear()
        self._jumped, self._last_stamp = [], -1

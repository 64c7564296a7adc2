"""Publishes the demonstrations in bags, each in its cloud's frame, and exits once all arrive."""

import re
import sys
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

from geometry_msgs.msg import PointStamped, PoseArray, PoseStamped
from rclpy.duration import Duration
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.clouds import cloud_message, pose_message, poses_message
from mrf_policy_ros.nodes.grasping.grasp_parameters import PlayerParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import ignore_stop_signals, on_stop_signal
from mrf_policy_ros.nodes.topics import PATIENCE, to_stamp
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.recordings.demonstrations import (
    RecordedDemonstration,
    usable_demonstrations,
)
from mrf_policy_ros.recordings.settings import CameraTopics, DemonstrationSettings
from mrf_policy_ros.recordings.transforms import as_pose
from mrf_policy_ros.tasks.grasping.packaged import demonstration_bags

STEP = 0.02  # s between clouds, and between looks at who listens
SETTLING_TIME = 0.5  # s for whoever started with the first listener to match too
LONGEST_SAVE = 10.0  # s to wait for an apprentice, which may have died
BATCH = 10  # clouds that may wait in the apprentice's queue
BYTES_IN_FLIGHT = 32 * 2**20
DEPTH = 2000  # messages that are kept until they are acknowledged


class DemonstrationPlayer(BaseNode):
    def __init__(self) -> None:
        super().__init__("demonstration_player")
        self._settings = self.declare(PlayerParameters)
        self._scene = self.declare(SceneSettings)
        self._cameras = self.create_publisher(PoseStamped, "demonstration/camera_pose", DEPTH)
        self._clouds = self.create_publisher(PointCloud2, "demonstration/points", DEPTH)
        self._grasps = self.create_publisher(PoseStamped, "demonstration/grasp", DEPTH)
        self._carries = self.create_publisher(PoseArray, "demonstration/carry", DEPTH)
        self._avoided = self.create_publisher(PointStamped, "demonstration/avoid", DEPTH)
        self._save: Any = self.create_client(Trigger, "demonstration/save")
        self._stamp = self._cloud_count = self._unacknowledged_bytes = 0
        self._steps = self._play()
        self.every(STEP, self._step)

    def stop(self) -> None:
        ignore_stop_signals()
        self._steps.close()  # closes the bag, and removes whatever it had to unpack

    def _step(self) -> None:
        on_stop_signal(_interrupt)  # one step may read for a minute, which Ctrl-C must not await
        next(self._steps, None)

    def _play(self) -> Generator[None, None, None]:
        """Yields wherever it has to wait."""
        count, points, header = 0, None, Header()
        for demonstration in self._demonstrations():
            if demonstration.points is not points:
                yield from self._await_room()
                points, header = demonstration.points, self._publish_cloud(demonstration)
            self._publish_pose(header, demonstration)
            count += 1
        if not count:
            raise InputError("there is no usable demonstration to play")
        yield from self._await_acknowledgements()
        yield from self._await_saving()
        self.report(f"played {count} demonstrations")
        self.finish()

    def _demonstrations(self) -> Iterator[RecordedDemonstration]:
        """The camera's topics are the planner's too, so here they only help to choose."""
        bags, live = self._settings.bag, CameraTopics.pick(self._settings.as_dict())
        where = (
            replace(self._settings, **CameraTopics().as_dict()) if bags else DemonstrationSettings()
        )
        for path in bags or demonstration_bags():
            self.report(f"playing {path}")
            with Progress(f"playing {path}", self.announce):
                yield from usable_demonstrations(path, where, self._warn, self._scene, live)

    def _warn(self, message: str) -> None:
        """What is a flag of `mrf-policy teach` is a parameter here."""
        for name in PlayerParameters.names():
            message = re.sub(rf"(?<![\w/-])--{name.replace('_', '-')}\b", f"{name}:=", message)
        self.warn(message)

    def _publish_cloud(self, demonstration: RecordedDemonstration) -> Header:
        """Stamps afresh, so that time never runs backwards from one bag to the next."""
        self._stamp = max(self._stamp + 1, self.get_clock().now().nanoseconds)
        stamp = to_stamp(self._stamp)
        if demonstration.to_fixed is not None:
            fixed = Header(stamp=stamp, frame_id=demonstration.source)
            self._cameras.publish(pose_message(fixed, as_pose(demonstration.to_fixed)))
        header = Header(stamp=stamp, frame_id=demonstration.frame)
        self._clouds.publish(
            cloud_message(header, demonstration.points, colors=demonstration.colors)
        )
        self._cloud_count += 1
        self._unacknowledged_bytes += demonstration.points.nbytes
        return header

    def _publish_pose(self, header: Header, demonstration: RecordedDemonstration) -> None:
        stamped = pose_message(header, demonstration.grasp)
        if demonstration.negative:
            self._avoided.publish(PointStamped(header=header, point=stamped.pose.position))
        elif demonstration.carry:
            self._carries.publish(poses_message(header, demonstration.carry))
        else:
            self._grasps.publish(stamped)

    def _await_room(self) -> Iterator[None]:
        """Keeps what is on its way within the queues at both ends."""
        if self._unacknowledged_bytes > BYTES_IN_FLIGHT:
            yield from self._await_acknowledgements()
        if self._cloud_count % BATCH == 0:
            yield from self._await_saving()
            yield from self._await_listeners()
        yield

    def _await_listeners(self) -> Iterator[None]:
        # Listeners that are named start with this node, and take a few seconds of their own.
        warn_at = time.monotonic() + PATIENCE * (3 if self._settings.listeners else 1)
        while unheard := [p.topic_name for p in (self._clouds, self._grasps) if not self._heard(p)]:
            if time.monotonic() > warn_at:
                who = " and ".join(self._settings.listeners) or "a node"
                self.warn(f"waiting for {who} to subscribe to {' and '.join(unheard)}")
            yield
        if not self._cloud_count:
            yield from [None] * round(SETTLING_TIME / STEP)

    def _heard(self, publisher: Any) -> bool:
        names = {
            each.node_name for each in self.get_subscriptions_info_by_topic(publisher.topic_name)
        }
        listeners = set(self._settings.listeners)
        return listeners <= names and publisher.get_subscription_count() >= max(len(listeners), 1)

    def _await_acknowledgements(self) -> Iterator[None]:
        """Used sparingly: Fast DDS asks for them only every 3 s."""
        for publisher in (self._cameras, self._clouds, self._grasps, self._carries, self._avoided):
            while not publisher.wait_for_all_acked(Duration(seconds=STEP)):
                yield
        self._unacknowledged_bytes = 0

    def _await_saving(self) -> Iterator[None]:
        """DDS acknowledges what is merely queued, so an apprentice is asked to catch up."""
        if self._save.service_is_ready():
            answer = self._save.call_async(Trigger.Request())
            deadline = time.monotonic() + LONGEST_SAVE
            while not answer.done() and time.monotonic() < deadline:
                yield


def _interrupt() -> None:
    ignore_stop_signals()
    sys.exit(0)  # a KeyboardInterrupt that leaves an `exec` kills `python -m`, even if caught


def main() -> int:
    return run(DemonstrationPlayer)

"""A camera's topics, as frames: clouds, or depth images with their calibration, and colour."""

import time
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2

from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.topics import MatchedSubscription
from mrf_policy_ros.recordings.camera_frames import FrameAssembler
from mrf_policy_ros.recordings.images import MAX_SKEW, CameraFrame
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.settings import CameraTopics, camera_info_beside

Add = Callable[[Any, float], None]

_QUEUE = 5  # images of each kind, so that a pair is left however the two topics interleave


class CameraInput:
    """Calls `on_frame` with the newest frame. Those that came while it was busy are skipped."""

    def __init__(
        self,
        node: BaseNode,
        topics: CameraTopics,
        on_frame: Callable[[CameraFrame], None],
        reliability: str,
        awaited: bool,
    ) -> None:
        self._node, self._on_frame, self._color_topic = node, on_frame, topics.color_topic
        self._options: dict[str, Any] = {"reliability": reliability, "awaited": awaited}
        self._feeds: list[MatchedSubscription] = []
        self._had_color, self._is_taking = True, False
        depth, color = topics.depth_topic, topics.color_topic
        self.topic = node.resolve_topic_name(depth or topics.cloud_topic)
        self._camera = camera = FrameAssembler(self.topic, bool(depth), bool(color))
        kind = _image_type(depth) if depth else PointCloud2
        self._subscribe(kind, depth or topics.cloud_topic, camera.add, _QUEUE if color else 1)
        if depth:
            info = topics.camera_info_topic or camera_info_beside(self.topic)
            self._subscribe(CameraInfo, info, camera.add_info, 1, may_be_latched=True)
        if color:
            self._subscribe(_image_type(color), color, camera.add_color, _QUEUE)
            node.every(0.1, self._deliver)

    def take(self) -> CameraFrame | None:
        """The newest whole frame that has not been taken."""
        self._is_taking = True
        for feed in self._feeds:
            feed.catch_up()
        self._is_taking = False
        frame = self._camera.newest(time.monotonic())
        if frame and self._color_topic:
            if frame.color is None and self._had_color:
                self._node.warn(
                    f"going on without colour: no image on {self._color_topic} is stamped within "
                    f"{MAX_SKEW / SECOND:g} s of the one on {self.topic}"
                )
            self._had_color = frame.color is not None
        return frame

    def await_newest(self) -> CameraFrame | None:
        """As `take`, but a frame whose colour is still on its way is waited for, briefly."""
        while (frame := self.take()) is None and self._camera.awaits_color:
            time.sleep(0.01)
        return frame

    def silent_topics(self) -> list[str]:
        return [feed.topic for feed in self._feeds if not feed.has_spoken]

    def _subscribe(self, kind: type, topic: str, add: Add, depth: int, **options: Any) -> None:
        def hear(message: Any) -> None:
            add(message, time.monotonic())
            if not self._is_taking:
                self._deliver()

        options |= self._options
        self._feeds.append(
            MatchedSubscription(self._node, kind, topic, hear, depth=depth, **options)
        )

    def _deliver(self) -> None:
        if frame := self.take():
            self._on_frame(frame)


def _image_type(topic: str) -> type:
    """As image_transport names its topics."""
    return CompressedImage if topic.endswith(("/compressed", "/compressedDepth")) else Image

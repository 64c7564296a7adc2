"""Records topics into a new bag in the run's folder. The wheels of ROS hold no `ros2 bag`."""

import importlib
import itertools
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import backlog, shared_qos
from mrf_policy_ros.recordings.schemas import CLOUD, COMPRESSED_IMAGE, IMAGE, ros2_types
from mrf_policy_ros.recordings.settings import RecorderSettings
from mrf_policy_ros.recordings.writer import BagWriter
from mrf_policy_ros.storage.files import new_run_path

FLUSH_PERIOD = 0.5  # s of messages that a kill can cost


class Recorder(BaseNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        settings = self.declare(RecorderSettings)
        if not settings.topics:
            raise InputError("topics is empty, but must name what to record")
        self._awaited = {self.resolve_topic_name(topic) for topic in settings.topics}
        self._recorded: list[tuple[Any, Callable[[bytes], None]]] = []
        self._count = self._flushed = 0
        self._is_broken = False
        self._bag = _new_bag(Path(settings.out or new_run_path("recording")).expanduser())
        self.every(0.05, self._subscribe_to_new_topics)
        self.every(FLUSH_PERIOD, self._flush)

    def stop(self) -> None:
        for subscription, write in self._recorded:
            for data in backlog(subscription):
                write(data)
        self._attempt(self._bag.close)

    def _subscribe_to_new_topics(self) -> None:
        for topic in sorted(self._awaited):
            if not (publishers := self.get_publishers_info_by_topic(topic)):
                continue
            self._awaited.remove(topic)
            message_type = publishers[0].topic_type
            if kind := _message_class(message_type):
                offered = [each.qos_profile for each in publishers]
                depth = 100 if message_type in (CLOUD, IMAGE, COMPRESSED_IMAGE) else 5000
                self._record(topic, kind, message_type, shared_qos(offered, depth))
            else:
                self.get_logger().warning(f"not recording {topic}: {message_type} is not standard")

    def _record(self, topic: str, kind: Any, message_type: str, qos: QoSProfile) -> None:
        latched = qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
        reliable = qos.reliability == ReliabilityPolicy.RELIABLE
        self._attempt(
            partial(self._bag.add_topic, topic, message_type, latched=latched, reliable=reliable)
        )
        write = partial(self._write, topic, message_type)
        self._recorded.append((self.create_subscription(kind, topic, write, qos, raw=True), write))

    def _write(self, topic: str, message_type: str, data: bytes) -> None:
        now = self.get_clock().now().nanoseconds
        self._attempt(partial(self._bag.write_serialized, topic, message_type, now, data))
        self._count += 1

    def _flush(self) -> None:
        if self._count > self._flushed and self._attempt(self._bag.flush):
            self._flushed = self._count
            self.report(f"recording to {self._bag.path}", messages=self._count)

    def _attempt(self, action: Callable[[], None]) -> bool:
        """A full disk ends the recording, but not the run."""
        if not self._is_broken:
            try:
                action()
            except OSError as error:
                self._is_broken = True
                self.warn(f"the recording ends after {self._flushed} messages: {error}")
        return not self._is_broken


def _new_bag(out: Path) -> BagWriter:
    paths = (out / f"bag_{number}" for number in itertools.count(1))
    try:
        bag = BagWriter(next(path for path in paths if not path.exists()))
        bag.flush()
    except OSError as error:
        raise InputError(f"cannot record into {out}: {error}") from error
    return bag


def _message_class(message_type: str) -> Any:
    module, _, name = message_type.replace("/", ".").rpartition(".")
    if message_type in ros2_types().types:
        with suppress(ImportError):
            return getattr(importlib.import_module(module), name)
    return None


def main() -> int:
    return run(Recorder)

"""What the viewers share: the server, the other nodes' states, and Stop."""

import contextlib
import os
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import SetBool

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.claims import Claim
from mrf_policy_ros.nodes.signals import STOP_SIGNALS, handling
from mrf_policy_ros.nodes.topics import Polled, backlog_with_info
from mrf_policy_ros.viewer.server import FRAME_PERIOD, PageServer
from mrf_policy_ros.viewer.settings import PageSettings
from mrf_policy_ros.viewer.status import StatusPanel

_STOP_PATIENCE = 1.0  # s before Stop is sent again
_BEST_EFFORT = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


class Viewer(BaseNode):
    """A subclass taps its topics and draws. Nothing that goes wrong there ends the run."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._taps: list[Any] = []

    def serve(self, kind: str, out: Path | None, driver: str, can_stop: bool) -> None:
        """`out` names the run. `driver` is the node whose state heads the page."""
        title = f"{kind}: {out.resolve().name}" if out else kind
        self.server = PageServer(self.declare(PageSettings), title, self.get_logger().warning)
        self.status = StatusPanel(self.server, driver, self.resolve_service_name("enable"))
        self.server.banner.on_stop = _Stop(self).press if can_stop else None
        self.tap(DiagnosticArray, "/diagnostics", self._on_diagnostics)
        self.every(FRAME_PERIOD, self.guarded(self._on_frame))
        self.every(0.5, self.status.refresh)
        self._greeting = self.every(0.01, self._greet)  # once the subclass has built its page

    def tap(self, kind: type, topic: str, callback: Any, qos: QoSProfile = _BEST_EFFORT) -> None:
        """Subscribes, by default best effort, which fits any publisher and never holds one up.

        The messages of all taps are delivered before each frame, in their order of arrival.
        """
        self._taps.append(
            self.create_subscription(kind, topic, callback, qos, callback_group=Polled())
        )

    def guarded(self, action: Callable[..., None]) -> Callable[..., None]:
        def act(*arguments: Any) -> None:
            try:
                action(*arguments)
            except Exception as error:
                if not isinstance(error, InputError):
                    self.get_logger().error(traceback.format_exc(), once=True)
                self.status.report("page", f"cannot show it all: {error}", is_fault=True)

        return act

    def draw(self) -> None:
        """Called for each frame, while a browser has the page open."""

    def on_status(self, node: str, status: DiagnosticStatus) -> None:
        """Called with each state of a node of this run."""

    def replayable(self) -> Path | None:
        """The run's folder, if it holds something to replay."""

    def abandonable(self) -> contextlib.AbstractContextManager[None]:
        """For slow drawing, which the end of the run need not wait for."""

        def leave(*_: object) -> None:
            self._say_farewell()
            os._exit(0)

        return handling(STOP_SIGNALS, leave)

    def stop(self) -> None:
        self._say_farewell()
        self.server.stop()

    def _say_farewell(self) -> None:
        replay = f"To replay the run: mrf-policy view {out}" if (out := self.replayable()) else ""
        if Claim.from_environment():  # a launch ends all its nodes together
            self.server.banner.end(f"The run has finished. {replay}")
        if replay:
            self.announce(replay)

    def _greet(self) -> None:
        self._greeting.cancel()
        self.announce(f"The page is at {self.server.address}")
        self.report("serving the page", address=self.server.origin)

    def _on_frame(self) -> None:
        arrivals = [
            (info["received_timestamp"], tap.callback, message)
            for tap in self._taps
            for message, info in backlog_with_info(tap)
        ]
        for _, callback, message in sorted(arrivals, key=lambda arrival: arrival[0]):
            callback(message)
        if self.server.get_clients():
            self.draw()

    def _on_diagnostics(self, array: DiagnosticArray) -> None:
        for status in array.status:
            namespace, slash, node = status.name.rpartition("/")
            if slash and (namespace or "/") == self.get_namespace() and node != self.get_name():
                self.status.report(node, status.message, status.level != DiagnosticStatus.OK)
                self.on_status(node, status)


class _Stop:
    """Calls `enable` with false, from the page's thread, and again until it is answered."""

    def __init__(self, node: Viewer) -> None:
        self._node = node
        self._client: Any = node.create_client(SetBool, "enable")
        self._lock = threading.Lock()
        self._call: Any = None
        self._sent_at = 0.0
        node.every(0.1, self._check)

    def press(self) -> None:
        with self._lock:
            self._send()
            self._node.status.answer("Stopping...")

    def _send(self) -> None:
        if self._call is not None:
            self._call.cancel()
        self._call = self._client.call_async(SetBool.Request(data=False))
        self._sent_at = time.monotonic()

    def _check(self) -> None:
        with self._lock:
            service, tell = self._node.resolve_service_name("enable"), self._node.status.answer
            if self._call is None:
                return
            if self._call.done():
                answer, self._call = self._call.result(), None
                if answer.success:
                    tell("Stop was received")
                else:
                    tell(f"NOT stopped: {answer.message}", is_fault=True)
            elif time.monotonic() > self._sent_at + _STOP_PATIENCE:
                self._send()
                tell(f"NOT stopped yet: {service} does not answer. Trying again", is_fault=True)


def yield_to_the_run() -> None:
    """Before any thread starts, since each has a priority of its own on Linux."""
    with contextlib.suppress(OSError):
        os.nice(10)
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # it never preempts another

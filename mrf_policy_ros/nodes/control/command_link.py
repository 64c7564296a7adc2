"""The controller's way to the motors: directly, or through the watchdog."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from std_msgs.msg import Empty, Float64MultiArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.effort import Effort
from mrf_policy_ros.control.rig.fault import Cause, Fault
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.command_message import command_message
from mrf_policy_ros.nodes.control.parameters import (
    HEARTBEAT_TOPIC,
    SAFE_PERIOD,
    WATCHDOG_TOPIC,
    ControllerParameters,
)
from mrf_policy_ros.nodes.topics import REPEATS, Polled, backlog, publish_last, publisher_names

_LONGEST_BEAT = 0.35  # s between the watchdog's heartbeats


class CommandLink:
    """`positions` gives the joints' newest, or NaN. Call `tick` every `period` s."""

    def __init__(
        self,
        node: BaseNode,
        parameters: ControllerParameters,
        task: Task,
        positions: Callable[[], Floats],
    ) -> None:
        self._node, self._parameters, self._positions = node, parameters, positions
        self._topic = node.resolve_topic_name(parameters.command_topic)
        self._is_relayed = parameters.uses_watchdog
        self._publisher = self._publish_on(WATCHDOG_TOPIC if self._is_relayed else self._topic)
        self._bypass: Any = None  # straight to the plant, once the watchdog has failed
        self._heartbeats = self._is_relayed and node.create_subscription(
            Empty, HEARTBEAT_TOPIC, lambda _: None, 10, callback_group=Polled()
        )
        self._beat_at, self._repeats_owed = -math.inf, 0
        self.period = min(task.control_period, SAFE_PERIOD)
        self.has_commanded = False
        self.is_answered = True  # in lockstep, each command brings one state
        self.start_afresh(task)

    @property
    def is_driving(self) -> bool:
        return bool(np.isfinite(self._gate.last).all() and not self._gate.is_at_rest)

    def start_afresh(self, task: Task) -> None:
        """For a plant that is at rest, and may have been moved."""
        self._task, self._gate = task, task.command_gate()

    def stop_with_zeros(self) -> None:
        """From now on, for drives that have proved to be no servos."""
        self.start_afresh(
            replace(self._task, actuators=dict.fromkeys(self._task.actuators, Effort(1.0)))
        )

    def send(self, commands: Floats) -> None:
        self._publish(self._gate.passed(commands))

    def send_again(self) -> None:
        if self.is_driving:
            self._publish(self._gate.last)
        else:
            self._send_safe()

    def stop(self) -> None:
        """Sends the safe commands now and at each `tick`, since a subscriber may lose some."""
        if self._is_relayed and not self._bypass and self._watchdog_is_silent():
            self._bypass = self._publish_on(self._topic)
        self._send_safe()
        # A new publisher takes a moment to be matched.
        self._repeats_owed = round(0.4 / self.period) if self._bypass else REPEATS

    def tick(self, is_idle: bool, holds: bool) -> None:
        """With `holds`, it sends the safe commands even when they are owed no more."""
        if is_idle and (holds or self._repeats_owed or self.is_driving):
            self._send_safe()
        self._repeats_owed = max(self._repeats_owed - self._gate.is_at_rest, 0) if is_idle else 0
        if self._bypass and not self._repeats_owed:
            self._node.destroy_publisher(self._bypass)
            self._bypass = None

    def close(self, holds: bool) -> None:
        """Leaves the rig at rest, by way of the watchdog, or past it if it has just died."""
        if not (holds or self._repeats_owed):
            return
        if self._is_relayed and not self._bypass and not self._hears_a_new_beat():
            self._bypass = self._publish_on(self._topic)
        while self._send_safe() and not self._gate.is_at_rest:
            time.sleep(self.period)
        for publisher in filter(None, (self._bypass, self._publisher)):
            if self._gate.is_at_rest:
                publish_last(self._node, publisher, self._message(self._gate.last))

    def broken_link(self) -> str:
        """What a command would be lost for want of, if anything."""
        is_heard = self._publisher.get_subscription_count()
        if self._is_relayed and not self._node.count_subscribers(self._topic):
            return f"a subscriber to {self._topic}, such as an active forward command controller"
        if self._is_relayed and (self._watchdog_is_silent() or not is_heard):
            return "the watchdog's heartbeat"
        return "the simulator" if self._parameters.lockstep and not is_heard else ""

    def second_publisher(self) -> Fault | None:
        """Whoever else could command the motors, on the plant's topic or on the watchdog's."""
        node, us = self._node, self._node.get_fully_qualified_name()
        watchdog = f"{node.get_namespace().rstrip('/')}/watchdog"
        ours = {self._topic: [us, watchdog], self._publisher.topic_name: [us]}
        for topic, expected in ours.items():
            # A new publisher has no name until its node has been discovered too.
            others = publisher_names(node, topic, besides=expected)
            if others and "_UNKNOWN_" not in "".join(others):
                cause = Cause("only this run may command the rig: stop the other, and enable again")
                return Fault(f"{' and '.join(others)} also publishes on {topic}", (cause,))
        return None

    def _send_safe(self) -> bool:
        """False if a servo's position is not yet known."""
        commands = self._gate.safe(self._positions()[self._task.driven], self.period)
        if commands is not None:
            self._publish(commands)
        return commands is not None

    def _publish(self, commands: Floats) -> None:
        self.has_commanded, self.is_answered, message = True, False, self._message(commands)
        for publisher in filter(None, (self._publisher, self._bypass)):
            publisher.publish(message)

    def _message(self, commands: Floats) -> Float64MultiArray:
        return command_message(self._task.rig_commands(commands), self._gate.is_at_rest)

    def _publish_on(self, topic: str) -> Any:
        return self._node.create_publisher(Float64MultiArray, topic, 10)

    def _watchdog_is_silent(self) -> bool:
        if list(backlog(self._heartbeats)):
            self._beat_at = time.monotonic()
        patience = 1e6 if self._parameters.lockstep else _LONGEST_BEAT
        return time.monotonic() > self._beat_at + patience

    def _hears_a_new_beat(self) -> bool:
        list(backlog(self._heartbeats))
        deadline = time.monotonic() + 0.1
        while time.monotonic() < deadline:
            if list(backlog(self._heartbeats)):
                return True
            self.send_again()  # while the rig is driven, the watchdog beats only in answer
            time.sleep(0.01)
        return False

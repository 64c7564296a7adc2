"""The controller's way to the motors: directly, or through the watchdog."""

import math
import time
from typing import Any

import numpy as np
from std_msgs.msg import Empty, Float64MultiArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.rig.fault import Cause, Fault
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import (
    HEARTBEAT_TOPIC,
    WATCHDOG_TOPIC,
    ControllerParameters,
)
from mrf_policy_ros.nodes.topics import REPEATS, Polled, backlog, publish_last, publisher_names

_LONGEST_BEAT = 0.35  # s between the watchdog's heartbeats


class CommandLink:
    def __init__(self, node: BaseNode, parameters: ControllerParameters, task: Task) -> None:
        self._node, self._parameters, self._task = node, parameters, task
        self._topic = node.resolve_topic_name(parameters.command_topic)
        self._is_relayed = parameters.uses_watchdog
        self._publisher = self._publish_on(WATCHDOG_TOPIC if self._is_relayed else self._topic)
        self._bypass: Any = None  # straight to the plant, once the watchdog has failed
        self._heartbeats = self._is_relayed and node.create_subscription(
            Empty, HEARTBEAT_TOPIC, lambda _: None, 10, callback_group=Polled()
        )
        self._beat_at = -math.inf
        self._zeros_owed = 0
        self.efforts: Floats = np.zeros(len(task.actuators))
        self.has_commanded = False
        self.is_answered = True  # in lockstep, each command brings one state

    def send(self, efforts: Floats) -> None:
        self.efforts, self.has_commanded, self.is_answered = efforts, True, False
        message = Float64MultiArray(data=self._task.wiring.commands(efforts).tolist())
        for publisher in filter(None, (self._publisher, self._bypass)):
            publisher.publish(message)

    def send_zero(self) -> None:
        self.send(np.zeros(len(self.efforts)))

    def stop(self) -> None:
        """Zeroes now and at each `repeat_zero`, since a best-effort subscriber may lose one."""
        if self._is_relayed and not self._bypass and self._watchdog_is_silent():
            self._bypass = self._publish_on(self._topic)
        self.send_zero()
        self._zeros_owed = 0 if self._parameters.lockstep else REPEATS * (4 if self._bypass else 1)

    def repeat_zero(self, is_idle: bool) -> None:
        if self._zeros_owed and is_idle:
            self.send_zero()
        self._zeros_owed = max(self._zeros_owed - 1, 0) if is_idle else 0
        if self._bypass and not self._zeros_owed:
            self._node.destroy_publisher(self._bypass)
            self._bypass = None

    def close(self, holds_zero: bool) -> None:
        """Leaves a zero by way of the watchdog, and past it if it has just died."""
        if holds_zero or self._zeros_owed:
            zero = Float64MultiArray(data=[0.0] * len(self.efforts))
            publish_last(self._node, self._publisher, zero)
            if self._is_relayed and not self._hears_a_new_beat():
                publish_last(self._node, self._bypass or self._publish_on(self._topic), zero)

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

    def _publish_on(self, topic: str) -> Any:
        return self._node.create_publisher(Float64MultiArray, topic, 10)

    def _watchdog_is_silent(self) -> bool:
        if list(backlog(self._heartbeats)):
            self._beat_at = time.monotonic()
        patience = 1e6 if self._parameters.lockstep else _LONGEST_BEAT
        return time.monotonic() > self._beat_at + patience

    def _hears_a_new_beat(self) -> bool:
        list(backlog(self._heartbeats))
        time.sleep(0.1)
        return bool(list(backlog(self._heartbeats)))

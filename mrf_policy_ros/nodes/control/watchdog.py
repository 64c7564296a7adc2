"""A relay for the rig's own computer. It passes commands on, and sends zeros when they stop."""

import math
import time

from std_msgs.msg import Float64MultiArray

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import WatchdogParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import MatchedSubscription, publish_last


class Watchdog(BaseNode):
    def __init__(self) -> None:
        super().__init__("watchdog")
        settings = self._settings = self.declare(WatchdogParameters)
        if len({*map(self.resolve_topic_name, (settings.input_topic, settings.output_topic))}) < 2:
            raise InputError("input_topic and output_topic must differ")
        self._last, self._heard_at = [0.0] * settings.actuators, -math.inf
        self._commands = self.create_publisher(Float64MultiArray, settings.output_topic, 10)
        MatchedSubscription(
            self, Float64MultiArray, settings.input_topic, self._relay, depth=1, awaited=False
        )
        self.every(settings.timeout / 10, self._watch)
        self.report("sending zeros until a command arrives")

    def stop(self) -> None:
        publish_last(self, self._commands, Float64MultiArray(data=[0.0] * len(self._last)))

    def _relay(self, message: Float64MultiArray) -> None:
        if message.data and all(map(math.isfinite, message.data)):
            self._heard_at = time.monotonic()
            self._send(list(message.data))
            self.report("passing commands on")
        else:
            self._send_zeros()
            self.warn("a command was empty or not finite; sent zeros instead")

    def _watch(self) -> None:
        if time.monotonic() > self._heard_at + self._settings.timeout:
            was_driven = any(self._last)
            self._send_zeros()
            if was_driven:
                self.warn(f"no command for {self._settings.timeout:g} s; sending zeros")

    def _send_zeros(self) -> None:
        self._send([0.0] * len(self._last))

    def _send(self, efforts: list[float]) -> None:
        self._last = efforts
        self._commands.publish(Float64MultiArray(data=efforts))


def main() -> int:
    return run(Watchdog)

"""A relay in a process of its own. It passes commands on, and stops the rig when they cease."""

import math
import time

from std_msgs.msg import Empty, Float64MultiArray

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.parameters import HEARTBEAT_TOPIC, WatchdogParameters
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import MatchedSubscription, publish_last

_PERIOD = 0.02  # s
# Told to stop, it stays for the controller's braking: until this much silence, or for so many s.
_LAST_SILENCE, _LONGEST_STAY = 0.2, 1.5


class Watchdog(BaseNode):
    """Silent until the first command, whose length it then keeps to."""

    def __init__(self) -> None:
        super().__init__("watchdog")
        settings = self._settings = self.declare(WatchdogParameters)
        if len({*map(self.resolve_topic_name, (settings.input_topic, settings.output_topic))}) < 2:
            raise InputError("input_topic and output_topic must differ")
        self._length, self._last = settings.actuators, [0.0]
        self._heard_at, self._leave_at = -math.inf, math.inf
        self._has_tripped = bool(settings.actuators)
        self._commands = self.create_publisher(Float64MultiArray, settings.output_topic, 10)
        self._heartbeat = self.create_publisher(Empty, HEARTBEAT_TOPIC, 1)
        self._input = MatchedSubscription(
            self, Float64MultiArray, settings.input_topic, self._relay, depth=1, awaited=False
        )
        self.every(min(_PERIOD, settings.timeout / 2), self._watch)
        self.report("waiting for the first command")

    def wind_down(self) -> None:
        self._leave_at = time.monotonic() + _LONGEST_STAY

    def stop(self) -> None:
        if self._length:
            publish_last(self, self._commands, Float64MultiArray(data=[0.0] * self._length))

    def _relay(self, message: Float64MultiArray) -> None:
        commands = list(message.data)
        self._length = self._length or len(commands)
        if commands and len(commands) == self._length and all(map(math.isfinite, commands)):
            self._heard_at, self._has_tripped = time.monotonic(), False
            self._send(commands)
            self.report("passing commands on")
        else:
            self._trip(f"a command was not {self._length or 'some'} finite number(s)")

    def _watch(self) -> None:
        self._input.catch_up()  # it may be this process that stalled
        now, timeout = time.monotonic(), self._settings.timeout
        if now > self._leave_at or (
            self._leave_at < math.inf and now > self._heard_at + _LAST_SILENCE
        ):
            self.finish()
        elif self._has_tripped:
            self._send_zeros()
        elif any(self._last) and now > self._heard_at + timeout:
            self._trip(f"no command for {timeout:g} s")
        if self._commands.get_subscription_count():
            self._heartbeat.publish(Empty())

    def _trip(self, cause: str) -> None:
        self._has_tripped = True
        self._send_zeros()
        self.warn(f"{cause}; sending zeros")

    def _send_zeros(self) -> None:
        if self._length:
            self._send([0.0] * self._length)

    def _send(self, commands: list[float]) -> None:
        self._last = commands
        self._commands.publish(Float64MultiArray(data=commands))


def main() -> int:
    return run(Watchdog)

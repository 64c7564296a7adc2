"""A relay in a process of its own. It passes commands on, and stops the rig when they cease."""

import math
import time
from typing import Any

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64MultiArray

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.actuators.effort import Effort
from mrf_policy_ros.control.actuators.gate import CommandGate
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_file import read_task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.command_message import command_message, leaves_at_rest
from mrf_policy_ros.nodes.control.parameters import (
    HEARTBEAT_TOPIC,
    SAFE_PERIOD,
    WatchdogParameters,
)
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import MatchedSubscription, publish_last
from mrf_policy_ros.tasks.mechanisms import task_path

# Told to stop, it stays for the controller's braking: until this much silence, or for so many s.
_LAST_SILENCE, _LONGEST_STAY = 0.2, 1.5
_RUNNING_TIMEOUT = 0.12  # s, for a drive that keeps its speed however long it is left


class Watchdog(BaseNode):
    """Silent until the first command. With no task, zeros are safe, as many as in that command."""

    def __init__(self) -> None:
        super().__init__("watchdog")
        name = WatchdogParameters.pick(self.given).task
        task = self._task = read_task(task_path(name)) if name else None
        settings = self._settings = self.declare(WatchdogParameters, **_defaults(task))
        if len({*map(self.resolve_topic_name, (settings.input_topic, settings.output_topic))}) < 2:
            raise InputError("input_topic and output_topic must differ")
        self._period = min(SAFE_PERIOD, task.control_period if task else math.inf)
        self._gate = task.command_gate() if task else _zeros_gate(settings.actuators)
        self._positions = np.full(len(task.actuators) if task else 1, np.nan)
        self._heard_at, self._beat_at, self._leave_at = -math.inf, -math.inf, math.inf
        self._has_tripped, self._is_driven = bool(settings.actuators), False
        self._sent: Float64MultiArray | None = None
        self._commands = self.create_publisher(Float64MultiArray, settings.output_topic, 10)
        self._heartbeat = self.create_publisher(Empty, HEARTBEAT_TOPIC, 1)
        self._input = MatchedSubscription(
            self, Float64MultiArray, settings.input_topic, self._relay, depth=1, awaited=False
        )
        if task and task.servos.any():
            topic = settings.joint_states_topic
            self.create_subscription(JointState, topic, self._read, qos_profile_sensor_data)
        self.every(self._period, self._watch)
        self.every(SAFE_PERIOD, self._beat_at_rest)
        self.report("waiting for the first command")

    def wind_down(self) -> None:
        self._leave_at = time.monotonic() + _LONGEST_STAY

    def stop(self) -> None:
        while self._is_driven and self._send_safe():
            time.sleep(self._period)
        if self._sent is not None and not self._is_driven:
            publish_last(self, self._commands, self._sent)

    def _read(self, message: JointState) -> None:
        assert self._task
        estimator = StateEstimator(self._task)
        estimator.add(0.0, message.name, message.position, ())
        heard = estimator.positions[self._task.driven]
        self._positions = np.where(np.isnan(heard), self._positions, heard)

    def _relay(self, message: Float64MultiArray) -> None:
        commands, task = np.array(message.data), self._task
        if not len(self._gate.last):
            self._gate = _zeros_gate(len(commands))
        if not (0 < len(commands) == len(self._gate.last) and np.isfinite(commands).all()):
            self._trip(f"a command was not {len(self._gate.last) or 'some'} finite number(s)")
            return
        self._heard_at, self._has_tripped = time.monotonic(), False
        wanted = task.task_commands(commands) if task else commands
        is_last = leaves_at_rest(message)
        passed = self._gate.passed(wanted, is_bounded=not is_last)
        is_whole = bool((passed == wanted).all())
        self._is_driven = not (self._gate.is_at_rest or (is_last and is_whole))
        self._send(commands if is_whole or not task else task.rig_commands(passed))
        self.report("passing commands on")
        if self._is_driven and self._heard_at > self._beat_at + 2 * SAFE_PERIOD:
            self._beat()

    def _watch(self) -> None:
        self._input.catch_up()  # it may be this process that stalled
        now, timeout = time.monotonic(), self._settings.timeout
        is_leaving = self._leave_at < math.inf
        if now > self._leave_at or (is_leaving and now > self._heard_at + _LAST_SILENCE):
            self.finish()
        elif self._has_tripped:
            self._send_safe()
        elif self._is_driven and now > self._heard_at + timeout:
            self._trip(f"no command for {timeout:g} s")

    def _beat_at_rest(self) -> None:
        """While the rig is driven, a beat only answers a command.

        A write to a controller that has been killed can block for seconds, on a lock that it held
        in Fast DDS's shared memory. That must not come before the stop.
        """
        if not self._is_driven:
            self._beat()

    def _beat(self) -> None:
        self._beat_at = time.monotonic()
        if self._commands.get_subscription_count():
            self._heartbeat.publish(Empty())

    def _trip(self, cause: str) -> None:
        if not self._has_tripped:
            self._has_tripped = True
            self._send_safe()
        self.warn(f"{cause}; stopping the rig")

    def _send_safe(self) -> bool:
        """False if there is nothing to send, as for servos that have not been read."""
        gate, task = self._gate, self._task
        if not len(gate.last) or (task and task.servos.all() and np.isnan(self._positions).any()):
            return False
        if (
            commands := gate.safe(np.resize(self._positions, len(gate.last)), self._period)
        ) is None:
            return False
        self._is_driven = not gate.is_at_rest
        self._send(task.rig_commands(commands) if task else commands)
        return True

    def _send(self, commands: Floats) -> None:
        self._sent = command_message(commands, not self._is_driven)
        self._commands.publish(self._sent)


def _defaults(task: Task | None) -> dict[str, Any]:
    if task is None:
        return {}
    keeps_speed = (task.following[task.driven] & ~task.servos).any()
    timeout = max(_RUNNING_TIMEOUT, 2.5 * task.control_period)
    return {"output_topic": task.command_topic} | ({"timeout": timeout} if keeps_speed else {})


def _zeros_gate(count: int) -> CommandGate:
    return CommandGate(
        [Effort(math.inf)] * count, np.tile([-math.inf, math.inf], (count, 1)), SAFE_PERIOD
    )


def main() -> int:
    return run(Watchdog)

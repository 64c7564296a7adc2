"""What every node shares: parameters from settings, steady timers and diagnostics."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from typing import Any, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Empty

from mrf_policy_ros.errors import unknown_name
from mrf_policy_ros.nodes.claims import Claim
from mrf_policy_ros.settings import Settings

S = TypeVar("S", bound=Settings)

DISCOVERY_TIME = 0.3  # s. On one computer, Fast DDS finds the other nodes in about a tenth of that.


class BaseNode(Node):
    """A node that `runtime.run` spins until `finish` is called or a signal arrives."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.finished = False
        self.given = {key: found.value for key, found in self.get_parameters_by_prefix("").items()}
        self._known = {"use_sim_time", "start_type_description_service"}
        self._advised: set[str] = set()
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._claim_publishers = self._claim_namespace()
        self._status = DiagnosticStatus(name=self.get_fully_qualified_name(), message="starting")
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.every(1.0, self._publish_status)

    def declare(self, kind: type[S], **defaults: Any) -> S:
        """Declares each field of `kind` as a read-only parameter; returns the checked values."""
        settings = kind.pick({**defaults, **self.given})
        for field in dataclasses.fields(settings):
            if field.name in self._known:
                continue
            self._known.add(field.name)
            if self.has_parameter(field.name):
                self.undeclare_parameter(field.name)
            value = getattr(settings, field.name)
            value = list(value) if isinstance(value, tuple) else value
            self.declare_parameter(field.name, value, _descriptor(field), ignore_override=True)
        return settings

    def warn_of_unknown_parameters(self) -> None:
        for name in sorted(self.given.keys() - self._known):
            self.get_logger().warning(f"ignoring {unknown_name('parameter', name, self._known)}")

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer on the steady clock, which runs whether or not simulated time does."""
        return self.create_timer(seconds, callback, clock=self._steady_clock)

    def report(self, message: str, **values: object) -> None:
        """Sets this node's state on /diagnostics to OK."""
        self._set_status(DiagnosticStatus.OK, message, values)

    def warn(self, message: str, **values: object) -> None:
        """Sets this node's state on /diagnostics to WARN, and logs it unless it is a repeat."""
        if self._set_status(DiagnosticStatus.WARN, message, values):
            self.get_logger().warning(message)

    def advise(self, advice: str | None) -> None:
        """Logs what would do better, once for each text."""
        if advice and advice not in self._advised:
            self._advised.add(advice)
            self.get_logger().info(advice)

    def error(self, message: str) -> None:
        """Sets this node's state on /diagnostics to ERROR, and logs it unless it is a repeat."""
        if self._set_status(DiagnosticStatus.ERROR, message, {}):
            self.get_logger().error(message)

    def announce(self, line: str) -> None:
        """Prints a line of progress for the person at the terminal."""
        with contextlib.suppress(OSError):  # a closed pipe or a full disk must not stop a robot
            print(line, flush=True)

    def deliver(self, publisher: Any, seconds: float) -> None:
        """Waits, for at most `seconds`, until every reliable subscriber has what was published."""
        publisher.wait_for_all_acked(Duration(seconds=seconds))

    def finish(self) -> None:
        """Ends the process with status 0, once the running callback has returned."""
        self.finished = True

    def wind_down(self) -> None:
        """Answers a stop signal. A node that must first brake something calls `finish` later."""
        self.finish()

    def stop(self) -> None:
        """Runs last, while ROS is still up: the place for a final zero or an unsaved result."""

    def release_namespace(self) -> None:
        """Lets the next run start while this one is still saving its results."""
        while self._claim_publishers:
            self.destroy_publisher(self._claim_publishers.pop())

    def _claim_namespace(self) -> list[Any]:
        """Looks for a rival before this node has a topic or a service with which to disturb it."""
        if (claim := Claim.from_environment()) is None:
            return []

        def check() -> None:
            topics = (name for name, _ in self.get_topic_names_and_types())
            claim.check(self.get_namespace(), topics, self.count_publishers)

        publishers = [self.create_publisher(Empty, topic, 1) for topic in claim.topics()]
        time.sleep(DISCOVERY_TIME)
        check()
        self.every(0.5, check)  # discovery across a network may take seconds
        return publishers

    def _set_status(self, level: bytes, message: str, values: dict[str, object]) -> bool:
        changed = (level, message) != (self._status.level, self._status.message)
        self._status.level, self._status.message = level, message
        self._status.values = [KeyValue(key=key, value=str(item)) for key, item in values.items()]
        if changed:
            self._publish_status()
        return changed

    def _publish_status(self) -> None:
        array = DiagnosticArray(status=[self._status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)


def _descriptor(field: "dataclasses.Field[Any]") -> ParameterDescriptor:
    rule = field.metadata["rule"]
    descriptor = ParameterDescriptor(
        description=rule.description,
        additional_constraints=rule.valid_values(field.type),
        read_only=True,
    )
    if rule.low is not None and rule.high is not None:
        if field.type is float:
            bounds = FloatingPointRange(from_value=float(rule.low), to_value=float(rule.high))
            descriptor.floating_point_range = [bounds]
        elif field.type is int:
            descriptor.integer_range = [IntegerRange(from_value=rule.low, to_value=rule.high)]
    return descriptor

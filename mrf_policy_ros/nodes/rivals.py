"""Notices when joint states come from a node that should not send them."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from mrf_policy_ros.control.rig.fault import Cause, Fault
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.topics import (
    MatchedSubscription,
    Polled,
    backlog_with_info,
    to_nanoseconds,
)

_FIRST_LOOK = 0.7  # s of listening before several publishers count as sharing the joints out
_SETBACKS = 2  # one may be a driver that restarted


def beside_simulator(others: Sequence[str]) -> str:
    """The warning for a simulated run whose joint states these nodes publish too."""
    return (
        f"commanding nothing: sim is true, but {', '.join(others)} publishes the joint states. "
        "If that is another run, give this one its own namespace:=NAME or ROS_DOMAIN_ID. "
        "If it is your hardware, pass sim:=false"
    )


class Rivals:
    """Finds two nodes that publish the same joint, which no single message shows.

    While a topic has several publishers, it reads the numbers that each gives its messages.
    One publisher's always rise. Where rclpy does not give them, as on Humble, the stamps serve.
    """

    def __init__(self, node: BaseNode, states: MatchedSubscription, joints: Sequence[str]) -> None:
        self._node, self._states, self._joints = node, states, joints
        self._names: list[str] = []
        self._audit: Any = None
        self._restart([])
        node.every(0.1, self._look)

    @property
    def is_sure(self) -> bool:
        self._look()
        return self._audit is None or time.monotonic() > self._since + _FIRST_LOOK

    def fault(self) -> Fault | None:
        shared = [f"'{name}'" for name in self._joints if self._setbacks[name] >= _SETBACKS]
        if not shared:
            return None
        who = " and ".join(self._names) + " both" if len(self._names) == 2 else ""
        who = who or f"two of {', '.join(self._names)}"
        cause = Cause("only the rig's driver may: stop the other, or change joint_states_topic")
        return Fault(f"{who} publish {' and '.join(shared)}", (cause,), blind=True)

    def _look(self) -> None:
        if (names := self._states.publisher_names()) != self._names:
            self._restart(names)
        for message, info in backlog_with_info(self._audit) if self._audit else ():
            number = info.get("publication_sequence_number") or to_nanoseconds(message.header.stamp)
            for name in message.name:
                self._setbacks[name] += 0 < number <= self._numbers.get(name, 0)
                self._numbers[name] = number

    def _restart(self, names: list[str]) -> None:
        self._names, self._since = names, time.monotonic()
        self._numbers: dict[str, int] = {}
        self._setbacks: Counter[str] = Counter()
        if self._audit:
            self._node.destroy_subscription(self._audit)
        self._audit = None
        if len(names) > 1:
            qos = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._audit = self._node.create_subscription(
                JointState, self._states.topic, lambda _: None, qos, callback_group=Polled()
            )

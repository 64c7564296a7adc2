"""Quality of service, and the messages that several nodes build."""

import array
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from std_msgs.msg import UInt8MultiArray

from mrf_policy_ros.nodes.base import BaseNode

PATIENCE = 4.0  # s of silence before a warning. Fast DDS repeats a lost announcement after 3.


def latched(depth: int = 1) -> QoSProfile:
    """Reliable and transient local: a late subscriber still gets the last `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def bytes_message(content: bytes) -> UInt8MultiArray:
    """`bytes(message.data)` is the way back."""
    return UInt8MultiArray(data=array.array("B", content))


def to_stamp(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def to_nanoseconds(stamp: Time) -> int:
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def backlog(subscription: Any) -> Iterator[Any]:
    """Takes the messages that have arrived but that the executor has not yet delivered."""
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        yield taken[0]


class MatchedSubscription:
    """Subscribes to someone else's topic, reliably unless one of its publishers is best effort.

    Neither choice serves always: a reliable subscriber hears nothing from a best-effort publisher,
    and a best-effort one loses large clouds. `reliability` is auto, reliable or best_effort.
    With `awaited`, the node warns when nothing has arrived after a few seconds.
    """

    def __init__(
        self,
        node: BaseNode,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        *,
        depth: int,
        reliability: str = "auto",
        awaited: bool = True,
        raw: bool = False,
    ) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        # rclpy's warning of a mismatch would say that no message will come, just before we mend it.
        events = SubscriptionEventCallbacks(use_default_callbacks=reliability != "auto")
        self._create = partial(
            node.create_subscription, kind, topic, self._hear, raw=raw, event_callbacks=events
        )
        self._adapts = reliability == "auto"
        self._warn_at = time.monotonic() + PATIENCE if awaited else None
        self._subscribe(best_effort=reliability == "best_effort")
        self.topic: str = self.subscription.topic_name
        node.every(0.2, self._check)

    def publishers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self.topic))

    def _subscribe(self, best_effort: bool) -> None:
        self._best_effort = best_effort
        policy = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        self.subscription = self._create(QoSProfile(depth=self._depth, reliability=policy))

    def _hear(self, message: Any) -> None:
        self._warn_at = None
        self._callback(message)

    def _check(self) -> None:
        offered = [found.qos_profile.reliability for found in self.publishers()]
        best_effort = ReliabilityPolicy.BEST_EFFORT in offered
        if self._adapts and offered and best_effort != self._best_effort:
            self._node.destroy_subscription(self.subscription)
            self._subscribe(best_effort)
            manner = "best effort" if best_effort else "reliably"
            self._node.get_logger().info(f"now subscribed {manner} to {self.topic}, to match it")
        if self._warn_at is not None and time.monotonic() > self._warn_at:
            self._warn_at = None
            self._node.warn(
                f"waiting for {self.subscription.msg_type.__name__} on {self.topic}: nothing has "
                f"arrived from its {len(offered)} publisher(s)"
            )

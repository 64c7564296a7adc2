"""Quality of service, and the messages that several nodes build."""

import array
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.callback_groups import CallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from std_msgs.msg import UInt8MultiArray

from mrf_policy_ros.nodes.base import BaseNode

PATIENCE = 4.0  # s of silence before a warning. Fast DDS repeats a lost announcement after 3.
CLOCK_SLACK = 1.0  # s. Stamps further apart than this have jumped, or come from another clock.
REPEATS = 5  # of a last command


def latched(depth: int = 1) -> QoSProfile:
    """Reliable and transient local: a late subscriber still gets the last `depth` messages."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def shared_qos(offered: list[QoSProfile], depth: int) -> QoSProfile:
    """The most that every one of a topic's publishers offers."""
    qos = QoSProfile(depth=depth)
    if any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in offered):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if {each.durability for each in offered} == {DurabilityPolicy.TRANSIENT_LOCAL}:
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


def bytes_message(content: bytes) -> UInt8MultiArray:
    """`bytes(message.data)` is the way back."""
    return UInt8MultiArray(data=array.array("B", content))


def to_stamp(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def to_nanoseconds(stamp: Time) -> int:
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


class Polled(CallbackGroup):
    """The executor leaves this group's messages queued, for `backlog` to take.

    Waking for each message of a 1 kHz topic would cost it a third of a core.
    """

    def can_execute(self, _: Any) -> bool:
        return False


def backlog(subscription: Any) -> Iterator[Any]:
    """Takes the messages that have arrived but that the executor has not yet delivered."""
    return (message for message, _ in backlog_with_info(subscription))


def backlog_with_info(subscription: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    for _ in range(subscription.qos_profile.depth):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        yield taken


def publish_last(node: BaseNode, publisher: Any, message: Any) -> None:
    """Before the process ends: several times, since a best-effort subscriber may lose some."""
    for _ in range(REPEATS):
        publisher.publish(message)
        time.sleep(0.02)
    node.deliver(publisher, 1.0)


def publisher_names(node: BaseNode, topic: str, besides: Iterable[str] = ()) -> list[str]:
    """The full names of the nodes that publish it, less one for each entry of `besides`."""
    found = node.get_publishers_info_by_topic(topic)
    names = Counter(f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in found)
    return sorted((names - Counter(besides)).elements())


class MatchedSubscription:
    """Subscribes to someone else's topic, reliably unless one of its publishers is best effort.

    Neither choice serves always: a reliable subscriber hears nothing from a best-effort publisher,
    and a best-effort one loses large clouds. `reliability` is auto, reliable or best_effort.
    With `awaited`, the node warns when nothing has arrived after a few seconds. With
    `may_be_latched`, it also gets what transient local publishers sent before it was there.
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
        may_be_latched: bool = False,
    ) -> None:
        self._node, self._callback, self._depth = node, callback, depth
        # rclpy's warning of a mismatch would say that no message will come, just before we mend it.
        events = SubscriptionEventCallbacks(use_default_callbacks=reliability != "auto")
        self._create = partial(
            node.create_subscription, kind, topic, self._hear, raw=raw, event_callbacks=events
        )
        self._reliability, self._may_be_latched = reliability, may_be_latched
        self.has_spoken = False
        self._checked_at = time.monotonic()
        self._warn_at = self._checked_at + PATIENCE if awaited else None
        self._subscribe(self._matching([]))
        self.topic: str = self.subscription.topic_name
        node.every(0.2, self._check)

    def publishers(self) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self.topic))

    def catch_up(self) -> None:
        """Hands the callback, now, what has arrived but is still queued."""
        for message in backlog(self.subscription):
            self._hear(message)

    def _matching(self, offered: list[QoSProfile]) -> QoSProfile:
        qos = shared_qos(offered, self._depth)
        if self._reliability != "auto":
            qos.reliability = ReliabilityPolicy[self._reliability.upper()]
        if not self._may_be_latched:
            qos.durability = DurabilityPolicy.VOLATILE
        return qos

    def publisher_names(self) -> list[str]:
        return publisher_names(self._node, self.topic)

    def publishers_besides(self, sibling: str) -> list[str]:
        """Their names, less one node called `sibling` in this node's namespace."""
        ours = f"{self._node.get_namespace().rstrip('/')}/{sibling}"
        return publisher_names(self._node, self.topic, besides=[ours])

    def _subscribe(self, qos: QoSProfile) -> None:
        self._qos, self.subscription = qos, self._create(qos)

    def _hear(self, message: Any) -> None:
        self._warn_at, self.has_spoken = None, True
        self._callback(message)

    def _check(self) -> None:
        offered = [found.qos_profile for found in self.publishers()]
        if offered and (qos := self._matching(offered)) != self._qos:
            self._node.destroy_subscription(self.subscription)
            self._subscribe(qos)
            is_reliable = qos.reliability == ReliabilityPolicy.RELIABLE
            manner = "reliably" if is_reliable else "best effort"
            self._node.get_logger().info(f"now subscribed {manner} to {self.topic}, to match it")
        # By the previous check's time: after a long callback, timers run before queued messages.
        checked_at, self._checked_at = self._checked_at, time.monotonic()
        if self._warn_at is not None and checked_at > self._warn_at:
            self._warn_at = None
            self._node.warn(
                f"waiting for {self.subscription.msg_type.__name__} on {self.topic}: nothing has "
                f"arrived from its {len(offered)} publisher(s)"
            )

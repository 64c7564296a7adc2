"""`python -m mrf_policy_ros.nodes.description_reader TOPIC` prints a latched robot description."""

import os
import sys
import time

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from mrf_policy_ros.errors import InputError

_PATIENCE = 10.0  # s
_DISCOVERY = 1.0  # s in which every publisher on this computer shows in the graph


def read_description(node: Node, name: str) -> str:
    """A relative `name` is looked for in every namespace, and must be in just one."""
    received: list[String] = []
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    started, subscription = time.monotonic(), None
    while not received and (waited := time.monotonic() - started) < _PATIENCE:
        if subscription is None and (topic := _topic(node, name, waited)):
            subscription = node.create_subscription(String, topic, received.append, latched)
        rclpy.spin_once(node, timeout_sec=0.05)
    if not received:
        raise InputError(
            f"nothing was published on this topic in {_PATIENCE:g} s: start "
            "robot_state_publisher first, or name the URDF's file"
        )
    return str(received[0].data)


def _topic(node: Node, name: str, waited: float) -> str:
    if name.startswith("/"):
        return name
    found = [
        topic
        for topic, _ in node.get_topic_names_and_types()
        if topic.endswith(f"/{name}") and node.count_publishers(topic)
    ]
    if len(found) > 1:
        raise InputError(f"several robots publish one; name one of {', '.join(sorted(found))}")
    return found[0] if found and waited > _DISCOVERY else ""


if __name__ == "__main__":
    rclpy.init(args=[])
    try:
        reader = Node(f"description_reader_{os.getpid()}")
        sys.stdout.buffer.write(read_description(reader, sys.argv[1]).encode())
    except InputError as error:
        sys.exit(str(error))
    finally:
        rclpy.try_shutdown()

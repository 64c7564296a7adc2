"""Listens to /tf, where its message type is installed. The wheels of ROS lack it."""

import time

from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.live_transforms import LiveTransforms
from mrf_policy_ros.nodes.topics import MatchedSubscription, latched

_QUEUE = 100  # as tf2's own listener has


def listen_to_transforms(node: BaseNode, topic: str) -> LiveTransforms | None:
    """Fills with `topic` and with its static twin. None without `tf2_msgs`."""
    try:
        from tf2_msgs.msg import TFMessage
    except ImportError:
        return None
    topic = node.resolve_topic_name(topic.removesuffix("_static"))
    transforms = LiveTransforms(topic)

    def hear(data: bytes) -> None:
        transforms.add(data, time.monotonic())

    MatchedSubscription(node, TFMessage, topic, hear, depth=_QUEUE, awaited=False, raw=True)
    node.create_subscription(
        TFMessage, f"{topic}_static", transforms.add_static, latched(_QUEUE), raw=True
    )
    return transforms

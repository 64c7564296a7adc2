import time

from std_msgs.msg import Empty

from mrf_policy_ros.nodes import topics
from mrf_policy_ros.nodes.base import BaseNode


def test_a_topic_that_spoke_while_the_node_was_busy_is_not_called_silent(ros, monkeypatch):
    monkeypatch.setattr(topics, "PATIENCE", 0)
    node, heard, warnings = BaseNode("busy", context=ros.context), [], []
    node.warn = warnings.append
    for name in ("spoken", "silent"):
        topics.MatchedSubscription(node, Empty, name, heard.append, depth=1)
    publisher = ros.publisher(Empty, "spoken")
    publisher.publish(Empty())
    node.deliver(publisher, 10)
    time.sleep(0.3)  # the slow work, after which every timer is due
    ros.executor.add_node(node)
    ros.wait_for(lambda: heard and warnings)
    node.destroy_node()
    assert [warning.split(":")[0] for warning in warnings] == ["waiting for Empty on /silent"]

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from mrf_policy_ros.control import Task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.mechanisms import task_path

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_a_task_reads_the_latched_description_and_lists_several(ros, tmp_path):
    def publish(topic):
        text = task_path("furuta").with_suffix(".urdf").read_text()
        ros.node.create_publisher(String, topic, LATCHED).publish(String(data=text))

    path = tmp_path / "task.yaml"
    path.write_text(task_path("furuta").read_text().replace("furuta.urdf", "robot_description"))
    publish("/left/robot_description")
    assert Task.load(path).joints == ("shoulder", "pendulum")
    publish("/right/robot_description")
    with pytest.raises(InputError, match="one of /left/robot_description, /right/robot_d"):
        Task.load(path)

import resource

from rclpy.qos import qos_profile_sensor_data
from rosbags.highlevel import AnyReader
from std_msgs.msg import Float64, String

from mrf_policy_ros.nodes.topics import latched
from mrf_policy_ros.recordings.bag import Bag


def recorded(path):
    with Bag(path) as bag:
        return [(each.topic, each.content.data) for each in bag.messages(bag.topics())]


def test_a_bag_survives_a_kill_a_full_disk_and_ctrl_c(ros, tmp_path):
    texts = ros.diagnostics()
    early = ros.node.create_publisher(String, "/left/note", latched())
    early.publish(String(data="before the start"))
    kept = [("/left/note", "before the start")]

    def start(number):
        child = ros.start("recorder", namespace="/left", out=tmp_path, topics=["note", "force"])
        ros.wait_for(lambda: f"recording to {tmp_path}/bag_{number}" in texts)
        return child

    first = start(1)
    forces = ros.publisher(Float64, "/left/force", qos_profile_sensor_data)
    ros.wait_for(lambda: forces.publish(Float64(data=1.5)) or len(recorded(tmp_path / "bag_1")) > 1)
    assert first.interrupt() == 0
    assert recorded(tmp_path / "bag_1")[:2] == [*kept, ("/left/force", 1.5)]
    with AnyReader([tmp_path / "bag_1"]) as reader:
        offered = {each.topic: each.ext.offered_qos_profiles[0] for each in reader.connections}
    assert {name: (qos.durability.name, qos.reliability.name) for name, qos in offered.items()} == {
        "/left/note": ("TRANSIENT_LOCAL", "RELIABLE"),
        "/left/force": ("VOLATILE", "BEST_EFFORT"),
    }

    start(2).crash()
    with AnyReader([tmp_path / "bag_2"]) as reader:
        assert len(list(reader.messages())) == 1

    third = start(3)
    resource.prlimit(third.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
    early.publish(String(data="x" * 200_000))
    ros.wait_for(lambda: any("the recording ends after 1 messages" in text for text in texts))
    assert third.interrupt() == 0
    assert recorded(tmp_path / "bag_3") == kept

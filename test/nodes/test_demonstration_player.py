import sys

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import PointCloud2

from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.decoding import decode_cloud, decode_pose
from mrf_policy_ros.recordings.schemas import stamp_of
from mrf_policy_ros.recordings.writer import BagWriter
from mrf_policy_ros.tasks.grasping.packaged import demonstration_bags
from support.bags import write_bag
from support.grasp_bags import demonstrations, write_demonstrations


def test_it_waits_for_a_late_listener_and_delivers_every_pose_in_its_clouds_frame(ros, tmp_path):
    bag, texts = write_demonstrations(tmp_path / "jug"), ros.diagnostics()
    player = ros.start("demonstration_player", bag=f"{bag},{tmp_path / 'gone'},{bag}")
    ros.wait_for(lambda: any("waiting for a node to subscribe" in text for text in texts))
    clouds = ros.collect(PointCloud2, "/demonstration/points")
    grasps = ros.collect(PoseStamped, "/demonstration/grasp")
    assert player.wait() == 0
    assert "gone does not exist" in player.output
    ros.wait_for(lambda: len(clouds) == len(grasps) == 6)
    assert (np.diff([stamp_of(cloud) for cloud in clouds]) > 0).all()
    for cloud, grasp, shown in zip(clouds, grasps, 2 * demonstrations(), strict=True):
        assert grasp.header == cloud.header
        assert np.array_equal(decode_cloud(cloud).points, shown.points)
        position = decode_pose(grasp.pose.position, grasp.pose.orientation).position
        assert position == pytest.approx(shown.grasp.position)


def test_with_nothing_to_play_it_exits_with_the_cause(ros, tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.write_cloud("/points", 1, "camera", [[0, 0, 1]])
    player = ros.start("demonstration_player", bag=bag.path)
    assert player.wait() == 2
    assert "has no pose" in player.output
    assert "give tool_frame:=" in player.output


def test_ctrl_c_is_quiet_and_removes_what_was_unpacked(ros, tmp_path, monkeypatch):
    with Bag(demonstration_bags()[0]) as bag:
        packed = write_bag(tmp_path / "packed", bag.messages(bag.topics()), "mcap-file")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    player = ros.start("demonstration_player", bag=packed)
    ros.wait_for(lambda: list(tmp_path.glob("mrf_policy_ros_*/*")))
    assert player.interrupt() == 0
    assert "Traceback" not in player.output
    assert not list(tmp_path.glob("mrf_policy_ros_*"))


def test_ctrl_c_inside_exec_is_quiet_too(ros):
    """rosbags builds its message types with `exec`, so that is where a Ctrl-C may land."""
    (ros.folder / "interrupted.py").write_text(
        "from mrf_policy_ros.nodes.grasping.demonstration_player import DemonstrationPlayer, run\n"
        "class Interrupted(DemonstrationPlayer):\n"
        "    def _demonstrations(self):\n"
        "        exec('import signal; signal.raise_signal(signal.SIGINT)')\n"
        "raise SystemExit(run(Interrupted))\n"
    )
    player = ros.run(sys.executable, "-m", "interrupted")
    assert player.wait() == 0
    assert "Traceback" not in player.output

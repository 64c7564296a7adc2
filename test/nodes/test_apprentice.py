import importlib.util
import os
import resource

import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped, PoseStamped
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header, UInt8MultiArray
from std_srvs.srv import Trigger

from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.manipulation.teaching.demonstration_folder import read_demonstration
from mrf_policy_ros.nodes.grasping.clouds import cloud_message, pose_message
from mrf_policy_ros.nodes.topics import latched, to_stamp
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.writer import transform_message
from support.grasp_bags import demonstrations
from support.images import SMALL, camera_info, image, noise_colors, serialized


class Teacher:
    """Publishes as an outside program would."""

    def __init__(self, ros, namespace=""):
        self.ros, self.texts = ros, ros.diagnostics()
        self.models = ros.collect(UInt8MultiArray, f"{namespace}/policy/model", latched())
        self.clouds = ros.publisher(PointCloud2, f"{namespace}/demonstration/points")
        self.grasps = ros.publisher(PoseStamped, f"{namespace}/demonstration/grasp")

    def cloud(self, number):
        self.clouds.publish(cloud_message(self.header(number), demonstrations()[number].points))

    def grasp(self, number, frame="camera", set_back=0.0):
        pose = demonstrations()[number].grasp.set_back(set_back)
        self.grasps.publish(pose_message(self.header(number + 0.5, frame), pose))

    def header(self, seconds, frame="camera"):
        return Header(stamp=to_stamp(round((1 + seconds) * 1e9)), frame_id=frame)

    def await_model(self, count):
        def counts():
            return [load_policy(bytes(m.data)).demonstration_count for m in self.models[-1:]]

        self.ros.wait_for(lambda: counts() == [count])

    def await_text(self, words):
        self.ros.wait_for(lambda: any(words in text for text in self.texts))


def test_it_learns_from_messages_in_either_order_and_names_the_bad_ones(ros, tmp_path):
    apprentice = ros.start("apprentice", namespace="/left", out=tmp_path, method="maxent")
    teacher = Teacher(ros, "/left")
    teacher.grasp(0)
    teacher.cloud(0)
    teacher.clouds.publish(PointCloud2(height=480, width=640))
    teacher.await_text("needs the fields x, y, z")
    teacher.grasp(0, frame="base_link")
    teacher.await_text("in the frame 'base_link', but its cloud is in 'camera'")
    teacher.grasp(0, set_back=0.3)
    teacher.grasp(1)
    assert ros.call(Trigger, "/left/demonstration/save").success
    teacher.cloud(1)
    teacher.await_text("far from any object's surface")
    teacher.await_model(2)
    assert load_policy(tmp_path / "model.npz").cloud_count == 2

    assert "forgot 3" in ros.call(Trigger, "/left/demonstration/clear").message
    assert len(list(tmp_path.glob("demonstrations_cleared_1/*.npz"))) == 3
    teacher.cloud(2)
    teacher.grasp(2)
    teacher.await_model(1)
    assert apprentice.interrupt() == 0
    assert "Traceback" not in apprentice.output


def test_demonstrations_survive_a_full_disk_a_kill_and_a_second_run(ros, tmp_path):
    first = ros.start("apprentice", out=tmp_path, method="maxent")
    teacher = Teacher(ros)
    teacher.cloud(0)
    teacher.grasp(0)
    teacher.await_model(1)

    # Like a full disk, a limit on the size of files fails a write part of the way through.
    unlimited = resource.prlimit(first.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(first.process.pid, resource.RLIMIT_FSIZE, (200_000, unlimited[1]))
    teacher.cloud(1)
    teacher.grasp(1)
    teacher.await_text("cannot write to")
    teacher.await_model(2)
    assert not ros.call(Trigger, "/demonstration/save").success
    resource.prlimit(first.process.pid, resource.RLIMIT_FSIZE, unlimited)
    ros.wait_for(lambda: len(list(tmp_path.glob("demonstrations/*.npz"))) == 2)

    rival = ros.start("apprentice", namespace="/rival", out=tmp_path)
    assert rival.wait() == 2
    assert "another run is writing" in rival.output

    first.crash()
    ros.start("apprentice", namespace="/again", out=tmp_path, method="maxent")
    teacher = Teacher(ros, "/again")
    teacher.await_model(2)
    for number in (1, 2):
        teacher.cloud(number)
        teacher.grasp(number)
    teacher.await_model(3)


@pytest.fixture
def tf_message(tmp_path, monkeypatch):
    """The wheels lack tf2_msgs. Neither end decodes its bytes, so any type can carry them."""
    if importlib.util.find_spec("tf2_msgs"):
        return importlib.import_module("tf2_msgs.msg").TFMessage
    (package := tmp_path / "path/tf2_msgs").mkdir(parents=True)
    (package / "msg.py").write_text("from std_msgs.msg import UInt8MultiArray as TFMessage")
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
    return UInt8MultiArray


def test_a_teacher_shows_places_in_the_robots_frame_on_the_cameras_images(
    ros, tmp_path, tf_message
):
    still, second = np.array([0.0, 0, 0, 1]), 10**9
    static = ros.node.create_publisher(tf_message, "/tf_static", latched())
    static.publish(serialized(transform_message(0, "wrist", "eye", (0, 1, 0), still)))
    ros.start("apprentice", out=tmp_path, depth_topic="depth", color_topic="rgb", appearance="off")
    ros.wait_for(static.get_subscription_count)
    place, shown = Point(x=2.0, y=1.0, z=0.5), Header(stamp=to_stamp(second), frame_id="base")
    for kind, topic, content in [
        (tf_message, "/tf", transform_message(second, "base", "wrist", (2, 0, 0), still)),
        (CameraInfo, "/camera_info", camera_info(second, SMALL)),
        (Image, "/rgb", image(second, noise_colors(SMALL), "rgb8")),
        (Image, "/depth", image(second, np.full((2, 4), 500, np.uint16), "16UC1")),
    ]:
        ros.publisher(kind, topic).publish(serialized(content))
    grasp = pose_message(shown, Pose(np.array([place.x, place.y, place.z]), still))
    ros.publisher(PoseStamped, "/demonstration/grasp").publish(grasp)
    ros.publisher(PointStamped, "/demonstration/avoid").publish(
        PointStamped(header=shown, point=place)
    )

    ros.wait_for(lambda: len(list(tmp_path.glob("demonstrations/0*.npz"))) == 2)
    saved = [read_demonstration(file) for file in tmp_path.glob("demonstrations/0*.npz")]
    assert {each.negative for each in saved} == {False, True}
    for each in saved:
        assert each.grasp.position.tolist() == each.points[1, 1].tolist() == [0, 0, 0.5]
        assert np.array_equal(each.colors, noise_colors(SMALL))

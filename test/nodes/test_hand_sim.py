import csv

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped
from PIL import Image
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Bool, Header
from visualization_msgs.msg import MarkerArray

from mrf_policy_ros.nodes.grasping.clouds import pose_message
from mrf_policy_ros.nodes.topics import to_nanoseconds, to_stamp
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.sim.tabletop.hand_settings import HandSimSettings
from mrf_policy_ros.sim.tabletop.trials import GraspTrials


def attempts(folder):
    with (folder / "attempts.csv").open() as file:
        return list(csv.DictReader(file))


def next_cloud(ros, clouds, after=None):
    ros.wait_for(lambda: clouds and (after is None or clouds[-1].data != after.data))
    return clouds[-1]


def handle_grasp(number):
    """Level, on the handle of the jug that the node shows as `number`, in the camera's frame."""
    twin = GraspTrials(HandSimSettings(object="jug"))
    twin.show(number)
    line = twin.item.handle.centreline
    frame = np.column_stack([(0, 0, 1), (0, 1, 0), (-1, 0, 0), line[line[:, 0].argmax()]])
    seen = np.linalg.solve(twin.view.camera_pose, np.vstack([frame, (0, 0, 0, 1)]))
    return Pose.from_axes(seen[:3, 3], seen[:3, :3]).set_back(0.006)


def test_an_outside_planner_lifts_declines_and_misses(ros, tmp_path):
    sim = ros.start("hand_sim", object="jug", episodes=3, speed=0, out=tmp_path / "out")
    lifted, clock = ros.collect(Bool, "grasp/lifted"), ros.collect(Clock, "/clock")
    joints = ros.collect(JointState, "hand/joint_states", 1000)
    markers, states = ros.collect(MarkerArray, "markers", 1), ros.diagnostics()
    clouds = ros.collect(PointCloud2, "camera/points")
    grasps = ros.publisher(PoseStamped, "policy/grasp")
    cloud = next_cloud(ros, clouds)
    assert (cloud.width, cloud.height, cloud.header.frame_id) == (640, 480, "camera")
    ros.wait_for(lambda: markers and clock and joints)

    grasp = handle_grasp(1)
    broken = pose_message(cloud.header, grasp)
    broken.pose.position.x = float("nan")
    late = Header(stamp=to_stamp(to_nanoseconds(cloud.header.stamp) + 1), frame_id="camera")
    for message, cause in [
        (pose_message(Header(stamp=cloud.header.stamp, frame_id="map"), grasp), "frame is 'map'"),
        (pose_message(late, grasp), "not stamped as the cloud"),
        (broken, "ignored a message on /policy/grasp"),
    ]:
        states.clear()
        grasps.publish(message)
        ros.wait_for(lambda cause=cause: any(cause in state for state in states))
    grasps.publish(pose_message(cloud.header, grasp))

    cloud = next_cloud(ros, clouds, cloud)
    ros.publisher(PoseArray, "policy/grasps").publish(PoseArray(header=cloud.header))

    # The hand's pose is obeyed: from this far back, a good grasp closes on air.
    cloud = next_cloud(ros, clouds, cloud)
    grasp = handle_grasp(3)
    hand_poses = ros.publisher(PoseStamped, "policy/hand_pose")
    hand_poses.publish(pose_message(cloud.header, grasp.set_back(0.3)))
    grasps.publish(pose_message(cloud.header, grasp))
    ros.wait_for(lambda: len(lifted) == 3)

    assert sim.wait() == 0
    assert [message.data for message in lifted] == [True, False, False]
    rows = attempts(tmp_path / "out")
    assert [row["attempted"] + row["lifted"] for row in rows] == ["11", "00", "10"]
    assert "Object 2, jug: not lifted (the policy declined)" in sim.output
    assert len(joints[0].name) == 8 and np.max([state.position for state in joints]) > 1.5
    assert Image.open(tmp_path / "out" / "grasp.gif").n_frames > 30
    assert (tmp_path / "out" / "grasp.png").is_file()


def test_in_a_namespace_it_adds_to_its_folder_and_keeps_off_the_clock(ros, tmp_path):
    (tmp_path / "attempts.csv").write_text("episode,object\n1,mug,1,1,0.150,0,\n")
    sim = ros.start("hand_sim", namespace="/left", out=tmp_path, plan_timeout=0.3)
    clouds = ros.collect(PointCloud2, "/left/camera/points")
    ros.wait_for(lambda: len(clouds) >= 2)
    assert clouds[0].header.stamp != clouds[1].header.stamp
    ros.publisher(PoseArray, "/left/policy/grasps").publish(PoseArray(header=clouds[0].header))
    next_cloud(ros, clouds, clouds[0])
    assert ros.node.count_publishers("/clock") == 0
    assert sim.interrupt() == 0 and "Traceback" not in sim.output
    assert [row["episode"] + row["object"] for row in attempts(tmp_path)] == ["1mug", "2jug"]

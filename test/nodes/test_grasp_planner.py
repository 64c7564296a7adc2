import signal

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray, PoseStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState, PointCloud2
from std_msgs.msg import Float64MultiArray, Header, UInt8MultiArray
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.topics import bytes_message, latched, to_stamp
from mrf_policy_ros.recordings.decoding import decode_pose, point_table
from mrf_policy_ros.sim.tabletop.shapes import transform
from mrf_policy_ros.storage import archive
from support.grasp_bags import is_on_the_handle, picture
from support.images import SIMULATED, camera_info, depth_in, image, noise_colors, serialized


def cloud(second, points=None):
    points = picture()[1].image if points is None else points
    return cloud_message(Header(stamp=to_stamp(second * 10**9), frame_id="eye"), points)


def around_the_object():
    view = picture()[1]
    world = transform(view.camera_pose, view.points)
    return view.points[np.abs(world[:, :2]).max(axis=1) < 0.17][::2]


def pose_of(message):
    return decode_pose(message.pose.position, message.pose.orientation)


def says(texts, words):
    return lambda: any(words in text for text in texts)


def bad_models(monkeypatch):
    sound = default_model().to_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        newer = default_model().to_bytes()
    foreign = archive.Archive("episode", {}, {}).to_bytes()
    return {"damaged": sound[: len(sound) // 2], "version 99": newer, "not a grasp": foreign}


def test_a_namespaced_planner_answers_every_kind_of_cloud_and_model(ros, monkeypatch):
    texts = ros.diagnostics()
    ranked = ros.collect(PoseArray, "/left/policy/grasps")
    scores = ros.collect(Float64MultiArray, "/left/policy/scores")
    values = ros.collect(PointCloud2, "/left/policy/values")
    best, hand, pregrasp = (
        ros.collect(PoseStamped, f"/left/policy/{name}")
        for name in ("grasp", "hand_pose", "pregrasp")
    )
    planner = ros.start("grasp_planner", namespace="/left")
    models = ros.publisher(UInt8MultiArray, "/left/policy/model", latched())
    clouds = ros.publisher(PointCloud2, "/left/camera/points")
    assert "no model has arrived" in ros.call(Trigger, "/left/plan_grasp").message

    clouds.publish(cloud(1))
    ros.wait_for(says(texts, "a cloud is waiting"))
    assert not ranked
    models.publish(bytes_message(default_model().to_bytes()))
    ros.wait_for(lambda: best and hand and pregrasp and ranked and scores and values)
    assert {(m[0].header.stamp.sec, m[0].header.frame_id) for m in (best, hand, values)} == {
        (1, "eye")
    }
    grasp = pose_of(best[0])
    assert is_on_the_handle(grasp)
    assert ranked[0].poses[0] == best[0].pose
    assert list(scores[0].data) == sorted(scores[0].data, reverse=True)
    assert len(scores[0].data) == len(ranked[0].poses)
    base, start = ((pose_of(m[0]).position - grasp.position) @ grasp.axes for m in (hand, pregrasp))
    assert [*base[:2], *start[:2]] == pytest.approx([0] * 4, abs=1e-9)
    assert start[2] < base[2] < -0.08
    assert np.ptp(point_table(values[0], ["intensity"])["intensity"]) > 0

    truncated = cloud(2)
    truncated.height += 1
    for message, reason in [
        (truncated, "cut short"),
        (PointCloud2(), "empty"),
        (cloud(3, picture()[1].image * 1000), "scale"),
        (cloud(4, picture("ball")[1].image), "is like the demonstrated ones"),
    ]:
        ranked.clear()
        clouds.publish(message)
        ros.wait_for(lambda: ranked)
        ros.wait_for(says(texts, reason))
        assert not ranked[0].poses
    answer = ros.call(Trigger, "/left/plan_grasp")
    assert not answer.success
    assert "is like the demonstrated ones" in answer.message
    assert len(best) == 1

    for cause, content in bad_models(monkeypatch).items():
        models.publish(bytes_message(content))
        ros.wait_for(says(texts, cause))
    small = around_the_object()
    for second in range(10, 40):
        clouds.publish(cloud(second, small))
    ros.wait_for(lambda: best[-1].header.stamp.sec == 39)
    assert len(best) < 20  # it skipped to the newest
    assert ros.call(Trigger, "/left/plan_grasp").success

    planner.process.send_signal(signal.SIGINT)
    assert planner.interrupt() == 0
    assert "Traceback" not in planner.output


def test_a_saved_model_serves_a_best_effort_camera_on_request(ros, tmp_path):
    default_model().save(tmp_path / "model.npz")
    texts, best = ros.diagnostics(), ros.collect(PoseStamped, "/policy/grasp")
    offered = ros.collect(UInt8MultiArray, "/policy/model", latched())
    ros.start("grasp_planner", model=tmp_path / "model.npz", cloud_topic="depth", continuous=False)
    ros.wait_for(says(texts, "waiting for PointCloud2 on /depth"))
    assert "no cloud has arrived on /depth" in ros.call(Trigger, "/plan_grasp").message
    clouds = ros.publisher(PointCloud2, "/depth", qos_profile_sensor_data)
    message = cloud(1, around_the_object())  # Fast DDS drops most large best-effort messages
    camera = ros.node.create_timer(0.1, lambda: clouds.publish(message))
    ros.spin(0.5)
    assert not best
    ros.wait_for(lambda: ros.call(Trigger, "/plan_grasp").success, timeout=60)
    camera.cancel()
    ros.wait_for(lambda: best and offered)
    assert is_on_the_handle(pose_of(best[0]))
    assert bytes(offered[0].data) == (tmp_path / "model.npz").read_bytes()


def test_a_drivers_images_give_every_ranked_grasp_for_the_users_hand(ros, tmp_path):
    (tmp_path / "hand.yaml").write_text("joint_names: [left, right]\njoints_closed: [2.44, -2.44]")
    kinds = {"grasps": PoseArray, "hand_poses": PoseArray, "pregrasps": PoseArray}
    kinds |= {"preshapes": JointTrajectory, "preshape": JointState, "pregrasp": PoseStamped}
    heard = {name: ros.collect(kind, f"/policy/{name}") for name, kind in kinds.items()}
    texts, info = (
        ros.diagnostics(),
        ros.node.create_publisher(CameraInfo, "/d/camera_info", latched()),
    )
    info.publish(serialized(camera_info(0, SIMULATED)))  # once, and before the planner is there
    files = {"model": "packaged", "hand": tmp_path / "hand.yaml"}
    ros.start("grasp_planner", depth_topic="d/raw", color_topic="rgb", appearance="off", **files)
    depths, colors = ros.publisher(Image, "/d/raw"), ros.publisher(Image, "/rgb")
    ros.wait_for_publishers()

    def send(second, color):
        colors.publish(serialized(image(second * 10**9, color, "rgb8")))
        depths.publish(
            serialized(image(second * 10**9, depth_in(1e-3, picture()[1].image), "16UC1"))
        )

    send(1, noise_colors(SIMULATED))
    ros.wait_for(lambda: all(heard.values()))
    grasps, hands, pregrasps, preshapes, preshape, pregrasp = (m[0] for m in heard.values())
    assert {(m[0].header.stamp.sec, m[0].header.frame_id) for m in heard.values()} == {(1, "eye")}
    assert len(grasps.poses) == len(preshapes.points) > 1
    assert is_on_the_handle(pose_of(PoseStamped(pose=grasps.poses[0])))
    for poses in zip(grasps.poses, hands.poses, pregrasps.poses, strict=True):
        grasp, hand, start = (decode_pose(each.position, each.orientation) for each in poses)
        assert (hand.position - grasp.position) @ grasp.axes[:, :2] == pytest.approx([0, 0])
        assert start.position == pytest.approx(hand.set_back(0.08).position)
    assert pregrasps.poses[0] == pregrasp.pose
    assert preshapes.joint_names == preshape.name == ["left", "right"]
    assert preshapes.points[0].positions == preshape.position
    assert preshape.position[0] == -preshape.position[1] > 0

    is_refused = says(texts, "the colour image's size is 320 x 240")
    for second in range(2, 100):  # DDS repeats a lost image later than its depth waits for it
        send(second, noise_colors(SIMULATED)[::2, ::2].copy())
        ros.spin(1.5)
        if is_refused():
            break
    assert is_refused()

"""The viewer nodes beside the real ones, seen through a browser."""

import socket

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.grasping.plan_output import PlanOutput
from mrf_policy_ros.tasks.arms import read_arm
from support.arm_player import ArmPlayer
from support.arms import CAMERA, arm_file, cloud_of, hammer, mount
from support.browser import address_of, banner_says, has_node, open_tab, press, see, wait_for_node
from support.cartpole import StillPlant
from support.grasp_bags import picture


def test_stop_disarms_a_rig_even_if_its_controller_is_late(ros, browser):
    StillPlant(ros, rate=20)
    with socket.create_server(("127.0.0.1", 0)) as rival:
        port = rival.getsockname()[1]
        viewer = ros.start("control_viewer", view_port=port)
        tab = open_tab(browser, address_of(viewer))
    assert f"port {port} is in use" in viewer.output
    wait_for_node(tab, "/plant")
    press(tab, "Stop")
    see(tab, "NOT stopped yet")

    states = ros.diagnostics()
    rig = {"sim": False, "max_force": 5.0, "track_half_length": 1.0}
    ros.start("policy_controller", **rig, autostart=True, state_timeout=30.0)
    ros.wait_for(lambda: any(text.startswith("disarmed") for text in states))
    see(tab, "Stopped. To go on, call /enable")
    see(tab, "policy_controller: disarmed")
    see(tab, "Effort sent to slider_to_cart, N")

    tab.set_viewport_size({"width": 900, "height": 300})
    tab.get_by_text("No episode has finished").scroll_into_view_if_needed()
    assert 0 <= tab.get_by_role("button", name="Stop").bounding_box()["y"] < 20
    ros.call(SetBool, "enable", data=True)
    tab.get_by_text("Stopped").wait_for(state="hidden")
    viewer.kill()
    banner_says(tab, "Connection lost")
    assert tab.get_by_role("button", name="Stop").is_disabled()
    assert "Traceback" not in viewer.output


def test_a_grasp_run_shows_its_answers_and_lends_its_cloud_to_teaching(ros, browser, tmp_path):
    viewer = ros.start("grasp_viewer", view_port=0, out=tmp_path / "run")
    points, model, header = picture()[1].image[::3, ::3], default_model(), Header(frame_id="camera")
    answers, plan = PlanOutput(ros.node), model.plan(points)
    ros.publisher(PointCloud2, "camera/points").publish(cloud_message(header, points))
    tab = open_tab(browser, address_of(viewer))
    see(tab, "No answer for this cloud yet")

    answers.publish(header, plan, model.hand)
    see(tab, f"the best scores {plan.grasps[0].score:.2f}")
    wait_for_node(tab, f"/run/cloud/grasps/{len(plan.grasps) - 1}")
    answers.publish(
        header, GraspPlan(points=plan.points, values=np.zeros(len(plan.points))), model.hand
    )
    see(tab, "No grasp")
    assert not tab.get_by_role("button", name="Stop").count()

    press(tab, "Teach on this cloud")
    see(tab, "Demonstrations: 0 to grasp")
    press(tab, "Back to the live view")
    see(tab, "Teach on this cloud")
    assert viewer.interrupt() == 0
    assert "Traceback" not in viewer.output


def test_a_pick_shows_the_arm_and_its_path_and_stop_halts_it(ros, browser, tmp_path):
    path = arm_file(tmp_path, camera={**mount("panda_link0", CAMERA), "frame": "camera"})
    player = ArmPlayer(ros, read_arm(path), cloud_of(hammer())[::2, ::2], rate=1.0)
    patient = {"state_timeout": 30.0, "max_lag": 5.0, "cloud_timeout": 100.0}
    ros.start("arm_executor", arm=path, model="packaged", out=tmp_path / "out", **patient)
    viewer = ros.start("arm_viewer", arm=path, view_port=0, out=tmp_path / "out")
    tab = open_tab(browser, address_of(viewer))

    def while_playing(condition):
        ros.wait_for(lambda: ros.spin(0.3) or condition())

    while_playing(lambda: has_node(tab, "/run/cloud/points"))
    assert has_node(tab, "/run/arm") and not player.trajectories
    ros.call(SetBool, "enable", data=True)
    answer = ros.node.create_client(Trigger, "pick").call_async(Trigger.Request())
    ros.wait_for(lambda: player.trajectories)
    player.rate = 0.01
    while_playing(lambda: has_node(tab, "/run/path") and has_node(tab, "/run/cloud/grasps/0"))

    press(tab, "Stop")
    ros.wait_for(lambda: len(player.trajectories[-1].times) == 1)
    player.rate = 1.0
    ros.wait_for(answer.done)
    assert not answer.result().success
    see(tab, "arm_executor: disarmed")
    assert viewer.interrupt() == 0
    assert "Traceback" not in viewer.output

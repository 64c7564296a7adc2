"""The viewer nodes beside the real ones, seen through a browser."""

import socket

import numpy as np
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from mrf_policy_ros.manipulation.grasp import GraspPlan
from mrf_policy_ros.nodes.grasping.clouds import cloud_message
from mrf_policy_ros.nodes.grasping.plan_output import PlanOutput
from mrf_policy_ros.tasks.grasping.packaged import default_model
from support.browser import address_of, open_tab, press, see, wait_for_node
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
    ros.start("policy_controller", sim=False, max_force=5.0, autostart=True, state_timeout=30.0)
    ros.wait_for(lambda: any(text.startswith("disarmed") for text in states))
    see(tab, "Stopped. To go on, call /enable")
    see(tab, "policy_controller: disarmed")
    see(tab, "Effort of slider_to_cart, N")
    assert viewer.interrupt() == 0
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

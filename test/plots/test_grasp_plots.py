import numpy as np
from PIL import Image

from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.plots.grasp import plot_plans
from mrf_policy_ros.plots.grasp_frame import plot_grasp_frame
from mrf_policy_ros.plots.output import save_figure

POINTS = np.random.default_rng(0).normal([0, 0, 0.7], 0.03, (200, 3))
GRASP = Grasp.for_hand(Pose.from_axes(POINTS[0], np.eye(3)), 0.87, Hand())
PLAN = GraspPlan((GRASP,), None, POINTS, np.linspace(0, 4, 200))


def test_a_panel_has_every_point_and_the_palm_and_each_link():
    axes = plot_plans([("mug", PLAN)], Hand()).axes[0]
    assert axes.get_title() == "mug\nscore 0.87"
    assert np.allclose(np.sort(axes.collections[0].get_array()), np.linspace(0, 1, 200))
    assert len(axes.patches) == 1 + 3 * 2


def test_a_grid_shows_reasons_and_takes_any_title(tmp_path):
    declined = GraspPlan(reason="no handle", points=POINTS[:1], values=np.zeros(1))
    plans = [(r"$\bad{$.pcd", PLAN), ("can", declined), ("empty", GraspPlan(reason="no points"))]
    figure = plot_plans(plans, Hand(), columns=2)
    save_figure(figure, tmp_path / "grid.png")
    assert [axes.get_title() for axes in figure.axes[1:3]] == ["can\nno handle", "empty\nno points"]
    assert Image.open(tmp_path / "grid.png").height == 792


def test_the_frames_drawing_names_each_axis_and_pose():
    words = {text.get_text() for axes in plot_grasp_frame(Hand()).axes for text in axes.texts}
    assert {word.partition(":")[0] for word in words} == {*"xyz", "pregrasp", "hand_pose", "grasp"}

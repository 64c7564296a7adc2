"""Teaching by click: the whole command in a browser, and its session alone."""

import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

pytest.importorskip("viser")
from mrf_policy_ros.cli.main import main
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.grasping.model_files import default_model, load_model
from mrf_policy_ros.manipulation.settings import PlanSettings, TeachSettings
from mrf_policy_ros.manipulation.teaching.demonstration_folder import DemonstrationFolder
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.tasks.grasping.skills import BAGS
from mrf_policy_ros.viewer.grasping.session import TeachingSession
from support.browser import (
    address_of,
    banner_says,
    button_places,
    click_cloud,
    open_tab,
    pixel_of,
    press,
    see,
)
from support.grasp_bags import demonstrations, picture, write_demonstrations
from support.images import SIMULATED, calibration_yaml, depth_in

MARKUP = "<img src=x onerror=alert(1)>.ply"


def near(shown):
    """The part of a demonstration's cloud round its object, which is quick to draw."""
    points = shown.points.reshape(-1, 3)
    return points[np.linalg.norm(points - shown.grasp.position, axis=1) < 0.3][::3].astype("f4")


def test_a_click_teaches_a_model_and_a_kill_loses_nothing(view, browser, tmp_path):
    first, second, _ = demonstrations()
    for name, shown in (("jug.ply", first), (MARKUP, second)):
        trimesh.PointCloud(near(shown)).export(tmp_path / name)
    child = view("jug.ply", "missing.pcd", MARKUP, "--out", "jug.npz")
    tab = open_tab(browser, address_of(child))
    see(tab, "The answer of the starting model")
    assert "missing.pcd" in child.output

    click_cloud(tab, first.grasp.position)
    origin = "/teaching/draft"
    arrow, before = pixel_of(tab, origin, (0.045, 0, 0)), pixel_of(tab, origin)
    tab.mouse.move(*arrow)
    tab.mouse.down()
    tab.mouse.move(*pixel_of(tab, origin, (0.053, 0, 0)), steps=2)
    tab.mouse.up()
    assert pixel_of(tab, origin) != before
    places = button_places(tab)
    tab.get_by_role("button", name="Add this grasp").dblclick()
    banner_says(tab, "The answers are stale. The model is not saved")
    press(tab, "Undo")
    see(tab, "Removed the grasp on jug.ply")
    assert button_places(tab) == places
    press(tab, "Redo")
    see(tab, "1 to grasp")
    press(tab, "Save")
    see(tab, "Saved jug.npz")
    see(tab, "Least sure")
    best = load_model(tmp_path / "jug.npz").plan(near(first)).grasps[0]
    assert np.linalg.norm(best.position - first.grasp.position) < 0.03
    bag = tmp_path / "jug_demonstrations/bag"
    (saved,) = usable_demonstrations(bag, DemonstrationSettings(), pytest.fail)
    assert np.linalg.norm(saved.grasp.position - first.grasp.position) < 0.02

    tab.reload()
    see(tab, "1 to grasp, 0 never to grasp")
    press(tab, "Go to the least sure scene")
    tab.get_by_role("button", name="least sure", disabled=True).wait_for()
    click_cloud(tab, second.grasp.position)
    press(tab, "Never grasp here")
    see(tab, "1 to grasp, 1 never to grasp")
    child.kill()
    assert tab.get_by_role("button", name="onerror=alert(1)>.ply").count() == 1
    assert not tab.locator("img[src=x]").count()
    assert tab.strays == []
    kept = DemonstrationFolder(tmp_path / "jug_demonstrations").read()
    assert [(each.name, each.negative) for each in kept] == [("jug.ply", False), (MARKUP, True)]


def test_depth_images_and_bags_open_as_scenes_with_answers(view, browser, tmp_path):
    depth = depth_in(0.001, picture()[1].image)
    Image.fromarray(depth).save(tmp_path / "depth.png")
    (tmp_path / "camera.yaml").write_text(calibration_yaml(SIMULATED))
    write_demonstrations(tmp_path / "jug")
    for words, title in (
        (["depth.png", "--camera", "camera.yaml"], "depth.png"),
        (["jug", "--limit", 1], "jug at 0.00 s"),
    ):
        child = view(*words)
        tab = open_tab(browser, address_of(child))
        see(tab, title)
        see(tab, "the best scores")
        tab.close()
        assert child.interrupt() == 0, child.output


def session_in(folder):
    return TeachingSession(
        default_model(), folder / "m.npz", PlanSettings(), TeachSettings(), print
    )


def test_a_session_resumes_with_its_scenes_and_can_still_undo(tmp_path):
    shown, session = demonstrations()[0], session_in(tmp_path)
    scene = session.open("jug", Cloud(near(shown)))
    scene.read()
    assert not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="no object is within 2 cm"):
        session.add(scene, Pose(shown.grasp.position / 2, shown.grasp.orientation), False)
    session.add(scene, shown.grasp, negative=False)
    session.add(scene, shown.grasp, negative=True)
    with pytest.raises(InputError, match="another run is writing"):
        session_in(tmp_path).resume()
    session.close()

    for negatives in ([False, True], [False], []):
        session = session_in(tmp_path)
        session.open("the same cloud", Cloud(near(shown)))
        session.resume()
        assert [mark.negative for mark in session.marks] == negatives
        assert len(session.scenes) == 1
        session.undo()
        session.close()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a RUN_FOLDER"),
        (["missing.pcd"], "there is no cloud to show"),
        (["a.pcd", "--port", "80000"], "view_port"),
        (["a.pcd", "--out", "."], "is a folder"),
        (["run"], "holds no episode"),
        (["run", "a.pcd"], "is replayed alone"),
    ],
)
def test_bad_input_exits_2_before_anything_is_served(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run/experience").mkdir(parents=True)
    assert main(["view", *words]) == 2
    assert message in capsys.readouterr().err


def test_ctrl_c_inside_exec_exits_0_too(tmp_path):
    """Imports and rosbags run `exec`, so that is where an early Ctrl-C may land."""
    (tmp_path / "interrupted.py").write_text(
        "from mrf_policy_ros.cli import main, view\n"
        "view._teach = lambda *_: exec('import signal; signal.raise_signal(signal.SIGINT)')\n"
        "main.main(['view', 'mug.pcd'])\n"
        "raise SystemExit('the signal was lost')\n"
    )
    assert subprocess.run([sys.executable, "-m", "interrupted"], cwd=tmp_path).returncode == 0


def test_dragging_the_object_teaches_where_it_goes(view, browser, tmp_path):
    (shown,) = usable_demonstrations(BAGS / "stack", DemonstrationSettings(), pytest.fail)
    trimesh.PointCloud(shown.points.reshape(-1, 3)).export(tmp_path / "table.ply")
    tab = open_tab(browser, address_of(view("table.ply", "--out", "moved.npz")))
    see(tab, "The answer of the starting model")
    click_cloud(tab, shown.grasp.position)
    press(tab, "Carry the object")
    see(tab, "Drag and turn the blue object")
    tab.mouse.move(*pixel_of(tab, "/teaching/draft", (0.045, 0, 0)))
    tab.mouse.down()
    tab.mouse.move(*pixel_of(tab, "/teaching/draft", (0.1, 0, 0)), steps=2)
    tab.mouse.up()
    press(tab, "Add this grasp")
    see(tab, "1 with a place")
    see(tab, "The answer of your model")
    press(tab, "Save")
    see(tab, "and the bag")
    assert len(load_model(tmp_path / "moved.npz").skill.carries) == 1

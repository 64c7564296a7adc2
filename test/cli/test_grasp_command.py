import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pypcd4 import PointCloud
from scipy.spatial.transform import Rotation

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.transforms import as_matrix, as_pose
from mrf_policy_ros.recordings.writer import BagWriter
from mrf_policy_ros.sim.tabletop.shapes import transform
from support.grasp_bags import is_on_the_handle, picture
from support.images import SIMULATED, calibration_yaml, depth_in, noise_colors

WITHOUT_ROS = (
    "import sys; sys.modules.update(rclpy=None, sensor_msgs=None, pybullet=None);"
    "import mrf_policy_ros.cli.teach, mrf_policy_ros.__main__"
)


@pytest.fixture
def grasp(capsys):
    def run(*words):
        status = main(["grasp", "--json", *map(str, words)])
        output, errors = capsys.readouterr()
        return status, [json.loads(line) for line in output.splitlines()], errors

    return run


def write_pcd(path, points, viewpoint=(0, 0, 0)):
    cloud = PointCloud.from_xyz_points(points)
    cloud.metadata.viewpoint = (*map(float, viewpoint), 1, 0, 0, 0)
    cloud.save(path)
    return path


def best(line):
    return Pose(*(np.array(line["grasps"][0][part]) for part in ("position", "orientation")))


def test_without_ros_standard_output_holds_json_alone(tmp_path):
    cloud = write_pcd(tmp_path / "jug $_$.pcd", picture()[1].points)
    words = ["grasp", cloud, "--json", "--plot", tmp_path / "new/plot.png"]
    done = subprocess.run([sys.executable, "-c", WITHOUT_ROS, *words], capture_output=True)
    assert done.returncode == 0, done.stderr
    line = json.loads(done.stdout)
    assert (line["source"], line["frame"], line["reason"]) == (str(cloud), "", None)
    assert line["seconds"] > 0
    assert is_on_the_handle(best(line))
    assert np.asarray(Image.open(tmp_path / "new/plot.png")).std() > 10


@pytest.mark.parametrize("angles", [(-90, 0, -90), (180, 0, 0)], ids=["x forward", "negative z"])
def test_no_axis_is_assumed_and_the_viewpoint_is_honoured(grasp, tmp_path, angles):
    turn = Rotation.from_euler("xyz", angles, degrees=True).as_quat()
    sensor = as_matrix(Pose(np.array([-4.0, 2, 1]), turn))
    points = transform(sensor, picture()[1].points)
    _, (told,), _ = grasp(write_pcd(tmp_path / "a.pcd", points, sensor[:3, 3]))
    _, (flagged,), _ = grasp("--viewpoint", "-4,2,1", write_pcd(tmp_path / "b.pcd", points))
    assert told["grasps"] == flagged["grasps"]
    assert is_on_the_handle(as_pose(np.linalg.solve(sensor, as_matrix(best(told)))))


def test_millimetres_are_refused_until_a_scale_is_given(grasp, tmp_path):
    cloud = write_pcd(tmp_path / "mm.pcd", 1000 * picture()[1].points)
    status, lines, errors = grasp(cloud)
    assert (status, lines) == (2, [])
    assert "implausible" in errors
    assert "scale" in errors
    assert is_on_the_handle(best(grasp(cloud, "--scale", "0.001")[1][0]))


@pytest.fixture
def capture(tmp_path, monkeypatch):
    """The working folder holds one picture as a user saves it, and some files that do not fit."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(depth_in(0.001, picture()[1].image)).save("depth.png", compress_level=0)
    Image.fromarray(depth_in(0.0001, picture()[1].image)).save("tenths.png", compress_level=0)
    Image.fromarray(noise_colors(SIMULATED)).save("color.bmp")
    Image.new("RGB", (320, 240)).save("small.jpg")
    (tmp_path / "c.yaml").write_text(calibration_yaml(SIMULATED))
    (tmp_path / "hd.yaml").write_text(calibration_yaml(replace(SIMULATED, width=1280, height=720)))
    (tmp_path / "hand.yaml").write_text("approach_distance: 0.1\nstandoff: 0.123\n")
    write_pcd(tmp_path / "unordered.pcd", picture()[1].points[::50])


def test_a_depth_image_in_any_unit_is_planned_for_with_its_colour(grasp, capture, monkeypatch):
    seen, plan = [], GraspModel.plan

    def watched(model, points, viewpoint=None, settings=None, colors=None):
        seen.append(colors)
        return plan(model, points, viewpoint, settings, colors)

    monkeypatch.setattr(GraspModel, "plan", watched)
    flags = ["--camera", "c.yaml", "--appearance", "off"]
    _, (line,), _ = grasp("depth.png", *flags, "--color", "color.bmp")
    assert is_on_the_handle(best(line))
    assert (line["grasps"][0]["taught"], line["grasps"][0]["object"]) == (True, 0)
    assert np.array_equal(seen[-1], noise_colors(SIMULATED))

    flags += ["--scale", "0.0001", "--hand", "hand.yaml", "--unfiltered"]
    _, (line,), _ = grasp("tenths.png", *flags)
    assert is_on_the_handle(best(line))
    assert line["grasps"][0]["standoff"] == 0.123


def test_files_that_do_not_go_together_exit_2_with_the_remedy(grasp, capture):
    for words, remedy in {
        "depth.png": "give its calibration: --camera",
        "depth.png --camera hd.yaml": "Use the calibration of this stream at this resolution",
        "depth.png --camera c.yaml --color small.jpg": "Use depth that is registered",
        "depth.png --camera c.yaml --color depth.png": "must be the colour image",
        "tenths.png --camera c.yaml": "set scale to that, perhaps 0.0001",
        "color.bmp --camera c.yaml": "Give the 16-bit depth image",
        "--color color.bmp": "--color needs its depth image",
        "unordered.pcd --color color.bmp": "Give the cloud an rgb field",
        "unordered.pcd --camera c.yaml": "--camera goes with a depth image",
    }.items():
        status, lines, errors = grasp(*words.split())
        assert (status, lines) == (2, []), words
        assert remedy in errors


def test_a_bag_gives_a_line_for_each_cloud_whatever_is_wrong_with_some(grasp, tmp_path):
    jug = picture()[1].points
    with BagWriter(tmp_path / "bag") as bag:
        for second, points in enumerate([np.empty((0, 3)), 1000 * jug, jug, jug]):
            bag.write_cloud("/any/name", second * SECOND, "eye", points)
    status, lines, _ = grasp(bag.path, "--limit", 3)
    assert status == 0
    assert [(line["frame"], line["stamp"]) for line in lines] == [("eye", n) for n in range(3)]
    assert [bool(line["grasps"]) for line in lines] == [False, False, True]
    assert "empty" in lines[0]["reason"]
    assert "implausible" in lines[1]["reason"]


def test_a_bad_file_exits_2_after_the_others_are_answered(grasp, tmp_path):
    with BagWriter(tmp_path / "poses") as bag:
        bag.write_pose("/pose", 1, "eye", (0, 0, 0), (0, 0, 0, 1))
    ball = write_pcd(tmp_path / "ball.pcd", picture("ball")[1].points)
    status, (line,), errors = grasp(bag.path, tmp_path / "gone.ply", ball)
    assert (status, line["grasps"]) == (2, [])
    assert "is like the demonstrated ones" in line["reason"]
    assert "poses has no point cloud" in errors
    assert "gone.ply: No such file" in errors


def test_every_public_file_gets_an_answer_or_a_cause(grasp, public_data):
    with_clouds = [*public_data.glob("*/*.pcd"), public_data / "bags/moveit_tabletop.bag"]
    with_clouds.append(public_data / "bags/alltypes_db3")
    for path in public_data.glob("*/*"):
        if path.parent.name not in ("bags", "clouds", "objects", "fields"):
            continue
        status, lines, errors = grasp(path)
        assert (status, bool(lines)) == ((0, True) if path in with_clouds else (2, False)), path
        assert all(bool(line["grasps"]) != bool(line["reason"]) for line in lines)
        assert lines or path.name in errors

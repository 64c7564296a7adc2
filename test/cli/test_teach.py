import json

import numpy as np
import pytest

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.loading import load_policy
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.schemas import JOINT_STATE, SECOND
from mrf_policy_ros.recordings.transforms import as_matrix, as_pose
from mrf_policy_ros.recordings.writer import BagWriter, header, message
from support.grasp_bags import demonstrations, is_on_the_handle, picture, write_demonstrations


@pytest.fixture
def teach(tmp_path, capsys):
    def run(*words):
        status = main(["teach", "--out", str(tmp_path / "model.npz"), *map(str, words)])
        return status, capsys.readouterr().err

    return run


def test_it_names_what_is_bad_and_learns_from_the_rest(teach, tmp_path, capsys):
    bag = write_demonstrations(tmp_path / "jug", stray=[2])
    (tmp_path / "lost.mcap").touch()
    status, errors = teach(bag, tmp_path / "lost.mcap")
    assert status == 0
    assert "pose 2 at 1.50 s: it is too far from any object's surface" in errors
    assert "lost.mcap is empty" in errors

    with BagWriter(tmp_path / "new") as new:
        new.write_cloud("/points", 1, "camera", picture()[1].points)
    main(["grasp", str(new.path), "--model", str(tmp_path / "model.npz"), "--json", "--unfiltered"])
    best = json.loads(capsys.readouterr().out)["grasps"][0]
    assert is_on_the_handle(Pose(np.array(best["position"]), np.array(best["orientation"])))


def test_a_teleoperated_recording_teaches_another_hand(teach, tmp_path):
    shown = demonstrations()[0]
    camera = as_pose(shown.to_fixed)
    flange = as_pose(shown.to_fixed @ as_matrix(shown.grasp.set_back(-0.2)))
    with BagWriter(tmp_path / "bag") as bag:
        bag.write_transform(0, "base", "camera", camera.position, camera.orientation, static=True)
        for second in range(1, 6):
            time, tool = second * SECOND, flange.set_back(0.1 * abs(4 - second))
            joints = ["finger"], np.array([float(second >= 4)]), np.empty(0), np.empty(0)
            bag.write("/joint_states", time, message(JOINT_STATE, header(time), *joints))
            bag.write_transform(time, "base", "tool0", tool.position, tool.orientation)
            bag.write_cloud("/points", time, "camera", shown.points if second < 2 else [[0, 0, 1]])
    (tmp_path / "hand.yaml").write_text("standoff: 0.14\n")
    flags = ["--tool-frame", "tool0", "--gripper-joint", "finger", "--cloud-lead", "3"]
    flags += ["--method", "maxent", "--hand", tmp_path / "hand.yaml"]
    for offset in (["-0,0,-0.2"], [0, 0, -0.2]):
        status, errors = teach(*flags, "--tool-offset", *offset, bag.path)
        assert status == 0
        assert f"found {bag.path}, grasp at 4.00 s" in errors
    assert load_policy(tmp_path / "model.npz").hand.standoff == 0.14


def test_a_bag_that_teaches_nothing_leaves_the_old_model(teach, tmp_path):
    (tmp_path / "model.npz").write_text("the old one")
    status, errors = teach(write_demonstrations(tmp_path / "jug", stray=[1, 2, 3]))
    assert status == 2
    assert errors.count("too far") == 3
    assert (tmp_path / "model.npz").read_text() == "the old one"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "at least one BAG"),
        ([".", "gone"], "gone does not exist"),
        ([".", "--tool-offset", "1,2"], "tool_offset is (1.0, 2.0)"),
        ([".", "--tool-frame", "tool0"], "--gripper-joint or --at"),
        ([".", "--at", "soon"], "must be a list, each item a number"),
        ([".", "--out", "."], "is a folder"),
        ([".", "--hand", __file__], "the hand file"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(teach, words, cause):
    status, errors = teach(*words)
    assert status == 2
    assert cause in errors


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("moveit_tabletop.bag", "has no pose"),
        ("alltypes_db3", "no cloud is stamped at or before"),
        ("split_db3", "has no point cloud"),
    ],
)
def test_public_bags_hold_no_demonstration(teach, public_data, name, cause):
    status, errors = teach(public_data / "bags" / name)
    assert status == 2
    assert cause in errors

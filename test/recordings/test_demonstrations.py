import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.demonstrations import usable_demonstrations
from mrf_policy_ros.recordings.moments import holds
from mrf_policy_ros.recordings.schemas import JOINT_STATE, SECOND
from mrf_policy_ros.recordings.settings import DemonstrationSettings
from mrf_policy_ros.recordings.writer import BagWriter, cloud_message, header, message
from support.bags import FORMATS, storage_file, write_bag

STILL = (0, 0, 0, 1)
QUARTER_TURN = Rotation.from_euler("z", 90, degrees=True).as_quat()
START = 1_700_000_000


def at(seconds):
    return START * SECOND + round(seconds * SECOND)


def write_cloud(bag, seconds, frame="camera"):
    """A cloud whose one point tells when it was taken."""
    bag.write_cloud("/depth", at(seconds), frame, [[seconds, 0, 1]])


def read(path, **settings):
    warnings = []
    found = list(usable_demonstrations(path, DemonstrationSettings(**settings), warnings.append))
    return found, "\n".join(warnings)


def cloud_times(found):
    return [round(float(each.points[0, 0]), 3) for each in found]


def positions(found):
    return np.array([each.grasp.position for each in found])


def test_each_pose_gets_the_latest_cloud_stamped_at_or_before_it(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for seconds in (0.5, 1, 1.5, 2.5):
            bag.write_pose("/taught", at(seconds), "camera", (seconds, 0, 0), STILL)
        write_cloud(bag, 1)
        bag.write("/depth", at(9), cloud_message(at(2), "camera", [[2, 0, 1]]))  # arrived late
        write_cloud(bag, 3)
    found, warnings = read(bag.path)
    assert cloud_times(found) == [1, 1, 2]
    assert found[0].points is found[1].points
    assert "pose 1 at 0.00 s: no cloud is stamped at or before" in warnings


@pytest.mark.parametrize("cloud_stamp", [0, 5])
def test_receipt_decides_where_stamps_repeat_or_are_missing(tmp_path, cloud_stamp):
    with BagWriter(tmp_path / "made") as made:
        made.write_pose("/taught", 0, "", (0, 0, 1), STILL)
    with Bag(made.path) as bag:
        ((_, _, unstamped),) = bag.messages(["/taught"])
    clouds = [("/depth", at(t), cloud_message(cloud_stamp, "a", [[t, 0, 1]])) for t in (1, 2, 3)]
    path = write_bag(tmp_path / "bag", [*clouds, ("/taught", at(2.9), unstamped)])
    assert cloud_times(read(path)[0]) == [2]


@pytest.fixture
def moving_camera(tmp_path):
    """A camera 1 m above a mount that slides along x and turns, and a grasp in the world."""
    first, last = (Rotation.from_euler("z", turn, degrees=True).as_quat() for turn in (30, 150))
    with BagWriter(tmp_path / "moving") as bag:
        bag.write_transform(at(0), "/mount", "camera", (0, 0, 1), STILL, static=True)
        bag.write_transform(at(0), "world", "mount", (0, 0, 0), first)
        bag.write_transform(at(2), "world", "mount", (2, 0, 0), last)
        write_cloud(bag, 1)
        bag.write_pose("/taught", at(1.9), "world", (1, 3, 0), STILL)
    return bag.path


@pytest.mark.parametrize("form", FORMATS)
def test_a_pose_goes_through_tf_as_it_was_at_the_clouds_stamp(tmp_path, moving_camera, form):
    with Bag(moving_camera) as bag:
        path = write_bag(tmp_path / "bag", bag.messages(bag.topics()), form)
    (found,), warnings = read(path)
    assert warnings == ""
    assert found.grasp.position == pytest.approx([3, 0, -1])
    assert found.grasp.axes[:, 0] == pytest.approx([0, -1, 0])
    assert found.to_fixed @ [3, 0, -1, 1] == pytest.approx([1, 3, 0, 1])


def test_tf_static_in_the_first_split_serves_the_others(tmp_path, moving_camera):
    with BagWriter(tmp_path / "later") as later:
        write_cloud(later, 2)
        later.write_pose("/taught", at(3), "mount", (0, 0, 3), STILL)
    storage_file(later.path).rename(moving_camera / "moving_1.db3")
    assert positions(read(moving_camera)[0])[1] == pytest.approx([0, 0, 2])


def test_a_pose_in_the_clouds_frame_is_still_placed_in_the_world_for_pooling(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.write_transform(at(0), "world", "camera", (1, 2, 3), STILL)
        write_cloud(bag, 9)
        bag.write_pose("/taught", at(9), "camera", (0, 0, 1), STILL)
    (found,), _ = read(bag.path)
    assert found.grasp.position.tolist() == [0, 0, 1]
    assert found.to_fixed[:3, 3].tolist() == [1, 2, 3]


def test_bad_demonstrations_are_named_and_the_rest_are_kept(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        bag.write_transform(at(0), "world", "camera", (0, 0, 0), STILL)
        bag.write_transform(at(1), "world", "camera", (1, 0, 0), STILL)
        bag.write_transform(at(1), "camera", "world", (1, 0, 0), STILL)  # a loop
        write_cloud(bag, 4)
        bag.write_pose("/taught", at(4), "table", (0, 0, 1), STILL)
        bag.write_pose("/taught", at(5), "camera", (0, 0, 1), (0, 0, 0, 0))
        bag.write_pose("/taught", at(6), "camera", (0, 0, 1), STILL)
    found, warnings = read(bag.path)
    assert len(found) == 1
    assert "pose 1 at 4.00 s: no transform joins the frames 'camera' and 'table'" in warnings
    assert "pose 2 at 5.00 s: the quaternion" in warnings


def test_a_moving_frame_is_not_extrapolated(tmp_path):
    with BagWriter(tmp_path / "bag") as bag:
        for seconds in (0, 1):
            bag.write_transform(at(seconds), "world", "camera", (seconds, 0, 0), STILL)
        write_cloud(bag, 4)
        bag.write_pose("/taught", at(4), "world", (0, 0, 1), STILL)
    found, warnings = read(bag.path)
    assert not found
    assert f"no transform from 'camera' to 'world' at {START + 4}.000 s" in warnings


@pytest.fixture(scope="module")
def teleoperated(tmp_path_factory):
    """A wrist camera on a tool that moves along x at 0.1 m/s, and closes at 4 s and at 8 s."""
    with BagWriter(tmp_path_factory.mktemp("teleoperated") / "bag") as bag:
        bag.write_transform(at(0), "tool", "camera", (0, 0.5, 0), STILL, static=True)
        for seconds in np.arange(101) / 10:
            time, place = at(seconds), (seconds / 10, 0, 0)
            opening = 0.01 if 4 <= seconds < 6 or seconds >= 8 else 0.04
            joints = ["elbow", "finger"], np.array([1, opening]), np.empty(0), np.empty(0)
            bag.write("/joint_states", time, message(JOINT_STATE, header(time), *joints))
            bag.write_transform(time, "base", "tool", place, STILL)
            bag.write_pose("/tool_pose", time, "base", place, STILL)
            write_cloud(bag, seconds)
    return bag.path


@pytest.mark.parametrize("tool", [{"tool_frame": "tool"}, {}], ids=["tf", "pose topic"])
@pytest.mark.parametrize(
    "moments", [{"gripper_joint": "finger"}, {"at": "4,8"}, {"at": (START + 4, START + 8)}]
)
def test_a_teleoperated_grasp_is_paired_with_an_earlier_cloud(teleoperated, tool, moments):
    offset = (0, 0, 0.15, *QUARTER_TURN)
    found, warnings = read(teleoperated, cloud_lead=1.5, tool_offset=offset, **tool, **moments)
    assert (cloud_times(found), warnings) == ([2.5, 6.5], "")
    assert positions(found) == pytest.approx(np.array([[0.15, -0.5, 0.15]] * 2), abs=1e-6)
    assert found[0].grasp.axes[:, 0] == pytest.approx([0, 1, 0])


@pytest.mark.parametrize("tool", [{"tool_frame": "tool"}, {}], ids=["tf", "pose topic"])
def test_a_teleoperated_carry_runs_from_the_closing_to_the_opening(teleoperated, tool):
    (placed, held), _ = read(teleoperated, cloud_lead=1.5, gripper_joint="finger", **tool)
    ends = np.array([placed.carry[0].position, placed.carry[-1].position])
    assert ends == pytest.approx(np.array([[0.15, -0.5, 0], [0.34, -0.5, 0]]), abs=1e-6)
    assert not held.carry  # the recording ends before it lets go


@pytest.mark.parametrize("offset", ["0.1", "0,0,0.1", "0,0,0.1,0,0,0", "0,0,0.1,0,0,0,2"])
def test_the_forms_of_a_tool_offset_agree(teleoperated, offset):
    found, _ = read(teleoperated, at="4", cloud_lead=0, tool_offset=offset)
    assert found[0].grasp.position == pytest.approx([0, -0.5, 0.1])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "a hand's path, not single grasps"),
        ({"gripper_joint": "fingre"}, "Did you mean 'finger'"),
        ({"gripper_joint": "elbow"}, "never closes"),
        ({"at": "30"}, "lasts 10.000 s"),
        ({"at": "1"}, "no cloud is stamped 2 s or more (--cloud-lead) before"),
        ({"at": "4", "tool_frame": "tool0"}, "its frames are base, camera, tool"),
    ],
)
def test_a_teleoperated_recording_that_gives_nothing_says_why(teleoperated, settings, cause):
    found, warnings = read(teleoperated, **settings)
    assert not found
    assert cause in warnings


def test_a_closing_ends_after_the_preshape_whatever_the_noise_and_the_objects_width():
    knots = [0, 0, 0.87, 0.87, 1.6, 1.6, 0, 0, 1.1, 1.1]
    joint = np.interp(np.arange(900), np.arange(10) * 100, knots)
    joint = np.round(joint + np.random.default_rng(0).normal(0, 0.003, 900), 2)
    for sign in (1, -1):
        assert holds(sign * joint)[0] == pytest.approx([380, 790], abs=5)


def test_a_hand_that_starts_closed_needs_its_direction():
    assert holds(np.array([0, 0, 4, 4, 4, 1, 1]), "down")[0].tolist() == [5]

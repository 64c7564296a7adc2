from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrf_policy_ros.manipulation.demonstration import Demonstration, Rejection
from mrf_policy_ros.manipulation.teaching.demonstration_folder import (
    DemonstrationFolder,
    read_demonstration,
)
from mrf_policy_ros.nodes.grasping.live_demonstrations import LiveDemonstrations
from mrf_policy_ros.nodes.grasping.live_transforms import LiveTransforms
from mrf_policy_ros.nodes.grasping.pose_pairing import KEPT_CLOUD_BYTES, LivePose, Pairing
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.recordings.decoding import Cloud
from mrf_policy_ros.recordings.writer import cloud_message, header, transform_message
from support.images import SMALL, noise_colors, serialized

stamps = st.lists(st.integers(1, 30), max_size=8, unique=True).map(sorted)


@given(stamps, stamps, st.randoms())
def test_pairs_do_not_depend_on_how_the_two_topics_interleave(clouds, poses, random):
    turns = ["cloud"] * len(clouds) + ["pose"] * len(poses)
    random.shuffle(turns)
    live = [LivePose(None, "", stamp, 0.0) for stamp in poses]
    pairing, next_cloud, next_pose = Pairing(), iter(clouds), iter(live)
    for turn in turns:
        if turn == "cloud":
            pairing.add_cloud(Cloud(np.ones((1, 3)), stamp=next(next_cloud)), 0.0)
        else:
            pairing.add_pose(next(next_pose))
    expected = [max((cloud for cloud in clouds if cloud <= pose), default=None) for pose in poses]
    assert [each.cloud and each.cloud.stamp for each in live] == expected


def test_a_cameras_stream_does_not_fill_the_memory():
    pairing, quarter = Pairing(), np.broadcast_to(np.uint8(0), (KEPT_CLOUD_BYTES // 4, 1))
    for stamp in range(1, 10):
        pairing.add_cloud(Cloud(quarter, stamp=stamp), 0.0)
    assert not pairing.add_pose(LivePose(None, "", 5, 0.0))
    assert pairing.add_pose(LivePose(None, "", 6, 0.0))


class Session:
    """Clouds and grasps are told apart by their x."""

    def __init__(self, path):
        self.warnings, self.now = [], 0.0
        self.folder = DemonstrationFolder(path)
        self.transforms = LiveTransforms("/tf")
        self.live = LiveDemonstrations(self.folder, self.warnings.append, None, self.transforms)

    def cloud(self, stamp, x):
        self.live.add_cloud(cloud_message(stamp, "camera", [[x, 0, 1]]), self.now)

    def grasp(self, stamp, x):
        self.live.add_grasp(self.pose(stamp, x, "camera"), self.now)

    def pose(self, stamp, x, frame):
        vector = SimpleNamespace(x=x, y=0, z=0, w=1)
        pose = SimpleNamespace(position=vector, orientation=vector)
        return SimpleNamespace(header=header(stamp, frame), pose=pose)

    def pairs(self, after=1.0):
        self.now += after
        self.live.settle(self.now)
        self.folder.save()
        return [(each.points[0, 0], each.grasp.position[0]) for each in self.folder.read()]


@pytest.fixture
def session(tmp_path):
    session = Session(tmp_path)
    yield session
    session.folder.close()


def test_a_late_cloud_replaces_the_one_that_a_grasp_was_saved_with(session, tmp_path):
    session.cloud(10, x=1)
    session.grasp(25, x=2)
    assert session.pairs() == [(1, 2)]
    session.cloud(20, x=2)
    assert session.pairs() == [(2, 2)]
    assert len(list(tmp_path.glob("*.npz"))) == 1


@pytest.mark.parametrize("pose_leads", [False, True])
@pytest.mark.parametrize("again", [(1, 2), (3, 4)], ids=["a loop", "another bag"])
def test_time_may_jump_back(session, pose_leads, again):
    for stamp, x in zip((10, 20, 10, 20), (1, 2, *again), strict=True):
        for add in (session.cloud, session.grasp)[:: -1 if pose_leads else 1]:
            add(stamp + 5 * (add == session.grasp), x)
        session.pairs(after=0.6)
    assert session.pairs() == [(x, x) for x in sorted({1, 2, *again})]


def test_an_unstamped_grasp_takes_the_newest_cloud(session):
    session.cloud(10, x=1)
    session.cloud(20, x=2)
    session.grasp(0, x=2)
    assert session.pairs() == [(2, 2)]


def test_a_grasp_with_no_cloud_is_named_and_then_dropped(session):
    session.grasp(10, x=1)
    assert session.pairs(after=3) == session.pairs(after=10) == []
    session.cloud(5, x=1)
    assert session.pairs() == []
    assert ["no cloud" in warning for warning in session.warnings] == [True, True]


def test_the_cameras_pose_is_saved_for_pooling(session):
    session.live.add_camera_pose(session.pose(10, 7, "world"), 0.0)
    session.cloud(10, x=1)
    session.grasp(10, x=1)
    session.pairs()
    (found,) = session.folder.read()
    assert (found.source, found.to_fixed[0, 3]) == ("world", 7)


def test_a_grasp_in_another_frame_waits_for_its_transform_but_not_for_ever(session):
    def camera_at(stamp, x):
        sent = transform_message(stamp, "world", "camera", (x, 0, 0), (0, 0, 0, 1))
        session.transforms.add(serialized(sent), session.now)

    session.cloud(15, x=1)
    session.live.add_grasp(session.pose(16, 7, "world"), 0.0)
    session.live.add_grasp(session.pose(16, 7, "moon"), 0.0)
    assert session.pairs() == session.warnings == []
    camera_at(10, x=2)
    camera_at(20, x=4)
    assert session.pairs(after=2) == [(1, 7 - 3)]
    (warning,) = session.warnings
    assert "'camera' and 'moon' in /tf and /tf_static; its frames are camera, world" in warning


def test_a_saved_demonstration_keeps_its_picture_viewpoint_and_sign(session):
    points, pose = np.ones((2, 4, 3)), Pose(np.zeros(3), np.array([0.0, 0, 0, 1]))
    points[1, 2] = np.nan
    for negative in (False, True):
        details = {"colors": noise_colors(SMALL), "negative": negative}
        session.folder.add(Demonstration("", points, pose, np.arange(3.0), **details))
    session.folder.save()
    grasp, mark = session.folder.read()
    assert (grasp.negative, mark.negative, mark.viewpoint.tolist()) == (False, True, [0, 1, 2])
    assert np.array_equal(grasp.points, points, equal_nan=True)
    assert np.array_equal(grasp.colors, noise_colors(SMALL))
    assert grasp.points is mark.points


def test_a_damaged_file_costs_only_its_own_demonstration(session, tmp_path):
    session.cloud(10, x=1)
    for x in (1, 2, 3):
        session.grasp(10, x)
    session.pairs()
    min(tmp_path.glob("*.npz")).write_bytes(b"")
    damaged, second, third = session.folder.read()
    assert isinstance(damaged, Rejection)
    assert "000001" in damaged.cause
    assert second.points is third.points


def test_a_demonstration_of_format_1_opens():
    found = read_demonstration(Path(__file__).parents[1] / "formats/v1/grasp_demonstration.npz")
    assert found.points.tolist() == [[1, 0, 1]]
    assert (found.grasp.position.tolist(), found.source) == ([2, 0, 0], "world")
    assert found.to_fixed[:3, 3].tolist() == [7, 0, 0]


def test_a_carry_is_kept_with_its_cloud_and_begins_with_its_grasp(tmp_path):
    session = Session(tmp_path)
    poses = [session.pose(2, x, "camera").pose for x in (0.1, 0.2, 0.3)]
    session.cloud(1, 7.0)
    session.live.add_carry(SimpleNamespace(header=header(2, "camera"), poses=poses), 0.0)
    assert session.pairs() == [(7.0, 0.1)]
    (kept,) = session.folder.read()
    assert [pose.position[0] for pose in kept.carry] == pytest.approx([0.1, 0.2, 0.3])
    session.folder.close()

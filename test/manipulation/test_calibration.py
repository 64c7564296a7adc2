"""Calibration with no marker, and the check that a knock stops the arm."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

pytest.importorskip("ompl")
from mrf_policy_ros.cli.main import main
from mrf_policy_ros.manipulation.arm.arm import CameraMount
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.manipulation.calibration.check import CalibrationCheck, WrongCalibration
from mrf_policy_ros.manipulation.calibration.fit import calibrate
from mrf_policy_ros.manipulation.calibration.postures import Posture, Refusal
from mrf_policy_ros.manipulation.calibration.registration import Estimate, Matches
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.recordings.schemas import JOINT_STATE, SECOND
from mrf_policy_ros.recordings.writer import BagWriter, header, message
from mrf_policy_ros.sim.tabletop.camera import RAYS, look_at
from mrf_policy_ros.sim.world import connect
from mrf_policy_ros.tasks.arms import DATA, read_arm
from support.calibration import Cell, knocked


@cache
def session(name="panda", on_wrist=False, most_offset=0.0):
    cell = Cell(read_arm(name), np.random.default_rng(2), on_wrist, most_offset)
    return cell, [cell.posture() for _ in range(8)]


@pytest.mark.parametrize(
    ("name", "on_wrist", "most_offset"), [("hobby", False, 0.087), ("panda_wrist", True, 0.0)]
)
def test_the_camera_and_only_the_offsets_that_exist_are_found(name, on_wrist, most_offset):
    cell, postures = session(name, on_wrist, most_offset)
    result = calibrate(cell.unknown, postures)
    assert cell.hand_errors(result.arm).mean() < 0.0015
    assert bool(result.arm.joint_offsets) == bool(most_offset)
    assert np.nanmax(result.left_out) < 0.002


def pybullet_depth(client, robot, joints, camera):
    """With pybullet's own kinematics and renderer, at half the usual size."""
    for index in range(client.getNumJoints(robot)):
        client.resetJointState(
            robot, index, joints.get(client.getJointInfo(robot, index)[1].decode(), 0)
        )
    view = np.diag([1, -1, -1, 1]) @ np.linalg.inv(camera)
    lens = client.computeProjectionMatrixFOV(np.degrees(2 * np.arctan(240 / 525)), 4 / 3, 0.1, 3)
    buffer = np.reshape(client.getCameraImage(320, 240, view.T.ravel(), lens)[3], (240, 320))
    rays = RAYS[::2, ::2] + np.array([-0.5, 1.5, 0]) / 525  # it samples a pixel's lower left corner
    return np.where(buffer < 1, 0.3 / (3 - 2.9 * buffer), np.nan)[..., None] * rays


def test_a_bag_from_another_renderer_gives_an_arm_file(tmp_path, capsys):
    """The arm moves between its rests, and clouds go on arriving meanwhile."""
    import pybullet_data

    cell, client = Cell(read_arm("panda"), np.random.default_rng(3)), connect()
    robot = client.loadURDF(f"{pybullet_data.getDataPath()}/franka_panda/panda.urdf")
    table = client.createVisualShape(client.GEOM_BOX, halfExtents=[1, 1, 0.02])
    client.createMultiBody(0, -1, table, [0, 0, -0.02])
    rests = np.array([cell.draw_positions() for _ in range(7)])
    with BagWriter(tmp_path / "bag") as bag:
        for tick in range(10, 10 + 20 * len(rests)):
            (rest, phase), time = divmod(tick - 10, 20), tick * SECOND // 10
            share = max(phase - 10, 0) / 10
            joints = cell.readings((1 - share) * rests[rest] + share * rests[rest - 6])
            values = np.array([*joints.values()]), np.empty(0), np.empty(0)
            bag.write("/joint_states", time, message(JOINT_STATE, header(time), [*joints], *values))
            if phase == 5:
                cloud = pybullet_depth(client, robot, joints, cell.arm.camera.pose)
            if phase in (5, 15):
                bag.write_cloud("/points", time, "eye", cloud)
    client.disconnect()
    shutil.copytree(DATA / "hands", tmp_path / "hands")
    (source := tmp_path / "arm.yaml").write_text((DATA / "panda.yaml").read_text())
    out = tmp_path / "elsewhere/calibrated.yaml"
    assert main(["calibrate", str(source), str(tmp_path / "bag"), "--out", str(out)]) == 0
    assert "from 7 postures" in capsys.readouterr().out and out.with_suffix(".png").exists()
    found = read_arm(str(out))
    assert cell.hand_errors(found).mean() < 0.002 and found.camera.frame == "eye"
    assert abs(found.table_height) < 0.002 and "so objects are set down" in out.read_text()

    out.unlink()
    words = ["calibrate", "iiwa_barrett", str(tmp_path / "bag"), "--out", str(out)]
    assert main(words) == 2 and not out.exists()
    assert "may be another arm's" in capsys.readouterr().err


def test_what_cannot_be_trusted_is_refused_by_name():
    cell, postures = session()
    arm, first = cell.unknown, postures[0]
    wiggles = [{name: x + 0.01 * k for name, x in first.joints.items()} for k in range(8)]
    joints = list(arm.robot.joints)
    joints[2] = replace(
        joints[2], origin=joints[2].origin * [1, 1, 1, 1.1] / [[1], [1], [1], [1.1]]
    )
    longer = replace(arm, robot=replace(arm.robot, joints=tuple(joints)))
    for cause, given, shown in [
        ("too few postures", arm, postures[:3]),
        ("too alike", arm, [replace(first, joints=each) for each in wiggles]),
        ("out of view", arm, [replace(each, points=first.points) for each in postures]),
        ("another arm's", longer, postures),
        ("Check the link", replace(arm, camera=CameraMount("panda_hand", np.eye(4))), postures),
    ]:
        with pytest.raises(Refusal, match=cause):
            calibrate(given, shown)
    with pytest.raises(Refusal, match="millimetres"):
        Posture.of(first.joints, 1000 * first.points, SceneSettings())


def test_slopes_agree_with_finite_differences():
    arm, rng = read_arm("panda"), np.random.default_rng(0)
    positions = arm.all_positions(rng.normal(arm.home, 0.3, (1, 7)))
    start = Estimate(arm, "panda_link3", positions, look_at(np.ones(3), np.zeros(3)), np.zeros(7))
    point, step, link = rng.normal(size=(1, 3)), rng.normal(0, 1e-6, 13), start.index("panda_link6")

    def matches(estimate):
        pose = estimate.seen_links[0, link]
        return Matches.of(
            estimate, (0, 0), point, (pose[None, :3, 3], pose[None, :3, 0]), np.array([link]), 1
        )

    change = matches(start.moved(step)).distances - matches(start).distances
    assert change == pytest.approx(matches(start).slopes @ step, rel=1e-3)


def test_a_knock_is_named_and_a_sound_camera_is_not():
    cell = Cell(read_arm("panda"), np.random.default_rng(2))
    arm = replace(
        cell.arm,
        camera=replace(
            cell.arm.camera, pose=look_at(np.array([1, 0.2, 0.9]), np.array([0.1, -0.2, 0.3]))
        ),
    )
    planner, up = ArmPlanner(arm), arm.camera.pose[2, :3]
    whole, blind = (CalibrationCheck(arm, 0.006, looks_for_body=each) for each in (True, False))
    cell.arm = arm
    assert cell.check(planner, whole) == ""
    for shift, turn, check, cause in [
        (0.01 * up, 0 * up, blind, "table is 10 mm lower"),
        (0 * up, np.radians([1, 0, 0]), blind, "tilted by 1.0 degrees"),
        ((0.01, 0, 0), 0 * up, whole, r"body is \d+ mm"),
        (0 * up, np.radians(up), whole, r"body is \d+ mm"),
        ((0.3, 0, 0), 0 * up, whole, "body is not where"),
    ]:
        cell.arm = knocked(arm, shift, turn)
        with pytest.raises(WrongCalibration, match=cause):
            cell.check(planner, check)
    assert "could not be checked for a shift" in cell.check(planner, blind)
    cell.arm = arm
    raised = CalibrationCheck(replace(arm, table_height=0.02), 0.006)
    assert "the table has moved" in cell.check(planner, raised)

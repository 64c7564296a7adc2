"""From a URDF to a pick. The hands are of the kinds that makers ship, and their sizes are known."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from mrf_policy_ros.cli.main import main
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner
from mrf_policy_ros.tasks.arms import DATA, read_arm, simulated_arm

BULLET = "package://pybullet_data"
HOBBY = (DATA / "hobby.urdf").read_text()


def init(folder, urdf, *words):
    return main(["init", "arm", str(urdf), *words, "--out", str(folder / "arm.yaml")])


@pytest.mark.parametrize(
    ("urdf", "tool", "joint", "opening", "has_fixed_finger"),
    [
        (f"{BULLET}/franka_panda/panda.urdf", "panda_hand", "panda_finger_joint1", 0.08, False),
        (
            f"{BULLET}/xarm/xarm6_with_gripper.urdf",
            "xarm_gripper_base_link",
            "drive_joint",
            0.088,
            False,
        ),
        (DATA / "hobby.urdf", "palm", "jaw", 0.06, True),
    ],
)
def test_the_hand_is_measured_and_home_is_sound(
    tmp_path, urdf, tool, joint, opening, has_fixed_finger
):
    assert init(tmp_path, urdf) == 0
    arm = simulated_arm(str(tmp_path / "arm.yaml"))
    hand = arm.hand
    assert (arm.tool_link, arm.gripper.joints) == (tool, (joint,))
    assert 2 * (hand.knuckle_reach - hand.finger_radius) == pytest.approx(opening, abs=0.004)
    assert bool(hand.fixed_finger) == has_fixed_finger
    assert ArmPlanner(arm).body.fingertips == pytest.approx(
        hand.finger_profile(0)[-1, 1], abs=0.005
    )
    assert arm.hand_pose(arm.home)[2, 2] < -0.5
    assert Image.open(tmp_path / "arm_hand.png").width > 1000


def test_a_xacro_keeps_its_arguments_and_a_turned_hand_its_measures(tmp_path, monkeypatch, capsys):
    text = HOBBY.replace(
        '<robot name="hobby">', '<robot name="x" xmlns:xacro="http://ros.org/wiki/xacro">'
    )
    text = text.replace(
        '<origin xyz="0 0 0.045"/>', '<origin xyz="0 0 $(arg wrist)" rpy="0 0 0.6"/>'
    )
    (tmp_path / "my arm.xacro").write_text(text)
    monkeypatch.chdir(tmp_path)
    assert init(Path("config"), "my arm.xacro", "wrist:=0.05") == 0
    assert "Unsure: A finger turns" in capsys.readouterr().out
    assert yaml.safe_load(Path("config/arm.yaml").read_text())["xacro_args"] == {"wrist": "0.05"}
    ours, built_in = (
        read_arm(name).hand.finger_profile(0) for name in ("config/arm.yaml", "hobby")
    )
    assert np.abs(ours - built_in).max() < 0.001
    assert init(Path("config"), "my arm.xacro", "wrist:=0.05") == 2
    assert "exists already" in capsys.readouterr().err


def test_two_hinged_fingers_with_no_limits_and_a_marker_between_them(tmp_path):
    other = """<link name="thumb"><collision><origin xyz="0 0 0.046"/>
      <geometry><box size="0.018 0.008 0.088"/></geometry></collision></link>
      <joint name="thumb" type="continuous"><parent link="palm"/><child link="thumb"/>
      <origin xyz="0 -0.011 0.02"/><axis xyz="1 0 0"/><mimic joint="jaw"/></joint>
      <link name="tcp"><visual><geometry><box size="0.01 0.01 0.01"/></geometry></visual></link>
      <joint name="tcp" type="fixed"><parent link="palm"/><child link="tcp"/>
      <origin xyz="0 0 0.09"/></joint></robot>"""
    text = "".join(line for line in HOBBY.splitlines(True) if "0 -0.019 0.068" not in line)
    text = text.replace('lower="-0.28" upper="1.2"', 'lower="-6.28" upper="6.28"')
    (tmp_path / "two.urdf").write_text(text.replace("</robot>", other))
    assert init(tmp_path, tmp_path / "two.urdf") == 0
    hand = read_arm(str(tmp_path / "arm.yaml")).hand
    assert not hand.fixed_finger and hand.palm_height < 0.06
    assert hand.joints_closed[0] == pytest.approx(-0.09, abs=0.03) and hand.joints_open[0] > 0.35


def test_an_arm_with_no_gripper_is_told_so(tmp_path, capsys):
    assert init(tmp_path, f"{BULLET}/kuka_iiwa/model.urdf") == 2
    assert "it has no gripper" in capsys.readouterr().err and not list(tmp_path.iterdir())

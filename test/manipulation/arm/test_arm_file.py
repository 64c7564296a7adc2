from pathlib import Path

import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.arms import read_arm
from support.arms import CAMERA, XARM, arm_file


def test_a_gripper_finds_which_way_its_joints_close(tmp_path):
    panda, barrett = read_arm("panda").gripper, read_arm("iiwa_barrett").gripper
    xarm = read_arm(arm_file(tmp_path, **XARM, camera=None)).gripper
    assert panda.positions(0.01) == pytest.approx([0.03, 0.03])
    assert barrett.positions(1.0) == pytest.approx([1, 1, 1])
    assert xarm.positions(0.01) == pytest.approx([0.85 / 4])


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = Path(arm_file(tmp_path))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    arm = read_arm(str(path))
    assert arm.cloud_pose("any_name", arm.home) == pytest.approx(CAMERA)


def test_a_blank_speed_limit_is_refused_and_null_leaves_the_urdfs(tmp_path):
    path = Path(arm_file(tmp_path))
    text = path.read_text()
    path.write_text(f"{text}\nspeed_limit: null\n")
    assert read_arm(str(path)).robot.joint("panda_joint1").speed_limit == 2.175
    path.write_text(f"{text}\nspeed_limit:\n")
    with pytest.raises(InputError, match="speed_limit is blank"):
        read_arm(str(path))


def test_a_clouds_frame_is_the_cameras_or_a_link(tmp_path):
    wrist = read_arm("panda_wrist")
    turned = wrist.home + np.eye(7)[0]
    assert wrist.cloud_pose("", turned)[1, 3] > wrist.cloud_pose("", wrist.home)[1, 3] + 0.1
    assert wrist.cloud_pose("/panda_link0", turned) == pytest.approx(np.eye(4))
    bare = read_arm(arm_file(tmp_path, camera=None))
    with pytest.raises(InputError, match=r"unknown frame of the cloud: 'map'.*panda_link0"):
        bare.cloud_pose("map", bare.home)
    with pytest.raises(InputError, match="must say where it was taken"):
        bare.cloud_pose("", bare.home)


def test_a_real_arm_must_name_its_hand_and_its_cameras_frame(tmp_path):
    with pytest.raises(InputError, match="'hand' is missing"):
        read_arm(arm_file(tmp_path, hand=None), is_real=True)
    arm = read_arm(arm_file(tmp_path), is_real=True)
    arm.check_frame("panda_link0")
    with pytest.raises(InputError, match="add `frame: camera_depth_optical_frame`"):
        arm.check_frame("camera_depth_optical_frame")
    with pytest.raises(InputError, match="no frame_id"):
        arm.check_frame("")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tool_link": "hand"}, r"unknown link 'hand'.*Valid: .*panda_hand, "),
        ({"gripper_joints": ["finger"]}, r"Valid: panda_finger_joint1, panda_finger_joint2$"),
        ({"camera": {"link": "base"}}, r"unknown link 'base'.*panda_link0"),
        ({"camera": {"link": "panda_leftfinger"}}, "moved by panda_finger_joint1"),
        ({"camera": {"link": "panda_hand", "pose": [0] * 7}}, "quaternion"),
        ({"home": [0, 0]}, "home has 2 numbers, but 7 joints .* panda_joint7"),
        ({"home": [0, 0, 0, 1, 0, 0, 0]}, "panda_joint4 at 1, outside its limits"),
        ({"joint_offsets": {"elbow": 0.1}}, "unknown joint in joint_offsets: 'elbow'"),
        ({"obstacles": [{"size": [1, 1], "pose": [0, 0, 0]}]}, "obstacles: size is"),
        ({"home": None}, "'home' is missing"),
        ({"plaec": [0, 0, 0]}, "Did you mean 'place'"),
        ({"place": [0, "nan", 0]}, "place is"),
        ({"hand": "none.yaml"}, "none.yaml: cannot be read"),
        ({"tool_offset": "0, 0, 0, 0, 0, 1.5708"}, "closes the hand along y"),
    ],
)
def test_a_mistake_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_arm(arm_file(tmp_path, **changes))

import json
import sys
from dataclasses import replace
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import mujoco
import numpy as np
import pytest

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.inertia import with_guessed_inertias
from mrf_policy_ros.robots.kinematics import gravity_efforts, jacobian, link_poses
from mrf_policy_ros.robots.packages import locate
from mrf_policy_ros.robots.robot import Robot
from mrf_policy_ros.robots.urdf import read_urdf
from mrf_policy_ros.robots.writer import urdf_text
from mrf_policy_ros.sim.world import connect
from mrf_policy_ros.tasks.arms import read_arm
from support.mechanisms import joint, limit, link, random_tree, urdf


@pytest.fixture
def read(tmp_path):
    def read(text, name="rig.urdf"):
        (tmp_path / name).write_text(text)
        return read_urdf(name, tmp_path)

    return read


@pytest.mark.parametrize("seed", range(4))
def test_kinematics_agree_with_mujoco_after_saving_and_rewriting(read, seed):
    rng = np.random.default_rng(seed)
    text = random_tree(rng, joints=8)
    robot = read(urdf_text(Robot.from_dict(json.loads(json.dumps(read(text).as_dict())))))
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    order = [model.joint(each.name).id for each in robot.movable]
    data.qpos[order] = positions = rng.normal(size=8)
    mujoco.mj_forward(model, data)
    poses, tip = link_poses(robot, positions), robot.movable[-1].child
    expected = np.zeros((6, 8))
    mujoco.mj_jacBody(model, data, expected[:3], expected[3:], model.body(tip).id)
    assert poses[tip][:3, 3] == pytest.approx(data.body(tip).xpos)
    assert jacobian(robot, poses, tip) == pytest.approx(expected[:, order], abs=1e-9)
    assert gravity_efforts(robot, positions) == pytest.approx(data.qfrc_bias[order], abs=1e-9)


def test_a_pitch_of_a_right_angle_survives_rewriting(read):
    robot = read(urdf(joint("a", "fixed", "base", "arm", rpy=(0.3, np.pi / 2, 1)), link("arm")))
    assert read(urdf_text(robot)).joints[0].origin == pytest.approx(robot.joints[0].origin)


def test_pybullet_reads_a_long_urdf_wherever_its_text_falls(tmp_path):
    robot, client = read_arm("panda").robot, connect()
    bare = [replace(each, visuals=(), collisions=()) for each in robot.links]
    for length in range(4000, 4100, 3):
        path = tmp_path / f"{length}.urdf"  # pybullet caches by name
        path.write_text(urdf_text(replace(robot, name="a" * length, links=tuple(bare))))
        body = client.loadURDF(str(path))
        names = {client.getJointInfo(body, k)[1].decode() for k in range(len(robot.joints))}
        assert names == {each.name for each in robot.joints}
    client.disconnect()


def test_a_mimic_follows_its_leader(read):
    mimic = limit(-1, 1) + '<mimic joint="left" multiplier="-2" offset="0.1"/>'
    robot = read(
        urdf(
            *(joint("left", "prismatic", "base", "a", extra=limit(0, 1)), link("a")),
            *(joint("right", "prismatic", "base", "b", extra=mimic), link("b")),
        )
    )
    poses = link_poses(robot, [[0.0], [0.3]])
    assert poses["b"][:, 1, 3] == pytest.approx([0.1, -0.5])
    assert jacobian(robot, poses, "b")[:, 1, 0] == pytest.approx([-2, -2])


def test_xacro_in_a_package(tmp_path, monkeypatch):
    share = tmp_path / "install/share/lab"
    share.mkdir(parents=True)
    (share / "arm.stl").touch()
    (share / "rig.xacro").write_text(
        '<robot name="rig" xmlns:xacro="http://www.ros.org/wiki/xacro"><link name="base"/>'
        '<xacro:property name="size" value="0.2"/><link name="arm"><collision><geometry>'
        '<mesh filename="package://lab/arm.stl"/></geometry></collision></link>'
        '<joint name="a" type="continuous"><parent link="base"/><child link="arm"/>'
        '<origin xyz="0 0 ${2 * size}"/></joint></robot>'
    )
    with pytest.raises(InputError, match="source the workspace that holds 'lab'"):
        read_urdf("package://lab/rig.xacro", tmp_path)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    robot = read_urdf("package://lab/rig.xacro")
    assert robot.joint("a").origin[2, 3] == 0.4
    assert Path(robot.link("arm").collisions[0].mesh) == share / "arm.stl"


def test_a_python_package_is_found_where_it_is_imported_from(tmp_path, monkeypatch):
    """An editable install maps the name to a folder that is not on `sys.path`."""
    (tmp_path / "__init__.py").touch()
    (tmp_path / "arm.stl").touch()
    spec = spec_from_file_location("lab", tmp_path / "__init__.py")
    monkeypatch.setitem(sys.modules, "lab", module_from_spec(spec))
    assert locate("package://lab/arm.stl", Path()) == tmp_path / "arm.stl"


def test_a_published_urdf_with_an_undeclared_root_and_no_meshes(public_data):
    robot = read_urdf(public_data / "logs/double_pendulum.urdf")
    assert (robot.root, [each.name for each in robot.movable]) == ("world", ["Joint1", "Joint2"])
    assert "mesh" not in urdf_text(robot)


def test_missing_inertias_are_guessed_from_shapes(read):
    shape = '<visual><origin xyz="0 0 -0.2"/><geometry><box size=".1 .1 .4"/></geometry></visual>'
    robot = read(
        urdf(
            *(joint("a", "continuous", "base", "bare"), '<link name="bare"/>'),
            joint("b", "continuous", "bare", "arm", (0.3, 0, 0)),
            f'<link name="arm">{shape}</link>',
        )
    )
    base, bare, arm = (each.inertial for each in with_guessed_inertias(robot).links)
    assert base is None
    assert bare.centre == pytest.approx([0.15, 0, 0])
    assert arm.centre == pytest.approx([0, 0, -0.2])
    assert arm.inertia[0, 0] == pytest.approx(arm.mass * (0.1**2 + 0.4**2) / 12)


HINGE = joint("a", "continuous", "base", "arm") + link("arm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (urdf(HINGE, joint("b", "continuous", "base", "arm")), "a and b .* closed loop"),
        (urdf(HINGE, joint("b", "continuous", "arm", "base")), "closed loop"),
        (urdf(joint("free", "floating", "base", "arm"), link("arm")), "free .* floating base"),
        (urdf(HINGE, joint("b", "fixed", "arm", "hnad"), link("hand")), "Did you mean 'hand'"),
        (urdf(HINGE, joint("b", "fixed", "amr", "hand"), link("hand")), "amr and base"),
        (urdf(HINGE, link("arm")), "2 links are named 'arm'"),
        (urdf(joint("a", "continuous", "base", "arm", axis=(0, 0, 0)), link("arm")), "axis"),
        (urdf(HINGE)[:-30], "not a valid URDF.*line"),
        (urdf(HINGE.replace('"1.0"', '"1,5"')), "not a valid URDF.*1,5"),
    ],
)
def test_a_bad_urdf_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)

"""Descriptions as their makers ship them."""

import sys

import numpy as np
import pytest
import trimesh

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.meshes import triangles
from mrf_policy_ros.robots.urdf import read_urdf
from support.mechanisms import joint, limit, link, urdf

XACRO = '<robot name="$(arg name)" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
HINGE = joint("a", "continuous", "base", "arm")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def package(folder, name):
    write(folder / "package.xml", f"<package><name>{name}</name></package>")
    return folder


def shaped(geometry):
    return f'<link name="arm"><collision><geometry>{geometry}</geometry></collision></link>'


def test_a_xacro_finds_its_own_package_and_its_neighbours_with_no_workspace(tmp_path):
    own = package(tmp_path / "src/Maker_Description", "maker")
    other = package(tmp_path / "src/hands/description", "hand")
    mesh = write(other / "meshes/arm.stl", "")
    body = shaped('<mesh filename="file://$(find hand)/meshes/arm.stl"/>')
    plugin = "<gazebo><plugin>$(find absent)/controllers.yaml</plugin></gazebo>"
    write(own / "urdf/parts.xacro", XACRO.format(HINGE + body + plugin))
    include = '<xacro:include filename="$(find {})/urdf/parts.xacro"/>'
    robot = read_urdf(write(own / "urdf/rig.xacro", XACRO.format(include.format("maker"))))
    assert robot.link("arm").collisions[0].mesh == str(mesh)
    with pytest.raises(InputError, match="source the workspace that holds 'absent'"):
        read_urdf(write(own / "urdf/rig.xacro", XACRO.format(include.format("absent"))))


def test_a_xacro_takes_arguments_and_names_those_it_needs(tmp_path):
    text = HINGE.replace('xyz="0 0 0"', 'xyz="0 0 $(arg height)"') + link("arm")
    path = write(tmp_path / "rig.xacro", XACRO.format(text))
    assert read_urdf(path, xacro_args={"height": "0.3"}).joints[0].origin[2, 3] == 0.3
    with pytest.raises(InputError, match=r"add 'xacro_args: \{height: "):
        read_urdf(path)
    with pytest.raises(InputError, match="Did you mean 'height'"):
        read_urdf(path, xacro_args={"heigt": "0.3"})


def test_only_a_xacro_needs_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xacro", None)
    assert read_urdf(write(tmp_path / "rig.urdf", urdf(HINGE, link("arm")))).movable
    with pytest.raises(InputError, match="pip install xacro"):
        read_urdf(write(tmp_path / "rig.xacro", XACRO.format(HINGE)))


def test_a_mesh_under_another_computers_install_folder(tmp_path):
    mesh = write(package(tmp_path / "checkout", "lab") / "meshes/arm.stl", "")
    body = shaped('<mesh filename="file:///home/kim/ws/install/lab/share/lab/meshes/arm.stl"/>')
    robot = read_urdf(write(tmp_path / "checkout/urdf/rig.urdf", urdf(HINGE, body)))
    assert robot.link("arm").collisions[0].mesh == str(mesh)


def test_a_collada_mesh_in_inches(tmp_path):
    text = trimesh.creation.box([1, 2, 10]).export(file_type="dae").decode()
    write(tmp_path / "a.dae", text.replace("<asset>", '<asset><unit name="in" meter="0.0254"/>', 1))
    robot = read_urdf(write(tmp_path / "a.urdf", urdf(HINGE, shaped('<mesh filename="a.dae"/>'))))
    vertices, _ = triangles(robot.link("arm").collisions[0])
    assert np.ptp(vertices, axis=0) == pytest.approx([0.0254, 0.0508, 0.254])


def test_a_namespace_a_capsule_and_tags_that_we_do_not_use(tmp_path):
    unused = "<transmission><type>x</type></transmission><gazebo><sensor:camera/></gazebo>"
    text = urdf(HINGE, shaped('<capsule radius="0.1" length="1"/>'), unused)
    text = text.replace("<robot", '<robot xmlns="http://www.ros.org"')
    shapes = read_urdf(write(tmp_path / "a.urdf", text)).link("arm").collisions
    vertices = np.concatenate([triangles(shape)[0] for shape in shapes])
    assert np.ptp(vertices, axis=0) == pytest.approx([0.2, 0.2, 1.2])


def test_equal_limits_lock_a_joint_and_its_mimic_there(tmp_path):
    mimic = limit(-1, 1) + '<mimic joint="a" multiplier="-2"/>'
    text = urdf(
        *(joint("a", "prismatic", "base", "arm", extra=limit(0.2, 0.2)), link("arm")),
        *(joint("b", "prismatic", "base", "other", extra=mimic), link("other")),
    )
    robot = read_urdf(write(tmp_path / "a.urdf", text))
    poses = link_poses(robot, np.zeros(0))
    assert (poses["arm"][1, 3], poses["other"][1, 3]) == pytest.approx((0.2, -0.4))


@pytest.mark.parametrize(("given", "taken"), [(100000, np.inf), (1e16, np.inf), (31.4, 31.4)])
def test_a_hinge_with_huge_limits_is_endless(tmp_path, given, taken):
    text = urdf(joint("a", "revolute", "base", "arm", extra=limit(-given, given)), link("arm"))
    assert read_urdf(write(tmp_path / "a.urdf", text)).joints[0].upper == taken


def test_limits_the_wrong_way_round_are_refused(tmp_path):
    text = urdf(joint("a", "revolute", "base", "arm", extra=limit(1, -1)), link("arm"))
    with pytest.raises(InputError, match="joint a has a lower limit of 1, above its upper"):
        read_urdf(write(tmp_path / "a.urdf", text))

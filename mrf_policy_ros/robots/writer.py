"""A robot as a clean URDF, which a simulator can load: no macros, packages or missing meshes."""

import math
from dataclasses import astuple
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.robots.robot import Inertial, Joint, Link, Robot, Shape

_NO_LIMIT = 1e9  # a URDF has no word for it


def urdf_text(robot: Robot) -> str:
    root = Element("robot", name=robot.name)
    for link in robot.links:
        _add_link(root, link)
    for joint in robot.joints:
        _add_joint(root, joint)
    indent(root)  # pybullet breaks a line at 8 kB, even within a name or a number
    return tostring(root, encoding="unicode")


def _add(parent: Element, tag: str, **values: Any) -> Element:
    def text(value: Any) -> str:
        return value if isinstance(value, str) else " ".join(map(str, np.ravel(value).tolist()))

    return SubElement(parent, tag, {name: text(value) for name, value in values.items()})


def _add_origin(parent: Element, pose: Floats) -> None:
    # Roll is taken from what yaw leaves, which holds at a pitch of 90 degrees too.
    yaw = math.atan2(pose[1, 0], pose[0, 0])
    x_row = math.cos(yaw) * pose[0] + math.sin(yaw) * pose[1]
    y_row = math.cos(yaw) * pose[1] - math.sin(yaw) * pose[0]
    angles = [math.atan2(-y_row[2], y_row[1]), math.atan2(-pose[2, 0], x_row[0]), yaw]
    _add(parent, "origin", xyz=pose[:3, 3], rpy=angles)


def _add_link(root: Element, link: Link) -> None:
    element = _add(root, "link", name=link.name)
    # pybullet would give 1 kg to a link that states no mass.
    mass, centre, inertia = astuple(link.inertial or Inertial(0.0, np.zeros(3), np.zeros((3, 3))))
    inertial = _add(element, "inertial")
    _add(inertial, "origin", xyz=centre)
    _add(inertial, "mass", value=mass)
    entries = {f"i{'xyz'[i]}{'xyz'[j]}": inertia[i, j] for i in range(3) for j in range(i, 3)}
    _add(inertial, "inertia", **entries)
    for use, shapes in (("visual", link.visuals), ("collision", link.collisions)):
        for number, shape in enumerate(shapes):
            if shape.kind != "mesh" or Path(shape.mesh).is_file():
                _add_shape(_add(element, use), shape, f"{link.name}_{number}")


def _add_shape(element: Element, shape: Shape, name: str) -> None:
    _add_origin(element, shape.origin)
    sizes: dict[str, dict[str, Any]] = {
        "box": {"size": shape.size},
        "cylinder": {"radius": shape.size[0], "length": shape.size[-1]},
        "sphere": {"radius": shape.size[0]},
        "mesh": {"filename": shape.mesh, "scale": shape.size},
    }
    _add(_add(element, "geometry"), shape.kind, **sizes[shape.kind])
    if shape.color is not None:
        _add(_add(element, "material", name=name), "color", rgba=shape.color)


def _add_joint(root: Element, joint: Joint) -> None:
    hinge = "revolute" if np.isfinite([joint.lower, joint.upper]).any() else "continuous"
    kind = {"hinge": hinge, "slider": "prismatic", "fixed": "fixed"}[joint.kind]
    element = _add(root, "joint", name=joint.name, type=kind)
    _add(element, "parent", link=joint.parent)
    _add(element, "child", link=joint.child)
    _add_origin(element, joint.origin)
    if kind == "fixed":
        return
    _add(element, "axis", xyz=joint.axis)
    limits = {"effort": joint.effort_limit, "velocity": joint.speed_limit}
    if kind != "continuous":
        limits |= {"lower": joint.lower, "upper": joint.upper}
    _add(element, "limit", **{k: np.clip(v, -_NO_LIMIT, _NO_LIMIT) for k, v in limits.items()})
    spring = {"spring_stiffness": joint.stiffness, "spring_reference": joint.spring_rest}
    _add(element, "dynamics", damping=joint.damping, friction=joint.friction, **spring)
    if joint.mimic:
        _add(element, "mimic", **vars(joint.mimic))

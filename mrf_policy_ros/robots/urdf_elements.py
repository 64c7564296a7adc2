"""One <link> or <joint> of a URDF."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.robots.kinematics import joint_motion
from mrf_policy_ros.robots.packages import locate
from mrf_policy_ros.robots.robot import Inertial, Joint, Link, Mimic, Shape

_KINDS = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slider", "fixed": "fixed"}
_ENDLESS = 50.0  # rad each way: more than a ten-turn potentiometer, so no real stop


class _Reader:
    """An element's values, by paths such as `limit@lower`. An error names the element."""

    def __init__(self, element: Element, owner: str = "") -> None:
        self.element = element
        self.owner = owner or f"the {element.tag} {element.get('name', 'with no name')}"

    def has(self, tag: str) -> bool:
        return self.element.find(tag) is not None

    def text(self, path: str, default: str | None = None) -> str:
        tag, _, attribute = path.partition("@")
        found = self.element.find(tag or ".")
        text = default if found is None else (found.get(attribute) if attribute else found.text)
        text = text or default
        if text is None:
            raise InputError(f"not a valid URDF: {self.owner} has no {_words(path)}")
        return text

    def numbers(self, path: str, count: int, default: str | None = None) -> Floats:
        text = self.text(path, default)
        try:
            numbers = np.array(text.split(), float)
        except ValueError:
            numbers = np.zeros(0)
        allowed = ~np.isnan(numbers) if path.startswith("limit") else np.isfinite(numbers)
        if len(numbers) != count or not allowed.all():
            wanted = f"{count} numbers" if count > 1 else "a number"
            raise InputError(
                f"not a valid URDF: {self.owner} has '{text[:60]}' for {_words(path)}, "
                f"and not {wanted}"
            )
        return numbers

    def number(self, path: str, default: str | None = None) -> float:
        return float(self.numbers(path, 1, default)[0])

    def pose(self, tag: str = "origin") -> Floats:
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler(
            "xyz", self.numbers(f"{tag}@rpy", 3, "0 0 0")
        ).as_matrix()
        pose[:3, 3] = self.numbers(f"{tag}@xyz", 3, "0 0 0")
        return pose


def _words(path: str) -> str:
    return path.replace("@", " ").replace("/", " ").strip()


def read_joint(element: Element, robot: Element) -> Joint:
    read = _Reader(element)
    name, type_ = read.text("@name"), read.text("@type")
    if type_ in ("floating", "planar"):
        raise InputError(
            f"the joint {name} is {type_}, but a floating base is not supported: "
            "fix it, or describe its motion by hinges and sliders"
        )
    if type_ not in _KINDS:
        raise unknown_name(f"type of the joint {name}:", type_, _KINDS)
    ends = read.text("parent@link"), read.text("child@link")
    if type_ == "fixed":
        return Joint(name, "fixed", *ends, read.pose(), np.zeros(3))
    axis = read.numbers("axis@xyz", 3, "1 0 0")
    if not axis.any():
        raise InputError(f"the axis of the joint {name} has no direction")
    return Joint(
        name,
        _KINDS[type_],
        ends[0],
        ends[1],
        read.pose(),
        axis / np.linalg.norm(axis),
        **(_limits(read, type_) | _spring(read, robot)),
        damping=read.number("dynamics@damping", "0"),
        friction=read.number("dynamics@friction", "0"),
        mimic=_mimic(read),
        command=_command(name, robot),
    )


def locked(joint: Joint, position: float) -> Joint:
    origin = joint.origin @ joint_motion(joint, np.array(position))
    return Joint(joint.name, "fixed", joint.parent, joint.child, origin, np.zeros(3))


def _mimic(read: _Reader) -> Mimic | None:
    if not read.has("mimic"):
        return None
    ratio, offset = read.number("mimic@multiplier", "1"), read.number("mimic@offset", "0")
    return Mimic(read.text("mimic@joint"), ratio, offset)


def _spring(read: _Reader, robot: Element) -> dict[str, Any]:
    """URDF has no word for one. DART's attributes of <dynamics> serve, or Gazebo's elements."""
    paths = "dynamics@spring_stiffness", "dynamics@spring_reference"
    for extra in robot.findall("gazebo[springStiffness]"):
        if extra.get("reference") == read.element.get("name"):
            read, paths = _Reader(extra, read.owner), ("springStiffness", "springReference")
    return {"stiffness": abs(read.number(paths[0], "0")), "spring_rest": read.number(paths[1], "0")}


def _command(joint: str, robot: Element) -> str:
    """Of the interfaces that it offers, the one that gives the most control."""
    entries = [*robot.findall("ros2_control/joint"), *robot.findall("transmission/joint")]
    offered = " ".join(
        each.get("name") or each.text or ""
        for entry in entries
        if entry.get("name") == joint
        for each in (*entry.findall("command_interface"), *entry.findall("hardwareInterface"))
    )
    return next(
        (kind for kind in ("effort", "velocity", "position") if kind in offered.lower()), ""
    )


def _limits(read: _Reader, type_: str) -> dict[str, Any]:
    """Exporters write zeros for the limits that they were not given."""
    speed, effort = (abs(read.number(f"limit@{name}", "inf")) for name in ("velocity", "effort"))
    limits = {"speed_limit": speed or math.inf, "effort_limit": effort or math.inf}
    zeros: tuple[str, ...] = () if speed else ("speed",)
    if type_ == "continuous":
        return {**limits, "zero_limits": zeros}
    lower, upper = read.number("limit@lower", "0"), read.number("limit@upper", "0")
    if lower > upper:
        raise InputError(
            f"{read.owner} has a lower limit of {lower:g}, above its upper of {upper:g}: swap "
            'them or, if it has none, give it type="continuous"'
        )
    if lower == upper == 0:
        zeros = ("position", *zeros)
    elif type_ == "prismatic" or min(-lower, upper) < _ENDLESS:
        limits |= {"lower": lower, "upper": upper}
    return {**limits, "zero_limits": zeros}


def read_link(element: Element, robot: Element, folder: Path) -> Link:
    read = _Reader(element)
    visuals, collisions = (
        tuple(
            replace(shape, color=_color(part, robot))
            for part in element.findall(use)
            for shape in _shapes(_Reader(part, read.owner), folder)
        )
        for use in ("visual", "collision")
    )
    return Link(read.text("@name"), _inertial(read), visuals, collisions)


def _inertial(read: _Reader) -> Inertial | None:
    mass = read.number("inertial/mass@value", "0")
    if mass < 0:
        raise InputError(f"{read.owner} has a negative mass")
    entries = [["i" + "".join(sorted(row + column)) for column in "xyz"] for row in "xyz"]
    inertia = [[read.number(f"inertial/inertia@{name}", "0") for name in row] for row in entries]
    pose = read.pose("inertial/origin")
    return Inertial(mass, pose[:3, 3], pose[:3, :3] @ inertia @ pose[:3, :3].T) if mass else None


def _shapes(read: _Reader, folder: Path) -> Iterator[Shape]:
    origin, geometry = read.pose(), read.element.find("geometry/*")
    if geometry is None:
        return
    kind, path = geometry.tag.rpartition(":")[2], "geometry/*@"  # Drake's have a prefix
    if kind == "box":
        yield Shape(kind, origin, read.numbers(f"{path}size", 3))
    elif kind == "sphere":
        yield Shape(kind, origin, read.numbers(f"{path}radius", 1))
    elif kind in ("cylinder", "capsule"):
        radius, length = read.number(f"{path}radius"), read.number(f"{path}length")
        yield Shape("cylinder", origin, np.array([radius, length]))
        for side in (-0.5, 0.5) if kind == "capsule" else ():
            cap = origin.copy()
            cap[:3, 3] += side * length * origin[:3, 2]
            yield Shape("sphere", cap, np.array([radius]))
    elif kind == "mesh":
        count = 1 if len(read.text(f"{path}scale", "1").split()) == 1 else 3
        scale = np.ones(3) * read.numbers(f"{path}scale", count, "1")
        yield Shape(kind, origin, scale, _mesh_path(read.text(f"{path}filename"), folder))
    elif read.element.tag == "collision":
        logging.getLogger(__name__).warning(
            f"{read.owner} has a collision shape that is ignored: <{geometry.tag}>"
        )


def _mesh_path(name: str, folder: Path) -> str:
    try:
        path = locate(name, folder)
    except InputError:
        return name
    return str(path) if path.is_file() else name


def _color(part: Element, robot: Element) -> Floats | None:
    """Its own material's, or that of the material of the same name. A bad one is no colour."""
    if (material := part.find("material")) is None:
        return None
    namesakes = (e for e in robot.iter("material") if e.get("name") == material.get("name"))
    for each in (material, *namesakes):
        try:
            return _Reader(each).numbers("color@rgba", 4)
        except InputError:
            continue
    return None

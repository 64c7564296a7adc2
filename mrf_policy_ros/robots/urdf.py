"""Reads a URDF or a xacro file, as people really write them."""

import importlib.util
import io
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.robots.packages import locate
from mrf_policy_ros.robots.robot import Inertial, Joint, Link, Mimic, Robot, Shape

_KINDS = {"revolute": "hinge", "continuous": "hinge", "prismatic": "slider", "fixed": "fixed"}


def read_urdf(name: str | os.PathLike[str], folder: Path = Path()) -> Robot:
    """`name` is a path, which may be relative to `folder`, or a package:// address."""
    if not all(map(importlib.util.find_spec, ("yourdfpy", "xacro"))):
        raise InputError(
            "reading a URDF needs two more packages: pip install yourdfpy xacro, "
            "or our extra 'mechanism'"
        )
    path = locate(os.fspath(name), folder)
    try:
        return _robot(_parse(path), path.parent)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (expat.ExpatError, LookupError, AttributeError, TypeError, ValueError) as error:
        cause = f"an element has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a valid URDF: {cause}") from error


def _parse(path: Path) -> Any:
    import xacro
    import yourdfpy

    content = path.read_bytes()
    # yourdfpy would read what it can of broken XML, and drop the rest.
    expat.ParserCreate().Parse(content, True)
    if path.suffix == ".xacro" or b"<xacro:" in content:
        try:
            content = xacro.process_file(str(path)).toxml().encode()
        except xacro.XacroException as error:
            raise InputError(f"xacro failed: {error}") from error
    return yourdfpy.URDF.load(io.BytesIO(content), build_scene_graph=False).robot


def _robot(parsed: Any, folder: Path) -> Robot:
    for what, parts in (("links", parsed.links), ("joints", parsed.joints)):
        for name, count in Counter(part.name for part in parts).items():
            if count > 1:
                raise InputError(f"{count} {what} are named '{name}'")
    colors = {material.name: material.color for material in parsed.materials}
    links = {link.name: _link(link, colors, folder) for link in parsed.links}
    joints = [_joint(joint) for joint in parsed.joints]
    root = _root(joints, links)
    ordered = tuple(_descend(root, joints))
    if stranded := [joint.name for joint in joints if joint not in ordered]:
        raise InputError(f"the joints {', '.join(stranded)} form a closed loop")
    _check_mimics(ordered)
    names = [root, *(joint.child for joint in ordered)]
    return Robot(parsed.name, tuple(links.get(name, Link(name)) for name in names), ordered)


def _root(joints: list[Joint], links: Mapping[str, Link]) -> str:
    """The one link that no joint carries. Often it is a `world` that is never declared."""
    carriers: dict[str, str] = {}
    for joint in joints:
        if joint.child not in links:
            raise unknown_name(f"child link of {joint.name}:", joint.child, links)
        if carriers.setdefault(joint.child, joint.name) != joint.name:
            raise InputError(
                f"the joints {carriers[joint.child]} and {joint.name} both carry the link "
                f"'{joint.child}', which makes a closed loop; only a tree is supported"
            )
    roots = sorted(({joint.parent for joint in joints} or set(links)) - set(carriers))
    if not roots:
        names = ", ".join(carriers.values())
        raise InputError(f"the joints {names} form a closed loop" if names else "it has no links")
    if len(roots) > 1:
        raise InputError(f"no joint connects the links {' and '.join(roots)}")
    return roots[0]


def _descend(link: str, joints: list[Joint]) -> Iterator[Joint]:
    for joint in joints:
        if joint.parent == link:
            yield joint
            yield from _descend(joint.child, joints)


def _check_mimics(joints: tuple[Joint, ...]) -> None:
    moving = {joint.name: joint for joint in joints if joint.kind != "fixed"}
    for joint in moving.values():
        followed = [joint.name]
        while mimic := moving[followed[-1]].mimic:
            if mimic.joint not in moving:
                raise unknown_name(f"joint for {followed[-1]} to mimic:", mimic.joint, moving)
            if mimic.joint in followed:
                raise InputError(f"the joints {', '.join(followed)} mimic each other")
            followed.append(mimic.joint)


def _joint(parsed: Any) -> Joint:
    if parsed.type in ("floating", "planar"):
        raise InputError(
            f"the joint {parsed.name} is {parsed.type}, but a floating base is not supported: "
            "fix it, or describe its motion by hinges and sliders"
        )
    if parsed.type not in _KINDS:
        raise unknown_name(f"type of the joint {parsed.name}:", str(parsed.type), _KINDS)
    kind, origin = _KINDS[parsed.type], _pose(parsed.origin)
    if kind == "fixed":
        return Joint(parsed.name, kind, parsed.parent, parsed.child, origin, np.zeros(3))
    length = np.linalg.norm(parsed.axis)
    if len(parsed.axis) != 3 or not length > 0:
        raise InputError(f"the axis of the joint {parsed.name} has no direction")
    mimic = parsed.mimic
    return Joint(
        *(parsed.name, kind, parsed.parent, parsed.child, origin, parsed.axis / length),
        **_limits(parsed),
        damping=float(getattr(parsed.dynamics, "damping", None) or 0),
        friction=float(getattr(parsed.dynamics, "friction", None) or 0),
        mimic=mimic and Mimic(mimic.joint, mimic.multiplier, mimic.offset),
    )


def _limits(parsed: Any) -> dict[str, Any]:
    """Exporters write zeros for the limits that they were not given."""
    limit = parsed.limit
    if limit is None:
        return {}
    limits = {"speed_limit": limit.velocity or math.inf, "effort_limit": limit.effort or math.inf}
    lower, upper = limit.lower or 0.0, limit.upper or 0.0
    if parsed.type != "continuous" and lower < upper:
        limits |= {"lower": lower, "upper": upper}
    return limits


def _link(parsed: Any, colors: Mapping[str, Any], folder: Path) -> Link:
    def color(material: Any) -> Any:
        found = material and (material.color or colors.get(material.name))
        return found and found.rgba

    visuals = tuple(_shape(visual, folder, color(visual.material)) for visual in parsed.visuals)
    collisions = tuple(_shape(collision, folder) for collision in parsed.collisions)
    return Link(parsed.name, _inertial(parsed), visuals, collisions)


def _inertial(link: Any) -> Inertial | None:
    given = link.inertial
    if given is None or not given.mass:
        return None
    inertia = np.zeros((3, 3)) if given.inertia is None else given.inertia
    if not (0 < given.mass < math.inf and np.isfinite(inertia).all()):
        raise InputError(f"the link {link.name} needs a positive mass and a finite inertia")
    pose = _pose(given.origin)
    return Inertial(given.mass, pose[:3, 3], pose[:3, :3] @ inertia @ pose[:3, :3].T)


def _shape(parsed: Any, folder: Path, color: Any = None) -> Shape:
    geometry, origin = parsed.geometry, _pose(parsed.origin)
    if geometry.box:
        return Shape("box", origin, geometry.box.size, color=color)
    if geometry.cylinder:
        size = np.array([geometry.cylinder.radius, geometry.cylinder.length])
        return Shape("cylinder", origin, size, color=color)
    if geometry.sphere:
        return Shape("sphere", origin, np.array([geometry.sphere.radius]), color=color)
    scale = np.ones(3) * (1.0 if geometry.mesh.scale is None else geometry.mesh.scale)
    return Shape("mesh", origin, scale, _mesh_path(geometry.mesh.filename, folder), color)


def _mesh_path(name: str, folder: Path) -> str:
    try:
        path = locate(name, folder)
    except InputError:
        return name
    return str(path) if path.is_file() else name


def _pose(origin: Any) -> Any:
    if origin is not None and not np.isfinite(origin).all():
        raise InputError("an origin holds NaN or infinity")
    return np.eye(4) if origin is None else origin

"""Reads a robot's description, as people really write them. Tags that we do not use are ignored."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from mrf_policy_ros.errors import InputError, unknown_name
from mrf_policy_ros.robots.description import from_file, from_topic, names_topic
from mrf_policy_ros.robots.packages import locate
from mrf_policy_ros.robots.robot import Joint, Link, Robot
from mrf_policy_ros.robots.urdf_elements import locked, read_joint, read_link


def read_urdf(
    name: str | os.PathLike[str], folder: Path = Path(), xacro_args: Mapping[str, str] | None = None
) -> Robot:
    """`name` is a path, which may be relative to `folder`, package:// or `robot_description`."""
    name = os.fspath(name)
    path = None if names_topic(name, folder) else locate(name, folder)
    try:
        if path is None:
            return _robot(from_topic(name), folder)
        return _robot(from_file(path, xacro_args or {}), path.parent)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path or name}: {error}") from error


def warn_of_zero_limits(joints: Iterable[Joint], limit: str, remedy: str) -> None:
    """Says aloud which of `joints` have no "position" or "speed" limit because the URDF's is 0."""
    if names := [joint.name for joint in joints if limit in joint.zero_limits]:
        logging.getLogger(__name__).warning(
            f"warning: the URDF's {limit} limits of {', '.join(names)} are zero, which is taken "
            f"as no limit; {remedy}"
        )


def _robot(tree: Element, folder: Path) -> Robot:
    if tree.tag != "robot":
        raise InputError(f"not a valid URDF: it begins with <{tree.tag}>, and not <robot>")
    for tag in ("link", "joint"):
        for name, count in Counter(each.get("name") for each in tree.findall(tag)).items():
            if count > 1:
                raise InputError(f"{count} {tag}s are named '{name}'")
    links = {link.name: link for link in (read_link(e, tree, folder) for e in tree.findall("link"))}
    joints = [read_joint(element, tree) for element in tree.findall("joint")]
    root = _root(joints, links)
    ordered = tuple(_descend(root, joints))
    if stranded := [joint.name for joint in joints if joint not in ordered]:
        raise InputError(f"the joints {', '.join(stranded)} form a closed loop")
    names = [root, *(joint.child for joint in ordered)]
    return Robot(
        tree.get("name", "robot"),
        tuple(links.get(name, Link(name)) for name in names),
        _with_locks(ordered),
    )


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


def _with_locks(joints: tuple[Joint, ...]) -> tuple[Joint, ...]:
    """A joint whose limits are equal is fixed there, and so is any that mimics it."""
    moving = {joint.name: joint for joint in joints if joint.kind != "fixed"}

    def lock(joint: Joint, followers: tuple[str, ...] = ()) -> float | None:
        if not (mimic := joint.mimic):
            return joint.lower if joint.lower == joint.upper else None
        if joint.name in followers:
            raise InputError(f"the joints {', '.join(followers)} mimic each other")
        if mimic.joint not in moving:
            raise unknown_name(f"joint for {joint.name} to mimic:", mimic.joint, moving)
        leader = lock(moving[mimic.joint], (*followers, joint.name))
        return None if leader is None else mimic.multiplier * leader + mimic.offset

    return tuple(joint if (at := lock(joint)) is None else locked(joint, at) for joint in joints)

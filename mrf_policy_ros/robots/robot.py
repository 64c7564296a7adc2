"""A robot as plain data, so that a saved file can hold it. Units are m, rad, kg, N and N m."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import unknown_name

_UNSAVED = ("zero_limits", "command")  # which matter only while a URDF is read


@dataclass(frozen=True, eq=False)
class Shape:
    kind: str  # box, cylinder, sphere or mesh
    origin: Floats  # (4, 4) in its link's frame
    size: Floats  # a box's sides; a cylinder's radius and length, along z; a radius; a mesh's scale
    mesh: str = ""  # the file's absolute path, or its name in the URDF if it was not found
    color: Floats | None = None  # rgba, from 0 to 1


@dataclass(frozen=True, eq=False)
class Inertial:
    mass: float
    centre: Floats  # (3,) in the link's frame
    inertia: Floats  # (3, 3) about the centre, in the link's axes


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    inertial: Inertial | None = None
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Mimic:
    """The joint's position is `multiplier` times that of `joint`, plus `offset`."""

    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    kind: str  # hinge, slider or fixed
    parent: str
    child: str
    origin: Floats  # (4, 4) the child's frame in the parent's, at position 0
    axis: Floats  # (3,) of unit length, in the child's frame
    lower: float = -math.inf
    upper: float = math.inf
    speed_limit: float = math.inf
    effort_limit: float = math.inf
    damping: float = 0.0
    friction: float = 0.0
    mimic: Mimic | None = None
    stiffness: float = 0.0  # of a spring
    spring_rest: float = 0.0  # the position at which it is slack
    zero_limits: tuple[str, ...] = ()  # of "position" and "speed": 0 in the URDF, so taken as none
    command: str = ""  # effort, velocity or position, if ros2_control or a transmission says


@dataclass(frozen=True, eq=False)
class Robot:
    """A tree with a fixed root. `joints[i]` carries `links[i + 1]`, and parents come first."""

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...]

    @property
    def root(self) -> str:
        return self.links[0].name

    @cached_property
    def movable(self) -> tuple[Joint, ...]:
        """The joints that a vector of positions lists: those neither fixed nor mimicking."""
        return tuple(joint for joint in self.joints if joint.kind != "fixed" and not joint.mimic)

    @cached_property
    def followers(self) -> tuple[Joint, ...]:
        """The joints that mimic another."""
        return tuple(joint for joint in self.joints if joint.mimic)

    def link(self, name: str) -> Link:
        return _named("link", name, self.links)

    def joint(self, name: str) -> Joint:
        return _named("joint", name, self.joints)

    def chain(self, link: str) -> tuple[Joint, ...]:
        """Every joint from the root to `link`, fixed ones too."""
        index = self.links.index(self.link(link))
        if index == 0:
            return ()
        joint = self.joints[index - 1]
        return (*self.chain(joint.parent), joint)

    def as_dict(self) -> dict[str, Any]:
        """For a saved file's `meta`."""
        return asdict(self, dict_factory=_plain)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Robot":
        links = tuple(map(_link, saved["links"]))
        joints = tuple(
            _restored(Joint, joint, mimic=joint["mimic"] and Mimic(**joint["mimic"]))
            for joint in saved["joints"]
        )
        names = [link.name for link in links]
        if [joint.child for joint in joints] != names[1:] or any(
            joint.parent not in names[: index + 1] for index, joint in enumerate(joints)
        ):
            raise ValueError("its robot is not a tree")
        return cls(saved["name"], links, joints)


def _named(what: str, name: str, parts: tuple[Any, ...]) -> Any:
    for part in parts:
        if part.name == name:
            return part
    raise unknown_name(what, name, (part.name for part in parts))


def _plain(items: list[tuple[str, Any]]) -> dict[str, Any]:
    kept = (item for item in items if item[0] not in _UNSAVED)
    return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in kept}


def _restored(kind: Any, saved: Mapping[str, Any], **parts: Any) -> Any:
    values = {**saved, **parts}
    return kind(**{k: np.array(v, float) if isinstance(v, list) else v for k, v in values.items()})


def _link(saved: Mapping[str, Any]) -> Link:
    visuals, collisions = (
        tuple(_restored(Shape, shape) for shape in saved[use]) for use in ("visuals", "collisions")
    )
    inertial = saved["inertial"] and _restored(Inertial, saved["inertial"])
    return Link(saved["name"], inertial, visuals, collisions)

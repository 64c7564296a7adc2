"""A first guess at the inertias that a URDF leaves out, or cannot mean."""

from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.robots.robot import Inertial, Link, Robot, Shape

_DENSITY = 1500.0  # kg/m³, between plastic and aluminium
_SLENDERNESS = 20.0  # a bare link's length over its width
_BARE_LENGTH = 0.1  # m, where the URDF gives no length at all
# Radii of gyration, over the robot's size. A rod as long as the robot has 0.29.
_LEAST_GYRATION, _USUAL_GYRATION, _MOST_GYRATION = 0.02, 0.3, 3.0


def carrier(robot: Robot, link: str) -> str:
    """The first link of the rigid body that `link` is part of."""
    moving = [joint for joint in robot.chain(link) if joint.kind != "fixed"]
    return moving[-1].child if moving else robot.root


def massless_bodies(robot: Robot) -> set[str]:
    """The first link of each moving body to which the URDF gives no mass."""
    bodies = {carrier(robot, link.name) for link in robot.links}
    weighed = {carrier(robot, link.name) for link in robot.links if link.inertial}
    return bodies - weighed - {robot.root}


def with_guessed_inertias(robot: Robot) -> Robot:
    """The same robot, in which every moving body has a mass: that of its shapes, or of a rod."""
    massless = massless_bodies(robot)

    def completed(link: Link) -> Link:
        if carrier(robot, link.name) not in massless:
            return link
        parts = [*map(_solid, _solids(link))]
        if not parts and link.name in massless:
            parts = [_rod(robot, link)]
        return replace(link, inertial=combined(parts)) if parts else link

    return replace(robot, links=tuple(map(completed, robot.links)))


def implausible_links(robot: Robot) -> set[str]:
    """Those whose inertia cannot belong to their mass: a placeholder, or one in kg mm²."""
    size = robot_size(robot)

    def is_implausible(given: Inertial) -> bool:
        moments = np.linalg.eigvalsh(given.inertia)
        gyration = np.sqrt(np.abs(moments).max() / given.mass) / size
        is_placeholder = np.ptp(moments) < 1e-6 * moments.max()  # the same about every axis
        return not _LEAST_GYRATION < gyration < (1.0 if is_placeholder else _MOST_GYRATION)

    return {link.name for link in robot.links if link.inertial and is_implausible(link.inertial)}


def with_plausible_inertias(robot: Robot) -> Robot:
    """The same robot, with a guess in place of each inertia that is missing or implausible."""
    implausible, size = implausible_links(robot), robot_size(robot)

    def mended(link: Link) -> Link:
        if not (given := link.inertial) or link.name not in implausible:
            return link
        inertia = 1e-6 * given.inertia  # from kg mm²
        if not 0.1 < np.sqrt(np.abs(inertia).max() / given.mass) / size < 1:
            inertia = given.mass * _inertia_per_mass(link, given.centre, size)
        return replace(link, inertial=replace(given, inertia=inertia))

    return with_guessed_inertias(replace(robot, links=tuple(map(mended, robot.links))))


def robot_size(robot: Robot) -> float:
    """In m: the length of its longest link, as far as joints, shapes and centres of mass tell."""
    lengths = [_BARE_LENGTH]
    for joint in robot.joints:
        is_mount = carrier(robot, joint.parent) == robot.root
        lengths.append(0.0 if is_mount else float(np.linalg.norm(joint.origin[:3, 3])))
    for link in robot.links:
        if carrier(robot, link.name) != robot.root:
            lengths += [shape.size.max() for shape in _solids(link)]
            lengths += [2 * float(np.linalg.norm(link.inertial.centre))] if link.inertial else []
    return max(lengths)


def combined(parts: list[Inertial]) -> Inertial:
    mass = sum(part.mass for part in parts)
    centre = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    inertias = [part.inertia + part.mass * point_inertia(part.centre - centre) for part in parts]
    return Inertial(mass, centre, np.sum(inertias, axis=0))


def moved(inertial: Inertial, pose: Floats) -> Inertial:
    """As seen from a frame in which its own has the given pose."""
    turn, shift = pose[:3, :3], pose[:3, 3]
    return Inertial(inertial.mass, turn @ inertial.centre + shift, turn @ inertial.inertia @ turn.T)


def point_inertia(place: Floats) -> Floats:
    """(3, 3) of a unit mass at `place`, about the origin."""
    return place @ place * np.eye(3) - np.outer(place, place)


def _inertia_per_mass(link: Link, centre: Floats, size: float) -> Floats:
    """That of its shapes, or else of a rod through its centre of mass, or else of a ball."""
    if solids := _solids(link):
        whole = combined([*map(_solid, solids)])
        return whole.inertia / whole.mass
    if np.linalg.norm(centre) > 0.1 * size:
        return point_inertia(2 * centre) / 12 + (size / _SLENDERNESS) ** 2 * np.eye(3) / 12
    return (_USUAL_GYRATION * size) ** 2 * np.eye(3)


def _solids(link: Link) -> list[Shape]:
    shapes = link.visuals or link.collisions
    return [shape for shape in shapes if shape.kind != "mesh" and (shape.size > 0).all()]


def _solid(shape: Shape) -> Inertial:
    if shape.kind == "box":
        volume, variances = np.prod(shape.size), shape.size**2 / 12
    elif shape.kind == "cylinder":
        radius, length = shape.size
        volume = np.pi * radius**2 * length
        variances = np.array([radius**2 / 4, radius**2 / 4, length**2 / 12])
    else:
        volume, variances = 4 / 3 * np.pi * shape.size[0] ** 3, np.full(3, shape.size[0] ** 2 / 5)
    mass = float(_DENSITY * volume)
    solid = Inertial(mass, np.zeros(3), mass * np.diag(variances.sum() - variances))
    return moved(solid, shape.origin)


def _rod(robot: Robot, link: Link) -> Inertial:
    """From the link's origin to its furthest joint."""
    ends = [joint.origin[:3, 3] for joint in robot.joints if joint.parent == link.name]
    end = max(ends, key=lambda end: float(end @ end), default=np.zeros(3))
    lengths = [float(np.linalg.norm(joint.origin[:3, 3])) for joint in robot.joints]
    length = float(np.linalg.norm(end)) or max(lengths) or _BARE_LENGTH
    mass = _DENSITY * length**3 / _SLENDERNESS**2
    spread = point_inertia(end) if end.any() else length**2 * np.eye(3)
    return Inertial(mass, end / 2, mass * (spread + (length / _SLENDERNESS) ** 2 * np.eye(3)) / 12)

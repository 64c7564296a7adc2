"""Procedural things that others are put on or in. Sizes are in metres."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.tabletop.shapes import Solid, bar, block, rigid, turned


@dataclass(frozen=True, eq=False)
class Target:
    """`seats`, (k, 2, 3), are its pegs' roots and tips, or else (1, 2, 3): where things stand.

    They serve the scripted teacher and the scoring alone. No learner sees them.
    """

    name: str
    solid: Solid
    seats: Floats


def mug_tree(rng: Generator) -> Target:
    """A post on a round or square foot, with one to three pegs. The first points along +x."""
    height, post, foot = rng.uniform([0.26, 0.008, 0.06], [0.36, 0.014, 0.085])
    rise, length, thickness = rng.uniform([0.15, 0.075, 0.008], [0.7, 0.115, 0.012])
    top = rng.uniform(0.012, 0.022)
    solid = turned([(post, top), (post, height)])
    if rng.random() < 0.7:
        solid += turned([(foot, 0), (foot, top)])
    else:
        solid += block((-foot, -foot, 0), (foot, foot, top))
    count, seats = rng.integers(1, 4), []
    for number in range(count):
        root = height - rng.uniform(0.025, 0.075)
        line = np.array(
            [(0, root), (post + length) * np.array([np.cos(rise), np.sin(rise)]) + (0, root)]
        )
        turn = Rotation.from_euler("z", 2 * np.pi * number / count)
        solid += bar(line, thickness, thickness).transformed(rigid((0, 0, 0), turn.as_quat()))
        seats.append(turn.apply(np.insert(line, 1, 0.0, axis=1)))
    return Target("mug tree", solid, np.array(seats))


def stove(rng: Generator) -> Target:
    """A portable one: a case with knobs at its front, and a round plate on top."""
    depth, width, height = rng.uniform([0.2, 0.2, 0.04], [0.28, 0.3, 0.09])
    radius, rise = rng.uniform([0.065, 0.008], [0.092, 0.022])
    solid = block((-depth / 2, -width / 2, 0), (depth / 2, width / 2, height))
    room = np.array([depth, width]) / 2 - radius
    centre = np.append(rng.uniform(-0.6, 0.6, 2) * room, height)
    solid += turned([(radius, 0), (radius, rise)]).transformed(rigid(centre))
    for y in rng.uniform(-0.35, 0.35, 2) * width:
        solid += block(
            (depth / 2, y - 0.012, height / 2 - 0.012),
            (depth / 2 + 0.015, y + 0.012, height / 2 + 0.012),
        )
    return Target("stove", solid, np.array([[np.add(centre, (0, 0, rise))] * 2]))


def open_box(rng: Generator) -> Target:
    x, y, height, wall = rng.uniform([0.065, 0.065, 0.05, 0.003], [0.12, 0.1, 0.12, 0.008])
    solid = block((-x, -y, 0), (x, y, wall))
    for side in (-1, 1):
        solid += block((side * x - wall / 2, -y, 0), (side * x + wall / 2, y, height))
        solid += block((-x, side * y - wall / 2, 0), (x, side * y + wall / 2, height))
    return Target("box", solid, np.array([[(0, 0, wall)] * 2]))

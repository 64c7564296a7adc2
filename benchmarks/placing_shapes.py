"""Shapes for `placing.py` that are far more varied than the simulator's. Sizes are in metres."""

from functools import cache

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from mrf_policy_ros.sim.tabletop.convex import decomposed
from mrf_policy_ros.sim.tabletop.items import Handle, Item
from mrf_policy_ros.sim.tabletop.shapes import Solid, bar, block, hollow, in_plane, rigid, turned
from mrf_policy_ros.sim.tabletop.targets import Target


def _wall(radii, height):
    """Twelve rows of (radius, height), through three radii."""
    shares = np.linspace(0, 1, 12)
    return np.column_stack([np.polyval(np.polyfit([0, 0.5, 1], radii, 2), shares), height * shares])


def _turn(angle, shift=(0, 0, 0)):
    return rigid(shift, Rotation.from_euler("z", angle).as_quat())


def mug(rng):
    """Straight, tapered or bellied, with a round or a square handle of any section."""
    radius, height = rng.uniform([0.034, 0.075], [0.052, 0.125])
    foot = rng.choice([1, rng.uniform(0.7, 1.1)])
    profile = _wall(radius * np.array([foot, (1 + foot) / 2 + rng.uniform(0, 0.1), 1]), height)
    low, high = height * rng.uniform([0.12, 0.75], [0.25, 0.9])
    angles = np.linspace(0, np.pi, 25)
    circle = np.array([-np.cos(angles), np.sin(angles)])
    along, out = circle / np.linalg.norm(circle, ord=rng.choice([2, 2, 3, 8]), axis=0)
    heights = low + (high - low) * (along + 1) / 2
    section = rng.uniform([0.006, 0.007], [0.012, 0.018])
    wall = np.interp(heights, profile[:, 1], profile[:, 0]) - 0.002
    path = np.column_stack([wall + (rng.uniform(0.024, 0.04) + section[0] / 2) * out, heights])
    solid = hollow(profile, rng.uniform(0.003, 0.006)) + bar(path, *section, rng.choice([2, 8]))
    return Item("mug", solid, Handle(in_plane(path[2:-2]), 0.012))


def bowl(rng):
    radius = rng.uniform(0.06, 0.1)
    foot = rng.uniform(0.35, 0.7)
    radii = radius * np.array([foot, (1 + foot) / 2 + rng.uniform(0, 0.2), 1])
    return Item("bowl", hollow(_wall(radii, rng.uniform(0.04, 0.08)), rng.uniform(0.003, 0.006)))


def pan(rng):
    radius, height, foot = rng.uniform([0.07, 0.025, 0.72], [0.13, 0.06, 1])
    length, slope = rng.uniform([0.1, 0], [0.19, 0.35])
    path = np.linspace([radius - 0.004, height - 0.008], [radius + length, height + slope * length])
    solid = hollow(_wall(radius * np.array([foot, (1 + foot) / 2, 1]), height), 0.004)
    solid += bar(path, *rng.uniform([0.008, 0.016], [0.02, 0.03]), rng.choice([2, 8]))
    return Item("pan", solid, Handle(in_plane(path[5:]), 0.02))


def bottle(rng):
    radius, body, shoulder, neck = rng.uniform(
        [0.024, 0.08, 0.01, 0.015], [0.042, 0.16, 0.05, 0.06]
    )
    thin, top = rng.uniform(0.011, 0.017), body + shoulder
    solid = turned([(radius, 0), (radius, body), (thin, top)])
    return Item("bottle", solid + turned([(thin, top), (thin, top + neck)]))


def rack(rng):
    """A round or square post on a disc or a board, with one to six pegs. The first is along +x."""
    height, post, foot, top = rng.uniform([0.24, 0.007, 0.05, 0.008], [0.4, 0.018, 0.09, 0.025])
    rise, length, thickness = rng.uniform([0.05, 0.07, 0.007], [0.85, 0.13, 0.013])
    solid = turned([(post, 0), (post, height)])
    if rng.random() < 0.3:
        solid = block((-post, -post, 0), (post, post, height))
    disc, board = turned([(foot, 0), (foot, top)]), block((-foot, -foot, 0), (foot, foot, top))
    solid += disc if rng.random() < 0.6 else board
    count, first, seats = rng.choice([1, 1, 2, 3, 4, 6]), rng.uniform(0.6, 0.92) * height, []
    for number in range(count):
        root = max(first, 0.2) - (0.07 * (number % 2) if count > 2 else rng.uniform(0, 0.03))
        line = np.outer([0, post + length], [np.cos(rise), np.sin(rise)]) + np.array([0, root])
        turn = _turn(2 * np.pi * number / count)
        solid += bar(line, thickness, thickness).transformed(turn)
        seats.append(in_plane(line) @ turn[:3, :3].T)
    return Target("rack", solid, np.array(seats))


def stove(rng):
    """A slab or a case with one or two plates or rings, and knobs on its top or at its front."""
    radius, rise, height, margin = rng.uniform([0.055, 0.006, 0.02, 0.01], [0.09, 0.025, 0.1, 0.04])
    count, panel = rng.choice([1, 1, 2]), rng.choice([0, 0.05])
    half = radius + margin
    solid = block((-half, -count * half, 0), (half + panel, count * half, height))
    centres = [(0, (2 * k + 1 - count) * half, height) for k in range(count)]
    plate = turned([(radius, 0), (radius, rise)])
    if rng.random() < 0.3:
        plate = hollow(np.linspace([radius, -0.012], [radius, rise - 0.006], 4), 0.012)
    for centre in centres:
        solid += plate.transformed(rigid(centre))
        knob = (half + 0.025, centre[1], height) if panel else (half, centre[1], 0)
        solid += turned([(0.014, 0), (0.012, min(rise, 0.015))]).transformed(rigid(knob))
    return Target("stove", solid, np.array([[np.add(each, (0, 0, rise))] * 2 for each in centres]))


def box(rng):
    """From a tray to a carton."""
    x, y, height, wall = rng.uniform([0.06, 0.06, 0.04, 0.003], [0.15, 0.11, 0.15, 0.01])
    side = block((-x, y - wall, 0), (x, y, height)) + block((x - wall, -y, 0), (x, y, height))
    solid = block((-x, -y, 0), (x, y, wall)) + side + side.transformed(_turn(np.pi))
    return Target("box", solid, np.array([[(0, 0, wall)] * 2]))


KINDS = {
    "hang": (mug, rack),
    "stack": (bowl, mug),
    "cook": (pan, stove),
    "pack": (bottle, box),
}


def draw(chore, rng, meshes=None):
    """An object and its target. A kind that has a folder in `meshes` is drawn from there.

    Such a mesh stands on z = 0, with its body, its plate or its floor centred on the z axis, and
    its handle along +x.
    """
    shapes = []
    for make in KINDS[chore]:
        files = sorted((meshes / make.__name__).glob("*.stl")) if meshes else []
        shapes.append(_read(files[rng.integers(len(files))]) if files else make(rng))
    item, target = shapes
    if isinstance(target, Item):
        parts = [part for part in target.solid.parts if chore == "stack" or _spans_the_axis(part)]
        seat = 0, 0, max(part[:, 2].max() for part in parts)
        target = Target(target.name, target.solid, np.array([[seat, seat]]))
    return item, target


def _spans_the_axis(part):
    return bool((part[:, :2].min(axis=0) < 0.01).all() and (part[:, :2].max(axis=0) > -0.01).all())


@cache
def _read(file):
    mesh = trimesh.load(file, force="mesh")
    return Item(file.stem, decomposed(Solid(np.array(mesh.vertices), np.array(mesh.faces))))

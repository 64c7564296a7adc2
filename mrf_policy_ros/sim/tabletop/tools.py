"""Procedural hand tools, resting as they would on a table. Sizes are in metres."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from mrf_policy_ros.sim.tabletop.items import Handle
from mrf_policy_ros.sim.tabletop.shapes import Solid, bar, in_plane, spline, transform
from mrf_policy_ros.sim.tabletop.vessels import LABEL_MARGIN, Labelled


def hammer(rng: Generator) -> Labelled:
    """A claw hammer or a mallet, on its side."""
    length, depth = rng.uniform(0.22, 0.32), rng.uniform(0.027, 0.036)
    shape = [0.9, 1, 0.95, *rng.uniform([0.75, 0.6, 0.6], [0.95, 0.8, 0.8])]
    shaft, label = _grip(rng, (0, 0), (length, 0), depth, depth * rng.uniform(0.7, 0.9), shape)
    size, half = rng.uniform(0.024, 0.032), rng.uniform(0.048, 0.065)
    if rng.random() < 0.3:
        size *= 1.7
        head = bar([(length, -half), (length, half)], size, size, rng.choice([2, 8]))
    else:
        claw = spline([(length, 0), (length - 0.005, half / 2), (length - 0.022, half)], 9)
        head = bar([(length, -half), (length, 0.012)], size, size, rng.uniform(2, 5))
        head += bar(claw, np.linspace(size, 0.004, 9), 0.9 * size, 6)
    return _laid_down(shaft + head, Handle(label.centreline[:-3], label.radius))


def screwdriver(rng: Generator) -> Labelled:
    length, diameter = rng.uniform(0.09, 0.125), rng.uniform(0.025, 0.038)
    shape = [0.8, 1, 1, 0.95, rng.uniform(0.6, 0.9), rng.uniform(0.7, 0.95)]
    grip, label = _grip(rng, (0, 0), (length, 0), diameter, diameter, shape)
    gauge = rng.uniform(0.005, 0.008)
    blade = bar([(length, 0), (length + rng.uniform(0.07, 0.15), 0)], gauge, gauge)
    return _laid_down(grip + blade, label)


def brush(rng: Generator) -> Labelled:
    """A hand brush or a wide paint brush: a flat head on a slimmer handle."""
    length, depth = rng.uniform(0.11, 0.16), rng.uniform(0.022, 0.032)
    shape = [0.75, 1, 1, 0.9, 0.75, 0.85]
    grip, label = _grip(rng, (0, 0), (length, 0), depth, rng.uniform(0.016, 0.025), shape)
    stations = length + np.array([-0.005, 0.025, rng.uniform(0.09, 0.14)])
    breadth = rng.uniform(0.05, 0.085) * np.array([0.4, 1, 1])
    head = bar(np.column_stack([stations, [0, 0, 0]]), breadth, rng.uniform(0.02, 0.04), 6)
    return _laid_down(grip + head, Handle(label.centreline[:-2], label.radius))


def drill(rng: Generator) -> Labelled:
    """A cordless drill, standing on its battery."""
    base, motor = rng.uniform(0.035, 0.055), rng.uniform(0.048, 0.062)
    top, lean = base + rng.uniform(0.085, 0.11), rng.uniform(0.005, 0.025)
    half = rng.uniform(0.048, 0.06)
    battery = [(0.015 - half, base / 2), (0.015 + half, base / 2)]
    body = bar(battery, base, rng.uniform(0.06, 0.08), 8)
    depth, width = rng.uniform([0.038, 0.029], [0.048, 0.037])
    shape = [1.05, 0.95, 1, 1, 0.92, 1.05]
    grip, label = _grip(rng, (-lean, base - 0.006), (0, top + 0.01), depth, width, shape)
    stations = rng.uniform(0.85, 1.1) * np.array([-0.06, -0.05, 0.05, 0.075, 0.08, 0.115, 0.125])
    diameters = motor * np.array([0.75, 1, 1, 0.85, 0.68, 0.62, 0.3])
    body += bar(np.column_stack([stations, [top + 0.45 * motor] * 7]), diameters, diameters, 2.4)
    body += bar([(0.01, top - 0.014), (depth / 2 + 0.012, top - 0.014)], 0.022, 0.013, 4)
    box = (-np.inf, -np.inf, base + 0.003), (np.inf, np.inf, top - 0.006)
    return body + grip, Handle(label.centreline, label.radius, *box)


def _grip(
    rng: Generator,
    start: tuple[float, float],
    end: tuple[float, float],
    depth: float,
    width: float,
    shape: list[float],
) -> tuple[Solid, Handle]:
    """A straight handle, whose section swells and narrows by the factors in `shape`."""
    path = np.linspace(start, end, 25)
    swell = spline(np.column_stack([np.linspace(0, 1, len(shape)), shape]))[:, 1]
    swell[0] *= 0.7
    solid = bar(path, depth * swell, width * swell, rng.uniform(2, 3))
    return solid, Handle(in_plane(path), 0.55 * depth + LABEL_MARGIN)


def _laid_down(solid: Solid, handle: Handle) -> Labelled:
    """Lays a tool on its side: on the facet of its hull that lies under its centre of mass."""
    centre = solid.centre_of_mass
    facets = ConvexHull(np.vstack(solid.parts) - centre).equations
    down = facets[np.argmax(facets[:, 1] / -facets[:, 3]), :3]
    axis = np.cross(down, [0, 0, -1])
    pose = np.eye(4)
    turn = axis / np.linalg.norm(axis) * np.arccos(-down[2])
    pose[:3, :3] = Rotation.from_rotvec(turn).as_matrix()
    pose[:3, 3] = -pose[:3, :3] @ centre
    pose[2, 3] -= solid.transformed(pose).bounds[0, 2]
    return solid.transformed(pose), Handle(transform(pose, handle.centreline), handle.radius)

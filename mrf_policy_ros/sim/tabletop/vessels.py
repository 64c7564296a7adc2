"""Procedural vessels with a handle. Sizes are in metres, and span those of household goods."""

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.sim.tabletop.items import Handle
from mrf_policy_ros.sim.tabletop.shapes import Solid, bar, hollow, in_plane, spline, turned

Labelled = tuple[Solid, Handle | None]

LABEL_MARGIN = 0.005  # a noisy point on the handle's surface still counts


def outline(height: float, *radii: float) -> Floats:
    """A smooth (radius, height) profile through evenly spaced `radii`, on a rounded foot."""
    profile = spline(np.column_stack([radii, np.linspace(0.003, height, len(radii))]), 12)
    return np.vstack([[radii[0] - 0.003, 0], profile])


def small_mug(rng: Generator) -> Labelled:
    return _mug(rng, radius=rng.uniform(0.032, 0.041), reach=rng.uniform(0.022, 0.03))


def mug(rng: Generator) -> Labelled:
    return _mug(rng, radius=rng.uniform(0.04, 0.054), reach=rng.uniform(0.028, 0.044))


def jug(rng: Generator) -> Labelled:
    radius, height = rng.uniform(0.048, 0.075), rng.uniform(0.15, 0.25)
    shares = rng.uniform([0.75, 0.95, 0.8, 0.65, 0.72], [1, 1.05, 1, 0.9, 0.95])
    profile = outline(height, *radius * shares)
    section = rng.uniform([0.009, 0.014], [0.02, 0.028])
    handle, label = _side_loop(rng, profile, rng.uniform(0.038, 0.06), section)
    return _with_lip(hollow(profile, 0.004), rng.uniform(0.005, 0.025)) + handle, label


def kettle(rng: Generator) -> Labelled:
    """A stove kettle under an arch, or an electric kettle or a teapot with a loop at its side."""
    radius, arched = rng.uniform(0.065, 0.1), rng.random() < 0.6
    height = rng.uniform(0.09, 0.14) if arched else rng.uniform(0.12, 0.21)
    shares = rng.uniform([0.75, 0.97, 0.8, 0.5], [1, 1.03, 0.95, 0.72])
    profile = outline(height, *radius * shares)
    top = profile[-1, 0]
    body = turned([*profile, (0.7 * top, height + 0.006), (0.01, height + 0.01)])
    body += _knob(height + 0.008, rng.uniform(0.008, 0.013))
    body += _spout(profile, rng.uniform(0.03, 0.06), rng.uniform(0.85, 1.05), rng)
    section = rng.uniform([0.01, 0.016], [0.022, 0.03])
    if arched:
        handle, label = _arch(rng, 0.95 * top, height - 0.004, rng.uniform(0.07, 0.1), section)
    else:
        handle, label = _side_loop(rng, profile, rng.uniform(0.04, 0.06), section)
    return body + handle, label


def watering_can(rng: Generator) -> Labelled:
    radius, height = rng.uniform(0.055, 0.085), rng.uniform(0.12, 0.19)
    profile = outline(height, *radius * rng.uniform([0.95, 0.95, 0.75], [1.05, 1.05, 1]))
    body = hollow(profile, 0.003)
    body += _spout(profile, rng.uniform(0.08, 0.15), rng.uniform(0.95, 1.2), rng)
    section = rng.uniform([0.009, 0.015], [0.02, 0.026])
    if rng.random() < 0.4:
        span = profile[-1, 0] - 0.002
        handle, label = _arch(rng, span, height - 0.004, rng.uniform(0.06, 0.09), section)
    else:
        handle, label = _side_loop(rng, profile, rng.uniform(0.045, 0.07), section)
    oval = np.diag([1, rng.uniform(0.75, 1), 1, 1])
    return body.transformed(oval) + handle, label


def pan(rng: Generator) -> Labelled:
    radius, height = rng.uniform(0.09, 0.14), rng.uniform(0.03, 0.055)
    profile = outline(height, *radius * rng.uniform([0.72, 0.91, 1], [0.85, 0.96, 1]))
    return _with_long_handle(rng, profile, radius * rng.uniform(1.2, 1.6))


def saucepan(rng: Generator) -> Labelled:
    radius, height = rng.uniform(0.068, 0.1), rng.uniform(0.065, 0.11)
    profile = outline(height, *radius * rng.uniform([0.88, 0.97, 1], [1, 1.02, 1]))
    return _with_long_handle(rng, profile, rng.uniform(0.13, 0.18))


def lid(rng: Generator) -> Labelled:
    radius, height = rng.uniform(0.085, 0.145), rng.uniform(0.012, 0.035)
    shares = np.linspace(1, 0.05, 10)
    dome = np.column_stack([radius * shares, 0.005 + height * (1 - shares**2)])
    span = rng.uniform(0.038, 0.058)
    foot = 0.003 + height * (1 - (span / radius) ** 2)
    rise = height + 0.005 - foot + rng.uniform(0.03, 0.045)
    handle, label = _arch(rng, span, foot, rise, rng.uniform([0.006, 0.013], [0.014, 0.028]))
    return turned([(radius, 0), *dome]) + handle, label


def _mug(rng: Generator, radius: float, reach: float) -> Labelled:
    foot = rng.choice([1, rng.uniform(0.65, 1)])
    waist = (1 + foot) / 2 + rng.uniform(-0.02, 0.1)
    profile = outline(radius * rng.uniform(1.9, 2.6), radius * foot, radius * waist, radius)
    section = rng.uniform([0.006, 0.009], [0.011, 0.019])
    handle, label = _side_loop(rng, profile, reach, section)
    return hollow(profile, rng.uniform(0.003, 0.006)) + handle, label


def _half_loop(rng: Generator) -> tuple[Floats, Floats]:
    """A path from -1 to 1 that bulges out to 1, between a half circle and a squared D."""
    angles = np.linspace(0, np.pi, 25)
    radii = np.linalg.norm([np.cos(angles), np.sin(angles)], ord=rng.uniform(2, 4), axis=0)
    return -np.cos(angles) / radii, np.sin(angles) / radii


def _side_loop(
    rng: Generator, profile: Floats, reach: float, section: Floats
) -> tuple[Solid, Handle]:
    """A loop on the +x side of a vessel, whose centreline stands `reach` off the wall."""
    low, high = profile[-1, 1] * rng.uniform([0.15, 0.78], [0.3, 0.9])
    along, out = _half_loop(rng)
    ear = rng.uniform(0, 0.35)  # fuller at the top than at the bottom
    heights = low + (high - low) * (along + 1 + ear * out * (1 - along) / 2) / 2
    wall = np.interp(heights, profile[:, 1], profile[:, 0])
    chord = np.interp(along, [-1, 1], wall[[0, -1]]) - 0.002
    bulge = reach + max((wall - chord).max(), 0)
    path = np.column_stack([chord + bulge * out * (1 + ear * along / 2), heights])
    return _labelled_bar(rng, path, section, clearance=path[:, 0] - wall)


def _arch(
    rng: Generator, span: float, foot: float, rise: float, section: Floats
) -> tuple[Solid, Handle]:
    """An arch from x = -span to span, which stands at height `foot`."""
    along, out = _half_loop(rng)
    path = np.column_stack([span * along, foot + rise * out])
    return _labelled_bar(rng, path, section, clearance=rise * out - 0.006)


def _with_long_handle(rng: Generator, profile: Floats, length: float) -> Labelled:
    root = profile[-3]
    rise = length * rng.uniform(0.08, 0.3)
    bend = rise * rng.uniform(0.5, 0.8)
    path = spline(root + np.array([(-0.002, 0), (length / 2, bend), (length, rise)]))
    swell = np.interp(np.linspace(0, 1, 25), [0, 0.25, 0.7, 0.95, 1], [0.7, 0.75, 1, 0.95, 0.6])
    section = rng.uniform([0.007, 0.02], [0.022, 0.034])[:, None] * swell
    handle, label = _labelled_bar(rng, path, section, clearance=path[:, 0] - profile[-1, 0])
    return hollow(profile, 0.003) + handle, label


def _labelled_bar(
    rng: Generator, path: Floats, section: Floats, clearance: Floats
) -> tuple[Solid, Handle]:
    """A round or flat bar. Its label stops short of the body, which is `clearance` away."""
    thickness, width = section
    radius = float(np.hypot(np.max(thickness), np.max(width)) / 2 + LABEL_MARGIN)
    label = Handle(in_plane(path[clearance >= min(radius, 0.7 * clearance.max())]), radius)
    return bar(path, thickness, width, squareness=rng.uniform(2, 4)), label


def _spout(profile: Floats, reach: float, tip_share: float, rng: Generator) -> Solid:
    """A tapering tube on the -x side, which ends at `tip_share` of the vessel's height."""
    radius, height = profile[4]
    tip = tip_share * profile[-1, 1]
    middle = height + (tip - height) * rng.uniform(0.35, 0.55)
    path = spline([(0.012 - radius, height), (-radius - reach / 2, middle), (-radius - reach, tip)])
    diameters = np.linspace(rng.uniform(0.024, 0.04), rng.uniform(0.01, 0.018), len(path))
    return bar(path, diameters, diameters)


def _knob(foot: float, radius: float) -> Solid:
    shape = np.array([(0.5, 0), (0.5, 0.6), (1, 1), (0.9, 1.5), (0.4, 1.8)])
    return turned(radius * shape + [0, foot])


def _with_lip(vessel: Solid, reach: float) -> Solid:
    """Draws the rim out on the -x side, to pour from."""
    height = vessel.bounds[1, 2]

    def drawn(points: Floats) -> Floats:
        x, y, z = points.T
        pull = np.exp(-((y / 0.018) ** 2) - ((height - z) / 0.03) ** 2) * (x < -0.01)
        return np.column_stack([x - reach * pull, y, z])

    return Solid(drawn(vessel.vertices), vessel.faces, tuple(map(drawn, vessel.parts)))

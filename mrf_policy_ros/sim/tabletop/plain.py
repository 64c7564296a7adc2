"""Procedural objects that have no handle. Sizes are in metres."""

import numpy as np
from numpy.random import Generator

from mrf_policy_ros.sim.tabletop.shapes import block, hollow, spline, turned
from mrf_policy_ros.sim.tabletop.vessels import Labelled, outline


def can(rng: Generator) -> Labelled:
    radius = rng.uniform(0.028, 0.055)
    height = rng.uniform(0.04, 0.2)
    rim = [(radius - 0.002, height + 0.002), (radius - 0.004, height - 0.002)]
    return turned([*outline(height, radius, radius, radius), *rim]), None


def box(rng: Generator) -> Labelled:
    x, y, z = rng.permutation(rng.uniform([0.03, 0.06, 0.08], [0.08, 0.16, 0.22]))
    return block((-x / 2, -y / 2, 0), (x / 2, y / 2, z)), None


def bottle(rng: Generator) -> Labelled:
    """Round like a drink's, or oval like a detergent's."""
    radius, height = rng.uniform(0.03, 0.05), rng.uniform(0.1, 0.18)
    neck, shoulder = rng.uniform(0.012, 0.02), height + rng.uniform(0.025, 0.06)
    middle = (rng.uniform(0.55, 0.75) * (radius - neck) + neck, (height + shoulder) / 2)
    profile = outline(height, radius, radius * rng.uniform(0.9, 1.03), radius)
    body = turned([*profile[:-1], *spline([(radius, height), middle, (neck, shoulder)], 6)])
    oval = np.diag([1, rng.choice([1, rng.uniform(0.6, 0.8)]), 1, 1])
    cap = turned([(neck, shoulder), (neck, shoulder + rng.uniform(0.015, 0.035))])
    return body.transformed(oval) + cap, None


def bowl(rng: Generator) -> Labelled:
    radius = rng.uniform(0.055, 0.11)
    shares = rng.uniform([0.4, 0.78, 1], [0.6, 0.92, 1])
    profile = outline(radius * rng.uniform(0.5, 0.9), *radius * shares)
    return hollow(profile, rng.uniform(0.003, 0.007)), None


def cup(rng: Generator) -> Labelled:
    radius, foot = rng.uniform(0.03, 0.048), rng.uniform(0.65, 0.98)
    profile = outline(rng.uniform(0.06, 0.14), radius * foot, radius * (1 + foot) / 2, radius)
    return hollow(profile, rng.uniform(0.002, 0.005)), None


def ball(rng: Generator) -> Labelled:
    """A ball or a fruit, flat enough underneath to stay put."""
    radius, squash = rng.uniform(0.028, 0.065), rng.uniform(0.85, 1.05)
    angles = np.linspace(0.2, np.pi - 0.05, 20)
    heights = squash * (np.cos(angles[0]) - np.cos(angles))
    return turned(radius * np.column_stack([np.sin(angles), heights])), None

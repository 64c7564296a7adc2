"""Plausible variants of an example, so that a few objects teach the shapes around them."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.teaching.examples import Example
from mrf_policy_ros.perception.geometry import Plane
from mrf_policy_ros.perception.surface import SPACING, Surface, ball_moments, even_points, unit

_STRETCH = 0.8  # of each axis, as a share of the change in size
_MILD = 0.25  # a spread that changes the spacing of the points too little to matter
_SPARSE, _FEWEST_POINTS = 1.25 * SPACING, 20
_BEND, _WAVELENGTH = 0.004, 0.12  # m
_TABLELESS = 0.12  # the share of variants that lose their table, as a cropped cloud does
_NOISE = 0.002  # m, at most
_HOLES, _HOLE_RADII = 3, (0.005, 0.02)  # m
_FLYING_SHARE, _FLYING_DEPTH = 0.03, 0.012  # mixed pixels, which stereo and ToF cameras both give


def augmented(example: Example, spread: float, rng: Generator) -> Example:
    """`example` stretched and bent, as a worse camera would see it.

    Its size changes by a factor of up to exp(`spread`).
    """
    centre = example.surface.points.mean(axis=0)
    turn = Rotation.from_quat(rng.standard_normal(4)).as_matrix()
    scales = np.exp(spread * (rng.uniform(-1, 1) + _STRETCH * rng.uniform(-1, 1, 3)))
    waves, phases = rng.normal(0, 2 * np.pi / _WAVELENGTH / 3**0.5, (3, 3)), rng.uniform(0, 7, 3)
    bend = rng.uniform(0, _BEND)

    def warped(points: Floats) -> Floats:
        moved = (points - centre) @ turn * scales
        return moved + bend * np.sin(moved @ waves + phases)

    sensor = (example.surface.sensor - centre) @ turn * scales
    kept = _outside_holes(example.surface.points, rng)
    points = _noisy(warped(example.surface.points[kept]), sensor, rng)
    unlabelled = None if example.unlabelled is None else example.unlabelled[kept]
    positions = warped(example.positions)
    axes = unit(warped(example.positions + 0.001 * example.axes) - positions)
    table = example.surface.table
    if table is not None and rng.random() > _TABLELESS:
        up = table.normal @ turn / scales
        table = Plane(unit(up), float(table.height(centre) / np.linalg.norm(up)))
    else:
        table = None
    variant = Example(Surface(points, sensor, table), positions, axes, unlabelled)
    return _resampled(variant) if spread > _MILD else variant


def _resampled(example: Example) -> Example:
    """Restores the spacing of the points, which would otherwise give the original size away."""
    points = dense = example.surface.points
    tree = cKDTree(points, balanced_tree=False)
    lonely = ball_moments(points, points, _SPARSE).counts == 1
    if lonely.mean() > 0.5:
        midpoints = (points[:, None] + points[tree.query(points, [3, 5])[1]]) / 2
        dense = np.vstack([points, midpoints.reshape(-1, 3)])
    even = even_points(dense)
    if len(even) < _FEWEST_POINTS:
        return example
    unlabelled = None if example.unlabelled is None else example.unlabelled[tree.query(even)[1]]
    return replace(example, surface=replace(example.surface, points=even), unlabelled=unlabelled)


def _outside_holes(points: Floats, rng: Generator) -> Bools:
    """Shiny and dark spots give no depth."""
    kept = np.ones(len(points), bool)
    for centre in points[rng.integers(len(points), size=rng.choice([0, _HOLES]))]:
        outside = ((points - centre) ** 2).sum(axis=1) > rng.uniform(*_HOLE_RADII) ** 2
        kept &= outside | (outside.mean() < 0.8)
    return kept


def _noisy(points: Floats, sensor: Floats, rng: Generator) -> Floats:
    depths = rng.normal(0, rng.uniform(0, _NOISE), len(points))
    if rng.random() < 0.3:
        depths += (rng.random(len(points)) < _FLYING_SHARE) * rng.normal(
            0, _FLYING_DEPTH, len(points)
        )
    return points + depths[:, None] * unit(points - sensor) + rng.normal(0, 0.0005, points.shape)

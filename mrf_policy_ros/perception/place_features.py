"""What the default method knows of a point before it turns the hand: the shape round it, twice.

One frame follows the surface, and so ignores how an object lies. The other stands upright and
faces the bulk nearby. It stays put where a thin or noisy part has no normal, and in it a handle
looks the same from every side of its vessel. Saved networks depend on every number here.
"""

import itertools

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.perception import shape_features as shape
from mrf_policy_ros.perception.surface import Surface, ball_moments, rotated_about_z, unit

_AXIS_RADIUS, _BULK_RADIUS = 0.022, 0.06  # m, of the balls that set the two frames
_UPRIGHT = itertools.product(
    (-45, -20, 0, 20, 45), (-42, -18, 0, 18, 42), (-35, -15, 0, 13, 27, 43, 62, 85, 110)
)
_UPRIGHT_PROBES = np.array(list(_UPRIGHT)) / 1000  # m: up, aside, and towards the bulk
_TALLEST = 0.3  # m
_POSE_COUNT = 12

FEATURE_COUNT = shape.FEATURE_COUNT + len(_UPRIGHT_PROBES) + shape.BALL_COUNT + _POSE_COUNT


def mirror_orders() -> Ints:
    """(4, FEATURE_COUNT) the order of the features in four mirrors, the first of which is none."""
    aside = np.arange(len(_UPRIGHT_PROBES)).reshape(5, 5, -1)
    rest = np.arange(aside.size, FEATURE_COUNT - shape.FEATURE_COUNT)
    upright = [np.append(aside[:, ::way], rest) for way in (1, -1, -1, 1)]
    return np.hstack([shape.mirror_orders(), shape.FEATURE_COUNT + np.array(upright)])


def place_features(
    surface: Surface, around: shape.Surroundings, sites: Floats, frames: Floats
) -> shape.Bytes:
    """(k, FEATURE_COUNT), from 0 to 255, for `sites` (k, 3) with the surface's `frames`."""
    balls = around.balls(sites)
    along = _along_surface(surface, sites, frames)
    upright = _upright(surface, sites)
    parts = [
        around.nearness(sites, along, shape.PROBES[None])[:, 0],
        shape.described(balls, along, 1)[:, 0],
        around.nearness(sites, upright, _UPRIGHT_PROBES[None])[:, 0],
        shape.described(balls, upright, 1)[:, 0],
        (255 * np.clip(_pose(surface, sites, along, upright, balls), 0, 1)).astype(np.uint8),
    ]
    return np.hstack(parts)


def _along_surface(surface: Surface, sites: Floats, frames: Floats) -> Floats:
    """(k, 3, 3) z is the inward normal, and x the direction in which the surface runs farthest."""
    scatters = ball_moments(sites, surface.points, _AXIS_RADIUS).scatters
    flat = frames.transpose(0, 2, 1) @ scatters @ frames
    return rotated_about_z(frames, np.arctan2(2 * flat[:, 0, 1], flat[:, 0, 0] - flat[:, 1, 1]) / 2)


def _upright(surface: Surface, sites: Floats) -> Floats:
    """(k, 3, 3) x is up, and z is level and points to the middle of the surface nearby."""
    up = surface.up
    inward = ball_moments(sites, surface.points, _BULK_RADIUS).offsets + 1e-9
    z = unit(inward - np.outer(inward @ up, up))
    return np.stack([np.broadcast_to(up, z.shape), np.cross(z, up), z], axis=-1)


def _pose(
    surface: Surface, sites: Floats, along: Floats, upright: Floats, balls: list[shape.Ball]
) -> Floats:
    """(k, _POSE_COUNT) the height; how the view, the surface and the bulk lie to the upright."""
    heights = surface.table.height(sites) if surface.table else np.zeros(len(sites))
    sight = np.einsum("ni,nij->jn", unit(sites - surface.sensor), upright)
    normal = np.einsum("ni,nij->jn", along[:, :, 2], upright)
    axis = np.einsum("ni,nij->jn", along[:, :, 0], upright)
    columns = [
        np.sqrt(np.abs(heights) / _TALLEST),
        *(1 + sight[::2]) / 2,
        *(1 + normal[::2]) / 2,
        *np.abs(axis[::2]),
        *(0.5 + ball.offsets @ surface.up for ball in balls),
    ]
    return np.column_stack(columns)

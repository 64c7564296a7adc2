"""The paper's features: a ball's scatter for R1, and the fingers' collisions for R2."""

from functools import lru_cache

import numpy as np
from numba import njit

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.surface import ball_moments

ORIENTATIONS = np.arange(16) * np.pi / 8
SCATTER_COUNT, POINTS_PER_FINGER = 9, 10

_BALL = 0.02  # m
_CELL = 0.003  # m, of the table of collisions
_SWEEP_STEPS = 60


def scatter_features(points: Floats, sites: Floats) -> Floats:
    """(k, 9) the three eigenvalues of the scatter round each site, and their products in pairs."""
    values = np.linalg.eigvalsh(ball_moments(sites, points, _BALL).scatters) / _BALL**2
    one, other = np.triu_indices(3)
    return np.hstack([values, values[:, one] * values[:, other]]).astype(np.float32)


def collision_features(points: Floats, sites: Floats, frames: Floats, hand: Hand) -> Floats:
    """(k, 16, 10 * fingers) 1 where a point of a finger meets the object as the hand closes."""
    fingers = np.column_stack([hand.finger_offsets, hand.finger_sides])
    table, corner = _collision_table(hand)
    masks = _collide(
        points, sites, np.ascontiguousarray(frames), fingers, hand.finger_width / 2, table, corner
    )
    bits = masks[..., None] >> np.arange(POINTS_PER_FINGER, dtype=np.uint16) & 1
    return bits.reshape(len(sites), len(ORIENTATIONS), -1).astype(np.float32)


@lru_cache(maxsize=4)
def _collision_table(hand: Hand) -> tuple[Ints, Floats]:
    """For each cell of a finger's plane, a bit for each finger point that sweeps it; its corner."""
    joints = np.linspace(hand.sweep_start, hand.sweep_end, _SWEEP_STEPS)
    paths = hand.finger_profile(joints, POINTS_PER_FINGER) - [0, hand.standoff]
    corner = paths.min(axis=(0, 1)) - hand.finger_radius
    shape = ((paths.max(axis=(0, 1)) + hand.finger_radius - corner) / _CELL).astype(int) + 1
    centres = corner + _CELL * (np.moveaxis(np.indices(shape), 0, -1) + 0.5)
    distances = np.linalg.norm(centres[:, :, None, None] - paths, axis=-1).min(axis=2)
    table = (distances <= hand.finger_radius) @ (1 << np.arange(POINTS_PER_FINGER))
    return table.astype(np.uint16), corner


@njit(cache=True, fastmath=True)
def _collide(
    points: Floats,
    sites: Floats,
    frames: Floats,
    fingers: Floats,
    half_width: float,
    table: Ints,
    corner: Floats,
) -> Ints:
    """(k, 16, fingers) the union of the table's bits over the points in each finger's plane."""
    masks = np.zeros((len(sites), len(ORIENTATIONS), len(fingers)), np.uint16)
    cos, sin = np.cos(ORIENTATIONS), np.sin(ORIENTATIONS)
    reach = max(-corner[0], corner[0] + _CELL * len(table))
    farthest = reach**2 + (np.abs(fingers[:, 0]).max() + half_width) ** 2
    for n in range(len(sites)):
        f = frames[n]
        for i in range(len(points)):
            a = points[i, 0] - sites[n, 0]
            b = points[i, 1] - sites[n, 1]
            c = points[i, 2] - sites[n, 2]
            column = (a * f[0, 2] + b * f[1, 2] + c * f[2, 2] - corner[1]) / _CELL
            u, v = a * f[0, 0] + b * f[1, 0] + c * f[2, 0], a * f[0, 1] + b * f[1, 1] + c * f[2, 1]
            if not 0 <= column < table.shape[1] or u * u + v * v > farthest:
                continue
            for turn in range(len(cos)):
                x, y = cos[turn] * u + sin[turn] * v, cos[turn] * v - sin[turn] * u
                for finger in range(len(fingers)):
                    if abs(x - fingers[finger, 0]) < half_width:
                        row = (fingers[finger, 1] * y - corner[0]) / _CELL
                        if 0 <= row < len(table):
                            masks[n, turn, finger] |= table[int(row), int(column)]
    return masks

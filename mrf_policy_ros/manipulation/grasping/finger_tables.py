"""Where a finger is at each step of its closing, as tables over the plane in which it moves."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.hand import Hand

STEPS = 48  # of the joint, from open to shut; each is one bit of a mask
CELL = 0.002  # m
MARGIN = 0.004  # m, kept between the approaching hand and the cloud
_AMPLE = 0.015  # m between an approaching finger and its part: more than a camera misses of one
_LINE_POINTS = 40
_STANDOFFS = 22


class FingerTables(NamedTuple):
    """One finger, in the base's frame. Cell [i, j] is at reach (i + 1/2) CELL - extent, z = j CELL.

    Attributes:
        joints: (STEPS,) the joint at each step.
        outline: (STEPS, 3, 2) reach and z of the knuckle, the middle joint and the tip's centre.
        touches: Bit k says that the finger covers the cell at step k.
        sweeps: Bit k says that it comes within MARGIN of the cell as it approaches at step k.
        extent: The finger's greatest reach, with its margin.
        standoffs: Those worth trying, from a grasp by the palm to one by the fingertips.
        ample: The steps in which a fingertip travels 15 mm.
    """

    joints: Floats
    outline: Floats
    touches: Ints
    sweeps: Ints
    extent: float
    standoffs: Floats
    ample: int


@lru_cache(maxsize=4)
def finger_tables(hand: Hand) -> FingerTables:
    shut = min(hand.joint_limit, hand.sweep_end + 0.25 * (hand.sweep_end - hand.sweep_start))
    joints = np.linspace(hand.sweep_start / 2, shut, STEPS)
    outline = finger_outline(hand, joints)
    padding = hand.finger_radius + MARGIN
    extent, top = np.abs(outline).max(axis=(0, 1)) + padding
    reaches, heights = np.arange(CELL / 2 - extent, extent, CELL), np.arange(0, top + CELL, CELL)
    cells = np.stack(np.meshgrid(reaches, heights, indexing="ij"), axis=-1)
    touches, sweeps = np.zeros((2, *cells.shape[:2]), dtype=np.int64)
    for step, (knuckle, middle, tip) in enumerate(outline):
        distance = np.minimum(_distance(cells, knuckle, middle), _distance(cells, middle, tip))
        touches |= (distance <= hand.finger_radius).astype(np.int64) << step
        sweeps |= (distance <= padding).astype(np.int64) << step
    sweeps = np.bitwise_or.accumulate(sweeps[:, ::-1], axis=1)[:, ::-1].copy()
    closest = hand.palm_height + 2 * MARGIN
    # Closer together towards the fingertips, where millimetres decide a pinch above the table.
    standoffs = closest + (top - padding - closest) * (1 - np.linspace(1, 0, _STANDOFFS) ** 1.6)
    stride = np.linalg.norm(np.diff(outline[:, 2], axis=0), axis=1).mean()
    ample = int(min(_AMPLE / (stride + 1e-9), STEPS))
    return FingerTables(joints, outline, touches, sweeps, float(extent), standoffs, ample)


def finger_outline(hand: Hand, joints: Floats) -> Floats:
    """(k, 3, 2) reach and z of the knuckle, the middle joint and the centre of the rounded tip."""
    knuckle = np.column_stack(
        [hand.knuckle_reach - hand.knuckle_slide * joints, 0 * joints + hand.knuckle_height]
    )
    line = hand.finger_profile(joints, _LINE_POINTS)
    inner, outer = _unit(line[:, 0] - knuckle), _unit(line[:, -1] - line[:, -2])
    middle, tip = knuckle + hand.inner_length * inner, line[:, -1] - hand.finger_radius * outer
    return np.stack([knuckle, middle, tip], axis=1)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _distance(points: Floats, start: Floats, end: Floats) -> Floats:
    segment, offsets = end - start, points - start
    shares = np.clip(offsets @ segment / (segment @ segment), 0, 1)
    return np.linalg.norm(offsets - shares[..., None] * segment, axis=-1)

"""Tries a hand on a cloud: which stand-off and preshape are clear, and how firmly they hold."""

from typing import NamedTuple

import numba
import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation.grasping.finger_tables import CELL, MARGIN, STEPS, FingerTables

# The checks, in order. A fit reports the last that it reached.
DIRECTION, TABLE, SCENE, HOLD = range(4)

TABLE_MARGIN = 0.003  # m
_ENOUGH_ROOM = 5  # steps; about 2 cm at a Barrett fingertip
_OBSTRUCTED = 0.3  # what is left of a hold if a finger meets something else first
_SLIPPING, _ENCLOSED = -0.004, 0.02  # m that a fingertip reaches past its point of contact
_LOPSIDED = 16  # steps between the two sides' contacts, at which nothing is held
_FIRM = 0.85  # a hold that ends the search; a firmer one lifts no better
_NEVER = 1 << STEPS


class HandShape(NamedTuple):
    """The numbers of a `Hand` that the kernels need."""

    offsets: Floats
    sides: Floats
    half_width: float
    finger_radius: float
    palm_radius: float
    palm_height: float


@numba.njit(cache=True)
def best_fit(
    points: Floats,
    wanted: Bools,
    frames: Floats,
    priors: Floats,
    table: Floats,
    hand: HandShape,
    finger: FingerTables,
) -> tuple[float, int, float, float, int]:
    """The best of several grasp frames, by its prior times its hold.

    Args:
        points: (n, 3) the scene.
        wanted: (n,) which points are on the part to be held.
        frames: (m, 3, 4) axes and origin, in order of falling prior.
        priors: (m,) in (0, 1].
        table: (4,) the unit normal and the offset of the supporting plane.

    Returns:
        The merit, 0 if nothing fits; the frame's index; the stand-off; the preshape; the check.
    """
    best, reached = (0.0, 0, 0.0, 0.0), DIRECTION
    for index in range(len(frames)):
        if _FIRM * priors[index] <= best[0]:
            break
        hold, standoff, step, check = _fit(points, wanted, frames[index], table, hand, finger)
        reached = max(reached, check)
        if hold * priors[index] > best[0]:
            best = (hold * priors[index], index, standoff, finger.joints[step])
    return best[0], best[1], best[2], best[3], reached


@numba.njit(cache=True)
def _fit(
    points: Floats,
    wanted: Bools,
    frame: Floats,
    table: Floats,
    hand: HandShape,
    finger: FingerTables,
) -> tuple[float, float, int, int]:
    """For one frame: the firmest hold, its stand-off and preshape step, and the check reached."""
    up = table[0] * frame[0] + table[1] * frame[1] + table[2] * frame[2]
    headroom = up[3] + table[3] - TABLE_MARGIN + _lowest(up, hand, finger)
    if headroom[-1] - finger.standoffs[-1] * up[2] < 0:
        return 0.0, 0.0, 0, TABLE
    slabs, sizes, nearest = _sort_into_slabs(points, wanted, frame, hand, finger.extent)
    best, reached = (0.0, 0.0, 0), SCENE
    contacts, overlaps = np.empty(len(sizes), dtype=np.int64), np.empty(len(sizes))
    for standoff in finger.standoffs:
        widest = np.searchsorted(headroom, standoff * up[2])
        if widest == STEPS or nearest + standoff < hand.palm_height + MARGIN:
            continue
        blocked, obstacles = (1 << widest) - 1, 0
        for f in range(len(sizes)):
            swept, met, contacts[f], overlaps[f] = _close(slabs[f, : sizes[f]], standoff, finger)
            blocked |= swept
            obstacles |= met
        step, room = _preshape(blocked, contacts.min(), finger.ample)
        if room == 0:
            continue
        reached = HOLD
        hold = _hold(contacts, overlaps, hand.sides) * min(room / _ENOUGH_ROOM, 1.0) ** 0.4
        hold *= _OBSTRUCTED if obstacles >> step else 1.0
        if hold > best[0]:
            best = (hold, standoff, step)
    return best[0], best[1], best[2], reached


@numba.njit(cache=True)
def _lowest(up: Floats, hand: HandShape, finger: FingerTables) -> Floats:
    """(STEPS,) the hand's least height over its base, as it closes from each step until shut."""
    lowest = np.empty(STEPS)
    low = min(0.0, hand.palm_height * up[2]) - hand.palm_radius * np.hypot(up[0], up[1])
    girth = hand.half_width * abs(up[0]) + hand.finger_radius * np.hypot(up[1], up[2])
    for step in range(STEPS - 1, -1, -1):
        for f in range(len(hand.offsets)):
            for corner in range(3):
                reach, z = finger.outline[step, corner, 0], finger.outline[step, corner, 1]
                height = hand.offsets[f] * up[0] + hand.sides[f] * reach * up[1] + z * up[2]
                low = min(low, height - girth)
        lowest[step] = low
    return lowest


@numba.njit(cache=True)
def _sort_into_slabs(
    points: Floats, wanted: Bools, frame: Floats, hand: HandShape, extent: float
) -> tuple[Floats, Ints, float]:
    """The points in each finger's plane, their counts, and the least z in front of the palm.

    A slab's rows are: the cell of reach, z, and 1 if wanted, 0 if not, -1 if only in the margin.
    """
    slabs = np.empty((len(hand.offsets), len(points), 3))
    sizes, nearest = np.zeros(len(hand.offsets), dtype=np.int64), np.inf
    for i in range(len(points)):
        a, b, c = points[i, 0] - frame[0, 3], points[i, 1] - frame[1, 3], points[i, 2] - frame[2, 3]
        x = a * frame[0, 0] + b * frame[1, 0] + c * frame[2, 0]
        y = a * frame[0, 1] + b * frame[1, 1] + c * frame[2, 1]
        z = a * frame[0, 2] + b * frame[1, 2] + c * frame[2, 2]
        if x * x + y * y < (hand.palm_radius + MARGIN) ** 2:
            nearest = min(nearest, z)
        for f in range(len(sizes)):
            aside = abs(x - hand.offsets[f]) - hand.half_width
            if aside < MARGIN and abs(y) < extent - CELL:
                slabs[f, sizes[f], 0] = (hand.sides[f] * y + extent) / CELL
                slabs[f, sizes[f], 1] = z
                slabs[f, sizes[f], 2] = -1 if aside > 0 else int(wanted[i])
                sizes[f] += 1
    return slabs, sizes, nearest


@numba.njit(cache=True)
def _close(slab: Floats, standoff: float, finger: FingerTables) -> tuple[int, int, int, float]:
    """Closes one finger on its slab.

    Returns:
        The mask of preshapes whose approach is blocked; the mask of steps, before the contact,
        at which it meets something else; the step of its contact with the wanted part, or STEPS;
        and how far its tip then reaches past that contact, in m.
    """
    swept, met, first, depth = 0, 0, _NEVER, 0.0
    for i in range(len(slab)):
        z = slab[i, 1] + standoff
        row, column = int(slab[i, 0]), max(int(z / CELL + 0.5), 0)
        if column >= finger.touches.shape[1]:
            continue
        swept |= finger.sweeps[row, column]
        touches = finger.touches[row, column]
        if slab[i, 2] == 0:
            met |= touches
        elif slab[i, 2] > 0 and 0 < touches & -touches < first:
            first, depth = touches & -touches, z
    step = int(np.log2(first) + 0.5)
    return swept, met & (first - 1), step, finger.outline[min(step, STEPS - 1), 2, 1] - depth


@numba.njit(cache=True)
def _preshape(blocked: int, contact: int, ample: int) -> tuple[int, int]:
    """A clear step, and its room: by how many steps it is wider than the tightest clear one.

    The camera sees one side of a part, so an approach that only just clears it hits the other.
    """
    step = contact - 1
    while step >= 0 and blocked >> step & 1:
        step -= 1
    free = 0
    while free < step and not blocked >> (step - free - 1) & 1:
        free += 1
    # Beside a neighbour, the finger keeps to the middle of the gap.
    room = min(free, max(_ENOUGH_ROOM, min(ample, free if free == step else free // 2)))
    return step - room, room


@numba.njit(cache=True)
def _hold(contacts: Ints, overlaps: Floats, sides: Floats) -> float:
    """In [0, 1]: high where every finger curls round the part, and both sides meet it together."""
    left, right, curl = STEPS, STEPS, 0.0
    for f in range(len(sides)):
        if contacts[f] == STEPS or overlaps[f] <= _SLIPPING:
            continue
        curl += min((overlaps[f] - _SLIPPING) / (_ENCLOSED - _SLIPPING), 1) ** 0.5 / len(sides)
        if sides[f] > 0:
            left = min(left, contacts[f])
        else:
            right = min(right, contacts[f])
    if max(left, right) == STEPS:
        return 0.0
    balance = max(1 - (abs(left - right) / _LOPSIDED) ** 2, 0)
    return curl * balance

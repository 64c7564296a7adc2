"""When the hand grasped, in a teleoperated recording. Moments are stamps, in nanoseconds."""

from array import array
from collections.abc import Sequence

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.errors import unknown_name
from mrf_policy_ros.recordings.bag import Bag
from mrf_policy_ros.recordings.schemas import JOINT_STATE, SECOND, stamp_of

LEAST_TRAVEL = 0.002
"""A joint that moves less than this, in m or rad, has only jittered."""
LEAST_CLOSING = 0.2
"""The share of the joint's whole travel that a grasp closes by."""
FINEST_STEP = SECOND // 100


def given_moments(bag: Bag, seconds: Sequence[float], clock_offset: int) -> list[int]:
    """Each of `seconds` counts from the bag's start, or else is a stamp.

    `clock_offset` takes the recorder's clock to that of the stamps.
    """
    start, end = (time + clock_offset for time in bag.span)
    moments = []
    for given in seconds:
        time = round(given * SECOND)
        found = [moment for moment in (start + time, time) if start <= moment <= end + FINEST_STEP]
        if not found:
            raise bag.error(
                f"lasts {(end - start) / SECOND:.3f} s from the stamp {start / SECOND:.3f}, so "
                f"it has no moment {given}"
            )
        moments.append(found[0])
    return moments


def closing_moments(bag: Bag, joint: str, closes: str) -> dict[int, int | None]:
    """Each closing, and the opening after it. That is None if the recording ends first."""
    stamps, positions = _joint_history(bag, joint)
    found, ends = holds(positions, closes)
    if not len(found):
        raise bag.error(
            f"shows no grasp: '{joint}' starts at {positions[0]:g}, stays between "
            f"{positions.min():g} and {positions.max():g}, and never closes"
        )
    openings = [int(stamps[end]) if end < len(stamps) - 1 else None for end in ends]
    return dict(zip(stamps[found].tolist(), openings, strict=True))


def holds(positions: Floats, closes: str = "auto") -> tuple[Ints, Ints]:
    """The first and the last indices at which a joint (n,) is within a tenth of each closure.

    The end of a closure is taken, as a hand may preshape long before it reaches the object.
    `closes` is "up", "down", or "auto", which takes the hand to be open at first.
    """
    from scipy.signal import find_peaks, peak_widths  # takes 0.3 s, which single poses need not pay

    low, high = positions.min(), positions.max()
    if high - low < LEAST_TRAVEL:
        return np.empty(0, int), np.empty(0, int)
    closure = (positions - low) / (high - low)
    if closes == "down" or (closes == "auto" and closure[0] > 0.5):
        closure = 1 - closure
    closure = np.append(closure, 0)  # the recording may end with the object in the hand
    peaks, _ = find_peaks(closure, prominence=LEAST_CLOSING)
    _, _, starts, ends = peak_widths(closure, peaks, rel_height=0.1)
    firsts, which = np.unique(np.ceil(starts).astype(int), return_index=True)
    return firsts, ends[which].astype(int)


def _joint_history(bag: Bag, joint: str) -> tuple[Ints, Floats]:
    stamps, positions = array("q"), array("d")
    names: set[str] = set()
    for _, time, state in bag.messages(bag.topics(JOINT_STATE)):
        reported = dict(zip(state.name, state.position, strict=False))
        names.update(reported)
        stamp = stamp_of(state) or time
        is_due = not stamps or abs(stamp - stamps[-1]) >= FINEST_STEP
        if is_due and np.isfinite(reported.get(joint, np.nan)):
            stamps.append(stamp)
            positions.append(reported[joint])
    if not names:
        raise bag.error(f"has no joint positions ({JOINT_STATE}); give the moments with --at")
    if not stamps:
        raise bag.error(f"has no position of an {unknown_name('joint', joint, names)}")
    return np.array(stamps), np.array(positions)

"""The last stretch of a carry: from clear of the target to the release.

A way, (k, 4, 4), holds poses of a frame on the carried object, and `points`, (n, 3), are in it.
"""

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats, Ints
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import NEARLY_UP, UP, resampled, shifted
from mrf_policy_ros.perception.surface import unit

STEP = 0.004
"""In m, between the poses at which a way is checked."""
TOUCHING = 0.004
"""In m. Two surfaces whose points are nearer than this may pass through each other."""

_CLEAR = 0.025  # m from the target, where the stretch starts
_SHORTEST, _LONGEST = 0.04, 0.35  # m
_STRAIGHT = 0.004  # m that a pose may be off the line between its neighbours, and be dropped
_EASING, _NEAREST = 0.018, 10  # m; points by which the room is judged
_TRACED = 4  # poses of a last stretch that was really followed, and so cannot cross the target
_CAGE, _ROOM = 0.06, 0.3  # m within which a part is enclosed; and an object that stands
_BACKED = 0.012  # m back along the way, where a part must still be enclosed
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
AROUND = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(12)])
"""(12, 3) level directions."""


def last_stretch(target: DistanceField, points: Floats, path: Floats) -> Floats:
    """The end of `path`. If that goes through the target, or is only two poses, a straight way."""
    dense = resampled(path, STEP)[-int(_LONGEST / STEP) :]
    is_clear = _is_clear(target, points, dense)
    is_clear[-int(_SHORTEST / STEP) :] = False
    way = dense[np.flatnonzero(is_clear).max(initial=0) :]
    straight = _straight_way(target, points, path[-1])
    to_end = np.linalg.norm(path[:, :3, 3] - path[-1, :3, 3], axis=1)
    is_traced = np.sum((to_end > STEP) & (to_end < 2 * _SHORTEST)) >= _TRACED
    crosses = _crowding(target, points, way) > 0.02 + _crowding(target, points, straight)
    is_shown = len(path) > 2 and is_clear.any() and (is_traced or not crosses)
    return _simplified(way) if is_shown else straight[[0, -1]]


def eased_off(target: DistanceField, points: Floats) -> Floats:
    """(4, 4) the small rise that frees `points` best: a teacher lets go once the object rests."""
    rises = shifted(np.arange(0, _EASING, STEP / 2)[:, None] * UP)
    room = np.minimum(np.sort(target.at(points + rises[:, None, :3, 3]))[:, :_NEAREST], _BACKED)
    return rises[np.argmax(room.mean(axis=1))]


def extended(obstacles: DistanceField, points: Floats, way: Floats) -> Floats:
    """`way`, begun as much earlier along its first direction as makes it start in the clear."""
    back = unit(way[0, :3, 3] - way[1, :3, 3])
    starts = shifted(np.arange(0, _LONGEST, 0.01)[:, None] * back) @ way[0]
    first = int(np.argmax(_is_clear(obstacles, points, starts)))
    return np.concatenate([starts[first : first + 1], way[1:]])


def is_open_above(target: DistanceField, points: Floats) -> bool:
    """Whether `points` can rise straight up, once they are off what they may rest on."""
    start = shifted(2 * TOUCHING * UP)[None]
    return bool(target.travel(points, start, UP[None], 0.75 * TOUCHING, _ROOM)[0, 0] == _ROOM)


def fall(obstacles: DistanceField, points: Floats, pose: Floats) -> float:
    """How far the object would drop from `pose`, onto a thing or the table, in m."""
    height = max((points @ pose[2, :3]).min() + pose[2, 3], 0)
    return float(obstacles.travel(points, pose[None], -UP[None], TOUCHING, height)[0, 0])


def ways_out(target: DistanceField, points: Floats, poses: Floats) -> Ints:
    """(k,) in how many of 12 level directions the object could leave from just over each pose."""
    raised = shifted(3 * TOUCHING * UP) @ poses
    return (target.travel(points[::3], raised, AROUND, TOUCHING, _ROOM) == _ROOM).sum(axis=1)


def enclosure(target: DistanceField, points: Floats, ways: Floats, stands: bool) -> Floats:
    """(w,) for `ways`, (w, k, 4, 4): the share of directions across each that are barred.

    It is 1 for a peg through a handle and for a bottle in a box, and 0 for a pan on a stove.
    """
    ends = ways[:, -1]
    if stands:
        return 1 - ways_out(target, points, ends) / len(AROUND)
    along = unit(ends[:, :3, 3] - ways[:, 0, :3, 3])
    side = unit(np.cross(along, NEARLY_UP))
    across = AROUND[:, :1] * side[:, None] + AROUND[:, 1:2] * np.cross(along, side)[:, None]
    near = points[np.linalg.norm(points, axis=1) < _CAGE]
    backed = shifted(-_BACKED * along) @ ends
    return (target.travel(near, backed, across, TOUCHING, _CAGE) < _CAGE).mean(axis=1)


def _is_clear(target: DistanceField, points: Floats, poses: Floats) -> Bools:
    is_clear = target.gaps(points, poses) > _CLEAR
    lowered = shifted(-3 * TOUCHING * UP) @ poses[is_clear]
    is_clear[is_clear] = ways_out(target, points, lowered) >= 3
    return is_clear


def _crowding(target: DistanceField, points: Floats, way: Floats) -> float:
    """The length of `way`, in m, along which the object touches the target."""
    return STEP * float((target.gaps(points, way) < TOUCHING).sum())


def _straight_way(target: DistanceField, points: Floats, release: Floats) -> Floats:
    """From above if that is as clear as any other direction."""
    rises = np.radians(np.arange(75, -1, -15))
    level = np.vstack([AROUND, unit(AROUND + np.roll(AROUND, 1, axis=0))])
    directions = np.vstack([UP, *(np.cos(a) * level + np.sin(a) * UP for a in rises)])
    lines = shifted(directions[:, None] * np.arange(STEP, 0.1, STEP)[:, None]) @ release
    room = np.minimum(target.gaps(points[::2], lines), 3 * TOUCHING).mean(axis=1)
    room[0] += 0.1 * TOUCHING
    way = np.array([shifted(_SHORTEST * directions[np.argmax(room)]) @ release, release])
    return resampled(extended(target, points, way), STEP)


def _simplified(way: Floats) -> Floats:
    """The poses that bend `way`, by the Ramer-Douglas-Peucker algorithm."""
    offsets = way[:, :3, 3] - way[0, :3, 3]
    errors = np.linalg.norm(np.cross(offsets, unit(offsets[-1])), axis=1)
    if errors[worst := int(np.argmax(errors))] < _STRAIGHT or worst in (0, len(way) - 1):
        return way[[0, -1]]
    return np.concatenate([_simplified(way[: worst + 1])[:-1], _simplified(way[worst:])])

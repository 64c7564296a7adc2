"""Works out from a demonstration what was put on what, which parts met, and by what way."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.placing import stretch
from mrf_policy_ros.manipulation.placing.carry import BESIDE, FIXED, ON, Carry
from mrf_policy_ros.manipulation.placing.correspondence import Part
from mrf_policy_ros.manipulation.placing.distances import DistanceField
from mrf_policy_ros.manipulation.placing.frames import (
    UP,
    matrix_of,
    moved,
    resampled,
    rigid,
    shifted,
    yawed,
)
from mrf_policy_ros.manipulation.placing.things import Tabletop, Thing
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.scene import Scene
from mrf_policy_ros.perception.surface import unit

_PUT_BACK, _SAME_TURN = 0.03, np.radians(20)  # m and rad from where it was taken
_LEVEL = np.radians(15)  # an object that is tilted less is meant to stand
_FALL, _ON_TABLE = 0.15, 0.03  # m: the longest drop onto a target; under an object on the table
_BENEATH_TABLE = 0.03  # m, more than calibration and slip explain
_FARTHEST = 3.0  # m that an arm carries anything
_NEIGHBOUR = 0.15  # m between an object on the table and a thing that it is put beside
_UNSEEN = 0.05  # m of a thin peg or handle that the camera may have missed
_DESCENT, _STEEP = 0.055, 0.85  # m at the end of the path, and the vertical part of its direction
_OPEN = np.radians(140)  # round an object, of a target that it is not within
_MEETING, _NEAR_PART, _NEAR_BASE = 0.006, 0.025, 0.04  # m over which relevance falls by e
_HOOKED = 0.45  # of enclosure, the least that holds an object up
_DIRECTIONS, _CHANCE_TOUCH = 200, 0.2  # less cover for a point that lies on the object
_PIERCED = 0.2  # of cover, for a peg through a handle whose underside is not seen
_CENTRED = 0.025  # m


def learn_carry(scene: Scene, shown: Pose, carry: Sequence[Pose]) -> Carry | None:
    """From a grasp, and its frame's poses until the release.

    None if the object was only put back, or no table tells which way is up.

    Raises:
        InputError: if the object cannot have been let go there.
    """
    numbers = np.array([[*pose.position, *pose.orientation] for pose in carry], float)
    if not (np.isfinite(numbers).all() and numbers[:, 3:].any(axis=1).all()):
        raise InputError("its carry holds NaN or infinity, or a quaternion that is zero")
    if (farthest := np.linalg.norm(numbers[:, :3] - shown.position, axis=1).max()) > _FARTHEST:
        raise InputError(
            f"its carry goes {farthest:.3g} m from the grasp. Check its frame and units"
        )
    if scene.table is None:
        return None
    tabletop = Tabletop.of(scene)
    grasp = tabletop.from_cloud @ matrix_of(shown)
    poses = tabletop.from_cloud @ np.array([matrix_of(pose) for pose in carry])
    held = tabletop.nearest(grasp[:3, 3])
    base, points = held.shape.base, held.shape.points
    motions = poses @ np.linalg.inv(grasp)
    release, released = motions[-1], moved(motions[-1], points)
    shift = moved(release, base) - base
    if np.linalg.norm(shift[:2]) < _PUT_BACK and _angle(release[:3, :3]) < _SAME_TURN:
        return None
    if (depth := -released[:, 2].min()) > _BENEATH_TABLE:
        raise InputError(
            f"its carry ends with the object {depth:.2f} m beneath the table. Check the poses' "
            "frame, units and tool offset"
        )
    others = [thing for thing in tabletop.things if thing is not held]
    relation, target = _relation(others, released)
    surface = target.field if target else DistanceField(np.empty((0, 3)))
    is_upright = release[2, 2] > np.cos(_LEVEL)
    stands = bool(is_upright and _is_set_down(target, released, motions @ shifted(base)))
    is_fitted = target is not None and relation == ON and not stands
    if is_fitted:
        assert target is not None
        motions = stretch.eased_off(surface, released) @ motions
        release, released = motions[-1], moved(motions[-1], points)
        meeting, _ = _meeting_point(target, released)
        anchor = moved(np.linalg.inv(release), meeting)
    else:
        anchor, meeting = base, moved(release, base)
    way = stretch.last_stretch(surface, points - anchor, motions @ shifted(anchor))
    if stands:
        way = rigid(yawed(np.arctan2(release[1, 0], release[0, 0])), way[:, :3, 3])
    enclosure = stretch.enclosure(surface, points - anchor, way[None], stands)[0]

    if is_fitted and enclosure < _HOOKED and not _is_over(surface, released):
        raise InputError(
            "its carry ends in the air beside another object, and the cloud shows nothing that "
            "would hold it there. Turn the parts that meet towards the camera, or bring that nearer"
        )

    if is_fitted:
        taken = Part(points, _falling(np.linalg.norm(points - anchor, axis=1), _NEAR_PART), anchor)
    else:  # where it stands is known, so the match need only say what it is, and how it is turned
        to_grasp = np.linalg.norm(points - grasp[:3, 3], axis=1)
        taken = Part(points, (1 + _falling(to_grasp, _NEAR_BASE)) / 2, anchor)
    met = None
    if target:
        own = target.shape.points
        to_meeting = _falling(np.linalg.norm(own - meeting, axis=1), _NEAR_PART)
        to_object = _falling(cKDTree(released).query(own)[0], _NEAR_BASE)
        met = Part(own, to_meeting if is_fitted else to_object, meeting)
    is_centred = stands and relation == ON and target is not None and _is_centred(target, meeting)
    fall = stretch.fall(tabletop.around(meeting, held), points - anchor, way[-1])
    traits = stands, is_centred, float(enclosure), fall
    return Carry(relation, taken, met, grasp[:3, 3], way, *traits)


def _is_set_down(target: Thing | None, released: Floats, path: Floats) -> bool:
    """Whether it came from above, or could have and is by its support. `path` is its base's."""
    places = resampled(path, stretch.STEP)[:, :3, 3]
    descent = unit(places[-int(_DESCENT / stretch.STEP) :][0] - places[-1])
    if target is None or descent[2] > _STEEP:
        return True
    gap = min(np.linalg.norm(target.shape.points - places[-1], axis=1).min(), places[-1, 2])
    is_pierced = places[-1, 2] > _ON_TABLE and _meeting_point(target, released)[1] > _PIERCED
    return gap < _DESCENT and not is_pierced and stretch.is_open_above(target.field, released)


def _is_over(target: DistanceField, released: Floats) -> bool:
    """Whether the target lies just beneath the object's middle, as it does not under a peg."""
    middle = released.mean(axis=0)
    depth = middle[2] - released[:, 2].min() + _FALL / 2
    return bool(target.travel(middle[None], np.eye(4)[None], -UP[None], _CENTRED, depth) < depth)


def _surrounds(thing: Thing, released: Floats) -> bool:
    """Whether the thing rises on all sides of the object, though gaps may be unseen."""
    offsets = thing.seen[thing.seen[:, 2] > released[:, 2].min() + _MEETING] - released.mean(axis=0)
    bearings = np.sort(np.arctan2(offsets[:, 1], offsets[:, 0]))
    return bool(len(bearings) and np.diff(bearings, append=bearings[0] + 2 * np.pi).max() < _OPEN)


def _falling(distances: Floats, length: float) -> Floats:
    return np.exp((distances.min() - distances) / length)


def _angle(turn: Floats) -> float:
    return float(Rotation.from_matrix(turn).magnitude())


def _relation(others: list[Thing], released: Floats) -> tuple[str, Thing | None]:
    """What the object would fall on, or stands in; or else the thing nearest to it."""
    if not others:
        return FIXED, None
    here, height = np.eye(4)[None], released[:, 2].min()
    gaps = [cKDTree(each.shape.points).query(released)[0].min() for each in others]
    falls = [
        each.field.travel(released, here, -UP[None], stretch.TOUCHING, _FALL)[0, 0]
        for each in others
    ]
    for index in np.lexsort((gaps, falls)):
        is_within = _surrounds(others[index], released)
        if is_within or falls[index] < min(_FALL, height - 2 * stretch.TOUCHING):
            return ON, others[index]
    nearest = others[int(np.argmin(gaps))]
    if height < _ON_TABLE and min(gaps) < _NEIGHBOUR:
        return BESIDE, nearest
    return (ON, nearest) if min(gaps) < min(height / 2, _UNSEEN) else (FIXED, None)


def _meeting_point(target: Thing, released: Floats) -> tuple[Floats, float]:
    """(3,) the middle of the target's points that the object is most around, and how much so."""
    points, tree = target.shape.points, cKDTree(released)
    gaps = tree.query(points)[0]
    points, gaps = points[gaps < gaps.min() + 4 * _MEETING], gaps[gaps < gaps.min() + 4 * _MEETING]
    # From a peg within a handle, the object lies near every direction; beside a wall, near half.
    directions = unit(np.random.default_rng(0).normal(size=(_DIRECTIONS, 3)))
    around = tree.query_ball_point(points, gaps + _NEAR_BASE)
    covers = [
        (unit(released[near] - point) @ directions.T).max(axis=0).min()
        for point, near in zip(points, around, strict=True)
    ]
    scores = np.array(covers) - _CHANCE_TOUCH * (gaps < _MEETING) - gaps / _NEIGHBOUR
    best = points[np.argmax(scores)]
    return points[np.linalg.norm(points - best, axis=1) < 2 * _MEETING].mean(axis=0), scores.max()


def _is_centred(target: Thing, place: Floats) -> bool:
    return any(np.hypot(*(seat.middle - place)[:2]) < _CENTRED for seat in target.seats)

"""The filters: from the policy's ranked grasps to those that a hand can carry out.

The policy says which part to hold and how that part lies. Along the preferred approach the hand
often hits the table or the rest of the object, so each grasp is also tried from other directions,
at every stand-off and preshape. The hand must clear the cloud, the table's plane and the sides that
the camera could not see.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation.grasping import clearance_fit as fit
from mrf_policy_ros.manipulation.grasping.approach import Approach
from mrf_policy_ros.manipulation.grasping.finger_tables import finger_tables
from mrf_policy_ros.manipulation.grasping.grasp import Grasp
from mrf_policy_ros.manipulation.grasping.marks import GraspRegion
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Plane, Pose
from mrf_policy_ros.perception.surface import rotated_about_z, unit

_REASONS = {
    fit.DIRECTION: "every approach would come from below or from behind",
    fit.TABLE: "the hand would hit the table at every grasp",
    fit.SCENE: "no approach clears both the table and the rest of the scene",
    fit.HOLD: "wherever the hand fits, its fingers would not close round the part",
}
_USUAL_PLACES, _MOST_PLACES = 6, 16  # that fit, at which it stops; tried, unless none fits
_SLICE, _GAP = 0.006, 0.011  # m: half a cross-section's thickness, and the gap that ends it
_WIDE_GAP, _PART_SIZE, _CROSSWISE_PLACES = 0.025, 0.05, 3  # m, m
_SLACK, _BEND = 0.005, 0.2  # how far a part strays from its section: in m, and per m along it
_OFF_SURFACE, _MOST_SHIFT = 0.008, 0.03  # m from a turned grasp to the cloud, and to its candidate
_WEAKEST = 0.1  # hold
_HOLD_POWER = 0.07  # a firmer hold ranks the places on a part, but seldom outranks a better part
_NO_POINTS = np.empty((0, 3))
_NO_TABLE = np.array([0.0, 0.0, 0.0, 1e3])


def feasible_grasps(
    candidates: Sequence[Grasp],
    hand: Hand,
    points: Floats,
    table: Plane | None,
    viewpoint: Floats,
    limit: int,
    approach: Approach | None = None,
    unseen: Floats = _NO_POINTS,
    region: GraspRegion | None = None,
) -> tuple[list[Grasp], str | None]:
    """At most `limit` grasps near `candidates`, best first; or none, and the check that left none.

    `points`, (n, 3), are the scene without the table, about 5 mm apart. The first candidates that
    fit are kept. A grasp's score is its candidate's, lessened by how far it was turned from the
    preferred approach and by how loosely it holds. One that fitting shifts out of `region` is
    dropped.
    """
    grasps: list[Grasp] = []
    strays: list[str] = []
    checks, approach = [fit.DIRECTION], approach or Approach()

    def attempt(candidate: Grasp, gap: float) -> None:
        part = _Part(candidate, hand, points, unseen, gap)
        grasp, check = part.fitted(*part.approaches(approach, table, viewpoint), table)
        if grasp and region and not region.allows(grasp.position[None])[0]:
            strays.append(f"every grasp that the hand can carry out lies {region.outside}")
        elif grasp:
            grasps.append(grasp)
        checks.append(check)

    for tried, candidate in enumerate(candidates):
        if len(grasps) >= max(limit, _USUAL_PLACES) or (
            grasps and tried >= max(limit, _MOST_PLACES)
        ):
            break
        attempt(candidate, _GAP)
    for candidate in _crosswise(candidates):
        if any(_are_near(grasp, candidate) for grasp in grasps):
            break
        attempt(candidate, _WIDE_GAP)
    grasps.sort(key=lambda grasp: -grasp.score)
    return grasps[:limit], None if grasps else strays[0] if strays else _REASONS[max(checks)]


def _crosswise(candidates: Sequence[Grasp]) -> Iterator[Grasp]:
    """The best part's first places, turned about their normals: the last resort for that part.

    A ring, or two levers side by side, may be too curved or too close to hold one at a time.
    """
    best = [each for each in candidates if _are_near(each, candidates[0])][:_CROSSWISE_PLACES]
    for degrees, each in itertools.product((0, 45, -45, 90), best):
        turned = Pose.from_axes(each.position, rotated_about_z(each.axes, np.radians(degrees)))
        yield dataclasses.replace(each, orientation=turned.orientation)


def _are_near(one: Pose, other: Pose) -> bool:
    return math.dist(one.position, other.position) < _PART_SIZE


def fit_hand(pose: Pose, hand: Hand, points: Floats, table: Plane | None) -> Grasp:
    """The grasp at exactly `pose`, with the stand-off and preshape that suit it, else the usual."""
    usual = Grasp.for_hand(pose, 1.0, hand)
    frame = np.column_stack([pose.axes, pose.position])
    return _Part(usual, hand, points, _NO_POINTS).fitted(frame[None], np.ones(1), table)[0] or usual


def fitted_hand(
    hand: Hand, points: Floats, wanted: Bools, frames: Floats, priors: Floats, table: Plane | None
) -> tuple[Grasp | None, int]:
    """The best grasp of the `wanted` points among `frames`, (m, 3, 4), and the last check reached.

    `priors`, (m,), fall. The score is the frame's, lessened by how loosely the hand holds.
    """
    plane = _NO_TABLE if table is None else np.append(table.normal, table.offset).astype(float)
    frames = np.ascontiguousarray(frames, dtype=float)
    merit, index, standoff, preshape, check = fit.best_fit(
        points, wanted, frames, priors, plane, _shape(hand), finger_tables(hand)
    )
    if not merit or merit < _WEAKEST * priors[index]:
        return None, check
    grasp = Grasp.for_hand(Pose.from_axes(frames[index, :, 3], frames[index, :, :3]), merit, hand)
    return dataclasses.replace(grasp, standoff=standoff, preshape=preshape), check


def within_reach(hand: Hand, points: Floats, position: Floats) -> Bools:
    """Which of `points` the hand could touch, on its way to a grasp at `position`."""
    offsets, behind = points - position, finger_tables(hand).standoffs[-1] + hand.approach_distance
    return np.einsum("ij,ij->i", offsets, offsets) < behind**2 + hand.palm_radius**2


def warm_up(hand: Hand) -> None:
    """Compiles the kernels and builds the hand's tables."""
    fit_hand(Pose.from_axes(np.zeros(3), np.eye(3)), hand, np.zeros((1, 3)), None)


class _Part:
    """What a candidate asks the hand to hold: the cross-section through it, drawn out along x."""

    def __init__(
        self, candidate: Grasp, hand: Hand, seen: Floats, unseen: Floats, gap: float = _GAP
    ) -> None:
        self.candidate, self.hand, self.axes = candidate, hand, candidate.axes
        seen, unseen = (
            each.compress(within_reach(hand, each, candidate.position), axis=0)
            for each in (seen, unseen)
        )
        self.points = np.vstack([seen, unseen]).astype(float)
        local, extent = (self.points - candidate.position) @ self.axes, finger_tables(hand).extent
        self.section = _section(local[: len(seen)], extent, gap)
        whole = _section(local, extent, gap) if len(unseen) else self.section
        self.centre = (whole.min(axis=0) + whole.max(axis=0)) / 2
        radius = np.linalg.norm(whole - self.centre, axis=1).max()
        from_axis = np.hypot(*(local[:, 1:] - self.centre).T)
        self.wanted: Bools = from_axis <= radius + _SLACK + _BEND * np.abs(local[:, 0])

    def approaches(
        self, approach: Approach, table: Plane | None, viewpoint: Floats
    ) -> tuple[Floats, Floats]:
        """Frames aimed at the section's centre, (m, 3, 4), and their priors, (m,), falling."""
        turns, priors = approach.turns(self.axes, table, unit(self.candidate.position - viewpoint))
        if self.hand.is_symmetric:
            turns, priors = turns[::2], priors[::2]
        aims = unit(turns[:, 1:, 2])
        fronts = self.centre + aims * ((self.section - self.centre) @ aims.T).min(axis=0)[:, None]
        origins = self.candidate.position + fronts @ self.axes[:, 1:].T
        allowed = np.linalg.norm(fronts, axis=1) <= _MOST_SHIFT
        allowed &= cdist(fronts, self.section).min(axis=1) <= _OFF_SURFACE
        return np.dstack([self.axes @ turns, origins])[allowed], priors[allowed]

    def fitted(
        self, frames: Floats, priors: Floats, table: Plane | None
    ) -> tuple[Grasp | None, int]:
        """The best grasp among `frames`, if any holds, and the last check that one reached."""
        grasp, check = fitted_hand(self.hand, self.points, self.wanted, frames, priors, table)
        if grasp is None:
            return None, check
        score = self.candidate.score * grasp.score**_HOLD_POWER
        return dataclasses.replace(grasp, score=score, object=self.candidate.object), check


def _section(local: Floats, extent: float, gap: float) -> Floats:
    """(k, 2) y and z of the points in the plane x = 0 that are joined to the origin."""
    thin = local.compress(np.abs(local[:, 0]) < _SLICE, axis=0)
    cut = np.vstack([np.zeros(2), thin[np.linalg.norm(thin, axis=1) < 1.5 * extent, 1:]])
    links = cdist(cut, cut) < gap
    joined = newest = links[0]
    while newest.any():
        newest = links[newest].any(axis=0) & ~joined
        joined = joined | newest
    return cut[joined]


def _shape(hand: Hand) -> fit.HandShape:
    return fit.HandShape(
        np.array(hand.finger_offsets),
        np.array(hand.finger_sides, dtype=float),
        hand.finger_width / 2,
        hand.finger_radius,
        hand.palm_radius,
        hand.palm_height,
    )

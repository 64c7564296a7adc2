"""The filters: from the policy's ranked grasps to those that a hand can carry out.

The policy says which part to hold and how that part lies. It takes the surface normal as the
approach, along which the hand often hits the table or the rest of the object. So each grasp is
also tried rolled about its x axis and pitched a little, at every stand-off and preshape. Only the
cloud, the table's plane and the hand's geometry are used; space that the camera missed counts as
free.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.manipulation import clearance_fit as fit
from mrf_policy_ros.manipulation.finger_tables import finger_tables
from mrf_policy_ros.manipulation.grasp import Grasp
from mrf_policy_ros.manipulation.hand import Hand
from mrf_policy_ros.perception.geometry import Plane, Pose

_REASONS = {
    fit.DIRECTION: "every approach would come from below or from behind",
    fit.TABLE: "the hand would hit the table at every grasp",
    fit.SCENE: "no approach clears both the table and the rest of the scene",
    fit.HOLD: "wherever the hand fits, its fingers would not close round the part",
}
_SPACING = 0.012  # m between the places tried
_USUAL_PLACES, _MOST_PLACES = 12, 40  # tried when some fit, and when none does
_SLICE, _GAP = 0.006, 0.011  # m: half a cross-section's thickness, and the gap that ends it
_SLACK, _BEND = 0.005, 0.2  # how far a part strays from its section: in m, and per m along it
_OFF_SURFACE, _MOST_SHIFT = 0.008, 0.03  # m from a turned grasp to the cloud, and to its candidate
_FROM_BEHIND = -0.2  # least cosine between the approach and the line of sight
_WEAKEST = 0.1  # merit
_MOST_TURN = np.array([90, 24])  # degrees of roll about x, and of pitch about y
_ROLLS_AND_PITCHES = np.array(list(itertools.product(range(-90, 91, 15), range(-24, 25, 12))))
_WRIST_FLIP = np.array([-1, -1, 1])
_NO_TABLE = np.array([0.0, 0.0, 0.0, 1e3])


def feasible_grasps(
    candidates: Sequence[Grasp],
    hand: Hand,
    points: Floats,
    table: Plane | None,
    viewpoint: Floats,
    limit: int,
) -> tuple[list[Grasp], str | None]:
    """At most `limit` grasps near `candidates`, best first; or none, and the check that left none.

    `points`, (n, 3), are the scene without the table, about 5 mm apart. A grasp's score is its
    candidate's, lessened by how far it was turned and by how loosely it holds.
    """
    grasps: list[Grasp] = []
    reached = fit.DIRECTION
    for tried, candidate in enumerate(_spaced(candidates)):
        if tried >= max(limit, _USUAL_PLACES if grasps else _MOST_PLACES):
            break
        part = _Part(candidate, hand, points)
        grasp, check = part.fitted(*part.approaches(table, viewpoint), table)
        grasps += [grasp] if grasp else []
        reached = max(reached, check)
    grasps.sort(key=lambda grasp: -grasp.score)
    return grasps[:limit], None if grasps else _REASONS[reached]


def fit_hand(pose: Pose, hand: Hand, points: Floats, table: Plane | None) -> Grasp:
    """The grasp at exactly `pose`, with the stand-off and preshape that suit it, else the usual."""
    usual = Grasp.for_hand(pose, 1.0, hand)
    frame = np.column_stack([pose.axes, pose.position])
    return _Part(usual, hand, points).fitted(frame[None], np.ones(1), table)[0] or usual


def warm_up(hand: Hand) -> None:
    """Compiles the kernels and builds the hand's tables."""
    fit_hand(Pose.from_axes(np.zeros(3), np.eye(3)), hand, np.zeros((1, 3)), None)


def _spaced(candidates: Sequence[Grasp]) -> Iterator[Grasp]:
    places = np.array([candidate.position for candidate in candidates])
    free = np.ones(len(places), dtype=bool)
    for index, candidate in enumerate(candidates):
        if free[index]:
            free &= np.linalg.norm(places - places[index], axis=1) > _SPACING
            yield candidate


class _Part:
    """What a candidate asks the hand to hold: the cross-section through it, drawn out along x."""

    def __init__(self, candidate: Grasp, hand: Hand, points: Floats) -> None:
        self.candidate, self.hand, self.axes = candidate, hand, candidate.axes
        self.finger = finger_tables(hand)
        offsets = points - candidate.position
        behind = self.finger.standoffs[-1] + hand.approach_distance
        near = np.einsum("ij,ij->i", offsets, offsets) < behind**2 + hand.palm_radius**2
        self.points = np.ascontiguousarray(points[near], dtype=float)
        local = offsets[near] @ self.axes
        self.section = _section(local, self.finger.extent)
        self.centre = self.section.mean(axis=0)
        radius = np.linalg.norm(self.section - self.centre, axis=1).max()
        from_axis = np.linalg.norm(local[:, 1:] - self.centre, axis=1)
        self.wanted: Bools = from_axis <= radius + _SLACK + _BEND * np.abs(local[:, 0])

    def approaches(self, table: Plane | None, viewpoint: Floats) -> tuple[Floats, Floats]:
        """Frames aimed at the section's centre, (m, 3, 4), and their priors, (m,), falling."""
        turns, fidelity = _turns(self.axes, table)
        aims = turns[:, 1:, 2] / np.linalg.norm(turns[:, 1:, 2], axis=1, keepdims=True)
        fronts = self.centre + aims * ((self.section - self.centre) @ aims.T).min(axis=0)[:, None]
        origins = self.candidate.position + fronts @ self.axes[:, 1:].T
        axes = self.axes @ turns
        sight = self.candidate.position - viewpoint
        facing = axes[:, :, 2] @ sight / np.linalg.norm(sight)
        allowed = (facing >= _FROM_BEHIND) & (np.linalg.norm(fronts, axis=1) <= _MOST_SHIFT)
        allowed &= cdist(fronts, self.section).min(axis=1) <= _OFF_SURFACE
        if table is not None:
            allowed &= axes[:, :, 2] @ table.normal <= 0
        priors = fidelity * (0.85 + 0.15 * facing)  # what the camera saw free is surely free
        order = np.flatnonzero(allowed)[np.argsort(-priors[allowed], kind="stable")]
        return np.dstack([axes, origins])[order], priors[order]

    def fitted(
        self, frames: Floats, priors: Floats, table: Plane | None
    ) -> tuple[Grasp | None, int]:
        """The best grasp among `frames`, if any holds, and the last check that one reached."""
        plane = _NO_TABLE if table is None else np.append(table.normal, table.offset).astype(float)
        frames = np.ascontiguousarray(frames, dtype=float)
        merit, index, standoff, preshape, check = fit.best_fit(
            self.points, self.wanted, frames, priors, plane, _shape(self.hand), self.finger
        )
        if merit < _WEAKEST:
            return None, check
        pose = Pose.from_axes(frames[index, :, 3], frames[index, :, :3])
        grasp = Grasp.for_hand(pose, self.candidate.score * merit, self.hand)
        return dataclasses.replace(
            grasp, standoff=standoff, preshape=preshape, object=self.candidate.object
        ), check


def _turns(axes: Floats, table: Plane | None) -> tuple[Floats, Floats]:
    """Rotations of a grasp frame, (m, 3, 3), and how faithful each is to it, (m,).

    One comes straight down on the table, which lets all fingers reach equally close to it.
    """
    angles = _ROLLS_AND_PITCHES
    if table is not None:
        x, y, z = -table.normal @ axes
        down = np.degrees([np.arctan2(-y, z), np.arctan2(x, np.hypot(y, z))])
        angles = np.vstack([angles, np.clip(down, -_MOST_TURN, _MOST_TURN)])
    # Roll, then pitch. This and the flood in `_section` run per candidate, where scipy is slow.
    (cos_roll, cos), (sin_roll, sin) = np.cos(np.radians(angles.T)), np.sin(np.radians(angles.T))
    x = np.column_stack([cos, sin_roll * sin, -cos_roll * sin])
    z = np.column_stack([sin, -sin_roll * cos, cos_roll * cos])
    turns = np.dstack([x, np.cross(z, x), z])
    fidelity = np.prod(1 - 0.15 * (angles / _MOST_TURN) ** 2, axis=1)
    return np.vstack([turns, turns * _WRIST_FLIP]), np.tile(fidelity, 2)


def _section(local: Floats, extent: float) -> Floats:
    """(k, 2) y and z of the points in the plane x = 0 that are joined to the origin."""
    thin = local[np.abs(local[:, 0]) < _SLICE]
    cut = np.vstack([np.zeros(2), thin[np.linalg.norm(thin, axis=1) < 1.5 * extent, 1:]])
    links = cdist(cut, cut) < _GAP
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

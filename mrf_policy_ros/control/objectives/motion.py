"""The objectives that ask for a motion: a path to follow to its end, or a cycle to keep up."""

import abc
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.interpolate import CubicSpline, interp1d

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.control.joint_space import JointSpace
from mrf_policy_ros.control.objectives.objective import Objective
from mrf_policy_ros.robots.inertia import carrier, with_guessed_inertias
from mrf_policy_ros.robots.kinematics import jacobian, link_poses

_LOOSER = 10.0  # times as far as its load may a crane's own joints stray
_AMPLITUDE_ERROR = 0.075  # of a joint's range in a cycle, which still counts as on it
_PLANNED_ERROR = 0.03  # of that range, for a plan
_SHARED_ERROR = 0.09
_STRAYING = 0.15  # tolerances by which a plan may leave a path, however well it was shown
_USED_SPEED = 0.7  # of a limit
_FINE_STEP = 0.012  # s
_HELPING = 5.0  # tolerances by which the other joints may move, as a cart must to swing its pole
_SLOWEST = 3.0  # periods within which a cycle must come round


@dataclass(frozen=True, eq=False, kw_only=True)
class ShownMotion(Objective):
    repeats: ClassVar[bool]
    paces: ClassVar[
        tuple[float, ...]
    ]  # to try in turn: how many times longer than shown it may take
    judged: ClassVar[float]  # s at an episode's end, at most

    times: Floats  # (knots,) s from 0, at the pace that was shown
    poses: Floats  # (knots, joints)
    spreads: Floats  # (knots, channels) by which a plan may stray, in `channels`' units

    @property
    def motion(self) -> "ShownMotion":
        return self

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @property
    def has_load(self) -> bool:
        """Whether it is a hanging load's route that counts, more than the joints'."""
        return self.spreads.shape[1] > self.poses.shape[1]

    @abc.abstractmethod
    def reference(self, times: Floats) -> tuple[Floats, Floats]:
        """The poses and the spreads at any `times`."""

    @abc.abstractmethod
    def shortfall(self, space: JointSpace, times: Floats, positions: Floats, pace: float) -> float:
        """Of a plan that is at `positions` at the motion's own `times`. Up to 1 will do."""

    @abc.abstractmethod
    def seconds_needed(self, speed_limits: Floats) -> float:
        """For an episode, with room to get there first and to be slowed down."""

    @property
    def top_speeds(self) -> Floats:
        return (np.abs(np.diff(self.poses, axis=0)) / np.diff(self.times)[:, None]).max(axis=0)

    def least_pace(self, speed_limits: Floats) -> float:
        return max(float((self.top_speeds / (_USED_SPEED * speed_limits)).max()), 1.0)

    def stiffness(self, space: JointSpace, times: Floats, least: float = 0.0) -> Floats:
        """(times, joints, joints): the quadratic form by which straying one spread costs 1."""
        poses, spreads = self.reference(times)
        slopes = np.tile(np.diag(~np.isnan(self.goal) / space.tolerance), (len(times), 1, 1))
        if self.has_load:
            link, centre, unit = _load(space)
            moves = jacobian(space.robot, link_poses(space.robot, poses), link, centre)[:, :3]
            slopes = np.concatenate([slopes / _LOOSER, moves / unit], axis=1)
        slopes = slopes / np.maximum(spreads, least)[..., None]
        return np.einsum("kci,kcj->kij", slopes, slopes)

    def _near(self, space: JointSpace, positions: Floats, leeway: Floats) -> Bools:
        """(rows, knots), within `leeway` (knots or 1, channels) in the channels that count."""
        if self.has_load:
            ours, theirs = (channels(space, each, True)[:, -3:] for each in (positions, self.poses))
            errors, leeway = ours[:, None] - theirs, leeway[:, -3:]
        else:
            errors = space.difference(positions[:, None], self.poses) / space.tolerance
            errors[..., np.isnan(self.goal)] = 0
        return np.asarray((np.abs(errors) < leeway).all(axis=2))


@dataclass(frozen=True, eq=False, kw_only=True)
class Path(ShownMotion):
    kind: ClassVar[str] = "path"
    repeats: ClassVar[bool] = False
    paces: ClassVar[tuple[float, ...]] = (1.0, 1.25, 1.6, 2.0, 2.6, 3.5)
    judged: ClassVar[float] = 1.5

    def shortfall(self, space: JointSpace, times: Floats, positions: Floats, pace: float) -> float:
        errors = positions - self.reference(times)[0]
        squares = np.einsum("ki,kij,kj->k", errors, self.stiffness(space, times, _STRAYING), errors)
        return float(np.sqrt(squares.max()))

    def seconds_needed(self, speed_limits: Floats) -> float:
        return math.ceil(3.5 + (0.6 + self.least_pace(speed_limits)) * self.duration)

    def reference(self, times: Floats) -> tuple[Floats, Floats]:
        times = times.clip(0, self.duration)
        poses = CubicSpline(self.times, self.poses, bc_type="clamped")(times)
        return poses, interp1d(self.times, self.spreads, axis=0)(times)

    def rewards(self, space: JointSpace, times: Floats, positions: Floats) -> Floats:
        """The share of the route that has been passed, in order and at any pace."""
        near, passed, counts = self._near(space, positions, 0.5 + 2 * self.spreads), 0, []
        for row in near:
            while passed < len(row) and row[passed]:
                passed += 1
            counts.append(passed)
        return np.array(counts) / len(self.poses)

    def is_met(self, space: JointSpace, times: Floats, positions: Floats) -> Bools:
        return (self.rewards(space, times, positions) == 1) & space.near(positions, self.goal)

    def describe(self, space: JointSpace) -> str:
        whose = "the load's" if self.has_load else "a"
        return f"{whose} path of {self.duration:.1f} s, to end at rest at {self._pose(space)}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Cycle(ShownMotion):
    """Its last knot is its first again, but for any whole turns."""

    kind: ClassVar[str] = "cycle"
    repeats: ClassVar[bool] = True
    # A swing has a period of its own, which may be a little shorter than a hand gave it.
    paces: ClassVar[tuple[float, ...]] = (
        1.0,
        1.03,
        0.97,
        1.06,
        0.94,
        1.085,
        0.915,
        1.2,
        1.4,
        1.7,
        2.1,
        2.6,
    )
    judged: ClassVar[float] = math.inf

    def shortfall(self, space: JointSpace, times: Floats, positions: Floats, pace: float) -> float:
        ranges, main = self._ranges(space)
        planned = np.ptp(positions, axis=0) / space.tolerance
        error = float(np.abs(planned[main] / ranges[main] - 1).max())
        # A small error is shared between amplitude and period; a large one is left to the period.
        return max(error, min(abs(pace - 1), _SHARED_ERROR)) / _PLANNED_ERROR

    def seconds_needed(self, speed_limits: Floats) -> float:
        return math.ceil(6 + 4 * self.least_pace(speed_limits) * self.duration)

    def reference(self, times: Floats) -> tuple[Floats, Floats]:
        rounds, phases = np.divmod(times, self.duration)
        turns = np.outer(rounds, self.poses[-1] - self.poses[0])
        spreads = interp1d(self.times, self.spreads, axis=0)(phases)
        return turns + CubicSpline(self.times, self.poses)(phases), spreads

    def rewards(self, space: JointSpace, times: Floats, positions: Floats) -> Floats:
        return 1.0 * self.is_met(space, times, positions)

    def is_met(self, space: JointSpace, times: Floats, positions: Floats) -> Bools:
        """On the cycle, and lately at every part of it."""
        ranges, main = self._ranges(space)
        leeway = np.where(main, _AMPLITUDE_ERROR * ranges, _HELPING)
        # Between slow readings it passes knots too.
        steps = space.difference(positions, np.vstack([positions[:1], positions[:-1]]))
        parts = (
            max(round(np.median(np.diff(times, prepend=0)) / _FINE_STEP), 1) if len(times) else 1
        )
        nears = [
            self._near(space, positions - k / parts * steps, leeway[None]) for k in range(parts)
        ]
        visits = np.where(np.any(nears, axis=0), times[:, None], -np.inf)
        visited = np.maximum.accumulate(visits, axis=0).min(axis=1)
        return nears[0].any(axis=1) & (visited > times - _SLOWEST * self.duration)

    def describe(self, space: JointSpace) -> str:
        ranges = np.ptp(self.poses, axis=0)
        moving = np.flatnonzero(ranges / space.tolerance > (ranges / space.tolerance).max() / 10)
        spans = [
            f"{space.joints[j]} from {self.poses[:, j].min():.2f} to {self.poses[:, j].max():.2f}"
            for j in moving
        ]
        return f"a cycle of {self.duration:.2f} s, with {' and '.join(spans)}"

    def _ranges(self, space: JointSpace) -> tuple[Floats, Bools]:
        """(joints,) each one's, in tolerances; and whether the cycle is mainly its."""
        ranges = np.ptp(self.poses, axis=0) / space.tolerance
        return ranges, ranges > ranges.max() / 3


def channels(space: JointSpace, positions: Floats, with_load: bool) -> Floats:
    """(rows, channels) in tolerances: each joint's position, and perhaps the load's x, y and z."""
    if not with_load:
        return positions / space.tolerance
    return np.hstack([positions / space.tolerance, load_places(space, positions) / _load(space)[2]])


def load_places(space: JointSpace, positions: Floats) -> Floats:
    """(rows, 3) in m, of the last body's centre of mass."""
    link, centre, _ = _load(space)
    return (link_poses(space.robot, positions)[link] @ np.append(centre, 1))[:, :3]


def _load(space: JointSpace) -> tuple[str, Floats, float]:
    """The last body's heaviest link, its centre of mass, and a tolerance for that, in m."""
    robot, last = with_guessed_inertias(space.robot), space.robot.movable[-1]
    parts = {
        link.name: link.inertial
        for link in robot.links
        if link.inertial and carrier(robot, link.name) == last.child
    }
    link = max(parts, key=lambda name: parts[name].mass)
    poses = link_poses(robot, np.zeros(len(space.joints)))
    moves = jacobian(robot, poses, link, parts[link].centre)[:3]
    reaches = np.linalg.norm(moves, axis=0) * space.tolerance
    return link, parts[link].centre, float(np.median(reaches[reaches > 0.1 * reaches.max()]))

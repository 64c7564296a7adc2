"""Where an object may stand: at any turn, wholly in reach and in view. No label has a say."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.inverse_kinematics import LOOSE, SLACK, solve
from mrf_policy_ros.sim.tabletop.camera import FOCAL_LENGTH, HEIGHT, WIDTH, rasterise
from mrf_policy_ros.sim.tabletop.shapes import Solid, rigid, transform

_NEAREST, _HEADROOM = 0.3, 0.2  # m from the base to an object, and of a hand's way down to it
_APART, _FROM_PLACE = 0.03, 0.35  # m between two objects, and from an object's middle to `place`
_TRIES = 5000  # places drawn for one object
_SEEDS = 12  # postures from which the reach is tried


class Layout:
    """In reach is the `ring` of distances from the base where the hand can come straight down."""

    def __init__(self, arm: Arm, at_home: Solid) -> None:
        """`at_home` is the arm's surface, which hides some of the table."""
        self._arm, self.height = arm, float(arm.base[2] + arm.table_height)
        self._to_camera = np.linalg.inv(arm.cloud_pose("", arm.home))
        seen = at_home.transformed(self._to_camera)
        depth, faces = rasterise(seen.vertices, seen.faces)
        self._hidden_from = np.where(faces < 0, np.inf, np.nan_to_num(depth))
        self.ring = self._reach()

    def vacancy(self, solid: Solid, others: list[Floats], rng: Generator) -> Floats | None:
        """A pose for `solid` among the vertices of `others`; None if the table is full."""
        low, high = solid.bounds
        centred = rigid([*-(low + high)[:2] / 2, -low[2]])
        taken = cKDTree(np.vstack([np.empty((0, 2)), *map(_footprint, others)]))
        for _ in range(_TRIES):
            radius = np.sqrt(rng.uniform(*self.ring**2))
            bearing, yaw = rng.uniform(0, 2 * np.pi, 2)
            pose = self._facing(bearing) @ rigid((radius, 0, 0), _about_z(yaw))
            if not self.admits(pose[None, :3, 3]):
                continue
            points = transform(pose @ centred, solid.vertices)
            if self.admits(points) and _is_clear(points, taken):
                return pose @ centred
        if not others:
            raise InputError(
                "the arm file's camera sees no room for the object in the arm's reach. Check its "
                "pose: the cloud's frame has z forward, x to the right and y down"
            )
        return None

    def admits(self, points: Floats) -> bool:
        flat, place = points[:, :2], self._arm.place
        radii = np.linalg.norm(flat - self._arm.base[:2], axis=1)
        if not self.ring[0] <= radii.min() <= radii.max() <= self.ring[1]:
            return False
        gap = np.inf if place is None else np.linalg.norm(flat.mean(axis=0) - place[:2])
        return bool(gap > _FROM_PLACE * self._arm.scale) and self._are_in_view(points)

    def _are_in_view(self, points: Floats) -> bool:
        seen, size = transform(self._to_camera, points), np.array([WIDTH, HEIGHT])
        if not (np.abs(seen[:, :2]) < size / 2 / FOCAL_LENGTH * seen[:, 2:]).all():
            return False
        columns, rows = (FOCAL_LENGTH * seen[:, :2] / seen[:, 2:] + size / 2).astype(int).T
        return bool((seen[:, 2] < self._hidden_from[rows, columns]).all())

    def _reach(self) -> Floats:
        arm, (x, y) = self._arm, self._arm.hand_pose(self._arm.home)[:2, 3] - self._arm.base[:2]
        radii = np.arange(_NEAREST * arm.scale, 1.2 * arm.reach, 0.02 * arm.scale)
        seeds = np.random.default_rng(0).normal(arm.home, 1, (_SEEDS, len(arm.home)))
        seeds[:4] = arm.home  # each seed has its own quarter turn of the hand
        is_reached = np.ones(len(radii), bool)
        for height, slack in (0, 3 * SLACK), (_HEADROOM * arm.scale, 1.5 * LOOSE):
            downwards = [rigid((r, 0, arm.hand.standoff + height), (1, 0, 0, 0)) for r in radii]
            goals = self._facing(np.arctan2(y, x)) @ np.array(downwards)
            rolls = (rigid((0, 0, 0), _about_z(turn * np.pi / 2)) for turn in range(len(seeds)))
            pairs = zip(rolls, seeds, strict=True)
            tries = [solve(arm, goals @ roll, seed[None], slack)[1] for roll, seed in pairs]
            is_reached &= np.any(tries, axis=0)
        if len(inside := radii[is_reached]) == 0:
            raise InputError(
                f"the arm cannot point its hand down at a table {arm.table_height:g} m over its "
                "base. Check table_height, and that tool_offset has z along the fingers"
            )
        return inside[[0, -1]]

    def _facing(self, bearing: float) -> Floats:
        return rigid((*self._arm.base[:2], self.height), _about_z(bearing))


def _about_z(angle: float) -> tuple[float, ...]:
    return 0, 0, np.sin(angle / 2), np.cos(angle / 2)


def _is_clear(points: Floats, taken: cKDTree) -> bool:
    return bool(np.isinf(taken.query(_footprint(points), distance_upper_bound=_APART)[0]).all())


def _footprint(points: Floats) -> Floats:
    """(n, 2) all over the outline, so that nothing is put inside a pan."""
    flat = points[:, :2]
    middle = flat.mean(axis=0)
    return (middle + np.linspace(0, 1, 6)[:, None, None] * (flat - middle)).reshape(-1, 2)

"""Which postures are free, in each phase of a pick."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from mrf_policy_ros.arrays import Floats, Ints
from mrf_policy_ros.manipulation.arm.body import BASE, FINGER, PALM, SELF_MARGIN, Body
from mrf_policy_ros.manipulation.arm.contacts import Packed, Part, pack, touching
from mrf_policy_ros.manipulation.arm.obstacles import Obstacles

# In m. A grasp needs the hand close to things, so its margins are smaller than the arm's.
_HAND_SHARE = 2 / 3  # of the clearance, for the hand on its way
_TO_TABLE, _TO_OTHERS, _TO_TARGET = 0.002, 0.005, 0.001  # for the hand on its straight lines
_SWING = 0.02  # more for a carried object, whose back is unseen and which shifts in the hand


@dataclass(frozen=True, eq=False)
class Checker:
    """An arm among obstacles. `dataclasses.replace` gives the checker of the next phase.

    Attributes:
        fingers: The gripper's positions.
        clearance: Between the arm's links and everything else, in m.
        is_close: On the straight lines to and from a grasp.
        target: The object to take, and its load. The fingers may enter the space behind them.
        is_gripped: The target is no obstacle any more.
        held: What the hand carries, in the hand's frame.
        may_swing: It may turn in the fingers, and `held` is all that it would sweep.
        upright: (3,) a direction in the hand's frame, which stays within `most_tilt` of up, in rad.
        excused: Names of what `held` touched already where it stood.
    """

    body: Body
    obstacles: Obstacles
    fingers: Floats
    clearance: float
    is_close: bool = False
    target: frozenset[int] = frozenset()
    is_gripped: bool = False
    held: Part | None = None
    may_swing: bool = False
    upright: Floats | None = None
    most_tilt: float = np.radians(30)  # more would spill a carried object, or swing it round
    excused: frozenset[str] = frozenset()

    def is_free(self, positions: Floats) -> bool:
        """Whether all postures, (..., joints), are."""
        return not self.contacts(positions)

    def is_path_free(self, waypoints: Floats) -> bool:
        rows = self._sampled(waypoints)
        return self._stays_upright(rows) and self.is_free(rows)

    def meets_things(self, waypoints: Floats) -> bool:
        """Whether the path comes too close to what the camera saw, the table apart."""
        pairs, margins = self._tests
        kept = pairs[:, 1] > len(self.body.parts) + bool(self.held)
        poses = self._poses(self._sampled(waypoints))
        return bool(self._contacts(poses, pairs[kept], margins[kept], False))

    def contacts(self, positions: Floats, all_: bool = False) -> list[tuple[str, str]]:
        """The names of the first pair that is too close at `positions`, or of all such pairs."""
        return self._contacts(self._poses(np.atleast_2d(positions)), *self._tests, all_)

    def admits_hand(self, hand_poses: Floats) -> bool:
        """Whether the hand alone fits at all of (m, 4, 4), which needs no inverse kinematics."""
        (pairs, margins), home = self._tests, self.body.arm.home
        shifts = hand_poses @ np.linalg.inv(self.body.arm.hand_pose(home))
        is_arm = np.append(self.body.roles < PALM, np.zeros(len(self._parts), bool))
        kept = ~is_arm[pairs].any(axis=1)
        poses = shifts[:, None] @ self._poses(home[None])
        return not self._contacts(poses, pairs[kept], margins[kept], False)

    def excusing(self, positions: Floats) -> "Checker":
        """This checker, but the held object may brush what it all but touches at `positions`."""
        assert self.held is not None
        contacts = replace(self, is_close=False).contacts(positions, all_=True)
        names = {name for pair in contacts if self.held.name in pair for name in pair}
        return replace(self, excused=frozenset(names - {part.name for part in self.body.parts}))

    @property
    def _held_margin(self) -> float:
        return 0.0 if self.is_close else _SWING * self.body.arm.scale

    def _sampled(self, waypoints: Floats) -> Floats:
        """Along straight lines in joint space, in steps too short for a link to cross a margin."""
        step = _TO_OTHERS if self.is_close else self.clearance
        rows = [
            np.linspace(start, end, 2 + int(np.abs(end - start) @ self.body.levers / (2 * step)))
            for start, end in pairwise(waypoints)
        ]
        return np.vstack(rows)

    def _stays_upright(self, positions: Floats) -> bool:
        if self.upright is None:
            return True
        ups = self.body.arm.hand_pose(positions[::5])[:, :3, :3] @ self.upright
        return bool((ups @ self.obstacles.table.normal > np.cos(self.most_tilt)).all())

    def _contacts(
        self, poses: Floats, pairs: Ints, margins: Floats, all_: bool
    ) -> list[tuple[str, str]]:
        found = touching(self._packed, np.ascontiguousarray(poses), pairs, margins, all_)
        return [(self._parts[a].name, self._parts[b].name) for a, b in pairs[found.any(axis=0)]]

    def _poses(self, positions: Floats) -> Floats:
        poses = self.body.poses(positions, self.fingers)
        if self.held is None:
            return poses
        return np.concatenate([poses, self.body.arm.hand_pose(positions)[:, None]], axis=1)

    @cached_property
    def _parts(self) -> list[Part]:
        """Those that move come first, then the table, each thing and its shadow, and the boxes."""
        scene = self.obstacles
        things = [part for pair in zip(scene.seen, scene.hidden, strict=True) for part in pair]
        held = [self.held] if self.held else []
        return [
            *self.body.parts,
            *held,
            Part.below("the table", scene.table),
            *things,
            *scene.boxes,
        ]

    @cached_property
    def _packed(self) -> Packed:
        return pack(self._parts)

    @cached_property
    def _tests(self) -> tuple[Ints, Floats]:
        """(k, 2) a hull and the part whose points must stay out of it, and (k,) by how much."""
        rows = [*self._scene_tests(), *self._held_tests()]
        rows += self._box_tests()
        rows += [(a, b, SELF_MARGIN) for a, b in self.body.self_pairs.tolist()]
        return np.array([row[:2] for row in rows]), np.array([row[2] for row in rows])

    def _scene_tests(self) -> Iterator[tuple[int, int, float]]:
        table = len(self.body.parts) + bool(self.held)
        for index, role in enumerate(self.body.roles.tolist()):
            if role == BASE:
                continue
            is_close = self.is_close and role >= PALM
            usual = self.clearance * (_HAND_SHARE if role >= PALM else 1)
            if self.body.can_descend(index):
                yield table, index, _TO_TABLE if is_close else usual
            for other, is_target, is_hidden in self._things(table):
                if not is_close:
                    yield index, other, usual
                elif not is_target:
                    yield index, other, _TO_OTHERS
                elif not (is_hidden and role == FINGER):
                    yield index, other, 0.0 if is_hidden or role == FINGER else _TO_TARGET

    def _held_tests(self) -> Iterator[tuple[int, int, float]]:
        if self.held is None:
            return
        held, margin = len(self.body.parts), self._held_margin
        rows = [(held + 1, held, margin)]
        rows += [(held, other, margin) for other, _, _ in self._things(held + 1)]
        rows += [(held, int(link), margin) for link in np.flatnonzero(self.body.roles < PALM)]
        for a, b, margin in rows:
            if not {self._parts[a].name, self._parts[b].name} <= self.excused:
                yield a, b, margin

    def _box_tests(self) -> Iterator[tuple[int, int, float]]:
        """Both ways round, for a box may be far larger than a link, or far thinner."""
        margins = {
            index: _TO_OTHERS if self.is_close and role >= PALM else self.clearance
            for index, role in enumerate(self.body.roles.tolist())
            if role != BASE
        }
        if self.held:
            margins[len(self.body.parts)] = self._held_margin
        for box in range(len(self._parts) - len(self.obstacles.boxes), len(self._parts)):
            for index, margin in margins.items():
                yield from ((box, index, margin), (index, box, margin))

    def _things(self, table: int) -> Iterator[tuple[int, bool, bool]]:
        """Each part after the table's: its index, whether it is the target's, and is a shadow."""
        for other in range(table + 1, table + 1 + 2 * len(self.obstacles.seen)):
            thing, is_hidden = divmod(other - table - 1, 2)
            if not (thing in self.target and self.is_gripped):
                yield other, thing in self.target, bool(is_hidden)

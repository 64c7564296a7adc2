"""One pick after another: home, look, reach, approach, close, lift, carry, let go, home."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.arm.follower import ARRIVED, Driver, Fault, Follower
from mrf_policy_ros.manipulation.arm.motions import Motion
from mrf_policy_ros.manipulation.arm.obstacles import moved
from mrf_policy_ros.manipulation.arm.paths import find_path
from mrf_policy_ros.manipulation.arm.placing import Placing
from mrf_policy_ros.manipulation.arm.planner import ArmPlan, ArmPlanner, Sight, too_close
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings
from mrf_policy_ros.manipulation.arm.trajectory import timed
from mrf_policy_ros.manipulation.attempts import GraspResult
from mrf_policy_ros.manipulation.grasping.grasp import Grasp

Look = Callable[[], Generator[None, None, Sight]]

_HOLD = 0.3  # s after the lift and at `place`, in which fingers shut if the object has slipped
_SAME_PLACE, _SAME_APPROACH = 0.02, np.cos(np.radians(30))  # of a grasp and one that failed
_SAME_OBJECT = 0.1  # m: nearer grasps than this to a failed one are tried after all others
_AT_PLACE = 0.15  # m across the table, between `place` and an object that was put there
_ON_PATH = 0.1  # rad: farther from its last path, the arm has been moved by someone else


@dataclass(frozen=True, eq=False)
class _Leg:
    """A path of the way home. The gripper first opens to `fingers`, if they are given."""

    path: Floats
    is_gentle: bool = False
    fingers: Floats | None = None


class Picker:
    """Wherever a pick is cut short, the next one first retraces the way home.

    `look` waits for a new cloud. `on_plan` and `on_step` are told what is about to happen.
    """

    def __init__(
        self,
        planner: ArmPlanner,
        driver: Driver,
        settings: MonitorSettings,
        look: Look,
        on_plan: Callable[[ArmPlan], None] = lambda _: None,
        on_step: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._planner, self._arm, self._driver = planner, planner.arm, driver
        self._look, self._on_plan, self._on_step = look, on_plan, on_step
        self.follower = Follower(planner.arm, driver, settings)
        self._way_home: list[_Leg] = []  # the next leg is the last
        self._failed: list[Floats] = []  # grasp frames, (4, 4)
        self._has_placed = False

    def forget(self) -> None:
        """For a new table."""
        self._failed, self._has_placed = [], False

    def pick(self) -> Generator[None, None, GraspResult]:
        """Raises Fault if the arm does not follow, and InputError if the cloud cannot be used."""
        yield from self._go_home()
        self._on_step("looking")
        sight = yield from self._look()
        chosen = self._choose(sight)
        self._on_plan(chosen)
        if chosen.motion is None:
            return GraspResult(False, str(chosen.plan.reason))
        note = yield from self._carry_out(chosen.motion)
        grasp = chosen.plan.grasps[0]
        if note:
            self._failed.append(sight.in_root(grasp))
        if note or self._arm.place is not None:
            yield from self._retrace()
        if note and self._may_cage:
            self._on_step("looking whether the object has gone")
            lost = self._surface(sight) - self._surface((yield from self._look()))
            note = "" if lost > len(sight.plan.objects[grasp.object]) / 2 else note
        self._has_placed |= not note
        return GraspResult(True, note)

    @property
    def _may_cage(self) -> bool:
        """Such a hand can shut all the way round a handle, so the camera must judge."""
        return self._arm.gripper.curls and self._arm.place is not None

    def _surface(self, sight: Sight) -> int:
        """How many points the objects have, but for those at `place`."""
        return sum(
            len(each.points)
            for each in sight.scene.obstacles.seen[:-1]
            if not self._is_placed(each)
        )

    def _is_placed(self, thing: Part) -> bool:
        place = self._arm.place
        return place is not None and bool(np.linalg.norm((thing.bound[:3] - place)[:2]) < _AT_PLACE)

    def _choose(self, sight: Sight) -> ArmPlan:
        plan = sight.plan
        if len(plan.points):  # a failure is forgotten once its object has gone
            seen = moved(sight.to_root, plan.points)
            gaps = [np.linalg.norm(seen - frame[:3, 3], axis=1).min() for frame in self._failed]
            self._failed = [f for f, gap in zip(self._failed, gaps, strict=True) if gap < _AT_PLACE]
        fresh = [grasp for grasp in plan.grasps if self._is_fresh(grasp, sight)]
        if plan.grasps and not fresh:
            reason = "every grasp has failed before, or takes an object that lies at `place`"
            return ArmPlan(replace(plan, grasps=(), reason=reason))
        fresh.sort(key=lambda grasp: len(self._failures_near(sight.in_root(grasp), _SAME_OBJECT)))
        return self._planner.choose(
            sight,
            to_place=self._arm.place is not None,
            grasps=fresh,
            admits=lambda grasp: self._is_fresh(grasp, sight),
        )

    def _is_fresh(self, grasp: Grasp, sight: Sight) -> bool:
        if self._has_placed and self._is_placed(sight.scene.obstacles.seen[grasp.object]):
            return False
        frame = sight.in_root(grasp)
        nearby = self._failures_near(frame, _SAME_PLACE)
        return all(failed[:3, 2] @ frame[:3, 2] < _SAME_APPROACH for failed in nearby)

    def _failures_near(self, frame: Floats, distance: float) -> list[Floats]:
        return [each for each in self._failed if np.linalg.norm((each - frame)[:3, 3]) < distance]

    def _carry_out(self, motion: Motion) -> Generator[None, None, str]:
        """Returns what went wrong, if anything did."""
        follower, preshape = self.follower, motion.carrying.fingers
        assert motion.reach is not None
        self._on_step("reaching")
        yield from follower.open_to(preshape)
        yield from self._go_out(motion.reach)
        self._on_step("approaching")
        yield from self._go_out(motion.approach, is_gentle=True, fingers=preshape)
        self._on_step("closing the gripper")
        yield from follower.close()
        note = "the gripper closed on nothing, and is empty" if follower.is_empty else ""
        if note and not self._may_cage:
            return note
        self._on_step("lifting")
        yield from self._go_out(motion.lift, is_gentle=True)
        yield from follower.wait(_HOLD)
        if (placing := motion.placing) is None:
            return self._check_hold(motion)
        # An empty gripper goes on too: that path is free, and the object may hang from a finger.
        slipped = follower.is_empty
        self._on_step("carrying")
        yield from self._go_out(placing.carry)
        yield from self._lower(placing)
        dropped = follower.is_empty
        if dropped:
            return note or f"the object slipped out {'of the gripper' if slipped else 'on the way'}"
        return ""

    def _lower(self, placing: Placing) -> Iterator[None]:
        """A sagging object meets the table early. The open hand then goes the rest of the way."""
        way_home = [*map(_Leg, placing.back[::-1]), _Leg(placing.retreat, True, placing.fingers)]
        if len(placing.descent) > 1:
            self._on_step("setting it down")
            self._way_home.append(_Leg(placing.descent[::-1], is_gentle=True))
            descent = timed(placing.descent, self._arm, self._planner.settings, is_gentle=True)
            yield from self.follower.move(descent, until_contact=True)
            way_home.append(_Leg(placing.descent, True, placing.fingers))
        yield from self.follower.wait(_HOLD)
        self._way_home = way_home

    def _check_hold(self, motion: Motion) -> str:
        """With no `place` the arm stays up. An empty hand must not come down on what it dropped."""
        if not self.follower.is_empty:
            return ""
        scene = replace(motion.carrying, upright=None)
        if (back := find_path(scene, motion.lift[-1], self._arm.home)) is not None:
            self._way_home = [_Leg(back)]
        return "the object slipped out of the gripper"

    def _go_out(
        self, path: Floats, is_gentle: bool = False, fingers: Floats | None = None
    ) -> Iterator[None]:
        self._way_home.append(_Leg(path[::-1], is_gentle, fingers))
        yield from self._move(path, is_gentle)

    def _move(self, path: Floats, is_gentle: bool = False) -> Iterator[None]:
        yield from self.follower.move(timed(path, self._arm, self._planner.settings, is_gentle))

    def _go_home(self) -> Iterator[None]:
        yield from self._retrace()
        if np.abs(self._driver.positions - self._arm.home).max() < 2 * ARRIVED:
            return
        self._on_step("looking for the way home")
        sight = yield from self._look()
        if contacts := sight.scene.contacts(np.array([sight.positions, self._arm.home])):
            raise Fault(f"cannot go home: {too_close(contacts)}, here or there. Jog the arm clear")
        if (path := find_path(sight.scene, sight.positions, self._arm.home)) is None:
            raise Fault("no collision-free path leads home. Jog the arm there")
        self._way_home = [_Leg(path)]
        yield from self._retrace()

    def _retrace(self) -> Iterator[None]:
        while self._way_home:
            leg = self._way_home[-1]
            if (rest := _remainder(leg.path, self._driver.positions)) is None:
                self._way_home.clear()
                return
            self._on_step("going home")
            if leg.fingers is not None:
                yield from self.follower.open_to(leg.fingers)
            yield from self._move(rest, leg.is_gentle)
            self._way_home.pop()


def _remainder(path: Floats, positions: Floats) -> Floats | None:
    """What is left of `path` for an arm that has stopped on it; None for one that is elsewhere."""
    steps = np.diff(path, axis=0)
    shares = ((positions - path[:-1]) * steps).sum(axis=1) / ((steps**2).sum(axis=1) + 1e-12)
    nearest = path[:-1] + np.clip(shares, 0, 1)[:, None] * steps
    errors = np.abs(nearest - positions).max(axis=1)
    step = int(errors.argmin())
    if errors[step] > _ON_PATH:
        return None
    ahead = path[step + 1 :]
    is_apart = np.abs(ahead - positions).max(axis=1) > 2 * errors[step] + ARRIVED / 2
    return np.vstack([positions, ahead[:-1][is_apart[:-1]], path[-1]])

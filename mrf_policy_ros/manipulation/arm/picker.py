"""One pick after another: home, look, reach, approach, close, lift, carry, let go, home."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.contacts import Part
from mrf_policy_ros.manipulation.arm.delivery import why_not_there
from mrf_policy_ros.manipulation.arm.driver import Driver, Fault, wait
from mrf_policy_ros.manipulation.arm.follower import ARRIVED, Follower
from mrf_policy_ros.manipulation.arm.gripper_control import GripperControl
from mrf_policy_ros.manipulation.arm.in_hand import shows_dragging, shows_hooked_object
from mrf_policy_ros.manipulation.arm.motions import Motion
from mrf_policy_ros.manipulation.arm.obstacles import NoTable
from mrf_policy_ros.manipulation.arm.paths import find_path
from mrf_policy_ros.manipulation.arm.placing import Placing
from mrf_policy_ros.manipulation.arm.planner import ArmPlan, ArmPlanner, Observation, too_close
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings
from mrf_policy_ros.manipulation.arm.trajectory import nearest, remainder
from mrf_policy_ros.manipulation.arm.way_home import Leg, is_clear
from mrf_policy_ros.manipulation.attempts import GraspResult
from mrf_policy_ros.manipulation.grasping.grasp import Delivery, Grasp
from mrf_policy_ros.manipulation.outcomes import Outcomes
from mrf_policy_ros.manipulation.placing.frames import moved

Look = Callable[[], Generator[None, None, Observation]]
Glance = Callable[[], Generator[None, None, Floats | None]]

_HOLD = 0.3  # s after each motion with the object, in which fingers shut if the object has slipped
_SAME_PLACE, _SAME_APPROACH = 0.02, np.cos(np.radians(30))  # of a grasp and one that failed
_SAME_OBJECT = 0.1  # m: nearer grasps than this to a failed one are tried after all others
_AT_PLACE = 0.15  # m across the table, between a full-sized arm's `place` and what was put there
_DRAGGED = "the object turned in the gripper, and did not leave the table"
_AT_HOME = 3 * ARRIVED
_ON_PATH = 0.1  # rad: farther from its last path, the arm has been moved by someone else


class Picker:
    """No motion is made without a cloud. One from home serves a whole pick and its way back.

    Wherever a pick is cut short, the next one looks again, and then retraces the way home.
    `look` waits for a new cloud. `on_plan` and `on_step` are told what is about to happen.
    `glance` waits briefly for one, and gives its points in the root's frame, or None.
    `outcomes` are those of its attempts so far, by which it ranks a cloud's grasps.
    """

    def __init__(
        self,
        planner: ArmPlanner,
        driver: Driver,
        settings: MonitorSettings,
        look: Look,
        on_plan: Callable[[ArmPlan], None] = lambda _: None,
        on_step: Callable[[str], None] = lambda _: None,
        glance: Glance | None = None,
    ) -> None:
        self._planner, self._arm, self._driver = planner, planner.arm, driver
        self._look, self._on_plan, self._on_step = look, on_plan, on_step
        self._glance = glance
        self.follower = Follower(planner.arm, driver, planner.settings, settings, on_step)
        self._gripper = GripperControl(planner.arm.gripper, driver, settings)
        self._motion: Motion | None = None
        self._way_home: list[Leg] = []  # from `_motion`; the next leg is the last
        self._failed: list[Floats] = []  # grasp frames, (4, 4)
        self._has_placed = False
        self.outcomes = Outcomes()

    def forget(self) -> None:
        """For a new table."""
        self._failed, self._has_placed = [], False

    def halt(self, silence: float = 0.0) -> None:
        """Stops the arm and the fingers. `silence` is the age of the latest report, in s."""
        self.follower.halt(silence)
        self._gripper.halt()

    def pick(self) -> Generator[None, None, GraspResult]:
        """Raises Fault if the arm does not follow, and InputError if the cloud cannot be used."""
        try:
            yield from self._go_home()
            self._on_step("looking")
            seen = yield from self._look()
        except NoTable as error:
            return GraspResult(False, str(error))
        chosen = self._choose(seen)
        self._on_plan(chosen)
        if chosen.motion is None or chosen.aim is None:
            return GraspResult(False, str(chosen.plan.reason))
        note = yield from self._carry_out(chosen.motion)
        if note or chosen.motion.placing:
            yield from self._retrace()
        if delivery := chosen.motion.placing and chosen.motion.placing.delivery:
            note = yield from self._check_delivery(delivery, seen, note)
        if note:
            self._failed.append(seen.in_root(chosen.aim))
        if note not in ("", _DRAGGED) and self._may_cage and not delivery:
            self._on_step("looking whether the object has gone")
            with contextlib.suppress(NoTable):
                lost = self._surface(seen) - self._surface((yield from self._look()))
                note = "" if lost > len(seen.plan.objects[chosen.aim.object]) / 2 else note
        self._has_placed |= not (note or delivery)
        way = delivery.transformed(np.linalg.inv(seen.to_root)) if delivery else None
        self.outcomes = self.outcomes.with_attempt(chosen.aim, seen.plan, bool(note), way)
        return GraspResult(True, note, places=bool(delivery))

    def _check_delivery(
        self, delivery: Delivery, before: Observation, note: str
    ) -> Generator[None, None, str]:
        """The camera judges, unless the gripper is known to have been empty."""
        if note == _DRAGGED or (note and not self._arm.gripper.curls):
            return note
        self._on_step("looking whether the object is in its place")
        try:
            after = yield from self._look()
        except NoTable as error:
            return f"cannot tell where the object is: {error}"
        return why_not_there(delivery, before.scene.obstacles, after.scene.obstacles)

    @property
    def _may_cage(self) -> bool:
        """Such a hand can shut all the way round a handle, so the camera must judge."""
        return self._arm.gripper.curls and self._arm.place is not None

    def _surface(self, seen: Observation) -> int:
        """How many points the objects have, but for those at `place`."""
        objects = seen.scene.obstacles.seen[:-1]
        return sum(len(each.points) for each in objects if not self._is_placed(each))

    def _is_placed(self, thing: Part) -> bool:
        if (place := self._arm.place) is None:
            return False
        return bool(np.linalg.norm((thing.bound[:3] - place)[:2]) < _AT_PLACE * self._arm.scale)

    def _choose(self, seen: Observation) -> ArmPlan:
        plan = seen.plan
        if shows_hooked_object(seen.scene, seen.positions):
            reason = "something hangs from the hand. Take it off"
            return ArmPlan(replace(plan, grasps=(), reason=reason))
        if len(plan.points):  # a failure is forgotten once its object has gone
            points = moved(seen.to_root, plan.points)
            gaps = [np.linalg.norm(points - frame[:3, 3], axis=1).min() for frame in self._failed]
            self._failed = [f for f, gap in zip(self._failed, gaps, strict=True) if gap < _AT_PLACE]
        fresh = [grasp for grasp in plan.grasps if self._is_fresh(grasp, seen)]
        if plan.grasps and not fresh:
            reason = "every grasp has failed before, or takes an object that lies at `place`"
            return ArmPlan(replace(plan, grasps=(), reason=reason))
        fresh = self.outcomes.ranked(fresh, plan)
        fresh.sort(key=lambda grasp: len(self._failures_near(seen.in_root(grasp), _SAME_OBJECT)))
        return self._planner.choose(
            seen,
            to_place=self._arm.place is not None,
            grasps=fresh,
            admits=lambda grasp: self._is_fresh(grasp, seen),
        )

    def _is_fresh(self, grasp: Grasp, seen: Observation) -> bool:
        if self._has_placed and self._is_placed(seen.scene.obstacles.seen[grasp.object]):
            return False
        frame = seen.in_root(grasp)
        nearby = self._failures_near(frame, _SAME_PLACE)
        return all(failed[:3, 2] @ frame[:3, 2] < _SAME_APPROACH for failed in nearby)

    def _failures_near(self, frame: Floats, distance: float) -> list[Floats]:
        return [each for each in self._failed if np.linalg.norm((each - frame)[:3, 3]) < distance]

    def _carry_out(self, motion: Motion) -> Generator[None, None, str]:
        """Returns what went wrong, if anything did."""
        gripper, preshape, self._motion = self._gripper, motion.carrying.fingers, motion
        assert motion.reach is not None
        self._on_step("reaching")
        yield from gripper.measure_empty()
        yield from gripper.open_to(preshape)
        yield from self._go_out(Leg(motion.reach))
        self._on_step("approaching")
        yield from self._go_out(Leg(motion.approach, is_gentle=True, fingers=preshape))
        self._on_step("closing the gripper")
        yield from gripper.close()
        note = "the gripper closed on nothing, and is empty" if gripper.is_empty else ""
        if note and not self._may_cage:
            return note
        self._on_step("lifting")
        yield from self._go_out(Leg(motion.lift, is_gentle=True, carries=True))
        lifted_at, cloud = self._driver.time, (yield from self._glance()) if self._glance else None
        if cloud is not None and shows_dragging(motion.carrying, self.follower.positions, cloud):
            yield from self._put_back(motion)
            return _DRAGGED
        yield from wait(self._driver, lifted_at + _HOLD - self._driver.time)
        if (placing := motion.placing) is None:
            return self._check_hold(motion)
        # An empty gripper goes on too: that path is free, and the object may hang from a finger.
        slipped = gripper.is_empty
        self._on_step("carrying")
        yield from self._go_out(Leg(placing.carry, carries=True))
        yield from wait(self._driver, _HOLD)
        if gripper.is_empty:
            note = note or f"the object slipped out {'of the gripper' if slipped else 'on the way'}"
        else:
            note = ""
        yield from self._lower(placing)
        return note

    def _put_back(self, motion: Motion) -> Iterator[None]:
        """Down until the arm meets resistance. The open hand then goes the rest of the way."""
        self._on_step("putting it back")
        yield from self.follower.move(motion.lift[::-1], is_gentle=True, until_contact=True)
        self._way_home[-1] = Leg(motion.lift[::-1], True, motion.carrying.fingers)

    def _lower(self, placing: Placing) -> Iterator[None]:
        """A sagging object meets the table early. The open hand then goes the rest of the way."""
        way_home = [*map(Leg, placing.back[::-1]), Leg(placing.retreat, True, placing.fingers)]
        if len(placing.descent) > 1:
            self._on_step("setting it down")
            self._way_home.append(Leg(placing.descent[::-1], is_gentle=True, carries=True))
            yield from self.follower.move(placing.descent, is_gentle=True, until_contact=True)
            way_home.append(Leg(placing.descent, True, placing.fingers))
            yield from wait(self._driver, _HOLD)
        self._way_home = way_home

    def _check_hold(self, motion: Motion) -> str:
        """With no `place` the arm stays up. An empty hand must not come down on what it dropped."""
        if not self._gripper.is_empty:
            return ""
        scene = replace(motion.carrying, upright=None)
        if (back := find_path(scene, motion.lift[-1], self._arm.home)) is not None:
            self._way_home = [Leg(back)]
        return "the object slipped out of the gripper"

    def _go_out(self, leg: Leg) -> Iterator[None]:
        self._way_home.append(replace(leg, path=leg.path[::-1]))
        yield from self.follower.move(leg.path, leg.is_gentle)

    def _go_home(self) -> Iterator[None]:
        self._resume_way_home()
        if not self._way_home and self._gripper.still_holds:
            raise Fault("the arm has been moved, and its gripper still holds an object. Open it")
        if not self._way_home and np.abs(self.follower.positions - self._arm.home).max() < _AT_HOME:
            return
        self._on_step("looking for the way home")
        seen = yield from self._look()
        scene = seen.scene
        self._resume_way_home()  # it may have been jogged while the cloud was awaited
        if self._way_home and self._motion:
            if is_clear(self._way_home, self._motion, scene.obstacles):
                yield from self._retrace()
                return
            if self._gripper.still_holds or self._way_home[-1].is_gentle:
                raise Fault("something new is in the way back. Take it away, or jog the arm clear")
            scene = replace(scene, obstacles=self._motion.carrying.obstacles + scene.obstacles)
        if contacts := scene.contacts(np.array([seen.positions, self._arm.home])):
            raise Fault(f"cannot go home: {too_close(contacts)}, here or there. Jog the arm clear")
        if (path := find_path(scene, seen.positions, self._arm.home)) is None:
            raise Fault("no collision-free path leads home. Jog the arm there")
        self._way_home = []
        self._on_step("going home")
        yield from self.follower.move(path)

    def _resume_way_home(self) -> None:
        """Cuts the next leg to what is left of it, or forgets the way if the arm is elsewhere."""
        if self._way_home and (rest := self._rest_of(self._way_home[-1])) is not None:
            self._way_home[-1] = replace(self._way_home[-1], path=rest)
        else:
            self._way_home = []
        self.follower.begin(self.follower.positions if self._way_home else self._arm.home)

    def _rest_of(self, leg: Leg) -> Floats | None:
        positions = self.follower.positions
        is_on_path = np.abs(nearest(leg.path, positions)[1] - positions).max() < _ON_PATH
        return remainder(leg.path, positions) if is_on_path else None

    def _retrace(self) -> Iterator[None]:
        while self._way_home:
            leg = self._way_home[-1]
            self._on_step("going home")
            if leg.fingers is not None:
                yield from self._gripper.open_to(leg.fingers)
            if (rest := self._rest_of(leg)) is None:
                raise Fault("tracking error: the arm has been moved off its way home")
            yield from self.follower.move(rest, leg.is_gentle)
            self._way_home.pop()

"""From a cloud to the grasps that an arm can reach, and the motion for the best of them."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.alternatives import for_arm, tilted, turns
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.body import Body
from mrf_policy_ros.manipulation.arm.collisions import Checker
from mrf_policy_ros.manipulation.arm.delivery import DeliverySearch
from mrf_policy_ros.manipulation.arm.inverse_kinematics import can_touch
from mrf_policy_ros.manipulation.arm.motions import PLACE, REACH, REASONS, Motion, MotionSearch
from mrf_policy_ros.manipulation.arm.obstacles import ON_ARM, NoTable, Obstacles
from mrf_policy_ros.manipulation.arm.seating import seated
from mrf_policy_ros.manipulation.arm.settings import MotionSettings
from mrf_policy_ros.manipulation.arm.trajectory import timed
from mrf_policy_ros.manipulation.grasping.grasp import Grasp, GraspPlan
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.placing.frames import matrix_of, moved
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.colors import Colors
from mrf_policy_ros.perception.geometry import Pose
from mrf_policy_ros.perception.voxels import EmptyScene, voxels_in_range

_CANDIDATES = 50  # grasps asked of the model, since the arm rejects many
_HOPELESS = 0.2  # a jaw's fallback that scores less seldom lifts, and may ram what is too wide
_ANY_RANGE = 10.0  # m


@dataclass(frozen=True, eq=False)
class Observation:
    """One cloud, understood. `plan` is in the cloud's frame, and `scene` in the root's."""

    plan: GraspPlan
    to_root: Floats
    scene: Checker
    positions: Floats

    def in_root(self, pose: Pose) -> Floats:
        return self.to_root @ matrix_of(pose)


@dataclass(frozen=True, eq=False)
class ArmPlan:
    """`plan` lists only grasps that the arm can reach, and `motion` carries out the first.

    `aim` is that one before the hand was set back. `others` are the rest of the model's grasps, in
    their ranks, whether or not the arm can reach them.
    """

    plan: GraspPlan
    motion: Motion | None = None
    aim: Grasp | None = None
    others: tuple[Grasp, ...] = ()


class ArmPlanner:
    """`look` at a cloud, then `choose` a grasp in it."""

    def __init__(self, arm: Arm, settings: MotionSettings | None = None) -> None:
        self.arm, self.body = arm, Body(arm)
        self.settings = (settings or MotionSettings()).scaled(arm.scale)
        self._expected = Obstacles.expected(arm)
        checker = Checker(self.body, self._expected, arm.gripper.opened, self.settings.clearance)
        unread = {part.name for part in itertools.compress(self.body.parts, self.body.is_foreign)}
        if contacts := [pair for pair in checker.contacts(arm.home, True) if not unread & {*pair}]:
            raise InputError(
                f"home collides: {too_close(contacts)}. Choose another in the arm file"
            )

    def warm_up(self) -> None:
        """Loads what the first motion would wait for."""
        self.body.covers(np.zeros((1, 3)), self.body.poses(self.arm.home), ON_ARM)
        timed(np.array([self.arm.home, self.arm.home + 0.1]), self.arm, self.settings)

    def look(
        self,
        model: GraspModel,
        points: Floats,
        viewpoint: Floats | None = None,
        settings: PlanSettings | None = None,
        colors: Colors | None = None,
        *,
        frame: str = "",
        positions: Floats | None = None,
        fingers: Floats | None = None,
        others: Mapping[str, float] | None = None,
    ) -> Observation:
        """`GraspModel.plan` for a cloud in `frame`, taken with the arm at `positions` or at home.

        `others` are the positions of `arm.other_joints`.

        Raises:
            NoTable: if the cloud shows none.
            InputError: if the frame is unknown, or the table shows the camera's pose to be wrong.
        """
        body, settings = self.body.with_others(others or {}), settings or PlanSettings()
        arm = body.arm
        positions = arm.home if positions is None else positions
        fingers = arm.gripper.opened if fingers is None else fingers
        to_root, poses = arm.cloud_pose(frame, positions), body.poses(positions, fingers)
        from_root = np.linalg.inv(to_root)
        if arm.camera and frame and not np.any(viewpoint):  # the cloud may have left that frame
            viewpoint = (from_root @ arm.cloud_pose("", positions))[:3, 3] / settings.scale
        points = np.array(points, float)
        with np.errstate(over="ignore", invalid="ignore"):
            own = body.covers(settings.scale * points.reshape(-1, 3), from_root @ poses, ON_ARM)
        points[own.reshape(points.shape[:-1])] = np.nan
        many = replace(
            settings,
            max_grasps=max(settings.max_grasps, _CANDIDATES),
            min_area=settings.min_area * arm.scale**1.5,
        )
        links = {name: from_root @ pose for name, pose in arm.link_poses(positions).items()}
        model = replace(model, hand=arm.hand, skill=replace(model.skill, links=links))
        plan = model.plan(points, viewpoint, many, colors)
        plan = _without_hopeless(plan) if arm.hand.is_jaw else plan
        try:
            voxels = voxels_in_range(
                points, plan.viewpoint, replace(settings, max_range=_ANY_RANGE)
            )
        except EmptyScene as cause:
            raise NoTable(f"the cloud shows no table: {cause}") from cause
        obstacles = self._expected.with_cloud(voxels, plan, to_root, body, poses)
        scene = Checker(body, obstacles, fingers, self.settings.clearance)
        return Observation(plan, to_root, scene, positions)

    def choose(
        self,
        seen: Observation,
        count: int = 1,
        *,
        to_place: bool = False,
        grasps: Sequence[Grasp] | None = None,
        admits: Callable[[Grasp], bool] = lambda _: True,
    ) -> ArmPlan:
        """The first `count` of the plan's grasps, or of `grasps`, that the arm can carry out.

        Where it can carry out none of the taught ones, or of the others, it tries them tilted.
        """
        plan = replace(seen.plan, grasps=())
        if not (grasps := seen.plan.grasps if grasps is None else grasps):
            return ArmPlan(plan)
        if contacts := seen.scene.contacts(seen.positions):
            return ArmPlan(replace(plan, reason=f"home collides: {too_close(contacts)}"))
        rng = np.random.default_rng(0)  # one cloud always gives one answer
        where = seen.scene, seen.positions, self.settings.lift_height, rng
        search = (
            DeliverySearch(*where, seen.to_root) if grasps[0].deliveries else MotionSearch(*where)
        )
        chosen: list[Grasp] = []
        best, aim, others = None, None, list(grasps)
        for grasp in filter(admits, self._candidates(seen, grasps, lambda: bool(chosen))):
            for fitted, motion in self._straight_parts(seen, search, grasp):
                if best := best or search.completed(motion, to_place):
                    chosen.append(fitted)
                    aim = aim or grasp
                    others = [each for each in others if each is not grasp]
                    break
            if len(chosen) == count or (best is None and search.is_spent):
                break
        if best is None:
            return ArmPlan(replace(plan, reason=self._why_none(seen, grasps, search.reached)))
        return ArmPlan(replace(plan, grasps=tuple(chosen), reason=None), best, aim, tuple(others))

    def as_dict(self, motion: Motion) -> dict[str, Any]:
        """The timed motion, as `grasp --json` prints it."""
        assert motion.reach is not None
        paths = {"reach": motion.reach, "approach": motion.approach, "lift": motion.lift}
        if (placing := motion.placing) and placing.delivery:
            paths |= {
                "carry": placing.carry,
                "placing": placing.descent,
                "withdrawal": placing.retreat,
            }
        segments = {
            name: timed(path, self.arm, self.settings, name not in ("reach", "carry")).as_dict()
            for name, path in paths.items()
        }
        fingers = dict(zip(self.arm.gripper.joints, motion.carrying.fingers.tolist(), strict=True))
        return {"joints": list(self.arm.joints), **segments, "gripper": fingers}

    def _why_none(self, seen: Observation, grasps: Sequence[Grasp], reached: int) -> str:
        cause, points = REASONS[reached], np.array([seen.in_root(each)[:3, 3] for each in grasps])
        if reached <= REACH and not can_touch(self.arm, points, np.random.default_rng(0)).any():
            nearest = np.linalg.norm(points - self.arm.base, axis=1).min()
            cause = f"each is out of its reach, the nearest {nearest:.2f} m from its base"
        elif reached == PLACE and grasps[0].deliveries:
            cause = "it cannot put the object where it was shown, and withdraw, with any"
        elif reached == REACH and not self.arm.has_every_orientation:
            cause += f", for it has only {len(self.arm.joints)}"
        elif seen.scene.obstacles.boxes:
            unboxed = replace(seen.scene, obstacles=replace(seen.scene.obstacles, boxes=()))
            if self.choose(replace(seen, scene=unboxed), grasps=grasps).motion and reached < PLACE:
                cause = "a box of `obstacles` is in the way of each"
        return f"the arm can reach none of the {len(grasps)} grasps: {cause}"

    def _candidates(
        self, seen: Observation, grasps: Sequence[Grasp], has_found: Callable[[], bool]
    ) -> Iterator[Grasp]:
        from_root = np.linalg.inv(seen.to_root)
        base, down = moved(from_root, self.arm.base), -from_root[:3, 2]
        for _, group in itertools.groupby(grasps, lambda grasp: grasp.taught):
            yield from (alike := list(group))
            if not has_found():
                others = tilted(alike, self.arm.hand, seen.plan, base, down)
                yield from itertools.takewhile(lambda _: not has_found(), others)

    def _straight_parts(
        self, seen: Observation, search: MotionSearch, grasp: Grasp
    ) -> Iterator[tuple[Grasp, Motion]]:
        for turned in for_arm(seated(grasp, self.arm.hand), self.arm, seen.plan, seen.to_root):
            ways = turns(turned, self.arm.hand)
            hand_poses = np.array([seen.in_root(way.hand_pose) for way in ways])
            for turn, (_, aside, ahead), motion in search.straight_parts(turned, hand_poses):
                way = ways[turn]
                position = way.position + aside * way.axes[:, 1]
                yield replace(way, position=position, standoff=way.standoff - ahead), motion


def _without_hopeless(plan: GraspPlan) -> GraspPlan:
    grasps = tuple(grasp for grasp in plan.grasps if grasp.taught or grasp.score > _HOPELESS)
    if plan.grasps and not grasps:
        return replace(plan, grasps=(), reason="the jaw would hardly hold any of the objects")
    return replace(plan, grasps=grasps)


def too_close(contacts: list[tuple[str, str]]) -> str:
    return "{} and {} are too close".format(*contacts[0])

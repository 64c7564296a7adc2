"""Further postures for calibration, which the arm can reach by itself once its camera is known."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mrf_policy_ros.arrays import Bools, Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.planner import ArmPlanner, Observation
from mrf_policy_ros.manipulation.arm.settings import MotionSettings
from mrf_policy_ros.manipulation.calibration.postures import DISTINCT, Posture
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.perception.range_image import Pinhole
from mrf_policy_ros.perception.settings import SceneSettings

_DRAWS, _TRIED = 4000, 60
_LARGE_JOINTS = 3  # which sweep the arm through space that the camera may not see
_WIDER = 0.1, 0.5  # rad beyond the postures shown, for those joints and for the wrist's
_CLEARANCE = 0.04  # m for a full-sized arm: three times the error of a first fit
_HEADROOM = 0.15  # of the arm's reach, between the hand and the table
_STEEP = 0.5  # the sine of the least angle at which a wrist camera looks down


class Visits:
    """Plans one motion at a time. `model` only serves to divide a cloud into obstacles."""

    def __init__(self, model: GraspModel, motion: MotionSettings, scene: SceneSettings) -> None:
        self._model, self._motion, self._rng = model, motion, np.random.default_rng(0)
        self._settings = PlanSettings(max_range=scene.max_range, unfiltered=True, appearance="off")
        self._planner: ArmPlanner | None = None
        self._seen: dict[Posture, Observation] = {}

    def next_path(
        self,
        arm: Arm,
        change: Floats,
        here: Posture,
        taken: Sequence[Posture],
        shown: Sequence[Floats],
    ) -> Floats | None:
        """(2, joints) a straight, free path from `here` to a posture that is unlike those `taken`.

        It stays about within the range of the positions that the user has `shown`, which are free.
        `arm` is the calibrated one. Its positions are `change` more than all these, and the path's.
        """
        if self._planner is None or self._planner.arm is not arm:
            clearance = max(self._motion.clearance, _CLEARANCE * arm.scale)
            self._planner, self._seen = (
                ArmPlanner(arm, replace(self._motion, clearance=clearance)),
                {},
            )
        start, camera = here.positions(arm), Pinhole.covering([here.points])
        wider = np.where(np.arange(len(start)) < _LARGE_JOINTS, *_WIDER)
        bounds = np.min(shown, axis=0) - wider, np.max(shown, axis=0) + wider
        low, high = (np.clip(each + change, *arm.limits) for each in bounds)
        goals = self._rng.uniform(low, high, (_DRAWS, len(start)))
        is_carried = np.ptp(arm.cloud_pose("", goals[:9]), axis=0).max() > 0.01
        goals = goals[_is_useful(arm, camera, goals, is_carried)] - change
        gaps = goals[:, None] - np.array([each.positions(arm) for each in (here, *taken)])
        is_new = np.abs(gaps).max(axis=2).min(axis=1) > 2 * DISTINCT
        goals = goals[is_new][np.argsort(-np.linalg.norm(gaps[is_new], axis=2).min(axis=1))]
        scene = self._look(here, change).scene
        for posture in taken if is_carried else ():  # one view from the wrist shows too little
            with contextlib.suppress(InputError):
                obstacles = self._look(posture, change).scene.obstacles + scene.obstacles
                scene = replace(scene, obstacles=obstacles)
        paths = (np.array([start, goal]) for goal in goals[:: 1 + len(goals) // _TRIED])
        return next((path for path in paths if scene.is_path_free(path + change)), None)

    def _look(self, posture: Posture, change: Floats) -> Observation:
        assert self._planner is not None
        if posture not in self._seen:
            readings = posture.readings(self._planner.arm)
            self._seen[posture] = self._planner.look(
                *(self._model, posture.points + posture.sensor, posture.sensor, self._settings),
                frame=posture.frame,
                positions=readings.positions + change,
                fingers=readings.fingers,
                others=readings.others,
            )
        return self._seen[posture]


def _is_useful(arm: Arm, camera: Pinhole, goals: Floats, is_carried: bool) -> Bools:
    """Whether the hand is well over the table, and in view; or a wrist camera looks down."""
    hands, eyes = arm.hand_pose(goals), arm.cloud_pose("", goals)
    tips, table = (
        hands[:, :3] @ np.array([0, 0, arm.hand.standoff, 1]),
        arm.base[2] + arm.table_height,
    )
    is_high = np.minimum(tips[:, 2], hands[:, 2, 3]) > table + _HEADROOM * arm.reach
    if is_carried:
        return is_high & (eyes[:, 2, :3] @ camera.axes[2] < -_STEEP)
    for points in tips, hands[:, :3, 3]:
        is_high &= camera.pixels((points - eyes[0, :3, 3]) @ eyes[0, :3, :3]) >= 0
    return is_high

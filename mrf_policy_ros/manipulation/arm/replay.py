"""Gathers one pick as it happens, for `mrf-policy view` to replay."""

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.driver import Driver
from mrf_policy_ros.manipulation.attempts import Attempt
from mrf_policy_ros.manipulation.grasping.grasp import GraspPlan

_SAMPLE_PERIOD = 0.03  # s


class PickReplay:
    """It begins with its cloud, in metres, and the pose of that cloud's frame."""

    def __init__(self, arm: Arm, points: Floats, plan: GraspPlan, to_root: Floats) -> None:
        self._arm, self._seen = arm, (points, plan, arm.hand, to_root)
        self._times: list[float] = []
        self._states: list[tuple[Floats, Floats]] = []

    def follow(self, driver: Driver) -> None:
        if not self._times or driver.time > self._times[-1] + _SAMPLE_PERIOD:
            self._times.append(driver.time)
            self._states.append((driver.positions, driver.fingers))

    def attempt(self, verdict: str) -> Attempt:
        arm, times = self._arm, np.array(self._times) - self._times[0]
        motion = np.array([arm.all_positions(*state) for state in self._states])
        path = arm.hand_pose(np.array([positions for positions, _ in self._states]))[:, :3, 3]
        return Attempt(verdict, *self._seen, times, motion, path, arm.robot)

"""Clouds that belong to the arm's present posture."""

import time
from collections.abc import Generator

import numpy as np

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.manipulation.arm.driver import Fault, wait
from mrf_policy_ros.manipulation.arm.follower import ARRIVED
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.arm_link import ArmLink
from mrf_policy_ros.nodes.grasping.arm_parameters import LinkParameters
from mrf_policy_ros.nodes.grasping.camera_input import CameraInput
from mrf_policy_ros.nodes.topics import CLOCK_SLACK
from mrf_policy_ros.recordings.images import CameraFrame

_SAME_CLOCK = 30.0  # s: no camera delivers so late, so such a stamp is another clock's


class ArmCamera:
    """A cloud that is late and a clock that is slow look alike, and waiting is right for both."""

    def __init__(self, node: BaseNode, link: ArmLink, options: LinkParameters) -> None:
        self._node, self._link, self._timeout = node, link, options.cloud_timeout
        self._frames: list[CameraFrame] = []
        self._input = CameraInput(node, options, self._hold, options.reliability, not options.sim)

    def await_cloud(self) -> Generator[None, None, CameraFrame]:
        """One that is taken from now on, with every joint at rest."""
        if (frame := (yield from self.next_cloud(self._timeout, may_lag=True))) is not None:
            return frame
        why = ": those that did are stamped before the arm came to rest" * bool(self._frames)
        raise Fault(f"no new cloud has arrived on {self._input.topic} in {self._timeout:g} s{why}")

    def next_cloud(
        self, timeout: float, may_lag: bool = False
    ) -> Generator[None, None, CameraFrame | None]:
        """As `await_cloud`, but None after `timeout` s. `may_lag` adds the clouds' age to that."""
        yield from wait(self._link)
        self._input.take()
        started, lag = time.monotonic(), 0.0
        posture, rested, self._frames = self._posture(), self._clocks(), []
        while time.monotonic() < started + timeout + lag:
            yield
            now = self._posture()
            if now.shape != posture.shape or np.abs(now - posture).max() > ARRIVED:
                posture, rested, self._frames = now, self._clocks(), []
            if not self._frames:
                continue
            first, frame = self._frames[0], self._frames[-1]
            early = [at - frame.stamp * 1e-9 for at in rested]
            if not (early := [each for each in early if frame.stamp and abs(each) < _SAME_CLOCK]):
                if frame is not first and (frame.stamp > first.stamp or not frame.stamp):
                    return frame
            elif early[0] <= 0:
                return frame
            elif may_lag and not lag and early[0] > CLOCK_SLACK:
                lag = early[0]
                self._node.warn(f"waiting: clouds on {self._input.topic} are {lag:.0f} s old")
        return None

    def _hold(self, frame: CameraFrame) -> None:
        self._frames[1:] = [frame]

    def _clocks(self) -> tuple[float, float]:
        """A camera's stamps are the arm's or this computer's, if they are known at all."""
        return self._link.stamp, time.time()

    def _posture(self) -> Floats:
        readings = self._link.readings
        return np.append(readings.positions, list(readings.others.values()))

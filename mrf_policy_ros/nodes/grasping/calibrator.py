"""Gathers postures of an arm, and calibrates its camera from them.

With the camera unknown, the arm cannot see obstacles, so the user moves it. After a first fit,
`enable` lets it visit the rest. In simulation, the true camera stands in for the user's eyes.
"""

import gc
import os
import threading
import traceback
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from std_srvs.srv import SetBool

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.arm import Arm
from mrf_policy_ros.manipulation.arm.driver import Fault
from mrf_policy_ros.manipulation.arm.follower import Follower
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.manipulation.calibration.calibrated_file import write_calibrated
from mrf_policy_ros.manipulation.calibration.fit import HandEye, TooUncertain, calibrate
from mrf_policy_ros.manipulation.calibration.postures import (
    FEWEST,
    MOST,
    STILL,
    Posture,
    Refusal,
    is_new,
)
from mrf_policy_ros.manipulation.calibration.visits import Visits
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.arm_camera import ArmCamera
from mrf_policy_ros.nodes.grasping.arm_link import ArmLink
from mrf_policy_ros.nodes.grasping.arm_parameters import CalibratorParameters, calibrator_defaults
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.perception.settings import SceneSettings
from mrf_policy_ros.plots.calibration import save_calibration_figure
from mrf_policy_ros.storage.files import new_run_path
from mrf_policy_ros.tasks.arms import arm_path, read_arm, simulated_arm

_PERIOD, _REST = 0.02, 0.5  # s between two looks at the arm; for which it must stand still
_ROUGHEST = 0.012  # m of a fit's error at the hand, with which the arm may move by itself
_SCRIPTED_RANGE = 0.8  # rad round home, of the simulated user


class Calibrator(BaseNode):
    """`_job` is a generator that the timer resumes. Fits run on a thread, beside it."""

    def __init__(self) -> None:
        super().__init__("calibrator")
        defaults = calibrator_defaults(self.given)
        self._options = options = self.declare(CalibratorParameters, **defaults)
        self._scene = self.declare(SceneSettings)
        self._motion = self.declare(MotionSettings, **defaults)
        monitor = self.declare(MonitorSettings, **defaults)
        self._source = arm_path(options.arm)
        self._out = Path(options.out or new_run_path("calibrate")).expanduser() / "arm.yaml"
        if self._out.resolve() == self._source.resolve():
            raise InputError(f"the result would overwrite {self._source}; give another out:=")
        with abandonable():
            given = simulated_arm(options.arm) if options.sim else read_arm(options.arm, True)
        self._arm = replace(given, joint_offsets={}) if options.sim else given
        self._guide: Arm | None = given if options.sim else None  # by whose camera it may move
        self._link = ArmLink(self, self._arm, options)
        self._camera = ArmCamera(self, self._link, options)
        self._follower = Follower(self._arm, self._link, self._motion, monitor, self.report)
        self._visits = Visits(default_model(), self._motion, self._scene)
        self._postures: list[Posture] = []
        self._shown = [given.home + way * _SCRIPTED_RANGE for way in (-1, 1)] if options.sim else []
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._fitting: Future[HandEye] | None = None
        self._fitted, self._lack = 0, ""  # the postures of the latest fit, and why it was refused
        self._result: HandEye | None = None
        self._armed, self._is_moving = options.autostart, False
        self._job = self._gather()
        self.create_service(SetBool, "enable", self._on_enable)
        self.every(_PERIOD, self._resume)
        self.announce(self._need())

    def stop(self) -> None:
        self.finished = True
        self._halt()
        self._link.controllers.flush()
        gc.unfreeze()  # or OMPL's bindings report every one of their types as leaked
        if (result := self._result) is None:
            self.announce(f"Nothing was written: {self._lack or 'there are too few postures'}")
            return
        write_calibrated(self._source, result, self._out)
        save_calibration_figure(result, self._out.with_suffix(".png"))
        self.announce(f"{result.describe()}\nWrote {self._out}, and beside it a picture")

    def _on_enable(self, request: Any, response: Any) -> Any:
        if request.data and self._guide is None:
            response.message = f"the camera is not known yet, so the arm cannot see. {self._need()}"
            return response
        if not request.data:
            self._halt()
        self._armed = request.data
        response.success, response.message = True, "armed" if request.data else "stopped"
        return response

    def _resume(self) -> None:
        if self.finished:
            return
        try:
            self._follow_fits()
            if self._is_moving and (why := self._link.why_blind()):
                raise Fault(why)
            next(self._job)
        except Exception as error:  # nothing, however odd, may leave an arm unwatched
            if not isinstance(error, Fault | InputError):
                self.get_logger().error(traceback.format_exc())
            self._halt()
            was_armed, self._armed = self._armed, False
            if self._options.sim or isinstance(error, Refusal):
                raise InputError(str(error)) from error
            self.error(f"{error}{'. The arm is stopped, until enable is called' * was_armed}")

    def _halt(self) -> None:
        self._follower.halt(self._link.silence)
        self._job, self._is_moving = self._gather(), False

    def _gather(self) -> Iterator[None]:
        while True:
            posture = yield from self._await_posture()
            positions = posture.positions(self._arm)
            if is_new(positions, self._taken()):
                self._postures.append(posture)
                self._shown += [] if self._is_visiting else [positions]
                self.announce(f"Took posture {len(self._postures)}. {self._need()}")
            if self._is_visiting and not self._why_wait():
                yield from self._visit(posture)
            while self._is_visiting and (why := self._why_wait()):  # and then it looks again
                self.report(f"armed: {why}")
                yield

    def _why_wait(self) -> str | None:
        return "fitting" if self._wants_fit else self._link.why_unready()

    def _await_posture(self) -> Generator[None, None, Posture]:
        """At rest from before its cloud until after it. Unless armed, it is a new one."""
        link, rest, since = self._link, np.full(len(self._arm.joints), np.inf), 0.0
        while True:
            yield
            if why := link.why_blind():
                self.report(why)
                continue
            if np.abs(link.positions - rest).max() > STILL:
                rest, since = link.positions, link.time
                self.report(("armed: " if self._armed else "disarmed: ") + self._need())
            if link.time - since > _REST and (self._is_visiting or is_new(rest, self._taken())):
                frame = yield from self._camera.await_cloud()
                cloud = frame.decode(self._scene)
                posture = Posture.of(link.readings.by_name, cloud.points, self._scene, cloud.frame)
                if posture.is_empty:
                    self.warn("the camera's cloud is empty")
                elif np.abs(link.positions - rest).max() <= STILL:
                    return posture

    def _visit(self, here: Posture) -> Iterator[None]:
        assert self._guide is not None
        if len(self._postures) >= MOST:
            raise Fault(f"{MOST} postures are not enough: {self._lack}")
        joints = self._arm.joints
        change = self._guide.offsets(joints) - self._arm.offsets(joints)
        path = self._visits.next_path(self._guide, change, here, self._postures, self._shown)
        if path is None:
            raise Fault(
                "no new posture in view can be reached, clear of the scene. Move it by hand"
            )
        self.report(f"moving to posture {len(self._postures) + 1}")
        self._is_moving = True
        self._follower.begin(path[0])
        yield from self._follower.move(path)
        self._is_moving = False

    @property
    def _is_visiting(self) -> bool:
        return self._armed and self._guide is not None

    @property
    def _wants_fit(self) -> bool:
        """After each of the user's postures; but an arm that moves by itself first takes enough."""
        count = len(self._postures)
        least = self._options.postures if self._is_visiting else FEWEST
        return self._fitting is not None or count >= max(least, self._fitted + 1)

    def _follow_fits(self) -> None:
        if self._fitting is None:
            if self._wants_fit and not self._is_moving:
                self._fitted = len(self._postures)
                self._fitting = self._thread.submit(calibrate, self._arm, list(self._postures))
        elif self._fitting.done():
            done, self._fitting, self._result = self._fitting, None, None
            try:
                self._result, self._lack = done.result(), ""
                rough: HandEye | None = self._result
            except InputError as error:
                self._lack = str(error)
                rough = error.rough if isinstance(error, TooUncertain) else None
            if not self._options.sim:
                self._guide = rough.arm if rough and rough.hand_error < _ROUGHEST else None
                self._armed &= self._guide is not None or self._options.autostart
            if self._result and self._fitted >= self._options.postures:
                self.finish()
            else:
                self.announce(f"Fitted {self._fitted} postures. {self._need()}")
                self.report(("armed: " if self._armed else "disarmed: ") + self._need())

    def _taken(self) -> list[Any]:
        return [each.positions(self._arm) for each in self._postures]

    def _need(self) -> str:
        more = max(self._options.postures - len(self._postures), 0)
        count = f"{more} more posture{'s are' if more > 1 else ' is'} needed" if more else "Fitting"
        if self._lack and not more:
            count = "More postures are needed"
        lack = f"So far, {self._lack}. " * bool(self._lack)
        if self._is_visiting or count == "Fitting":
            return f"{lack}{count}"
        offer = ", or call enable to let it move by itself" * (self._guide is not None)
        return f"{lack}{count}: move the arm within the camera's view and let it rest{offer}"


def main() -> int:
    status = run(Calibrator)
    if threading.active_count() > 1:  # all is written, so a fit is not worth waiting for
        os._exit(status)
    return status

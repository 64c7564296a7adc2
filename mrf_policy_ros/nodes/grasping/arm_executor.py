"""Picks objects with any arm that has ros2_control's actions or topics, by the safety rules."""

import contextlib
import gc
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.manipulation.arm.driver import Fault, NeverStarted, wait
from mrf_policy_ros.manipulation.arm.picker import Picker
from mrf_policy_ros.manipulation.arm.planner import ArmPlan, ArmPlanner, Observation
from mrf_policy_ros.manipulation.arm.replay import PickReplay
from mrf_policy_ros.manipulation.arm.settings import MonitorSettings, MotionSettings
from mrf_policy_ros.manipulation.attempt_log import AttemptLog
from mrf_policy_ros.manipulation.attempts import GraspResult
from mrf_policy_ros.manipulation.calibration.check import CalibrationCheck
from mrf_policy_ros.manipulation.outcomes import Outcomes
from mrf_policy_ros.manipulation.placing.frames import moved
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.grasping.arm_camera import ArmCamera
from mrf_policy_ros.nodes.grasping.arm_link import ArmLink
from mrf_policy_ros.nodes.grasping.arm_parameters import ExecutorParameters, executor_defaults
from mrf_policy_ros.nodes.grasping.model_input import ModelInput
from mrf_policy_ros.nodes.grasping.plan_output import PlanOutput
from mrf_policy_ros.nodes.grasping.skill_input import open_skills
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.signals import abandonable
from mrf_policy_ros.nodes.topics import PATIENCE
from mrf_policy_ros.progress import COMPILING, Progress
from mrf_policy_ros.storage.files import new_run_path
from mrf_policy_ros.tasks.arms import read_arm, simulated_arm

_PERIOD = 0.02  # s between two looks at the arm
_GLANCE = 1.0  # s that a lifted object waits for a cloud
_MOST_FAILURES = 3  # in a row, before the simulator is asked for a new table


class ArmExecutor(BaseNode):
    """`_job` is the pick under way, a generator that the timer resumes. Any fault disarms."""

    def __init__(self) -> None:
        super().__init__("arm_executor")
        defaults = executor_defaults(self.given)
        self._options = options = self.declare(ExecutorParameters, **defaults)
        self._settings = self.declare(PlanSettings)
        motion = self.declare(MotionSettings, **defaults)
        monitor = self.declare(MonitorSettings, **defaults)
        with abandonable(), Progress(COMPILING, self.announce):
            arm = simulated_arm(options.arm) if options.sim else read_arm(options.arm, is_real=True)
            self._planner = ArmPlanner(arm, motion)
            self._planner.warm_up()
            self._check = CalibrationCheck(self._planner.arm, motion.calibration_tolerance)
        self._log = AttemptLog(Path(options.out or new_run_path("pick")).expanduser())
        self._replay: PickReplay | None = None
        self._armed, self._is_picking = options.autostart, False
        self._job: Iterator[None] | None = None
        self._answer: Future | None = None
        self._seen: Any = None  # the latest look's header, points and observation
        self._attempts = self._lifts = self._failures = 0
        self._is_untouched = True  # the simulator's table
        self._link = ArmLink(self, arm, options)
        self._picker = Picker(
            self._planner, self._link, monitor, self._look, self._show, self.report, self._glance
        )
        self._output = PlanOutput(self)
        self._lifted = self.create_publisher(Bool, "grasp/lifted", 100)
        self._camera = ArmCamera(self, self._link, options)
        self._reset: Any = self.create_client(Trigger, "reset") if options.sim else None
        with_color = self._settings if options.color_topic else None
        self._models = ModelInput(self, options.model, arm.hand, lambda: None, with_color)
        self._skills = open_skills(self, options.skills, arm.hand, with_color)
        self._turns = deque(self._skills or [""])  # unasked, each skill goes on until it declines
        self._skill = self._asked = ""  # of the pick under way, and of the caller's; "" is `model`
        self._declines = 0
        self._outcomes = {skill: self._earlier_outcomes(skill) for skill in ("", *self._skills)}
        self.create_service(SetBool, "enable", self._on_enable)
        for skill in ("", *self._skills):
            service, on_pick = f"pick/{skill}".rstrip("/"), self._on_pick(skill)
            self.create_service(Trigger, service, on_pick, callback_group=ReentrantCallbackGroup())
        self._report_idle()
        self.every(_PERIOD, self._resume)

    def stop(self) -> None:
        self._armed, self.finished = False, True
        self._halt("the executor was stopped")
        self._link.controllers.flush()
        self.deliver(self._lifted, 2.0)
        with contextlib.suppress(OSError):  # it has been warned of
            self._log.close()
        gc.unfreeze()  # or OMPL's bindings report every one of their types as leaked
        if self._attempts:
            self.announce(f"Lifted {self._lifts} in {self._attempts} attempt(s)")

    def _on_enable(self, request: Any, response: Any) -> Any:
        if not request.data:
            self._halt("stopped by enable")
        self._armed = request.data
        if self._job is None:
            self._report_idle()
        response.success, response.message = True, "armed" if request.data else "stopped"
        return response

    def _on_pick(self, skill: str) -> Callable[[Any, Any], Any]:
        async def on_pick(_: Any, response: Any) -> Any:  # rclpy awaits no functools.partial
            return await self._pick(skill, response)

        return on_pick

    async def _pick(self, skill: str, response: Any) -> Any:
        if not self._armed:
            response.message = "disarmed: call enable first"
        elif self._answer is not None or (self._is_picking and skill != self._skill):
            response.message = "busy: a pick is under way"
        else:
            self._answer, self._asked = Future(executor=self.executor), skill
            result: Any = await self._answer
            response.success, response.message = result.lifted, str(result)
        return response

    def _resume(self) -> None:
        if self.finished:
            return
        if self._job is None and self._armed and (self._options.repeat or self._answer):
            self._job = self._episode()
        if self._job is None:
            return
        try:
            if self._is_picking and (why := self._link.why_blind()):
                raise Fault(why)
            if self._is_picking and self._replay:
                self._replay.follow(self._link)
            next(self._job)
        except StopIteration:
            self._job = None
        except (Fault, InputError) as error:
            where = f" ({self._link.controllers.names[0]})" * isinstance(error, NeverStarted)
            self._disarm(f"{error}{where}")
            if self._options.sim and self._options.repeat:
                raise InputError(str(error)) from error  # nobody is there to enable it again
        except Exception as error:  # no cloud, however odd, may leave an arm unwatched
            self._disarm(f"picking failed with {error!r}; please report this")
            self.get_logger().error(traceback.format_exc())

    def _disarm(self, cause: str) -> None:
        self._halt(cause)
        self._armed = False
        self.error(f"{cause}. The arm is stopped, until enable is called")

    def _halt(self, cause: str) -> None:
        self._picker.halt(self._link.silence)
        self._job, self._is_picking, self._models.is_deferred = None, False, False
        self._reply(GraspResult(False, cause))

    def _reply(self, result: GraspResult) -> None:
        answer, self._answer = self._answer, None
        if answer is not None:
            answer.set_result(result)

    def _episode(self) -> Iterator[None]:
        if not (yield from self._await_ready()):
            return
        self._is_picking = self._models.is_deferred = True  # a new model would stall the watch
        self._replay, self._skill = None, self._asked if self._answer else self._turns[0]
        if not self._options.sim:
            self.advise("commanding {} and {}".format(*self._link.controllers.names))
        self._picker.outcomes = self._outcomes[self._skill]
        result = yield from self._picker.pick()
        self._outcomes[self._skill] = self._picker.outcomes
        self._is_picking = self._models.is_deferred = False
        is_demo = self._options.sim and self._options.repeat
        self._declines = 0 if result.attempted else self._declines + 1
        self._turns.rotate(0 if result.attempted else -1)
        is_cleared = self._declines >= len(self._turns)
        if result.attempted or (is_demo and self._is_untouched and is_cleared):
            self._count(result)
        elif self._answer:  # unasked, it would decline an empty table over and over
            self._record(result)
        self._reply(result)
        if result.lifted:
            self._report_idle()
        else:
            (self.report if is_demo else self.warn)(str(result))
        if 0 < self._options.episodes <= self._attempts:
            self._armed = False
            yield from wait(self._link)  # the caller of `pick` gets its answer first
            self.finish()
        elif is_demo and (is_cleared or self._failures >= _MOST_FAILURES):
            yield from self._new_table()

    def _await_ready(self) -> Generator[None, None, bool]:
        """Someone who calls `pick` is told within seconds what is missing."""
        patience = time.monotonic() + max(PATIENCE, self._options.state_timeout)
        self._models.catch_up()
        while why := self._why_unready():
            if time.monotonic() > patience:
                self.warn(why)
                self._reply(GraspResult(False, why))
                if not self._options.repeat:
                    return False
            yield
        return True

    def _why_unready(self) -> str | None:
        has_model = self._models.model or (self._asked if self._answer else self._turns[0])
        return self._link.why_unready() if has_model else self._models.why_none

    def _count(self, result: GraspResult) -> None:
        self._attempts += 1
        self._lifts += result.lifted
        self._failures = 0 if result.lifted else self._failures + 1
        self._is_untouched = False
        self._record(result)
        self._lifted.publish(Bool(data=result.lifted))
        done = "placed" if self._skills else "lifted"
        self.announce(f"Attempt {self._attempts}: {result}; {self._lifts} {done} so far")

    def _record(self, result: GraspResult) -> None:
        replay, self._replay = self._replay, None
        try:
            attempt = replay.attempt(f"Attempt {self._log.count + 1}: {result}") if replay else None
            self._log.add(result, attempt)
            if result.attempted:
                self._outcomes[self._skill].save(self._outcomes_path(self._skill))
        except OSError as error:
            self.warn(f"cannot write to {self._log.folder}: {error.strerror}; going on")

    def _outcomes_path(self, skill: str) -> Path:
        return self._log.folder / f"outcomes{'_' * bool(skill)}{skill}.npz"

    def _earlier_outcomes(self, skill: str) -> Outcomes:
        path = self._outcomes_path(skill)
        return Outcomes.load(path) if path.exists() else Outcomes()

    def _new_table(self) -> Iterator[None]:
        while not self._reset.service_is_ready():
            yield
        answer = self._reset.call_async(Trigger.Request())
        while not answer.done():
            yield
        self._picker.forget()
        self._failures, self._declines, self._is_untouched = 0, 0, True

    def _look(self) -> Generator[None, None, Observation]:
        frame = yield from self._camera.await_cloud()
        cloud, readings = frame.decode(self._settings), self._link.readings
        model = self._skills.get(self._skill, self._models.model)
        assert model is not None
        if not self._options.sim:
            replace(self._planner.arm, other_positions=readings.others).check_frame(cloud.frame)
        seen = self._planner.look(
            *(model, cloud.points, None, self._settings, cloud.colors),
            frame=cloud.frame,
            positions=self._picker.follower.positions,
            fingers=readings.fingers,
            others=readings.others,
        )
        points = cloud.points * self._settings.scale
        self.advise(self._check(seen, points, readings.by_name))
        self._seen = frame.message.header, points, seen
        return seen

    def _glance(self) -> Generator[None, None, Floats | None]:
        if (frame := (yield from self._camera.next_cloud(_GLANCE))) is None:
            return None
        cloud, arm = frame.decode(self._settings), self._seen[2].scene.body.arm
        to_root = arm.cloud_pose(cloud.frame, self._picker.follower.positions)
        points = cloud.points.reshape(-1, 3)
        return moved(to_root, self._settings.scale * points[np.isfinite(points).all(axis=1)])

    def _show(self, chosen: ArmPlan) -> None:
        header, points, seen = self._seen
        grasps = (*chosen.plan.grasps, *chosen.others)[: self._settings.max_grasps]
        plan = replace(chosen.plan, grasps=grasps)
        self._replay = PickReplay(seen.scene.body.arm, points, plan, seen.to_root)
        self._replay.follow(self._link)
        self._output.publish(header, chosen.plan, self._planner.arm.hand)
        self.advise(None if self._options.sim else chosen.plan.advice)

    def _report_idle(self) -> None:
        self.report("armed: call pick" if self._armed else "disarmed: call enable to start")


def main() -> int:
    return run(ArmExecutor)

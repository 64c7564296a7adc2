"""Runs episodes against any plant that speaks the interface, and keeps the safety rules."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from std_srvs.srv import SetBool

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.policy import MechanismPolicy
from mrf_policy_ros.control.rig.braking import is_coasting_to_a_limit
from mrf_policy_ros.control.rig.check import RigCheck
from mrf_policy_ros.control.rig.clearance import check_clearance
from mrf_policy_ros.control.rig.fault import Fault
from mrf_policy_ros.control.rig.supervision import Supervised
from mrf_policy_ros.control.rollout import Homing, Motion, Rollout
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.command_link import CommandLink
from mrf_policy_ros.nodes.control.configured_task import ConfiguredTask
from mrf_policy_ros.nodes.control.learner_link import LearnerLink
from mrf_policy_ros.nodes.control.parameters import ControllerParameters, require_cart_limits
from mrf_policy_ros.nodes.control.patience import Patience
from mrf_policy_ros.nodes.control.plant_link import PlantLink
from mrf_policy_ros.nodes.control.resetter import Resetter
from mrf_policy_ros.nodes.control.rig_status import RigStatus
from mrf_policy_ros.nodes.rivals import beside_simulator
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import PATIENCE

_STOPPING_TIME = 0.4  # s of braking on `enable` false or Ctrl-C; the zero is due within 0.5
_LEARNING_TIME = 600.0  # s that the learner may take, compiling included
_RESETS = 3  # calls that may go unanswered


class PolicyController(BaseNode):
    """Checks a rig, then cycles through resetting (or homing), an episode, braking and waiting.

    Any trouble ends in waiting. A fault disarms it too, and so does a rig that keeps it waiting.
    """

    def __init__(self) -> None:
        super().__init__("policy_controller")
        require_cart_limits(self.given)
        sim = ControllerParameters.pick(self.given).sim
        setup = self._setup = ConfiguredTask(self)
        # Only a launch starts a watchdog, and it then says so.
        settings = self._settings = self.declare(
            ControllerParameters,
            autostart=sim,
            watchdog=False,
            command_topic=setup.task.command_topic,
        )
        self._task, self._armed = setup.task, settings.autostart
        if settings.is_rig:
            check_clearance(self._task)
        self._motion: RigCheck | Supervised | None = None
        self._plant_since, self._zero_by, self._is_leaving = time.monotonic(), math.inf, False
        self._patience = Patience()
        self._learner = LearnerLink(self, setup)
        self._rig = RigStatus(self, settings, self._task)
        self._resetter = Resetter(self, settings.reset_timeout, self._on_reset)
        self._motors = CommandLink(
            self, settings, self._task, lambda: self._plant.estimator.positions
        )
        self._plant = PlantLink(
            self,
            settings,
            setup,
            on_state=self._on_state,
            on_jump=lambda: self._interrupt("the stamps of the joint states jumped"),
        )
        self._action = self.create_publisher(Float64, "policy/action", 100)
        self._value = self.create_publisher(Float64, "policy/value", 100)
        self.create_subscription(JointState, "policy/goal", self._on_goal, 10)
        self.create_service(SetBool, "enable", self._on_enable)
        self.every(0.02, self._supervise)
        if not settings.lockstep:
            self.every(self._motors.period, self._hold)

    def wind_down(self) -> None:
        self._is_leaving = True
        self._brake()
        if self._motion is None:
            self.finish()

    def stop(self) -> None:
        self._interrupt()
        self._motors.close(self._may_hold())
        self._learner.flush()

    @property
    def _policy(self) -> MechanismPolicy:
        assert self._learner.policy is not None
        return self._rig.informed(self._learner.policy)

    @property
    def _is_idle(self) -> bool:
        return self._motion is None and not self._resetter.is_waiting

    def _on_enable(self, request: Any, response: Any) -> Any:
        conflict = self._conflict() if request.data else None
        if not request.data:
            self._brake()
        elif not (self._armed or conflict) and self._is_idle and not self._motors.is_driving:
            self._motors.start_afresh(self._task)
        self._armed, response.success = request.data and not conflict, not conflict
        response.message = conflict.message() if conflict else "armed" if self._armed else "stopped"
        self._patience.renew()
        return response

    def _on_goal(self, message: JointState) -> None:
        running = self._motion.motion if isinstance(self._motion, Supervised) else None
        try:
            if len(message.name) != len(message.position):
                raise InputError("it needs a position for each name")
            positions = dict(zip(message.name, message.position, strict=True))
            if isinstance(running, Rollout):
                running.controller.move_goal(positions)
            elif self._learner.policy:  # only to ask whether it could be held
                self._policy.controller(task=self._task).move_goal(positions)
            self._task = self._task.moved_to(positions)
        except InputError as error:
            self.warn(f"refused a message on policy/goal: {error}")
        else:
            self.announce(f"The goal is now {self._task.objective.describe(self._task)}")

    def _on_state(self) -> None:
        motion, estimator, self._motors.is_answered = self._motion, self._plant.estimator, True
        if motion is None:
            return
        commands = motion.step(estimator) if estimator.is_ready else None
        if commands is None:
            self._step_simulator()
        elif self._plant.foreign_publishers():
            self._interrupt()
        else:
            self._motors.send(commands)
            if motion.finished:
                self._conclude(motion)
            elif isinstance(motion, Supervised):
                self._publish_step(motion, commands)

    def _step_simulator(self) -> None:
        """In lockstep, it moves only when it is commanded."""
        if self._settings.lockstep and self._motors.is_answered:
            self._motors.send_again()

    def _publish_step(self, motion: Supervised, commands: Floats) -> None:
        if motion.is_stopping:
            self.report("braking")
        elif isinstance(motion.motion, Homing):
            tell = self.warn if motion.motion.is_slow else self.report
            tell(f"homing: {motion.motion.awaited}")
        elif isinstance(motion.motion, Rollout):
            self._action.publish(Float64(data=self._task.rig_commands(commands)[0]))
            if (value := self._policy.value(motion.motion.controller.feedback.state)) is not None:
                self._value.publish(Float64(data=value))

    def _conclude(self, motion: RigCheck | Supervised) -> None:
        self._motion, self._zero_by = None, math.inf
        self._patience.renew()
        if isinstance(motion, Supervised) and (episode := motion.episode()):
            self._learner.send(replace(episode, checked=self._rig.is_checked(self._policy)))
        if motion.fault:
            self._disarm("rig check" if isinstance(motion, RigCheck) else "stopped", motion.fault)
        elif isinstance(motion, RigCheck):
            self._rig.passed(motion, self._plant.lag)
        elif motion.is_cut_short:
            self._interrupt(repeat=True)
        elif isinstance(motion.motion, Homing):
            self._begin_episode()

    def _supervise(self) -> None:
        if self._motion is not None and self._motion.started:
            self._watch(self._motion)
        if self._is_leaving and self._motion is None:
            self.finish()
        elif conflict := self._conflict():
            self._disarm("commanding nothing", conflict)
        elif self._resetter.is_waiting:
            if trouble := self._resetter.trouble():
                self._interrupt(trouble)
            self._await_reset("waiting for the plant to answer `reset`")
        elif self._motion is None:
            if self._motors.is_driving and not self._settings.lockstep:
                return  # nothing slow may begin until `_hold` has brought it to rest
            self._learner.open_inbox()
            if refusal := self._learner.refusal:
                self._learner.refusal = ""
                self._disarm("disarmed", Fault(refusal))
            self._start_if_ready()
        elif not self._motion.started:
            self._plant_is_there()

    def _watch(self, motion: RigCheck | Supervised) -> None:
        plant = self._plant
        if time.monotonic() > self._zero_by:
            self._interrupt(repeat=True)
        elif plant.is_silent():
            which = "".join(f" of '{name}'" for name in plant.stale_joints[:1])
            self._interrupt(f"no joint state{which} for {self._settings.state_timeout:g} s")
        elif lost := self._motors.broken_link():
            self._interrupt(f"lost {lost}", repeat=True)
        elif isinstance(motion, Supervised) and self._rig.aged(plant.lag):
            self._interrupt(f"the joint states have come to lag by {plant.lag:.2f} s")

    def _conflict(self) -> Fault | None:
        """Another node that speaks for the rig's joints, or commands its motors."""
        if not self._settings.is_rig:
            return None
        return self._plant.rivals.fault() or self._motors.second_publisher()

    def _start_if_ready(self) -> None:
        plant, policy = self._plant, self._learner.policy
        if 0 < self._settings.episodes <= self._learner.acknowledged:
            self.finish()
        elif not self._armed and self._rig.fault:
            self.error(self._rig.fault)
        elif not self._plant_is_there():
            self._plant_since = time.monotonic()
        elif not self._armed:
            self.report("disarmed: call enable to start")
        elif policy is None or self._learner.unacknowledged is not None:
            self.report(awaited := "waiting for the learner's policy on policy/current")
            self._await("learner", awaited, _LEARNING_TIME)
            self._guard_limits()
        elif not plant.rivals.is_sure:
            self.report("listening to the publishers of the joint states")
        elif self._rig.needs_check(policy, plant.lag):
            self.report("checking the rig")
            self.announce("Checking the rig: each actuator will move a little")
            self._motion = RigCheck(policy.local_model(self._task), plant.lag)
            self._step_simulator()
        else:
            self._return_to_start()

    def _plant_is_there(self) -> bool:
        if others := self._plant.foreign_publishers():
            # A new publisher has no name until its node has been discovered too.
            if "_UNKNOWN_" not in "".join(others):
                self.warn(beside_simulator(others))
            return False
        if self._plant.is_silent():
            awaited = self._plant.awaited()
        elif lost := self._motors.broken_link():
            awaited = f"waiting for {lost}"
        else:
            self._rig.warn_of_lag(self._plant.lag)
            return True
        if time.monotonic() > self._plant.created_at + PATIENCE:
            self.warn(awaited)
        self._await("plant", awaited, self._settings.wait_timeout)
        return False

    def _await(self, phase: str, awaited: str, limit: float) -> None:
        """Disarms a rig that has kept it waiting, lest it start when nobody expects it."""
        if self._armed and self._settings.is_rig and self._patience.has_run_out(phase, limit):
            self._disarm(f"disarmed after {limit:g} s", Fault(awaited))

    def _await_reset(self, awaited: str) -> None:
        self._await("reset", awaited, _RESETS * self._settings.reset_timeout)

    def _guard_limits(self) -> None:
        """While the learner works, a swinging load may drag a free joint towards its stop."""
        estimator = self._plant.estimator
        watching = self._learner.unacknowledged is not None and not self._settings.lockstep
        if (
            watching
            and self._armed
            and estimator.is_ready
            and is_coasting_to_a_limit(self._task, estimator.state())
        ):
            self._begin(None)

    def _return_to_start(self) -> None:
        settings = self._settings
        looked_enough = time.monotonic() > self._plant_since + PATIENCE
        may_home = not settings.reset or (looked_enough and not settings.sim)
        if settings.reset_mode != "home" and self._resetter.is_offered:
            self._resetter.request()
            self._await_reset("waiting for the plant to accept `reset`")
        elif settings.reset_mode == "home" or (settings.reset_mode == "auto" and may_home):
            self._begin(Homing(self._policy.homing(self._task)))
            self._step_simulator()
        elif looked_enough:
            self.warn(awaited := "waiting for the plant's reset service")
            self._await_reset(awaited)

    def _on_reset(self, answer: Any) -> None:
        self._plant.forget_states_before(answer)
        self._motors.start_afresh(self._task)
        self._begin_episode()
        self._plant.hear_again()

    def _begin_episode(self) -> None:
        number, self._rig.fault = self._policy.progress.episodes + 1, ""
        rng = np.random.default_rng([self._settings.seed, number, 1])
        self._begin(Rollout(self._policy.controller(rng, self._task)))
        self.report("running an episode", episode=number)

    def _begin(self, motion: Motion | None) -> None:
        settings, model = self._settings, self._policy.local_model(self._task)
        monitored = settings.monitor and settings.is_rig
        self._motion = Supervised(
            motion, model, monitored, settings.is_rig or not settings.lockstep
        )

    def _brake(self) -> None:
        """Stops a moving rig short of its limits, if its check has shown which way to push."""
        motion = self._motion
        if isinstance(motion, Supervised) and motion.started and self._rig.is_checked(self._policy):
            motion.cut_short(_STOPPING_TIME)
            self._zero_by = min(self._zero_by, time.monotonic() + _STOPPING_TIME + 0.03)
        else:
            self._interrupt()

    def _disarm(self, stage: str, fault: Fault) -> None:
        if fault.zero_is_safe:
            self._motors.stop_with_zeros()
        self._interrupt(repeat=self._armed and self._motors.has_commanded)
        self._armed = False
        self._rig.fault = f"{stage}: {fault.message(self._setup.settings_for)}"
        self.error(self._rig.fault)

    def _interrupt(self, cause: str = "", repeat: bool = False) -> None:
        if repeat or self._motors.is_driving:
            self._motors.stop()
        if cause and not self._is_idle:
            self.warn(f"{cause}: the rig is stopped and the episode is dropped")
        self._motion, self._zero_by = None, math.inf
        self._resetter.abandon()

    def _may_hold(self) -> bool:
        """Not while the plant resets itself, nor while it may be somebody else's."""
        plant = self._plant
        if not (self._armed and self._is_idle and plant.has_spoken):
            return False
        # A position would drive away what is no servo, so the rig check must be ready to see that.
        if self._task.servos.any() and self._learner.policy is None:
            return False
        return plant.rivals.is_sure and not (self._conflict() or plant.foreign_publishers())

    def _hold(self) -> None:
        self._motors.tick(self._is_idle, self._may_hold())


def main() -> int:
    return run(PolicyController)

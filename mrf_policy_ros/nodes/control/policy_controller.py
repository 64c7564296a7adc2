"""Runs episodes against any plant that speaks the interface, and keeps the safety rules."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from std_msgs.msg import Float64
from std_srvs.srv import SetBool

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.policy import ControlPolicy
from mrf_policy_ros.control.rig.braking import is_coasting_to_a_limit
from mrf_policy_ros.control.rig.check import RigCheck
from mrf_policy_ros.control.rig.fault import Fault
from mrf_policy_ros.control.rig.supervision import Supervised
from mrf_policy_ros.control.rollout import Homing, Motion, Rollout
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.learner_link import LearnerLink
from mrf_policy_ros.nodes.control.parameters import ControllerParameters, require_force_limit
from mrf_policy_ros.nodes.control.plant_link import PlantLink
from mrf_policy_ros.nodes.control.plants import declare_plant
from mrf_policy_ros.nodes.control.resetter import Resetter
from mrf_policy_ros.nodes.control.rig_status import RigStatus
from mrf_policy_ros.nodes.rivals import beside_simulator
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import PATIENCE, REPEATS


class PolicyController(BaseNode):
    """Checks a rig, then cycles through resetting (or homing), an episode, braking and waiting.

    Any trouble ends in waiting, and a fault disarms it too.
    """

    def __init__(self) -> None:
        super().__init__("policy_controller")
        require_force_limit(self.given)
        sim = ControllerParameters.pick(self.given).sim
        settings = self._settings = self.declare(ControllerParameters, autostart=sim)
        setup = self._setup = declare_plant(self, settings.seed)
        self._task, self._armed = setup.task, settings.autostart
        self._motion: RigCheck | Supervised | None = None
        self._zeros_owed = 0
        self._plant_since = time.monotonic()
        self._learner = LearnerLink(self, setup)
        self._rig = RigStatus(self, settings, self._task)
        self._resetter = Resetter(self, settings.reset_timeout, self._on_reset)
        self._plant = PlantLink(
            self,
            settings,
            setup,
            on_state=self._on_state,
            on_jump=lambda: self._interrupt("the stamps of the joint states jumped"),
        )
        self._action = self.create_publisher(Float64, "policy/action", 100)
        self._value = self.create_publisher(Float64, "policy/value", 100)
        self.create_service(SetBool, "enable", self._on_enable)
        self.every(0.02, self._supervise)
        if not settings.lockstep:
            self.every(self._task.control_period, self._hold_zero)

    def stop(self) -> None:
        self._interrupt()
        if self._zeros_owed or self._may_hold_zero():
            self._plant.send_last_zero()
        self._learner.flush()

    @property
    def _policy(self) -> ControlPolicy:
        assert self._learner.policy is not None
        return self._rig.informed(self._learner.policy)

    def _on_enable(self, request: Any, response: Any) -> Any:
        if not request.data:
            self._interrupt()
        self._armed = request.data
        response.success, response.message = True, "armed" if request.data else "stopped"
        return response

    def _on_state(self) -> None:
        motion, estimator = self._motion, self._plant.estimator
        if motion is None:
            return
        efforts = motion.step(estimator) if estimator.is_ready else None
        if efforts is None:
            if self._settings.lockstep:  # the simulator moves only when it is commanded
                self._plant.send(self._plant.efforts)
        elif self._plant.foreign_publishers():
            self._interrupt()
        else:
            self._plant.send(efforts)
            if motion.finished:
                self._conclude(motion)
            elif isinstance(motion, Supervised):
                self._publish_step(motion, efforts)

    def _publish_step(self, motion: Supervised, efforts: Floats) -> None:
        if motion.is_stopping:
            self.report("braking")
        elif isinstance(motion.motion, Rollout):
            self._action.publish(Float64(data=self._task.wiring.commands(efforts)[0]))
            if (value := self._policy.value(motion.motion.controller.state)) is not None:
                self._value.publish(Float64(data=value))

    def _conclude(self, motion: RigCheck | Supervised) -> None:
        self._motion = None
        if isinstance(motion, Supervised) and (episode := motion.episode()):
            self._learner.send(replace(episode, checked=self._rig.is_checked(self._policy)))
        if motion.fault:
            self._disarm("rig check" if isinstance(motion, RigCheck) else "stopped", motion.fault)
        elif isinstance(motion, RigCheck):
            self._rig.passed(motion, self._plant.lag)
        elif isinstance(motion.motion, Homing):
            self._begin_episode()

    def _supervise(self) -> None:
        plant, motion = self._plant, self._motion
        self._repeat_zero()
        if plant.is_silent() and motion is not None and motion.started:
            which = "".join(f" of '{name}'" for name in plant.stale_joints[:1])
            self._interrupt(f"no joint state{which} for {self._settings.state_timeout:g} s")
        if not self._settings.sim and (fault := plant.rivals.fault()):
            self._disarm("commanding nothing", fault)
        elif self._resetter.is_waiting:
            if trouble := self._resetter.trouble():
                self._interrupt(trouble)
        elif self._motion is None:
            self._learner.open_inbox()
            self._start_if_ready()
        elif not self._motion.started:
            self._plant_is_there()
        elif isinstance(self._motion, Supervised) and self._rig.aged(plant.lag):
            self._interrupt(f"the joint states have come to lag by {plant.lag:.2f} s")

    def _start_if_ready(self) -> None:
        plant, policy = self._plant, self._learner.policy
        if 0 < self._settings.episodes <= self._learner.acknowledged:
            self.finish()
        elif not self._plant_is_there():
            self._plant_since = time.monotonic()
        elif not self._armed and self._rig.fault:
            self.error(self._rig.fault)
        elif not self._armed:
            self.report("disarmed: call enable to start")
        elif policy is None or self._learner.unacknowledged is not None:
            self.report("waiting for the learner's policy on policy/current")
            self._guard_limits()
        elif not plant.rivals.is_sure:
            self.report("listening to the publishers of the joint states")
        elif self._rig.needs_check(policy, plant.lag):
            self.report("checking the rig")
            self.announce("Checking the rig: each actuator will move a little")
            self._motion = RigCheck(policy.local_model(self._task), plant.lag)
        else:
            self._return_to_start()

    def _plant_is_there(self) -> bool:
        if others := self._plant.foreign_publishers():
            # A new publisher has no name until its node has been discovered too.
            if "_UNKNOWN_" not in "".join(others):
                self.warn(beside_simulator(others))
            return False
        if not self._plant.is_silent():
            self._rig.warn_of_lag(self._plant.lag)
            return True
        if warning := self._plant.silence_warning():
            self.warn(warning)
        return False

    def _guard_limits(self) -> None:
        """While the learner works, a swinging load may drag a free joint towards its stop."""
        estimator = self._plant.estimator
        watching = self._learner.unacknowledged is not None and not self._settings.lockstep
        if (
            watching
            and estimator.is_ready
            and is_coasting_to_a_limit(self._task, estimator.state())
        ):
            self._begin(None)

    def _return_to_start(self) -> None:
        mode = self._settings.reset_mode
        looked_enough = time.monotonic() > self._plant_since + PATIENCE
        if mode != "home" and self._resetter.is_offered:
            self._resetter.request()
        elif mode == "home" or (mode == "auto" and looked_enough and not self._settings.sim):
            self.report("driving to the start, and waiting for the plant to rest")
            self._begin(Homing(self._policy.homing(self._task)))
        elif looked_enough:
            self.warn("waiting for the plant's reset service")

    def _on_reset(self, answer: Any) -> None:
        self._plant.forget_states_before(answer)
        self._begin_episode()
        self._plant.hear_again()

    def _begin_episode(self) -> None:
        number, self._rig.fault = self._policy.progress.episodes + 1, ""
        rng = np.random.default_rng([self._settings.seed, number, 1])
        self._begin(Rollout(self._policy.controller(rng, self._task)))
        self.report("running an episode", episode=number)

    def _begin(self, motion: Motion | None) -> None:
        settings, model = self._settings, self._policy.local_model(self._task)
        monitored = settings.monitor and not settings.sim
        self._motion = Supervised(motion, model, monitored, brakes=not settings.lockstep)

    def _disarm(self, stage: str, fault: Fault) -> None:
        self._interrupt(repeat=self._armed and self._plant.has_commanded)
        self._armed = False
        self._rig.fault = f"{stage}: {fault.message(self._setup.settings_for)}"
        self.error(self._rig.fault)

    def _interrupt(self, cause: str = "", repeat: bool = False) -> None:
        if repeat or self._plant.efforts.any():
            self._plant.send_zero()
            self._zeros_owed = 0 if self._settings.lockstep else REPEATS
        if cause and (self._motion is not None or self._resetter.is_waiting):
            self.warn(f"{cause}: the effort is zero and the episode is dropped")
        self._motion = None
        self._resetter.abandon()

    def _repeat_zero(self) -> None:
        """A best-effort subscriber may have lost the first."""
        if self._zeros_owed and self._motion is None and not self._resetter.is_waiting:
            self._plant.send_zero()
        self._zeros_owed = max(self._zeros_owed - 1, 0)

    def _may_hold_zero(self) -> bool:
        """Not while the plant resets itself, nor while it may be somebody else's."""
        plant, idle = self._plant, self._motion is None and not self._resetter.is_waiting
        if not (self._armed and idle and plant.has_spoken):
            return False
        return plant.rivals.is_sure and not (plant.rivals.fault() or plant.foreign_publishers())

    def _hold_zero(self) -> None:
        if self._may_hold_zero():
            self._plant.send_zero()


def main() -> int:
    return run(PolicyController)

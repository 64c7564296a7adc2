"""Runs episodes against any plant that speaks the interface, and keeps the safety rules."""

import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64
from std_srvs.srv import SetBool, Trigger

from mrf_policy_ros.arrays import Floats
from mrf_policy_ros.control.rollout import Homing, Motion, Rollout
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.learner_link import LearnerLink
from mrf_policy_ros.nodes.control.parameters import (
    ControllerParameters,
    require_force_limit,
)
from mrf_policy_ros.nodes.control.plant_link import PlantLink
from mrf_policy_ros.nodes.control.plants import declare_plant
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import PATIENCE


class PolicyController(BaseNode):
    """Cycles through waiting, resetting (or homing) and an episode. Any trouble ends in waiting."""

    def __init__(self) -> None:
        super().__init__("policy_controller")
        require_force_limit(self.given)
        sim = ControllerParameters.pick(self.given).sim
        self._settings = self.declare(ControllerParameters, autostart=sim)
        setup = declare_plant(self, self._settings.seed)
        self._task = setup.task
        self._armed = self._settings.autostart
        self._motion: Motion | None = None
        self._reset: Any = None  # the future of a call to `reset`
        self._not_before = self._reset_due = 0.0
        self._plant_since = time.monotonic()
        self._learner = LearnerLink(self, setup)
        self._plant = PlantLink(
            self,
            self._settings,
            setup,
            on_state=self._on_state,
            on_jump=lambda: self._interrupt("the stamps of the joint states jumped"),
        )
        self._action = self.create_publisher(Float64, "policy/action", 100)
        self._value = self.create_publisher(Float64, "policy/value", 100)
        self.create_service(SetBool, "enable", self._on_enable)
        self.every(0.02, self._supervise)
        if not self._settings.lockstep:
            self.every(self._task.control_period, self._hold_zero)

    def stop(self) -> None:
        self._interrupt()
        self._hold_zero()
        self._plant.flush()
        self._learner.flush()

    def _on_enable(self, request: Any, response: Any) -> Any:
        if not request.data:
            self._interrupt()
        self._armed = request.data
        response.success, response.message = True, "armed" if request.data else "stopped"
        return response

    def _on_state(self) -> None:
        motion = self._motion
        if motion is None:
            return
        efforts = motion.step(self._plant.estimator)
        if efforts is None:
            if self._settings.lockstep:  # the simulator moves only when it is commanded
                self._plant.send(self._plant.efforts)
        elif self._plant.foreign_publishers():
            self._interrupt()
        else:
            self._plant.send(efforts)
            self._after_command(motion, efforts)

    def _after_command(self, motion: Motion, efforts: Floats) -> None:
        assert self._learner.policy is not None
        if not isinstance(motion, Rollout):
            if motion.finished:
                self._begin_episode()
        elif motion.finished:
            self._motion = None
            self._learner.send(motion.episode())
        else:
            self._action.publish(Float64(data=self._task.wiring.commands(efforts)[0]))
            if (value := self._learner.policy.value(motion.controller.state)) is not None:
                self._value.publish(Float64(data=value))

    def _supervise(self) -> None:
        if self._plant.is_silent() and self._motion is not None and self._motion.started:
            self._interrupt(f"no joint state for {self._settings.state_timeout:g} s")
        if self._reset is not None:
            self._await_reset()
        elif self._motion is None:
            self._learner.open_inbox()
            self._start_if_ready()
        elif not self._motion.started:
            self._plant_is_there()

    def _start_if_ready(self) -> None:
        if 0 < self._settings.episodes <= self._learner.acknowledged:
            self.finish()
        elif not self._plant_is_there():
            self._plant_since = time.monotonic()
        elif not self._armed:
            self.report("disarmed: call enable to start")
        elif self._learner.policy is None or self._learner.unacknowledged is not None:
            self.report("waiting for the learner's policy on policy/current")
        elif time.monotonic() >= self._not_before:
            self._return_to_start()

    def _plant_is_there(self) -> bool:
        if others := self._plant.foreign_publishers():
            # A new publisher has no name until its node has been discovered too.
            if "_UNKNOWN_" not in "".join(others):
                self.warn(
                    f"commanding nothing: sim is true, but {', '.join(others)} publishes the "
                    "joint states. For a real rig, pass sim:=false"
                )
            return False
        silent = self._plant.is_silent()
        if silent and (warning := self._plant.silence_warning()):
            self.warn(warning)
        return not silent

    def _return_to_start(self) -> None:
        assert self._learner.policy is not None
        mode = self._settings.reset_mode
        looked_enough = time.monotonic() > self._plant_since + PATIENCE
        if mode != "home" and self._plant.reset_client.service_is_ready():
            self.report("resetting")
            self._reset = self._plant.reset_client.call_async(Trigger.Request())
            self._reset_due = time.monotonic() + self._settings.reset_timeout
            self._reset.add_done_callback(self._on_reset)
        elif mode == "home" or (mode == "auto" and looked_enough and not self._settings.sim):
            self.report("driving to the start, and waiting for the plant to rest")
            self._motion = Homing(self._learner.policy.homing(self._task))
        elif looked_enough:
            self.warn("waiting for the plant's reset service")

    def _await_reset(self) -> None:
        if not self._plant.reset_client.service_is_ready():
            self._interrupt("the reset service went away")
        elif time.monotonic() > self._reset_due:
            self._interrupt(f"reset did not answer within {self._settings.reset_timeout:g} s")

    def _on_reset(self, future: Any) -> None:
        if future is not self._reset:
            return
        self._reset, answer = None, future.result()
        if not answer.success:
            self._not_before = time.monotonic() + PATIENCE
            self.warn(f"the plant refused to reset: {answer.message}")
            return
        self._plant.forget_states_before(answer)
        self._begin_episode()
        self._plant.hear_again()

    def _begin_episode(self) -> None:
        policy = self._learner.policy
        assert policy is not None
        number = policy.progress.episodes + 1
        rng = np.random.default_rng([self._settings.seed, number, 1])
        self._motion = Rollout(policy.controller(rng, self._task))
        self.report("running an episode", episode=number)

    def _interrupt(self, cause: str = "") -> None:
        if self._plant.efforts.any():
            self._plant.send_zero()
        if cause and (self._motion is not None or self._reset is not None):
            self.warn(f"{cause}: the effort is zero and the episode is dropped")
        self._motion = self._reset = None

    def _hold_zero(self) -> None:
        """Repeats the zero in case it was lost, except while the plant resets itself."""
        idle = self._motion is None and self._reset is None
        if self._armed and idle and self._plant.has_spoken and not self._plant.foreign_publishers():
            self._plant.send_zero()


def main() -> int:
    return run(PolicyController)

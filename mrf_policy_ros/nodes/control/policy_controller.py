"""Runs episodes against any plant that speaks the interface, and keeps the safety rules."""

import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64
from std_srvs.srv import SetBool, Trigger

from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.cartpole_parameters import (
    ControllerParameters,
    require_force_limit,
)
from mrf_policy_ros.nodes.control.learner_link import LearnerLink
from mrf_policy_ros.nodes.control.plant_link import PlantLink
from mrf_policy_ros.nodes.runtime import run
from mrf_policy_ros.nodes.topics import PATIENCE
from mrf_policy_ros.tasks.cartpole.homing import Homing
from mrf_policy_ros.tasks.cartpole.rollout import Rollout
from mrf_policy_ros.tasks.cartpole.settings import Joints, Task


class PolicyController(BaseNode):
    """Cycles through waiting, resetting (or homing) and an episode. Any trouble ends in waiting."""

    def __init__(self) -> None:
        super().__init__("policy_controller")
        require_force_limit(self.given)
        sim = ControllerParameters.pick(self.given).sim
        self._settings = self.declare(ControllerParameters, autostart=sim)
        self._task = self.declare(Task)
        self._armed = self._settings.autostart
        self._motion: Rollout | Homing | None = None
        self._reset: Any = None  # the future of a call to `reset`
        self._not_before = self._reset_due = 0.0
        self._plant_since = time.monotonic()
        self._learner = LearnerLink(self, self._task)
        self._plant = PlantLink(
            self,
            self._settings,
            self.declare(Joints),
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
        force = motion.step(self._plant.estimator)
        if force is None:
            if self._settings.lockstep:  # the simulator moves only when it is commanded
                self._plant.send(self._plant.force)
        elif self._plant.strangers():
            self._interrupt()
        else:
            self._plant.send(force)
            self._after_command(motion, force)

    def _after_command(self, motion: Rollout | Homing, force: float) -> None:
        if isinstance(motion, Homing):
            if motion.finished:
                self._begin_episode()
        elif motion.finished:
            self._motion = None
            self._learner.send(motion.episode())
        else:
            self._action.publish(Float64(data=force))
            if (value := motion.value()) is not None:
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
        if strangers := self._plant.strangers():
            # A new publisher has no name until its node has been discovered too.
            if "_UNKNOWN_" not in "".join(strangers):
                self.warn(
                    f"commanding nothing: sim is true, but {', '.join(strangers)} publishes the "
                    "joint states. For a real rig, pass sim:=false"
                )
            return False
        silent = self._plant.is_silent()
        if silent and (complaint := self._plant.complaint()):
            self.warn(complaint)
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
            self.report("centring the cart, and waiting for the pole to hang still")
            self._motion = Homing(self._learner.policy, self._task)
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
        self._motion = Rollout(policy, self._task, rng)
        self.report("running an episode", episode=number)

    def _interrupt(self, cause: str = "") -> None:
        if self._plant.force:
            self._plant.send(0.0)
        if cause and (self._motion is not None or self._reset is not None):
            self.warn(f"{cause}: the force is zero and the episode is dropped")
        self._motion = self._reset = None

    def _hold_zero(self) -> None:
        """Repeats the zero in case it was lost, except while the plant resets itself."""
        idle = self._motion is None and self._reset is None
        if self._armed and idle and self._plant.has_spoken and not self._plant.strangers():
            self._plant.send(0.0)


def main() -> int:
    return run(PolicyController)

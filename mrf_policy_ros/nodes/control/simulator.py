"""A pybullet plant behind the interface of ros2_control's forward command controller."""

import math
import time
from typing import Any

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from mrf_policy_ros.control.task import Task
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.control.command_message import leaves_at_rest
from mrf_policy_ros.nodes.control.markers import shape_marker
from mrf_policy_ros.nodes.control.parameters import SimParameters
from mrf_policy_ros.nodes.topics import backlog, to_stamp
from mrf_policy_ros.robots.kinematics import link_poses
from mrf_policy_ros.robots.outline import outlines
from mrf_policy_ros.sim.plants.world import TIME_STEP, PlantWorld

MARKER_PERIOD = 0.03  # s


class Simulator(BaseNode):
    """A subclass gives the task and the world."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._task, self._world = self._build(SimParameters.pick(self.given))
        settings = self._settings = self.declare(
            SimParameters, command_topic=self._task.command_topic
        )
        self._resets = self._listeners = 0
        self._commanded_at = math.inf
        self._drawn_at = -math.inf
        self._states = self.create_publisher(JointState, settings.joint_states_topic, 200)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        in_root = self.get_namespace() == "/"
        self._time = self.create_publisher(Clock, "/clock", 1) if in_root else None
        self._commands = self.create_subscription(
            Float64MultiArray, settings.command_topic, self._on_command, 100
        )
        if settings.reset:
            self.create_service(Trigger, "reset", self._on_reset)
        self._restart()
        period = min(1 / settings.state_rate, self._task.control_period)
        self._state_period = max(round(period / TIME_STEP), 1) * TIME_STEP
        if settings.speed:
            self.every(self._state_period / settings.speed, self._on_tick)
        else:
            self.every(0.05, self._greet_listeners)
        self.report("simulating" if settings.speed else "in lockstep")

    def _build(self, settings: SimParameters) -> tuple[Task, PlantWorld]:
        raise NotImplementedError

    def _draw(self) -> MarkerArray:
        """In the frame of the URDF's root."""
        robot = self._world.robot
        poses = link_poses(robot, self._world.state()[::2])
        return MarkerArray(
            markers=[
                shape_marker(f"{link}/{number}", shape, poses[link], robot.root)
                for number, (link, shape) in enumerate(outlines(robot))
            ]
        )

    def stop(self) -> None:
        self._world.close()

    def _on_command(self, message: Float64MultiArray) -> None:
        commands, count = np.array(message.data), len(self._task.actuators)
        if len(commands) == count and np.isfinite(commands).all():
            self._world.command(commands)
            self._gate.last = self._task.task_commands(commands)
            self._gate.passed(self._gate.last)
            is_last = self._gate.is_at_rest or leaves_at_rest(message)
            self._commanded_at = math.inf if is_last else self._world.time
        else:
            self.warn(f"a command must hold {count} finite number(s); stopping instead")
            self._brake()
        if not self._settings.speed:  # a rig's check and its braking need every state
            self._advance(self._task.control_period if self._settings.reset else self._state_period)

    def _on_tick(self) -> None:
        if self._world.time - self._commanded_at > self._settings.command_timeout:
            if math.isfinite(self._commanded_at):
                self.warn(
                    f"watchdog: no command for {self._settings.command_timeout:g} s; stopping"
                )
            self._brake()
        self._advance(self._state_period)

    def _brake(self) -> None:
        safe = self._gate.safe(self._world.state()[::2][self._task.driven], self._state_period)
        assert safe is not None
        self._world.command(self._task.rig_commands(safe))
        self._commanded_at = math.inf if self._gate.is_at_rest else -math.inf

    def _greet_listeners(self) -> None:
        """In lockstep a state comes only once, so a newcomer needs to hear the last one again."""
        listeners = self._states.get_subscription_count()
        if listeners > self._listeners:
            self._states.publish(self._reading)
        self._listeners = listeners

    def _on_reset(self, _: Any, response: Any) -> Any:
        for _ in backlog(self._commands):
            pass
        self._resets += 1
        self._restart()
        self.report("reset", resets=self._resets)
        response.success, response.message = True, f"reset at {self._nanoseconds()} ns"
        return response

    def _restart(self) -> None:
        self._world.reset(np.random.default_rng([self._settings.seed, self._resets]))
        self._commanded_at, self._gate = math.inf, self._task.command_gate()
        self._advance(TIME_STEP)  # so that no state from before has the same stamp

    def _advance(self, seconds: float) -> None:
        if not self._world.is_open():
            self.finish()
            return
        self._world.advance(seconds)
        stamp = to_stamp(self._nanoseconds())
        if self._time is not None:
            self._time.publish(Clock(clock=stamp))
        positions, velocities = (part.tolist() for part in self._world.read_sensors())
        self._reading = JointState(name=self._task.joints, position=positions, velocity=velocities)
        self._reading.header.stamp = stamp
        self._listeners = self._states.get_subscription_count()
        self._states.publish(self._reading)
        if time.monotonic() > self._drawn_at + MARKER_PERIOD:
            self._drawn_at = time.monotonic()
            if self._markers.get_subscription_count():
                self._markers.publish(self._draw())

    def _nanoseconds(self) -> int:
        return round(self._world.time * 1e9)

"""A rig with faults, and the controller's sequence run on it without ROS, so faster than time."""

import math
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from mrf_policy_ros.control import Task
from mrf_policy_ros.control.estimator import StateEstimator
from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.control.rig.check import RigCheck
from mrf_policy_ros.control.rig.supervision import Supervised
from mrf_policy_ros.control.rollout import Homing, Rollout
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.settings import CartPole
from mrf_policy_ros.tasks.mechanisms import task_path
from support.mujoco_plant import MujocoPlant

DEGREES = 180 / math.pi


class PybulletCart:
    def __init__(self, seed=0, told=None, **plant):
        self.task = CartPole(**told or {}).task()
        self.explorer, self.learner = CartPolePolicy(task=self.task), PhysicsLearner(self.task)
        quiet = {"start_noise": 0.02, "force_noise": self.task.effort_limits[0] / 200}
        self.world, self.rng = cartpole_world(Plant(**quiet | plant)), np.random.default_rng(seed)
        self.stops = self.world.task.limits
        self.reset()

    def reset(self):
        self.world.reset(self.rng)

    def command(self, efforts):
        self.world.command(efforts)

    def advance(self, dt):
        self.world.advance(dt)

    def state(self):
        return self.world.state()

    def sensors(self):
        return self.world.read_sensors()

    def knock(self, joint, speed):
        self.world.place(self.state() + speed * np.eye(4)[2 * joint + 1])


class MujocoMechanism:
    def __init__(self, task, seed=0, limits=None, mass=1.0, friction=1.0, **plant):
        self.task = task if isinstance(task, Task) else Task.load(task_path(task))
        self.learner = MechanismLearner(self.task, seed)
        self.explorer = self.learner.update([], None)
        self.stops = self.task.limits if limits is None else np.array(limits)
        self.plant = MujocoPlant(
            replace(self.task, limits=self.stops), seed, end_stops=True, **plant
        )
        self.plant._limits = np.inf
        self.plant.model.body_mass *= mass
        self.plant.model.body_inertia *= mass
        self.plant.model.dof_frictionloss *= friction
        self.reset()

    def reset(self):
        self.plant.reset()
        self.efforts = self.task.servos * self.task.start[self.task.driven]

    def place(self, positions):
        self.plant.data.qpos[self.plant.order] = positions
        self.efforts = self.task.servos * positions[self.task.driven]
        for joint, drive in self.plant.drives.items():
            drive.reset(positions[joint])

    def command(self, efforts):
        self.efforts = efforts

    def advance(self, dt):
        self.plant.step(self.efforts, dt)

    def state(self):
        return np.column_stack([self.plant.positions, self.plant.velocities]).ravel()

    def sensors(self):
        return self.plant.readings(), self.plant.velocities

    def knock(self, joint, speed):
        self.plant.knock(joint, speed)


@dataclass
class Bench:
    """A reading is `gain` * position + `zero`. A motor gets `motor` @ commands."""

    plant: object
    gain: object = 1.0
    zero: object = 0.0
    motor: object = 1.0
    dead_band: float = 0.0  # of the limit
    steps: object = 0.0  # of the encoders, before the gain
    velocity_gain: float = math.nan  # NaN: it reports none
    frozen: tuple = ()
    clock_lag: float = 0.0  # s that its clock is behind
    age: float = 0.0  # s that its states are held up
    rate: int = 200
    time: float = 0.0
    record: list = field(default_factory=list)  # the true states

    def __post_init__(self):
        self.task, self.policy = self.plant.task, self.plant.explorer
        self.episodes, self._queue, self._last = [], deque(), None

    def check(self):
        """Returns the fault, if any."""
        self._queue.extend([self._read()] * round(self.age * self.rate))
        check = RigCheck(self.policy.local_model(self.task), self.clock_lag + self.age)
        self.run(check)
        if not (check.fault or self.policy.is_fitted):
            self.policy = replace(self.policy, drives=check.drives)
        return check.fault

    def home(self, monitored=True):
        """Returns the fault, if any."""
        homing = Homing(self.policy.homing(self.task))
        self.run(motion := Supervised(homing, self.policy.local_model(self.task), monitored))
        return motion.fault

    def episode(self, events=None, learn=True, reset=True):
        """Returns it, and the fault. `events` maps a time in it to a function of the bench."""
        if reset:
            self.plant.reset()
        rng = np.random.default_rng(round(1000 * self.time))
        rollout = Rollout(self.policy.controller(rng, self.task))
        motion = Supervised(rollout, self.policy.local_model(self.task))
        self.run(motion, events)
        if not motion.fault and learn:
            self.episodes.append(motion.episode())
            self.policy = self.plant.learner.update(self.episodes, self.policy)
        return motion.episode(), motion.fault

    def run(self, motion, events=None):
        estimator, start, self.record = StateEstimator(self.task), self.time, []
        events = sorted((events or {}).items())
        while not motion.finished:
            if events and self.time - start >= events[0][0]:
                events.pop(0)[1](self)
            self._queue.append(self._read())
            estimator.add(self.time, self.task.joints, *self._queue.popleft())
            if estimator.is_ready and (commands := motion.step(estimator)) is not None:
                self._send(commands)
            self._advance()
        self.duration, gate = self.time - start, motion.converter.gate
        if motion.fault and motion.fault.zero_is_safe:
            self._send(0 * gate.last)
            return
        while not gate.is_at_rest:
            self._send(gate.safe(estimator.positions[self.task.driven], 1 / self.rate))
            self._advance()

    def _send(self, commands):
        commands = self.task.rig_commands(commands)
        if self.dead_band:
            commands = commands - commands.clip(*self.dead_band * self.task.command_bounds.T)
        self.plant.command(np.dot(self.motor, commands))

    def coast(self, seconds):
        for _ in range(round(seconds * self.rate)):
            self._advance()

    @property
    def travelled(self):
        """The largest share of its travel that any joint went from where the last motion began."""
        positions = np.array(self.record)[:, ::2]
        return (np.abs(positions - positions[0]) / self.task.travel).max()

    @property
    def impact_speed(self):
        """The highest at which a joint came to a stop of the plant's during the last motion."""
        states, (low, high) = np.array(self.record), self.plant.stops.T
        ahead = states[:, ::2] + states[:, 1::2] / self.rate
        return np.abs(states[:, 1::2])[(ahead <= low) | (ahead >= high)].max(initial=0)

    def truly_balanced(self):
        held = np.array(self.record)[round(self.task.hold_from * self.rate) + 5 :, ::2]
        count = round((self.task.episode_duration - self.task.hold_from) * self.rate) - 10
        return len(held) >= count and bool(
            self.task.near(held[:count], self.task.goal, 0.25, 0.06).all()
        )

    def _advance(self):
        self.record.append(self.plant.state())
        self.plant.advance(1 / self.rate)
        self.time += 1 / self.rate

    def _read(self):
        positions, velocities = self.plant.sensors()
        if np.any(self.steps):
            positions = np.round(positions / self.steps) * self.steps
        now = np.array(
            [self.gain * positions + self.zero, self.velocity_gain * velocities * self.gain]
        )
        if self._last is not None:
            now[:, list(self.frozen)] = self._last[:, list(self.frozen)]
        self._last = now
        return now

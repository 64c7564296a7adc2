"""What the cart-pole's tests share."""

import csv
import functools
import json
import math
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.model.identification import Identification
from mrf_policy_ros.control.model.rigid_body import RigidBodyModel
from mrf_policy_ros.experiments.simulation import run_episode
from mrf_policy_ros.sim.plants.cartpole import cartpole_world
from mrf_policy_ros.sim.plants.settings import Plant
from mrf_policy_ros.tasks.cartpole.learners import PhysicsLearner
from mrf_policy_ros.tasks.cartpole.policy import CartPolePolicy
from mrf_policy_ros.tasks.cartpole.robot import Sizes, cartpole_robot
from mrf_policy_ros.tasks.cartpole.settings import CartPole

TASK = CartPole().task()
EXPLORER = CartPolePolicy(task=TASK)
PAPER = Sizes(6.0, 1.0, 0.5)
HANGING = (0.0, 0.0, math.pi, 0.0)


def true_model(sizes=PAPER, delay=0.0):
    """With the paper's friction, 30 N where x > 0."""
    model = RigidBodyModel.from_urdf(replace(TASK, robot=cartpole_robot(TASK.joints, sizes, 1.0)))
    return replace(model, friction_map=np.outer([30, 0], np.repeat([0.0, 1.0], 32)), delay=delay)


@functools.cache
def paper_policy(delay=0.0):
    noise = np.array([[0.002, 0.005], [0.5, 0.005]])
    return PhysicsLearner(TASK).plan(Identification(true_model(delay=delay), noise, 0 * noise, 0.0))


@functools.cache
def explored(seed=0, **plant):
    world = cartpole_world(Plant(**plant))
    episode = run_episode(
        world,
        CartPole().task(),
        np.random.default_rng(seed),
        CartPolePolicy(task=CartPole().task()),
    )
    world.close()
    return episode


def table(out):
    """The rows of a run's episodes.csv, as numbers."""
    if not (out / "episodes.csv").exists():
        return []
    with (out / "episodes.csv").open() as file:
        return [{name: float(text) for name, text in row.items()} for row in csv.DictReader(file)]


def start_rig(ros, prefix=(), **options):
    script = Path(__file__).with_name("rig.py")
    return ros.run(*prefix, sys.executable, script, json.dumps(options, default=str))


class StillPlant:
    """A plant in the test's own node that reports whatever `state` is, and keeps each command."""

    def __init__(self, ros, names=("slider_to_cart", "cart_to_pole"), rate=50):
        from sensor_msgs.msg import JointState
        from std_msgs.msg import Float64MultiArray
        from std_srvs.srv import Trigger

        self.state, self.silent, self.clock_offset = HANGING, False, 0.0
        self.forces, self.resets = [], 0
        self.after_reset = lambda: None
        self._names, self._message = list(names), JointState
        self._states = ros.node.create_publisher(JointState, "joint_states", 100)
        ros.node.create_subscription(
            Float64MultiArray,
            "effort_controller/commands",
            lambda message: self.forces.append(message.data[0]),
            100,
        )
        ros.node.create_service(Trigger, "reset", self._reset)
        ros.node.create_timer(1 / rate, self._tick)

    @property
    def pushed(self):
        return bool(self.forces and self.forces[-1])

    def _tick(self):
        if self.silent:
            return
        x, v, theta, omega = map(float, self.state)
        message = self._message(name=self._names, position=[x, theta], velocity=[v, omega])
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(int((time.time() + self.clock_offset) * 1e9), 10**9)
        self._states.publish(message)

    def _reset(self, _, response):
        self.resets += 1
        self.after_reset()
        response.success = True
        return response

"""An impolite cart-pole on the wall clock, in a process of its own. It shares no code with ours.

Run it as `python rig.py JSON`, where JSON overrides OPTIONS.
"""

import json
import math
import random
import signal
import sys
import threading
import time
from collections import deque

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

OPTIONS = {
    "cart": 6.0,
    "pole": 1.0,
    "length": 0.5,
    "pole_damping": 0.05,
    "friction": 30.0,  # where x > 0
    "half_length": 1.0,
    "delay": 0.05,
    "rate": 200,
    "steps": [0.0002, 2 * math.pi / 2048],  # of the two encoders
    "polite": False,  # True: one reliable message with both joints and their velocities
    "names": ["slider_to_cart", "cart_to_pole"],
    "upright": 0.0,
    "sign": 1,
    "motor": 1,
    "reset": True,
    "start": [0.0, math.pi],
    "seed": 0,
    "log": "",  # a file for when each state left and each command came
}


class Rig:
    def __init__(self, options):
        self.__dict__.update(options)
        self.node = rclpy.create_node("rig")
        reliability = ReliabilityPolicy.RELIABLE if self.polite else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=10, reliability=reliability)
        self.states = self.node.create_publisher(JointState, "joint_states", qos)
        self.node.create_subscription(
            Float64MultiArray, "effort_controller/commands", self.on_command, 10
        )
        if self.reset:
            self.node.create_service(Trigger, "reset", self.on_reset)
        self.random = random.Random(self.seed)
        (self.x, self.theta), self.v, self.omega = self.start, 0.0, 0.0
        self.force, self.commands, self.now = 0.0, deque(), time.time()
        self.sent, self.heard = [], []
        self.lock = threading.Lock()

    def on_command(self, message):
        self.commands.append((time.time() + self.delay, self.motor * message.data[0]))
        self.heard.append((time.time(), message.data[0]))

    def on_reset(self, _, response):
        with self.lock:
            self.x, self.v, tilt, self.omega = (self.random.gauss(0, 0.05) for _ in range(4))
            self.theta, self.force, response.success = math.pi + tilt, 0.0, True
            self.commands.clear()
        return response

    def integrate(self, h):
        """Euler on Lagrange's equations, solved for the two accelerations."""
        while self.commands and self.commands[0][0] <= self.now:
            self.force = self.commands.popleft()[1]
        sin, cos = math.sin(self.theta), math.cos(self.theta)
        mass = self.cart + self.pole * sin**2
        push = self.force + self.pole * sin * (self.length * self.omega**2 - 9.81 * cos)
        v = self.v + h * push / mass
        v = math.copysign(max(abs(v) - h * self.friction * (self.x > 0) / mass, 0), v)
        if abs(self.x) >= self.half_length and v * self.x > 0:
            v = 0.0
        self.omega += (h * 9.81 * sin - cos * (v - self.v)) / self.length
        self.omega -= h * self.pole_damping * self.omega
        self.x, self.v, self.theta = self.x + h * v, v, self.theta + h * self.omega
        self.now += h

    def tick(self):
        with self.lock:
            target = time.time()
            while self.now < target - 1e-6:
                self.integrate(min(0.001, target - self.now))
            positions = [self.x, (self.upright + self.sign * self.theta) % (2 * math.pi)]
            velocities = [self.v, self.sign * self.omega]
        if self.polite:
            messages = [JointState(name=self.names, position=positions, velocity=velocities)]
        else:
            readings = zip(self.names, positions, self.steps, strict=True)
            messages = [JointState(name=[n], position=[round(p / s) * s]) for n, p, s in readings]
        self.sent.append((target, time.time(), positions[0]))
        for message in messages:
            stamp = message.header.stamp
            stamp.sec, stamp.nanosec = divmod(int(target * 1e9), 10**9)
            self.states.publish(message)


def main():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    rig, stop = Rig(OPTIONS | json.loads(sys.argv[1])), threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    executor = SingleThreadedExecutor()
    executor.add_node(rig.node)

    def listen():
        while not stop.is_set():
            executor.spin_once(timeout_sec=0.1)

    listener = threading.Thread(target=listen)
    listener.start()
    while not stop.is_set():
        time.sleep(-time.time() % (1 / rig.rate))
        rig.tick()
    listener.join()
    if rig.log:
        with open(rig.log, "w") as file:
            json.dump({"sent": rig.sent, "heard": rig.heard}, file)


if __name__ == "__main__":
    main()

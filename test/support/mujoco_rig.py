"""A Furuta pendulum in MuJoCo on the wall clock, in its own process. It shares no code with ours.

Like ros2_control's forward command controller, it holds its last command for ever, and one of the
wrong length deactivates it. It has no `reset`. Run it as `python mujoco_rig.py JSON`.
"""

import json
import math
import random
import signal
import sys
import threading
import time
from collections import deque

import mujoco
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

OPTIONS = {
    "torque": 0.12,  # N m at most, which is four times what it needs
    "gain": 1.0,  # N m for a unit of command
    "friction": 0.03,  # of that torque
    "dead_band": 0.0,  # likewise
    "delay": 0.01,
    "start": [0.6, 0.0],
    "seed": 0,
    "log": "",  # a file for a row every 5 ms: the time, both angles and the command
}
MODEL = """
<mujoco><compiler angle="radian"/><option timestep="0.001"><flag contact="disable"/></option>
<worldbody><body>
  <joint axis="0 0 1" range="-2.1 2.1" frictionloss="{friction}" damping="2e-4"/>
  <geom type="capsule" fromto="0 0 0 0.085 0 0" size="0.005" mass="{arm}"/>
  <body pos="0.085 0 0">
    <joint axis="1 0 0" frictionloss="3e-5" damping="4e-6"/>
    <geom type="capsule" fromto="0 0 0 0 0 -{length}" size="0.004" mass="{rod}"/>
  </body>
</body></worldbody></mujoco>
"""
STEP = 2 * math.pi / 2048  # of the encoders


class Rig:
    def __init__(self, options):
        self.__dict__.update(options)
        wrong = random.Random(self.seed).uniform
        sizes = {"arm": 0.095 * wrong(0.6, 1.5), "rod": 0.024 * wrong(0.6, 1.5)}
        sizes |= {"length": 0.129 * wrong(0.8, 1.2), "friction": self.friction * self.torque}
        self.model = mujoco.MjModel.from_xml_string(MODEL.format(**sizes))
        self.data = mujoco.MjData(self.model)
        self.data.qpos[:] = self.start
        self.node = rclpy.create_node("rig")
        self.states = self.node.create_publisher(JointState, "joint_states", 10)
        self.node.create_subscription(
            Float64MultiArray, "effort_controller/commands", self.on_command, 10
        )
        self.began, self.in_flight, self.command = time.time(), deque(), 0.0
        self.is_active, self.rows = True, []

    def on_command(self, message):
        self.is_active &= len(message.data) == 1
        if self.is_active:
            self.in_flight.append((time.time() + self.delay, message.data[0]))

    def tick(self):
        data, now = self.data, time.time()
        while self.began + data.time < now:
            while self.in_flight and self.in_flight[0][0] <= self.began + data.time:
                self.command = self.in_flight.popleft()[1]
            size = abs(self.gain * self.command) - self.dead_band * self.torque
            data.qfrc_applied[0] = math.copysign(min(max(size, 0), self.torque), self.command)
            mujoco.mj_step(self.model, data)
        readings = [STEP * round(angle / STEP) for angle in data.qpos]
        message = JointState(name=["shoulder", "pendulum"], position=readings)
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(int((self.began + data.time) * 1e9), 10**9)
        self.states.publish(message)
        self.rows.append([now, *data.qpos, self.command])


def main():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    rig, stop = Rig(OPTIONS | json.loads(sys.argv[1])), threading.Event()
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    executor = SingleThreadedExecutor()
    executor.add_node(rig.node)
    due = time.time()
    while not stop.is_set():
        executor.spin_once(timeout_sec=max(due - time.time(), 0))
        if time.time() >= due:
            due = max(due + 0.005, time.time())
            rig.tick()
    if rig.log:
        with open(rig.log, "w") as file:
            json.dump(rig.rows, file)


if __name__ == "__main__":
    main()

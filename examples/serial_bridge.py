"""Joins a microcontroller on a serial port to the controller, with no ros2_control.

The board prints a line of its joints' positions, such as `0.0123 -3.1000`, a hundred times a second
or more, and reads lines of commands. Give it a timeout of its own: this program can be killed too.

    python serial_bridge.py /dev/ttyACM0 arm pendulum --topic effort_controller/commands
"""

import argparse
import contextlib
import threading

import rclpy
import serial
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray


class SerialBridge(Node):
    def __init__(self, port: serial.Serial, joints: list[str], topic: str) -> None:
        super().__init__("serial_bridge")
        self._port, self._joints = port, joints
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self.create_subscription(Float64MultiArray, topic, self._write, 1)
        threading.Thread(target=self._read, daemon=True).start()

    def _write(self, message: Float64MultiArray) -> None:
        self._port.write(" ".join(f"{each:.6g}" for each in message.data).encode() + b"\n")

    def _read(self) -> None:
        self._port.readline()  # it may have been opened in the middle of one
        for line in self._port:
            with contextlib.suppress(ValueError):  # a greeting, or a garbled line
                positions = [float(word) for word in line.split()]
                if len(positions) == len(self._joints):
                    message = JointState(name=self._joints, position=positions)
                    message.header.stamp = self.get_clock().now().to_msg()
                    self._states.publish(message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port")
    parser.add_argument("joints", nargs="+", help="in the order that the board prints them")
    parser.add_argument("--topic", default="effort_controller/commands")
    parser.add_argument("--baud", type=int, default=115200)
    arguments = parser.parse_args()
    rclpy.init(args=[])
    port = serial.Serial(arguments.port, arguments.baud)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(SerialBridge(port, arguments.joints, arguments.topic))


if __name__ == "__main__":
    main()

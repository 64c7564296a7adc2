"""The example bridge, with the test as the board at the far end of a pseudo-terminal."""

import os
import select
import sys
from pathlib import Path

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

BRIDGE = Path(__file__).parents[2] / "examples/serial_bridge.py"


def test_lines_become_joint_states_and_commands_become_lines(ros):
    board, port = os.openpty()
    states = ros.collect(JointState, "joint_states")
    bridge = ros.run(sys.executable, BRIDGE, os.ttyname(port), "arm", "pendulum")
    commands = ros.publisher(Float64MultiArray, "effort_controller/commands")
    ros.wait_for(lambda: os.write(board, b"Ready\r\n1.5\r\n0.25 -3.1\r\n") and len(states) > 2)
    assert {(*each.name, *each.position) for each in states} == {("arm", "pendulum", 0.25, -3.1)}

    def is_answered():
        commands.publish(Float64MultiArray(data=[-2.5]))
        return select.select([board], [], [], 0.05)[0]

    ros.wait_for(is_answered)
    assert os.read(board, 5) == b"-2.5\n"
    assert bridge.interrupt() == 0
    os.close(board)
    os.close(port)

"""The user's path on a rig: launch with sim:=false, call `enable`, and see what the motor got."""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
from std_srvs.srv import SetBool

from mrf_policy_ros.tasks.mechanisms import task_path
from support.cartpole import table
from support.ros import crash

TASK = "urdf: furuta.urdf\nactuators: {{shoulder: {}}}\ngoal: {{shoulder: 0, pendulum: 3.14159}}\n"
DEMO = sys.executable, "-m", "mrf_policy_ros", "demo", "mechanism"
LAUNCH = "ros2", "launch", "mrf_policy_ros", "mechanism.launch.py"


class HardwareRun:
    """`rig` overrides the options of mujoco_rig.py."""

    def __init__(self, ros, folder, actuator=0.12, command=DEMO, arguments=(), **rig):
        self.ros, self.out, self._log = ros, folder / "out", folder / "rig.json"
        shutil.copy(task_path("furuta").with_suffix(".urdf"), folder)
        (folder / "rig.yaml").write_text(TASK.format(actuator))
        options = json.dumps(rig | {"log": str(self._log)})
        self.rig = ros.run(sys.executable, Path(__file__).with_name("mujoco_rig.py"), options)
        self.states = ros.diagnostics()
        words = f"task:={folder / 'rig.yaml'}", "sim:=false", f"out:={self.out}", *arguments
        self.launch = ros.run(*command, *words)

    def enable(self, armed=True):
        return self.ros.call(SetBool, "enable", data=armed)

    def wait_for_state(self, words):
        """Returns the next text on /diagnostics that has them."""
        self.states.clear()
        self.ros.wait_for(lambda: any(words in text for text in self.states))
        return next(text for text in self.states if words in text)

    @property
    def balanced(self):
        return [bool(row["balanced"]) for row in table(self.out)]

    def signal_node(self, executable, number=signal.SIGKILL):
        """Returns when it was sent."""
        pid = self.launch.process.pid
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        for child in " ".join(each.read_text() for each in tasks).split():
            words = Path(f"/proc/{child}/cmdline").read_text().split("\0")
            if executable in (Path(word).name for word in words[:4]):
                self.launch.killed_at = time.monotonic()
                if number == signal.SIGKILL:
                    return crash(int(child))
                os.kill(int(child), number)
                return time.time()
        raise LookupError(executable)

    def record(self):
        """Ends the rig. Returns its times, arm and pendulum angles, and commands."""
        self.rig.interrupt()
        return np.array(json.loads(self._log.read_text())).T


def unpowered_after(times, commands, moment):
    """The s from `moment` to the last command that was not zero."""
    return times[np.flatnonzero(commands)[-1]] - moment

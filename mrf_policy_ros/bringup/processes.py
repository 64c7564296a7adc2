"""Runs a demo without `ros2 launch`: a process for each node, until one of them ends."""

import os
import signal
import subprocess
import sys
import threading
import time

from mrf_policy_ros.bringup.description import Process, Run
from mrf_policy_ros.nodes.signals import on_stop_signal

GRACE = 30.0  # s that a node gets to save its results


def supervise(run: Run) -> int:
    """Returns 0, or the status of the node that failed: 2 for bad input, and otherwise 1."""
    told_to_stop = threading.Event()
    on_stop_signal(told_to_stop.set)
    children = [(process, _start(process, run)) for process in run.processes]
    while not told_to_stop.is_set() and not any(_ends_run(*pair) for pair in children):
        time.sleep(0.05)
    for _, child in children:
        _stop(child)
    if any(child.returncode == 2 for _, child in children):
        return 2
    # A node that is told to stop before Python has started dies of the signal itself.
    failed = [pair for pair in children if pair[1].returncode not in (0, -signal.SIGTERM)]
    for process, child in failed:
        print(f"{process.executable} failed with status {child.returncode}", file=sys.stderr)
    return 1 if failed else 0


def _ends_run(process: Process, child: "subprocess.Popen[bytes]") -> bool:
    return child.poll() is not None and not (process.may_finish and child.returncode == 0)


def _start(process: Process, run: Run) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", "mrf_policy_ros.nodes", process.executable, "--ros-args"]
    log_format = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{severity}] {name}: {message}"}
    return subprocess.Popen(
        [*command, "-r", f"__ns:={run.namespace}", *process.ros_arguments],
        env={**log_format, **os.environ, **run.environment},
        start_new_session=True,  # Ctrl-C reaches only us, so the nodes stop in order
    )


def _stop(child: "subprocess.Popen[bytes]") -> None:
    child.terminate()
    try:
        child.wait(GRACE)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()

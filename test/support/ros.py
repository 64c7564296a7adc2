"""Real node processes, and a node of the test's own that talks to them over DDS."""

import contextlib
import json
import math
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool

TIMEOUT = 480  # s; generous, since a first run compiles
RECOVERY = 3  # s in which Fast DDS replaces a port whose lock died with a process; see Graph.close
FUTEX_WAKE = 1


def crash(pid):
    """SIGKILL, at a moment when every thread waits. Returns that time.

    Killed at any other, a node may take a lock of Fast DDS's shared memory with it. Its peers then
    block for seconds, or never reach its successor, and a test would show only that.
    """
    with contextlib.suppress(OSError):  # the kernel may not tell
        for _ in range(200):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.002)
            calls = [
                each.read_text().split() for each in Path(f"/proc/{pid}/task").glob("*/syscall")
            ]
            if all(len(call) > 3 and int(call[2], 16) & 0x7F != FUTEX_WAKE for call in calls):
                break
            os.kill(pid, signal.SIGCONT)
            time.sleep(0.003)
    os.kill(pid, signal.SIGKILL)
    return time.time()


class Child:
    """A process whose standard output and error go to one file."""

    def __init__(self, command, log):
        self.log, self.killed_at = log, -math.inf
        with log.open("wb") as sink:
            self.process = subprocess.Popen(
                command, stdout=sink, stderr=sink, cwd=log.parent, start_new_session=True
            )

    def __str__(self):
        return f"{self.process.args[2:4]}, with exit status {self.process.poll()}:\n{self.output}"

    @property
    def output(self):
        return self.log.read_text()

    @property
    def warnings(self):
        """All but those of waiting for a topic, which a busy machine rightly gives at the start."""
        return re.findall(r"\[WARN\](?!.*: waiting for \w+ on /).*", self.output)

    def wait(self, timeout=TIMEOUT):
        return self.process.wait(timeout)

    def interrupt(self):
        """Ctrl-C, as a terminal sends it. Returns the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.wait()

    def crash(self):
        """For a node whose peers must go on."""
        crash(self.process.pid)
        self.kill()

    def kill(self):
        self.killed_at = time.monotonic()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Graph:
    """The `ros` fixture: one ROS domain, with the processes that a test starts in it."""

    def __init__(self, folder):
        self.folder, self.children = folder, []
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def run(self, *command):
        child = Child([str(word) for word in command], self.folder / f"{len(self.children)}.log")
        self.children.append(child)
        return child

    def start(self, executable, namespace="/", prefix=(), **parameters):
        words = ["--ros-args", "-r", f"__ns:={namespace}"]
        for name, value in parameters.items():
            words += ["-p", f"{name}:={json.dumps(value, default=str)}"]
        return self.run(*prefix, sys.executable, "-m", "mrf_policy_ros.nodes", executable, *words)

    def demo(self, task, /, **arguments):
        words = [f"{name}:={value}" for name, value in arguments.items()]
        return self.run(sys.executable, "-m", "mrf_policy_ros", "demo", task, *words)

    def collect(self, kind, topic, qos=100):
        """A list that fills with the topic's messages while the test waits."""
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def diagnostics(self):
        """A list that fills with the text of every node's state."""
        texts = []
        self.node.create_subscription(
            DiagnosticArray,
            "/diagnostics",
            lambda array: texts.extend(status.message for status in array.status),
            100,
        )
        return texts

    def publisher(self, kind, topic, qos=10):
        """A publisher that somebody is already listening to."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait_for(publisher.get_subscription_count)
        return publisher

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.wait_for(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.wait_for(future.done)
        return future.result()

    def enable_once_matched(self, service="enable"):
        """Starts a run with `autostart:=false` once every topic that we hear has a publisher.

        Discovery can take 3 s, in which a run in lockstep may be over.
        """
        self.wait_for_publishers()
        assert self.call(SetBool, service, data=True).success

    def wait_for_publishers(self):
        topics = [each.topic_name for each in self.node.subscriptions]
        self.wait_for(lambda: all(map(self.node.count_publishers, topics)))

    def wait_for(self, condition, timeout=TIMEOUT):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, "\n".join(map(str, self.children))
            self.executor.spin_once(timeout_sec=0.02)

    def spin(self, seconds):
        """For showing that something does not happen."""
        end = time.monotonic() + seconds
        self.wait_for(lambda: time.monotonic() > end)

    def close(self):
        """Our node goes first, and not just after a kill.

        A killed peer may hold the lock of our shared-memory port. Fast DDS then replaces the port
        within seconds, and crashes if `destroy_node` is waiting for the old one's lock by then.
        """
        last_kill = max((child.killed_at for child in self.children), default=-math.inf)
        time.sleep(max(0, last_kill + RECOVERY - time.monotonic()))
        try:
            self.executor.shutdown()
            self.node.destroy_node()
            self.context.try_shutdown()
        finally:
            for child in self.children:
                child.kill()

"""A demo as a description for `ros2 launch`, safe to include several times in another."""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node

from mrf_policy_ros.bringup.description import CommonArguments, Demo, Process, Run, resolve
from mrf_policy_ros.bringup.processes import GRACE
from mrf_policy_ros.nodes.signals import is_running

PACKAGE = "mrf_policy_ros"


class _Used(str):
    """A value that one of our includes has read. Passing it anew replaces it with a plain str."""


def launch_description(demo: Demo) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=_as_typed(field.default),
            description=field.metadata["rule"].description,
        )
        for name, field in demo.arguments().items()
    ]
    # The declarations serve --show-args alone. Outside their group, a default would look like a
    # value that was typed, to this include and to every later one.
    start = OpaqueFunction(function=partial(_start, demo))
    return LaunchDescription([start, GroupAction(declarations)])


def _start(demo: Demo, context: Any) -> list[Any]:
    run = _resolve_alone(demo, context) if _is_alone(context) else _resolve_included(demo, context)
    runs = context.get_locals_as_dict().get(PACKAGE, [])
    context.extend_globals({PACKAGE: runs})
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, lambda *_: _terminate(runs))
    return [LogInfo(msg=f"Results go to {run.out}"), *_RunningDemo(run, runs).nodes]


def _is_alone(context: Any) -> bool:
    """Whether the command line names our launch file, and not one that includes it."""
    file = Path(context.get_locals_as_dict().get("current_launch_file_path", ""))
    by_path = any(os.path.realpath(word) == os.path.realpath(file) for word in sys.argv)
    return by_path or {PACKAGE, file.name} <= set(sys.argv)


def _resolve_alone(demo: Demo, context: Any) -> Run:
    """An unknown name is then a misspelling, and not someone else's argument."""
    typed = {word.partition(":=")[0] for word in context.argv if not word.startswith("launch-")}
    names, scope = typed | set(demo.arguments()), context.launch_configurations
    return resolve(demo, {name: text for name, text in scope.items() if name in names})


def _resolve_included(demo: Demo, context: Any) -> Run:
    """Launch has one scope for all includes, unless the parent puts each in a group."""
    scope, names = context.launch_configurations, demo.arguments()
    typed = {name: text for name, text in scope.items() if name in names}
    inherited = {
        name: text
        for name, text in typed.items()
        if isinstance(text, _Used) and f"{name}:={text}" not in context.argv
    }
    scope.update({name: _Used(text) for name, text in typed.items()})
    parts = scope.get("ros_namespace", ""), typed.get("namespace", "")
    typed["namespace"] = "/".join(filter(None, (part.strip("/") for part in parts)))
    run = resolve(demo, typed)
    if inherited:
        _warn(
            run, f"inherits {_listed(inherited)} from an earlier include. Put each in a GroupAction"
        )
    if not run.arms_a_rig:
        return run
    # `autostart` may be another package's, such as Nav2's, and nothing here can tell.
    if CommonArguments.pick(typed).arm_at_start and "arm_at_start" not in inherited:
        _warn(run, "will move by itself: sim is false, and arm_at_start is true")
        return run
    _warn(run, "stays disarmed until `enable`. To arm it, give this include arm_at_start:=true")
    return resolve(demo, typed | {"autostart": "false", "arm_at_start": "false"})


class _RunningDemo:
    """The nodes of one include. `runs` holds every include that has not yet finished."""

    def __init__(self, run: Run, runs: list["_RunningDemo"]) -> None:
        self._runs = runs
        self.nodes = [
            Node(
                package=PACKAGE,
                executable=process.executable,
                namespace=run.namespace,
                ros_arguments=process.ros_arguments,
                additional_env=run.environment,
                output="screen",
                sigterm_timeout=str(GRACE),  # by default, a node that saves for 10 s is killed
                on_exit=partial(self._on_exit, process),
            )
            for process in run.processes
        ]
        runs.append(self)

    def _on_exit(self, process: Process, event: Any, context: Any) -> list[Any]:
        is_over = context.is_shutdown or self not in self._runs
        if is_over or (process.may_finish and event.returncode == 0):
            return []
        if event.returncode != 0:
            # Only an exception makes `ros2 launch` exit with a status other than 0.
            raise RuntimeError(f"{process.executable} failed with status {event.returncode}")
        self._runs.remove(self)
        if self._runs:
            return [EmitEvent(event=ShutdownProcess(process_matcher=self.nodes.__contains__))]
        return [Shutdown(reason=f"{process.executable} has finished")]

    def stop_and_wait(self) -> None:
        for node in self.nodes:
            if node.process_details and node.return_code is None:
                pid, deadline = node.process_details["pid"], time.monotonic() + GRACE
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
                while is_running(pid) and time.monotonic() < deadline:
                    time.sleep(0.02)


def _terminate(runs: list[_RunningDemo]) -> None:
    """Launch dies of SIGTERM at once. In a container, that kills the nodes before their zero."""
    for run in runs:
        run.stop_and_wait()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGTERM)


def _warn(run: Run, message: str) -> None:
    get_logger(PACKAGE).warning(f"the run in {run.namespace} {message}")


def _listed(arguments: Mapping[str, str]) -> str:
    return ", ".join(f"{name}:={text}" for name, text in arguments.items())


def _as_typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)

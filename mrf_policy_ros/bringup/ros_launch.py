"""A demo as a description for `ros2 launch`."""

import sys
from functools import partial
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from mrf_policy_ros.bringup.description import Demo, Process, resolve


def launch_description(demo: Demo) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(
            name,
            default_value=_as_typed(field.default),
            description=field.metadata["rule"].description,
        )
        for name, field in demo.arguments().items()
    ]
    # The nodes come first: after the declarations, a default looks like a value that was typed.
    return LaunchDescription([OpaqueFunction(function=partial(_nodes, demo)), *declarations])


def _nodes(demo: Demo, context: Any) -> list[Any]:
    names = set(demo.arguments())
    if any(word.endswith(f"{demo.name}.launch.py") for word in sys.argv):
        # Not included by another file, so an unknown name is a misspelling and not someone else's.
        names |= {word.partition(":=")[0] for word in context.argv}
    typed = {name: text for name, text in context.launch_configurations.items() if name in names}
    run = resolve(demo, typed)
    nodes = [
        Node(
            package="mrf_policy_ros",
            executable=process.executable,
            namespace=run.namespace.strip("/") or None,
            ros_arguments=process.ros_arguments,
            output="screen",
            on_exit=partial(_on_exit, process),
        )
        for process in run.processes
    ]
    return [LogInfo(msg=f"Results go to {run.out}"), *nodes]


def _on_exit(process: Process, event: Any, context: Any) -> list[Any]:
    if context.is_shutdown or (process.may_finish and event.returncode == 0):
        return []
    if event.returncode != 0:
        # Only an exception makes `ros2 launch` exit with a status other than 0.
        raise RuntimeError(f"{process.executable} failed with status {event.returncode}")
    return [Shutdown(reason=f"{process.executable} has finished")]


def _as_typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)

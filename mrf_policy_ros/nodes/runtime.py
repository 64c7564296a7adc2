"""Start-up and shutdown of a node's process.

rclpy's own Ctrl-C handler shuts ROS down before a last zero can be published, so signals are ours.
"""

import contextlib
import gc
import sys
import threading
from collections.abc import Callable

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.nodes.base import BaseNode
from mrf_policy_ros.nodes.signals import ignore_stop_signals, on_stop_signal, stop_with_launcher


def run(make_node: Callable[[], BaseNode]) -> int:
    """Spins the node until it finishes or is told to stop. Returns the process's exit status."""
    stop_with_launcher()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        _serve(make_node())
    except (InputError, InvalidTopicNameException, OSError) as error:
        print(f"{make_node.__module__.rpartition('.')[2]}: {error}", file=sys.stderr)
        return 2
    finally:
        ignore_stop_signals()
        rclpy.try_shutdown()
    return 0


def _serve(node: BaseNode) -> None:
    told_to_stop = threading.Event()
    on_stop_signal(told_to_stop.set)
    node.warn_of_unknown_parameters()
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # a full collection of everything imported would stall a callback
    try:
        with contextlib.suppress(ExternalShutdownException):
            while not (node.finished or told_to_stop.is_set()):
                executor.spin_once(timeout_sec=0.05)
            if not node.finished:
                node.wind_down()
            while not node.finished:
                executor.spin_once(timeout_sec=0.05)
    finally:
        node.release_namespace()
        node.stop()
        node.destroy_node()

"""Chooses the subcommand, and turns what the user can correct into a message and status 2.

A subcommand's module has `add_arguments(parser)` and `run(arguments)`, which returns the status.
"""

import argparse
import importlib
import signal
import sys
from collections.abc import Sequence

from mrf_policy_ros.errors import InputError

COMMANDS = {
    "demo": "run a launch file's nodes, without ros2 launch",
    "init": "start your own files from a URDF",
    "fit": "learn a mechanism's policy from CSV logs or bags",
    "teach": "learn a grasp model from recorded demonstrations",
    "grasp": "rank grasps for point clouds or depth images, in files or bags",
    "calibrate": "find an arm's camera and joint offsets from bags, with no marker",
    "learn": "learn a Gymnasium task",
    "experiment": "run one of the paper's comparisons",
    "view": "teach grasps by clicking, or replay a run, in a browser",
    "compile": "compile every kernel once, so that no first run waits",
    "show": "describe a saved policy or model",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        arguments = _parser(words[:1]).parse_args(words)
        return int(arguments.run(arguments))
    except (InputError, OSError) as error:
        print(f"mrf-policy: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def _parser(chosen: Sequence[str]) -> argparse.ArgumentParser:
    """Imports only the chosen subcommand: the others may need ROS or an extra that is absent."""
    parser = argparse.ArgumentParser(prog="mrf-policy", description="Learn Markov field policies.")
    commands = parser.add_subparsers(required=True, dest="command")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in chosen:
            module = importlib.import_module(f"mrf_policy_ros.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser

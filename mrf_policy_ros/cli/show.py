"""`mrf-policy show FILE`."""

import argparse
from pathlib import Path

from mrf_policy_ros.control.task_file import read_task
from mrf_policy_ros.loading import load_policy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a saved policy or model (.npz), or a task (.yaml)"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.file.endswith((".yaml", ".yml")):
        task = read_task(Path(arguments.file).expanduser())
        print(*task.describe_objective() or [task.objective.describe(task)])
        print(f"episodes of {task.episode_duration:g} s, judged from {task.hold_from:.3g} s on")
    else:
        print(load_policy(arguments.file).describe())
    return 0

"""`mrf-policy fit TASK LOG... --out POLICY`."""

import argparse
import sys
from pathlib import Path

from mrf_policy_ros.cli.flags import checked_destination, save_to
from mrf_policy_ros.control.episode import Episode
from mrf_policy_ros.control.learner import fit_logs
from mrf_policy_ros.control.log_file import read_log
from mrf_policy_ros.control.task import Task
from mrf_policy_ros.control.task_file import read_task
from mrf_policy_ros.errors import InputError
from mrf_policy_ros.progress import Progress
from mrf_policy_ros.recordings.bag import is_bag
from mrf_policy_ros.recordings.experience import read_experience
from mrf_policy_ros.tasks.mechanisms import BUILT_IN, task_path

_TOPICS = {"--joint-states-topic": "joint_states", "--command-topic": "the task's usual one"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help=f"a task file, or: {', '.join(BUILT_IN)}")
    parser.add_argument("logs", nargs="+", metavar="LOG", help="a CSV file or a bag, oldest first")
    parser.add_argument("--out", required=True, metavar="POLICY", help="the .npz file to write")
    parser.add_argument("--seed", type=int, default=0, help="of the search for a plan")
    for flag, topic in _TOPICS.items():
        parser.add_argument(flag, metavar="TOPIC", help=f"in a bag; or {topic}")


def run(arguments: argparse.Namespace) -> int:
    task, out = read_task(task_path(arguments.task)), checked_destination(arguments.out)
    paths = [Path(log).expanduser() for log in arguments.logs]
    if out.exists() and any(path.exists() and path.samefile(out) for path in paths):
        raise InputError(f"--out {out} would overwrite a log; name a file such as policy.npz")
    with Progress("reading") as progress:
        logs = {str(path): _read(path, task, arguments) for path in paths}
        progress.doing = "fitting and planning; the very first run compiles, for half a minute"
        policy = fit_logs(task, logs, arguments.seed)
    save_to(out, policy)
    print(f"{policy.describe()}\nSaved the policy as {out}")
    return 0


def _read(path: Path, task: Task, arguments: argparse.Namespace) -> list[Episode]:
    if is_bag(path):
        topics = (
            arguments.joint_states_topic or "joint_states",
            arguments.command_topic or task.command_topic,
        )
        pieces, losses = read_experience(path, *topics, task, options=tuple(_TOPICS))
        for loss in losses:
            print(f"mrf-policy: {loss}", file=sys.stderr)
        return pieces
    try:
        return [read_log(path, task).episode(task)]
    except InputError as error:
        raise InputError(f"{path}: {error}") from error

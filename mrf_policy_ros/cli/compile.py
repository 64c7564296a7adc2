"""`mrf-policy compile`: runs everything once, briefly, so that numba keeps its kernels.

Each step is a documented command, so it compiles just what a user's run of it needs.
"""

import argparse
import os
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import NamedTuple

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.tasks.grasping.packaged import demonstration_bags

_PATIENCE = 1200  # s for a step, on the slowest of computers
_FIELDS = """
import numpy as np
from mrf_policy_ros import fields, policies
for count, labels in (8, 2), (400, 2), (400, 3):
    rng = np.random.default_rng(0)
    edges = fields.knn_edges(rng.random((count, 2)), 6)
    field = fields.PairwiseField.potts(rng.random((count, labels)), edges, 0.3)
    fields.map_labels(field), fields.marginals(field), fields.sample_labels(field, 1, rng)
    fields.expansion_labels(field), fields.iterated_modes(field), fields.annealed_labels(field, rng)
moves = [np.eye(9)[np.clip(np.arange(9) + step, 0, 8)] for step in (-1, 1)]
mdp, edges = policies.TabularMDP(moves, np.eye(9), horizon=5, discount=0.9), fields.grid_edges([9])
policies.Apprentice.fit(mdp, [([4, 5, 6, 7, 8], [1] * 5)], edges).plan(mdp, edges)
"""
_FIT = """
import numpy as np
from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.tasks.mechanisms import task_path
task = Task.load(task_path("furuta"))
explorer, times = fit(task, [], seed=0), np.arange(300) * task.control_period
efforts = 0.01 * np.sin(np.outer(times, [9.0])) + 0.005 * np.sin(np.outer(times, [23.0]))
log = Log(times, explorer.simulate(task.start, 0 * task.start, times, efforts), efforts)
fit(task, [log], seed=0, previous=explorer).controller().step(0.0, task.start)
"""


class _Step(NamedTuple):
    """`words` follow `python`. It is left out where a module that it `needs` is missing."""

    name: str
    words: list[str]
    needs: tuple[str, ...] = ()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    cores = os.cpu_count() or 1
    parser.add_argument(
        "--jobs", type=int, default=cores, help="steps at once (default: one a core)"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.jobs < 1:
        raise InputError(f"--jobs is {arguments.jobs}, but must be at least 1")
    steps = [step for step in _steps() if all(map(find_spec, step.needs))]
    print(f"Compiling {', '.join(step.name for step in steps)}. This takes minutes", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        return 0 if all(list(pool.map(_take, steps))) else 1


def _steps() -> list[_Step]:
    """Neighbours share few kernels, so that two cores seldom compile the same one."""

    def command(name: str, line: str, *needs: str) -> _Step:
        return _Step(name, ["-m", "mrf_policy_ros", *line.split()], needs)

    def demo(name: str, line: str, *needs: str) -> _Step:
        private = f"namespace:=compile_{secrets.token_hex(4)} speed:=0"
        return command(name, f"demo {line} {private}", "rclpy", *needs)

    teach = command("teaching", "teach --out model.npz --appearance off")
    return [
        _Step("fitting", ["-c", _FIT]),
        teach._replace(words=[*teach.words, str(demonstration_bags()[0])]),
        _Step("fields", ["-c", _FIELDS]),
        demo("the grasp demo", "grasp model:=packaged episodes:=1 appearance:=off"),
        demo("the cartpole demo", "cartpole episodes:=2"),
        demo("the pick demo", "pick episodes:=1 objects:=1 appearance:=off", "ompl"),
        demo("the mechanism demo", "mechanism task:=furuta episodes:=2"),
        command("Gymnasium tasks", "learn Pendulum-v1 --episodes 2 --max-steps 60", "gymnasium"),
        demo("policy search", "cartpole learner:=search episodes:=2"),
        demo("learned dynamics", "cartpole dynamics:=learned episodes:=2"),
    ]


def _take(step: _Step) -> bool:
    """In a scratch folder. A demo is simulated, in its own namespace, on this computer alone."""
    peers = "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"
    environment = {name: value for name, value in os.environ.items() if name not in peers}
    is_humble = os.environ.get("ROS_DISTRO") == "humble"
    environment |= {"ROS_LOCALHOST_ONLY": "1"} if is_humble else {}
    environment |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "OMP_NUM_THREADS": "1"}
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        try:
            subprocess.run(
                [sys.executable, *step.words],
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_PATIENCE,
                check=True,
            )
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            output = (error.output or b"").decode(errors="replace")[-2000:]
            print(
                f"mrf-policy: {step.name} failed, and will compile on first use:\n{output}",
                file=sys.stderr,
            )
            return False
    print(f"  {step.name}: {time.monotonic() - start:.0f} s", flush=True)
    return True

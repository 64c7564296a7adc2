"""`mrf-policy experiment {cartpole,gridworld,grasp}`."""

import argparse
import importlib
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib

from mrf_policy_ros.errors import InputError
from mrf_policy_ros.experiments.runner import RunSettings, run_experiment
from mrf_policy_ros.nodes.signals import handling

EXPERIMENTS = ("cartpole", "gridworld", "grasp")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", choices=EXPERIMENTS)
    add("--trials", metavar="N", help="independent trials (default: the experiment's own)")
    add("--seed", metavar="S", default=0, help="trials use the seeds S, S + 1, ... (default: 0)")
    add("--out", metavar="DIR", type=Path, help="a folder that holds a run is resumed")
    add(
        "--set",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="changes a setting; docs/results.md lists them",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--jobs", metavar="J", help="trials to run at once (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run the trials on this Dask cluster")


def run(arguments: argparse.Namespace) -> int:
    """The status is 1 if any trial failed."""
    name = arguments.experiment
    experiment = importlib.import_module(f"mrf_policy_ros.experiments.{name}").EXPERIMENT
    settings = experiment.settings.from_mapping(_assignments(arguments.set))
    plan = RunSettings(
        trials=experiment.default_trials if arguments.trials is None else arguments.trials,
        seed=arguments.seed,
        jobs=joblib.cpu_count() if arguments.jobs is None else arguments.jobs,
    )
    folder = (arguments.out or Path("runs", time.strftime(f"{name}-%Y%m%d-%H%M%S"))).expanduser()
    try:
        # A batch system ends a job with SIGTERM, which would otherwise leave the workers running.
        with handling([signal.SIGTERM], signal.default_int_handler):
            results = run_experiment(experiment, settings, plan, folder, arguments.scheduler)
    except KeyboardInterrupt:
        print(f"Interrupted. To resume, repeat the command with --out {folder}", file=sys.stderr)
        raise
    print(_table(results), f"Results and figures are in {folder}", sep="\n")
    for failure in results["failed"]:
        cause = failure["error"].splitlines()[-1]
        print(f"The trial with seed {failure['seed']} failed: {cause}", file=sys.stderr)
    return 1 if results["failed"] else 0


def _assignments(words: Sequence[str]) -> dict[str, str]:
    pairs = [word.partition("=") for word in words]
    for name, equals, _ in pairs:
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not '{name}'")
    return {name.removesuffix(":").strip(): value for name, _, value in pairs}


def _table(results: Mapping[str, Any]) -> str:
    width = max(map(len, results["methods"]), default=0)
    rows = [
        f"  {name:{width}}  {row['mean']:.3f} +- {row['stderr']:.3f}  (n = {row['trials']})"
        for name, row in results["methods"].items()
    ]
    return "\n".join([f"{results['measure']}, mean +- standard error:", *rows])

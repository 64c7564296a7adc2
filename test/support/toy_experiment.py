"""A quick experiment that leaves a mark for each trial run, and fails where it is told to."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mrf_policy_ros.experiments.protocol import Experiment, Report, estimate
from mrf_policy_ros.settings import Settings, setting


@dataclass(frozen=True)
class ToySettings(Settings):
    marks: str = setting("", "a folder for marks of trials run, and for orders to fail")
    scale: float = setting(1.0, "the draws' standard deviation")


def run_trial(settings, seed):
    marks = Path(settings.marks)
    with (marks / "ran").open("a") as file:
        file.write(f"{seed} {os.getpid()}\n")
    if (marks / f"raise-{seed}").exists():
        raise RuntimeError("told to fail")
    if (marks / f"die-{seed}").exists():
        os._exit(1)
    while (marks / f"hang-{seed}").exists():
        time.sleep(0.05)
    draw = np.random.default_rng(seed).normal(0, settings.scale, 1)
    return {"draw": draw * np.nan if (marks / f"nan-{seed}").exists() else draw}


def report(settings, trials):
    draws = [trial["draw"][0] for trial in trials]
    figure = Figure(figsize=(1, 1))
    return Report({"methods": {"toy": estimate(draws)}, "draws": draws}, {"toy.png": figure})


def ran(marks):
    """The seed and process id of each trial started so far."""
    lines = (marks / "ran").read_text().splitlines() if (marks / "ran").exists() else []
    return [tuple(map(int, line.split())) for line in lines]


EXPERIMENT = Experiment("toy", "a normal draw", ToySettings, 4, run_trial, report)

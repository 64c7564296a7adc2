"""What the joints' maps and their Markov field add, on a MuJoCo plant with an unmodelled effort.

Every variant learns from the same exploring episode, and then from one of its own.
"""

import argparse
import sys
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from mrf_policy_ros.control import Log, Task, fit
from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.control.model.maps import MapPrior
from mrf_policy_ros.tasks.mechanisms import task_path

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.mujoco_plant import FLAWS, MujocoPlant, holds

AHEAD = 30  # control periods


def prediction_error(policy, plant, seed):
    """In rad, 0.3 s ahead of the plant's true state, over an episode that no fit has seen."""
    plant.reset()
    controller, rows = fit(plant.task, [], seed).controller(), []
    for _ in range(plant.task.steps):
        efforts = controller.step(plant.time, plant.readings())
        rows.append((plant.time, plant.positions, plant.velocities, efforts))
        plant.step(efforts)
    times, positions, velocities, efforts = map(np.array, zip(*rows, strict=True))
    errors = []
    for first in range(0, len(times) - AHEAD, 10):
        rows = slice(first, first + AHEAD + 1)
        ahead = policy.simulate(positions[first], velocities[first], times[rows], efforts[rows])
        errors.append(np.abs(ahead - positions[rows])[-1])
    return np.mean(errors)


def trial(plant, first, seed, maps):
    """The prediction error, and whether the second and third episodes hold the goal."""
    learner, episodes, policy, held = MechanismLearner(plant.task, seed, maps), [first], None, []
    for _ in range(2):
        policy = learner.update(episodes, policy)
        plant.reset()
        log = Log(*plant.run(policy.controller()))
        episodes.append(log.episode(plant.task))
        held.append(holds(plant.task, log.times, log.positions))
    return prediction_error(policy, plant, seed + 1), *held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    threadpool_limits(1)
    task, variants = Task.load(task_path("furuta")), get_args(MapPrior)
    print("| plant | maps | error 0.3 s ahead, rad | held after 1 episode | after 2 |")
    print("| --- " * 5 + "|")
    for name, flaw in FLAWS.items():
        rows = []
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            plant = MujocoPlant(task, seed, disturbance=flaw)
            first = Log(*plant.run(fit(task, [], seed).controller())).episode(task)
            rows.append([trial(plant, first, seed, maps) for maps in variants])
        for maps, (errors, *held) in zip(variants, np.transpose(rows, (1, 2, 0)), strict=True):
            error = f"{errors.mean():.4f} ± {errors.std(ddof=1) / np.sqrt(len(errors)):.4f}"
            counts = " | ".join(f"{each.sum():.0f} of {len(each)}" for each in held)
            print(f"| {name} | {maps} | {error} | {counts} |", flush=True)


if __name__ == "__main__":
    main()

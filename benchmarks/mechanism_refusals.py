"""Counts the sound runs that the fit refuses, and the miswired ones that it lets through.

Each run is on a MuJoCo plant with its own delay, encoders and friction. It plans only for
`--episodes 2`, whose second episode swings up, balances and is knocked over.
"""

import argparse
import itertools
import logging
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mrf_policy_ros.control import Log, fit
from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.control.model.validation import validated

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.mujoco_plant import MujocoPlant
from support.other_mechanisms import named_task

NAMES = [
    *("furuta", "pendubot", "acrobot", "double_cartpole", "crane"),
    *("cartpole_on_a_slope", "reaction_wheel", "two_link_arm", "tower_crane", "pendulum_on_an_arm"),
]
# The words that name each mistake, and what it does to the positions and the efforts.
MISTAKES = {
    "reversed": lambda q, u, joint: (q, -u),
    "mA": lambda q, u, joint: (q, 1000 * u),
    "swapped": lambda q, u, joint: (q[:, [1, 0, *range(2, len(joint))]], u),
    "dead": lambda q, u, joint: (q * ~joint, u),
    "upright": lambda q, u, joint: (q + np.pi * joint, u),
}


def sound_logs(task, seed, episodes):
    rng = np.random.default_rng(seed)
    delay, steps = rng.choice([0.0, 0.01, 0.02, 0.04]), rng.choice([600, 1024, 2048, 8192])
    plant = MujocoPlant(task, seed, delay, steps, motor=rng.choice([0.01, 0.03, 0.07]))
    logs = [Log(*plant.run(fit(task, [], seed).controller()))]
    if episodes > 1 and not complaint(task, logs):
        plant.reset()
        controller = fit(task, logs, seed).controller()
        before = plant.run(controller, 3.5)
        plant.knock(len(task.joints) - 1, 3.0)
        logs.append(Log(*map(np.concatenate, zip(before, plant.run(controller, 1.5), strict=True))))
    return logs


def complaint(task, logs):
    try:
        named = {f"log {k}": [log.episode(task)] for k, log in enumerate(logs, 1)}
        return "; ".join(validated(task, named, MechanismLearner(task).identify)[1])
    except ValueError as error:
        return str(error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--runs", type=int, default=200, help="sound ones")
    parser.add_argument("--spoiled", type=int, default=20, help="of them, given each mistake too")
    parser.add_argument("--episodes", type=int, default=1, choices=(1, 2))
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    threadpool_limits(1)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        tasks = [(name, named_task(name, Path(folder))) for name in arguments.names]
    refused, named = Counter(), Counter()
    for run, (name, task) in zip(range(arguments.runs), itertools.cycle(tasks)):
        seed = arguments.first_seed + run
        *_, log = logs = sound_logs(task, seed, arguments.episodes)
        if said := complaint(task, logs):
            refused["none"] += 1
            print(f"{name}, seed {seed}, sound: {said}", flush=True)
        # The last passive hinge, or else the last joint.
        chosen = np.flatnonzero(task.passive & ~task.sliders if task.passive.any() else task.travel)
        joint = np.arange(len(task.joints)) == chosen[-1]
        for words, spoil in MISTAKES.items() if run < arguments.spoiled else ():
            said = complaint(task, [Log(log.times, *spoil(log.positions, log.efforts, joint))])
            refused[words] += bool(said)
            named[words] += words in said
            if words not in said:
                print(f"{name}, seed {seed}, {words}: {said or 'accepted'}", flush=True)
    print("| mistake | refused | named |\n" + "| --- " * 3 + "|")
    print(f"| none | {refused['none']} of {arguments.runs} | |")
    for words in MISTAKES if (count := min(arguments.spoiled, arguments.runs)) else ():
        print(f"| {words} | {refused[words]} of {count} | {named[words]} |")
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()

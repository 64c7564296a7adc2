"""Learns each mechanism on a MuJoCo plant that is unlike its URDF, then knocks it over.

Times are CPU time. A name is a built-in, or one of
test/support/other_mechanisms.py or driven_rigs.py.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mrf_policy_ros.control import Log, fit
from mrf_policy_ros.control.learner import MechanismLearner
from mrf_policy_ros.tasks.mechanisms import BUILT_IN

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.driven_rigs import DRIVEN, named_plant
from support.mujoco_plant import holds
from support.other_mechanisms import OTHERS

KNOCK, PATIENCE, HOLD = 6.0, 8.0, 1.5  # rad/s; s in which to be back; s for which to stay


@dataclass
class Tally:
    held: list = field(default_factory=list)  # for each seed, in each episode after the first
    within_limits: list = field(default_factory=list)
    recoveries: list = field(default_factory=list)  # s
    updates: list = field(default_factory=list)  # s
    steps: list = field(default_factory=list)  # s, the mean of an episode


def trial(plant, seed, episodes, knocks, tally):
    task, logs, held = plant.task, [], []
    policy = fit(task, logs, seed)
    for episode in range(episodes + 1):
        plant.reset()
        controller = policy.controller()
        logs.append(Log(*plant.run(controller)))
        held.append(holds(task, logs[-1].times, logs[-1].positions))
        tally.within_limits.append(not (plant.passed_limit or plant.lost_steps))
        if episode < episodes:
            started = time.process_time()
            policy = fit(task, logs, seed, policy)
            tally.updates.append(time.process_time() - started)
    tally.held.append(held[1:])
    tally.steps.append(step_time(policy.controller(), logs[-1]))
    hinges, rng = np.flatnonzero(task.passive & ~task.sliders), np.random.default_rng(seed)
    for number in range(knocks if len(hinges) else 0):
        plant.knock(rng.choice(hinges), KNOCK * (-1) ** number)
        tally.recoveries.append(recovery_time(plant, controller))


def step_time(controller, log):
    started = time.process_time()
    for stamp, positions in zip(log.times, log.positions, strict=True):
        controller.step(stamp, positions)
    return (time.process_time() - started) / len(log.times)


def recovery_time(plant, controller):
    """Until it is at the goal and stays there. Infinite if that takes too long."""
    knocked = away = plant.time
    while plant.time < away + HOLD:
        if away > knocked + PATIENCE:
            return np.inf
        times, positions, _ = plant.run(controller, 0.1)
        away = max([away, *times[~plant.task.at_goal(positions)]])
    return away - knocked


def row(name, tally):
    def count(flags):
        return f"{np.sum(flags)} of {len(flags)}"

    held, recoveries = np.array(tally.held), np.array(tally.recoveries)
    back = recoveries <= PATIENCE
    cells = [
        *(name, count(held[:, 0]), count(held[:, -1]), count(tally.within_limits)),
        f"{count(back)}, {np.median(recoveries):.1f} s" if len(back) else "",
        f"{np.median(tally.updates):.1f} s, {max(tally.updates):.1f} s",
        f"{1000 * np.median(tally.steps):.2f} ms",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=BUILT_IN, help=f"or: {' '.join(OTHERS | DRIVEN)}"
    )
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--episodes", type=int, default=2, help="to learn from, of 5 s each")
    parser.add_argument("--delay", type=float, nargs="+", default=[0.01], help="s; taken in turn")
    parser.add_argument("--knocks", type=int, default=2, help="for each seed")
    arguments = parser.parse_args()
    threadpool_limits(1)
    print(
        f"| mechanism | held after 1 episode | after {arguments.episodes} | episodes within limits "
        f"| back within {PATIENCE:g} s, median | update: median, worst | step |"
    )
    print("| --- " * 7 + "|")
    for name in arguments.names:
        tally = Tally()
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            with tempfile.TemporaryDirectory() as folder:
                delay = arguments.delay[seed % len(arguments.delay)]
                plant = named_plant(name, Path(folder), seed, delay=delay)
            if not tally.held:
                MechanismLearner(plant.task).warm_up()
            trial(plant, seed, arguments.episodes, arguments.knocks, tally)
        print(row(name, tally), flush=True)


if __name__ == "__main__":
    main()

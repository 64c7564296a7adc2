"""What a rig can expect: of the rig check and the monitor, and of the nodes in real time.

`faults` and `sound` run the controller's logic without ROS, on a cart-pole in pybullet and a Furuta
pendulum in MuJoCo. `nodes` needs an idle machine. Its rig is in another process: 50 ms of delay,
positions only, encoder steps, and one joint a message over best-effort QoS at 200 Hz.
`hardware` runs `ros2 launch`, where there is one, on a sticky MuJoCo pendulum with no `reset`.
"""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.episode import Episode

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support import rig_faults
from support.cartpole import StillPlant, start_rig, table
from support.hardware import DEMO, LAUNCH, HardwareRun, unpowered_after
from support.ros import Graph


def learn_on_rig(folder: Path, episodes: int, **options: object) -> Path:
    folder.mkdir()
    ros = Graph(folder)
    try:
        rig = start_rig(ros, log=folder / "rig.json", **options)
        limits = {
            "sim": False,
            "max_force": 60,
            "track_half_length": 1,
            "autostart": True,
            "seed": options.get("seed", 0),
        }
        demo = ros.demo("cartpole", episodes=episodes, out=folder / "out", **limits)
        assert demo.wait(60 * episodes) == 0, demo.output
        rig.interrupt()
    finally:
        ros.close()
    return folder


def latencies(folder: Path) -> np.ndarray:
    """From each state that an episode acted on leaving the rig, to its command arriving there."""
    log = json.loads((folder / "rig.json").read_text())
    sent, heard = np.array(log["sent"]), np.array(log["heard"])
    found = []
    for path in sorted(folder.glob("out/experience/episode_*.npz")):
        episode = Episode.load(path)
        start = sent[sent[:, 2] == episode.states[0, 0], 0][0]
        for offset, force in zip(episode.times[:-1], episode.actions[:, 0], strict=True):
            left = sent[np.abs(sent[:, 0] - start - offset).argmin(), 1]
            found.append(heard[(heard[:, 0] > left) & (heard[:, 1] == force), 0][0] - left)
    return np.array(found)


def time_to_zero(folder: Path, repeats: int = 10) -> float:
    """The longest wait for a zero force, after a plant falls silent in mid-episode."""
    ros, waits = Graph(folder), []
    try:
        plant = StillPlant(ros, rate=200)
        still = {"sim": False, "autostart": True, "check_rig": False, "monitor": False}
        ros.demo("cartpole", max_force=60, track_half_length=1, out=folder / "still", **still)
        for _ in range(repeats):
            ros.wait_for(lambda: plant.pushed)
            plant.silent, began = True, time.monotonic()
            ros.wait_for(lambda: not plant.pushed)
            waits.append(time.monotonic() - began)
            plant.silent = False
    finally:
        ros.close()
    return max(waits)


def faults(arguments: argparse.Namespace) -> None:
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    for rig in (rig_faults.cart, rig_faults.furuta):
        rows = defaultdict(list)
        for seed in seeds:
            for name, (wrong, words) in (
                rig_faults.MISWIRED | {"units": rig_faults.UNITS[rig]}
            ).items():
                bench = rig(seed, **wrong)
                named = rig_faults.is_named(bench, bench.check(), words)
                bench.coast(1)
                rows[name].append((named, bench.duration, bench.travelled, bench.impact_speed, 0))
            bench, short = rig(seed), rig(seed, plant=rig_faults.SHORT[rig])
            bench.check(), bench.episode()
            for name, (when, change, joint) in rig_faults.BREAKDOWNS.items():
                episode, fault = rig_faults.broken_episode(bench, when, change)
                rows[name].append(_judged(bench, episode, fault, joint))
            short.check()
            for _ in range(3):
                episode, fault = short.episode()
                if fault:
                    break
            rows["short rail, in three episodes"].append(_judged(short, episode, fault, 0))
        print(f"{rig.__name__}: named, longest s, most travel, fastest impact, falsely balanced")
        for name, found in rows.items():
            named, *worst = np.array(found, float).T
            figures = " ".join(f"{column.max():6.2f}" for column in worst)
            print(f"  {name:30} {named.sum():g} of {len(named)} {figures}")


def _judged(bench, episode, fault, joint: int) -> tuple[float, ...]:
    named = bool(fault) and repr(bench.task.joints[joint]) in fault.seen
    lied = episode.outcome().balanced and not bench.truly_balanced()
    bench.coast(1)
    return named, bench.duration, bench.travelled, bench.impact_speed, lied


def sound(arguments: argparse.Namespace) -> None:
    """Each rig is checked, and learns from its first two episodes. Every third has a knock."""
    for name, rig in rig_faults.SOUND.items():
        alarms, impact, lies = [], 0.0, 0
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
            bench = rig(seed)
            alarms.append(bench.check())
            for number in range(arguments.episodes):
                knock = {3.0: lambda bench: bench.plant.knock(1, 6.0)} if number % 3 == 2 else {}
                episode, fault = bench.episode(knock, learn=number < 2)
                alarms.append(fault)
                *_, speed, lied = _judged(bench, episode, fault, 0)
                impact, lies = max(impact, speed), lies + lied
        raised = [fault.seen for fault in alarms if fault]
        print(
            f"{name:20} {len(raised)} false alarms in {len(alarms)} checks and episodes, "
            f"{lies} falsely balanced, fastest impact {impact:.2f}",
            *raised,
            sep="\n    ",
        )


def nodes(arguments: argparse.Namespace) -> None:
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="101")
    with tempfile.TemporaryDirectory() as scratch:
        rows = []
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
            rows += table(
                learn_on_rig(Path(scratch, str(seed)), arguments.episodes, seed=seed) / "out"
            )[3:]
        balanced = sum(row["balanced"] for row in rows)
        print(f"balanced from the fourth episode on: {balanced:g} of {len(rows)}")
        fast = learn_on_rig(Path(scratch, "fast"), arguments.episodes, rate=1000, polite=True)
        median, tail = 1000 * np.percentile(latencies(fast), [50, 99])
        print(f"state to command at 1 kHz: median {median:.1f} ms, 99th percentile {tail:.1f} ms")
        print(f"from the last state to zero force: at most {time_to_zero(Path(scratch)):.3f} s")


def hardware(arguments: argparse.Namespace) -> None:
    """From `enable` to balanced, and then to unpowered after the controller is killed."""
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="101")
    command = LAUNCH if shutil.which("ros2") else DEMO
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(Graph(Path(folder))) as ros,
        ):
            run = HardwareRun(
                ros, Path(folder), command=command, arguments=[f"seed:={seed}"], seed=seed
            )
            run.enable()
            ros.wait_for(
                lambda run=run: (
                    any(run.balanced) or run.balanced[2:] or "ERROR" in run.launch.output
                )
            )
            if not any(balanced := run.balanced):
                print(f"seed {seed}: not balanced\n{run.launch.output}")
                continue
            run.wait_for_state("running an episode")
            ros.spin(0.5)
            killed_at = run.signal_node("policy_controller")
            ros.spin(1.5)
            times, *_, commands = run.record()
            wait = unpowered_after(times, commands, killed_at)
            print(
                f"seed {seed}: balanced in episode {len(balanced)}; unpowered after {wait:.2f} s",
                flush=True,
            )


def main() -> None:
    parts = {part.__name__: part for part in (faults, sound, nodes, hardware)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()

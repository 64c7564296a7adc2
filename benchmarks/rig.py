"""The real nodes in real time, against a rig in another process. Run it on an idle machine.

The rig is the one of the tests: 50 ms of delay, positions only, encoder steps, and one joint a
message over best-effort QoS at 200 Hz.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from mrf_policy_ros.control.episode import Episode

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.cartpole import StillPlant, start_rig, table
from support.ros import Graph


def learn_on_rig(folder: Path, episodes: int, **options: object) -> Path:
    folder.mkdir()
    ros = Graph(folder)
    try:
        rig = start_rig(ros, log=folder / "rig.json", **options)
        limits = {"sim": False, "max_force": 60, "autostart": True, "seed": options.get("seed", 0)}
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
        ros.demo("cartpole", sim=False, max_force=60, autostart=True, out=folder / "still")
        for _ in range(repeats):
            ros.wait_for(lambda: plant.pushed)
            plant.silent, began = True, time.monotonic()
            ros.wait_for(lambda: not plant.pushed)
            waits.append(time.monotonic() - began)
            plant.silent = False
    finally:
        ros.close()
    return max(waits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=12)
    arguments = parser.parse_args()
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="101")
    with tempfile.TemporaryDirectory() as scratch:
        rows = []
        for seed in range(1000, 1000 + arguments.runs):
            rows += table(
                learn_on_rig(Path(scratch, str(seed)), arguments.episodes, seed=seed) / "out"
            )[3:]
        balanced = sum(row["balanced"] for row in rows)
        print(f"balanced from the fourth episode on: {balanced:g} of {len(rows)}")
        fast = learn_on_rig(Path(scratch, "fast"), arguments.episodes, rate=1000, polite=True)
        median, tail = 1000 * np.percentile(latencies(fast), [50, 99])
        print(f"state to command at 1 kHz: median {median:.1f} ms, 99th percentile {tail:.1f} ms")
        print(f"from the last state to zero force: at most {time_to_zero(Path(scratch)):.3f} s")


if __name__ == "__main__":
    main()

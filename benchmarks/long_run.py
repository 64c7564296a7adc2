"""Memory and update time of the three cart-pole nodes over a long run in lockstep."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def nodes_megabytes(demo: int) -> float:
    """The resident memory of the demo's children, shared pages counted for each."""
    children = Path(f"/proc/{demo}/task/{demo}/children").read_text().split()
    pages = sum(int(Path(f"/proc/{child}/statm").read_text().split()[1]) for child in children)
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=500)
    episodes = parser.parse_args().episodes
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="101")
    with tempfile.TemporaryDirectory() as out:
        words = "demo", "cartpole", "speed:=0", "seed:=1000", "namespace:=long_run", f"out:={out}"
        demo = subprocess.Popen(
            [sys.executable, "-m", "mrf_policy_ros", *words], stdout=subprocess.DEVNULL
        )
        peaks, done = np.zeros(episodes + 1), 0
        while done <= episodes and demo.poll() is None:
            peaks[done] = max(peaks[done], nodes_megabytes(demo.pid))
            time.sleep(0.1)
            done = len(list(Path(out).glob("experience/episode_*.npz")))
        demo.terminate()
        demo.wait()
        rows = list(csv.DictReader(Path(out, "episodes.csv").read_text().splitlines()))
    print("| episodes | balanced | median update | peak memory |\n| --- | --- | --- | --- |")
    for part in np.array_split(np.arange(episodes), 5):
        balanced = sum(int(rows[k]["balanced"]) for k in part)
        update = np.median([float(rows[k]["update_s"]) for k in part])
        memory = peaks[part + 1].max()
        print(
            f"| {part[0] + 1} to {part[-1] + 1} | {balanced} | {update:.2f} s | {memory:.0f} MB |"
        )


if __name__ == "__main__":
    main()

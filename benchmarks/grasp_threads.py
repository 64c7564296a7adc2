"""Wall time from a coloured cloud to grasps, with the default threads and with one.

Each is timed on an idle computer, and beside as many busy processes as it has cores.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch

from mrf_policy_ros.experiments.real_scenes import read_scenes
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.recordings.decoding import Cloud

ON = PlanSettings(appearance="on")
_rng = np.random.default_rng(0)


def seconds(cloud: Cloud, threads: int) -> float:
    torch.set_num_threads(threads)
    colors = cloud.colors ^ _rng.integers(2, size=cloud.colors.shape, dtype=np.uint8)  # unseen
    start = time.perf_counter()
    default_model().plan(cloud.points, None, ON, colors)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path, help="a scenes.json")
    parser.add_argument("names", nargs="+", help="of its scenes")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    captures = [each for each in read_scenes(arguments.scenes) if each.name in arguments.names]
    default_model().warm_up(ON)
    settings = torch.get_num_threads(), 1
    for count in (0, os.cpu_count() or 1):
        busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
        try:
            for each in captures:
                runs = [[seconds(each.cloud, n) for n in settings] for _ in range(arguments.runs)]
                usual, one = np.median(runs, axis=0)
                print(f"{each.name}, {count} busy: default {usual:.2f} s, one thread {one:.2f} s")
        finally:
            for process in busy:
                process.kill()


if __name__ == "__main__":
    main()

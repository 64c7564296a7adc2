"""Peak memory of `mrf-policy teach` on a small bag and on a large one with the same six grasps.

python benchmarks/bag_memory.py [--gigabytes 10] [--folder DIR]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mrf_policy_ros.experiments.teacher import handle_demonstrations
from mrf_policy_ros.recordings.schemas import SECOND
from mrf_policy_ros.recordings.writer import BagWriter
from mrf_policy_ros.sim.tabletop.objects import make_item

FRAME = SECOND // 30
# A child's ru_maxrss starts from its parent's, so the child reports its own high-water mark.
TEACH = """
import time
from mrf_policy_ros.cli.main import main
assert main() == 0
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], time.process_time())
"""


def write_bag(path: Path, gigabytes: float) -> None:
    """Each demonstration's cloud repeats at 30 Hz, with the camera's transform, until its grasp."""
    rng, time = np.random.default_rng(0), SECOND
    with BagWriter(path) as bag:
        for shown in handle_demonstrations(make_item("jug", rng), rng):
            for _ in range(1 + int(gigabytes * 1e9 / 6 / shown.points.nbytes)):
                time += FRAME
                bag.write_transform(time, "world", "camera", (time / 1e12, 0, 0), (0, 0, 0, 1))
                bag.write_cloud("/points", time, "camera", shown.points)
                if time // FRAME % 20 == 0:
                    bag.flush()
            bag.write_pose("/grasp", time, "camera", shown.grasp.position, shown.grasp.orientation)


def measure(bag: Path) -> str:
    command = [sys.executable, "-c", TEACH, "teach", bag, "--out", f"{bag}.npz"]
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    kibibytes, seconds = map(float, output.split()[-2:])
    size = sum(file.stat().st_size for file in bag.iterdir()) / 1e9
    return f"| {size:.2f} GB | {kibibytes / 1024:.0f} MiB | {seconds:.1f} s |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1.0, help="the large bag's size")
    parser.add_argument("--folder", help="where the bags are written, and removed again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        write_bag(small, 0)
        write_bag(large, arguments.gigabytes)
        measure(small)  # compiles
        print("| bag | peak memory | CPU time |\n| --- | --- | --- |")
        print(measure(small), measure(large), sep="\n")


if __name__ == "__main__":
    main()

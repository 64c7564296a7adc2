"""CPU time from cloud to grasp and of teaching, warm, on one core; and the peak memory.

`--against` names a checkout of another commit, which plans for the same clouds in the same run.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from mrf_policy_ros.experiments.grasp_scenes import cluttered_view
from mrf_policy_ros.experiments.real_scenes import mug_demonstration, read_scenes
from mrf_policy_ros.experiments.teacher import handle_demonstrations
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.sim.tabletop.camera import random_view
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, make_item

PLANNING = """
import sys, time, numpy
from mrf_policy_ros.tasks.grasping import default_model
default_model().warm_up()
times = {}
for name, cloud in numpy.load(sys.argv[1]).items():
    start = time.process_time()
    default_model().plan(cloud)
    times.setdefault(name.split("/")[0], []).append(time.process_time() - start)
print("; ".join(f"{name} {numpy.median(each):.3f} s" for name, each in times.items()))
"""


def seconds(work: Callable) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def from_shape(trees: list[Path], rng) -> None:
    kinds = HANDLED_KINDS * 2
    clouds = {
        "alone": [random_view(make_item(k, rng), rng, table=False).points for k in kinds],
        "on a table": [random_view(make_item(k, rng), rng).points for k in kinds],
        "room of six": [
            cluttered_view([make_item(k, rng) for k in rng.choice(kinds, 6)], rng)[0].image
            for _ in range(8)
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        named = {f"{name}/{k}": one for name, each in clouds.items() for k, one in enumerate(each)}
        np.savez(Path(folder) / "clouds.npz", **named)
        for tree in trees * len(trees):
            print(f"{tree.name}, medians: ", end="", flush=True)
            environment = os.environ | {"PYTHONPATH": str(tree), "OPENBLAS_NUM_THREADS": "1"}
            command = [sys.executable, "-c", PLANNING, "clouds.npz"]
            subprocess.run(command, cwd=folder, env=environment, check=True)
    shown = list(handle_demonstrations(make_item("mug", rng), rng))
    print(f"teaching from six clouds: {seconds(partial(teach, shown)):.1f} s")


def with_appearance(manifest: Path) -> None:
    model, settings = default_model(), PlanSettings(appearance="on")
    print(f"loading the image model: {seconds(partial(model.warm_up, settings)):.1f} s")
    captures = [each for each in read_scenes(manifest) if each.cloud.colors is not None]
    for each in captures:
        plan = partial(model.plan, each.cloud.points, None, settings, each.cloud.colors)
        print(f"{each.name}: {seconds(plan):.2f} s")
    for each in [each for each in captures if [h.kind for h in each.handles] == ["mug"]][::3]:
        shown = replace(mug_demonstration(each), colors=each.cloud.colors ^ 1)  # not one remembered
        print(f"teaching one grasp on {each.name}: {seconds(partial(teach, [shown])):.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, nargs="*", default=[])
    parser.add_argument("--scenes", type=Path, help="a scenes.json: times appearance instead")
    arguments = parser.parse_args()
    if arguments.scenes:
        with_appearance(arguments.scenes)
    else:
        trees = [Path(__file__).parents[1], *arguments.against]
        from_shape([tree.resolve() for tree in trees], np.random.default_rng(200))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

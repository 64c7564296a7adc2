"""How often a grasp model is right on objects that it was never taught. Declining is a miss.

Views are chosen blind, and half show a table. One shows a handle if 70% of it is in sight.
`--objects` names a manifest of meshes with labelled handles.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from mrf_policy_ros.experiments.grasp_scenes import HANDLE_SHOWN, is_by_body, is_correct
from mrf_policy_ros.experiments.teacher import body_demonstrations, handle_demonstrations
from mrf_policy_ros.manipulation.grasping.model import GraspModel
from mrf_policy_ros.manipulation.grasping.model_files import default_model
from mrf_policy_ros.manipulation.settings import PlanSettings
from mrf_policy_ros.manipulation.teaching.training_set import teach
from mrf_policy_ros.sim.tabletop.camera import random_view, share_of_handle_shown
from mrf_policy_ros.sim.tabletop.items import Handle, Item
from mrf_policy_ros.sim.tabletop.objects import HANDLED_KINDS, PLAIN_KINDS, load_item, make_item

VIEWS = 8
VESSELS = ("mug", "small_mug", "jug", "kettle", "watering_can")


def declines(plan, item, view) -> bool:
    return not plan.grasps


def meshes(manifest: Path) -> Iterator[Item]:
    for entry in json.loads(manifest.read_text())["objects"]:
        if entry["kind"] != "capture":
            label = entry["handle"]
            line = np.array(label["centreline"])
            handle = Handle(line, label["radius"], label["box_min"], label["box_max"])
            yield load_item(manifest.parent / entry["file"], handle=handle)


def report(title: str, model: GraspModel, items: list[Item], test: Callable, rng, unfiltered=True):
    """Prints the share of views that pass `test`, with its standard error over the objects."""
    shares, showing = defaultdict(list), []
    for item in items:
        views = [random_view(item, rng, table=number % 2 == 0) for number in range(VIEWS)]
        settings = PlanSettings(unfiltered=unfiltered)
        passed = [test(model.plan(view.points, None, settings), item, view) for view in views]
        shares[item.name].append(np.mean(passed))
        shown = (share_of_handle_shown(item, view.camera_pose) >= HANDLE_SHOWN for view in views)
        showing += [right for right, is_shown in zip(passed, shown, strict=True) if is_shown]
    every = np.concatenate(list(shares.values()))
    error = every.std(ddof=1) / np.sqrt(len(every))
    print(f"{title}: {every.mean():.1%} +- {error:.1%} of {VIEWS * len(items)} views")
    if items[0].handle:
        print(f"    {len(showing)} show the handle, and of those {np.mean(showing):.1%}")
    print("   ", ", ".join(f"{name} {np.mean(each):.0%}" for name, each in shares.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--each", type=int, default=4, help="objects of each procedural kind")
    parser.add_argument("--objects", type=Path, help="a manifest.json of meshes")
    arguments = parser.parse_args()
    rng, model = np.random.default_rng(arguments.seed), default_model()

    def items(kinds, each=arguments.each):
        return [make_item(kind, rng) for kind in kinds for _ in range(each)]

    if arguments.objects:
        report("correct, meshes", model, list(meshes(arguments.objects)), is_correct, rng)
    report("correct, procedural", model, items(HANDLED_KINDS), is_correct, rng)
    report("declined, no handle", model, items(PLAIN_KINDS), declines, rng)
    for kind in ("mug", "jug"):
        taught, _ = teach(handle_demonstrations(make_item(kind, rng), rng))
        title = f"six grasps of a {kind}'s handle"
        report(f"{title}: correct on vessels", taught, items(VESSELS, 2), is_correct, rng)
        report(f"{title}: declined, no handle", taught, items(PLAIN_KINDS, 1), declines, rng)
        taught, _ = teach(body_demonstrations(make_item(kind, rng), rng))
        title = f"six grasps of a {kind}'s body: by the body, filters on"
        report(title, taught, items(VESSELS, 2), is_by_body, rng, unfiltered=False)


if __name__ == "__main__":
    main()
